"""Roles are declared. Specs without them get theirs from their names."""

import json
import shutil
import tomllib

import pytest
from tiny import tiny_spec

from critperiod import CritperiodError, StudySpec, load_spec, open_study, run, summarize
from critperiod.spec.design import default_choices, design
from critperiod.spec.files import PRESETS, dump_spec, parse_spec, preset_names
from critperiod.spec.roles import roles_of

FORMAT_2 = {"paper-film", "deprivation-film", "treatments", "closed-window"}
FORMAT_2 |= {"confounded-caption", "confounded-answer"}


@pytest.mark.parametrize("name", sorted({*preset_names()} - FORMAT_2))
def test_the_migration_gives_each_preset_the_roles_that_it_declares(name):
    fields = tomllib.loads((PRESETS / f"{name}.toml").read_text("utf-8"))
    declared = fields.pop("roles", {})
    assert roles_of(StudySpec.parse(fields)).model_dump(exclude_none=True) == declared
    assert load_spec(name).roles is None


def renamed(name):
    """The preset with readings called otherwise, and the roles that say what they are."""
    spec = load_spec(name)
    fields = spec.model_dump() | {"readings": dict(zip("abc", spec.readings.values(), strict=True))}
    fields |= {"causal_tests": [], "primary": {"reading": "b"}}
    roles = roles_of(spec).model_dump() | {"blocks": "a", "tail": "b", "extension": "c"}
    return fields | {"roles": roles}


def test_a_verdict_follows_declared_roles_and_not_names(tmp_path):
    copy = shutil.copytree(open_study("deprivation").folder, tmp_path / "copy")
    (copy / "mechanism.json").unlink()
    manifest, fields = json.loads((copy / "study.json").read_bytes()), renamed("deprivation")
    fields["roles"]["therapy"] = None
    (copy / "study.json").write_text(json.dumps(manifest | {"format": 2, "spec": fields}))
    report = summarize(copy)
    assert report["contrasts"][0]["delta"] == summarize("deprivation")["contrasts"][0]["delta"]
    assert report["verdict"] == "critical-period"
    assert "does not test" in report["reversibility"]


def test_a_design_follows_declared_roles():
    preset = StudySpec.parse(renamed("paper"))
    spec = design(preset, default_choices(preset).changed(block=10, other=20, extension=0))
    assert spec.readings == {"a": 30, "b": 230}
    assert (roles_of(spec).tail, roles_of(spec).extension) == ("b", None)


def test_roles_are_stored_only_where_they_say_something_new(tmp_path):
    usual = roles_of(tiny_spec()).model_dump()
    for number, roles in enumerate([usual, usual | {"therapy": "late"}], 1):
        spec = tiny_spec(roles=roles)
        assert parse_spec(dump_spec(spec).encode(), "dumped") == spec
        study = run(spec, tmp_path / str(number), seeds=0, workers=1)
        stored = json.loads((study.folder / "study.json").read_bytes())
        assert bool(stored["spec"]["roles"]) == (number == 2)
        assert roles_of(study.spec).model_dump() == roles


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"roles": {"tail": "end"}}, "roles.tail: 'end' .*blocks"),
        ({"roles": {"tested": "early"}}, "roles.tested: 'early' .*relational"),
        ({"roles": {"therapy": "late"}, "contrasts": []}, "roles.therapy: no contrast"),
    ],
)
def test_a_wrong_role_is_named(changes, message):
    with pytest.raises(CritperiodError, match=message):
        tiny_spec(**changes)
