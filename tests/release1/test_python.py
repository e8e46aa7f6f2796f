"""Programs written for release 1 keep working."""

import pytest
from pydantic import ValidationError
from release1.calls import CALLS
from release1.recorded import ANY, differences, recorded

import critperiod as cp

NAMES = (
    "CritperiodError Donor Edit Lab Study StudySpec estimate group_metrics intervene list_studies "
    "load_spec open_study run summarize"
)


def test_every_name_is_still_public():
    assert set(NAMES.split()) <= set(cp.__all__)


@pytest.mark.parametrize(("name", "answer"), recorded("calls").items(), ids=list(CALLS))
def test_a_program_gets_the_same_answers(name, answer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert differences(CALLS[name](), answer) == []


def test_run_takes_its_keywords():
    data = cp.load_spec("classroom").model_dump() | {"readings": {"tail": 1}}
    for arm in data["arms"].values():
        arm["phases"] = [dict(arm["phases"][-1], steps=1)]
    spec, reports = cp.StudySpec.parse(data), []
    options = {"seeds": None, "device": "auto", "workers": 1, "scheduler": None}
    study = cp.run(spec=spec, out=None, on_progress=lambda *r: reports.append(r), **options)
    assert (study.name, study.seeds, reports[-1]) == ("classroom", [0], (2, 2))
    assert "classroom" in cp.list_studies()


def test_mistakes_raise_what_programs_catch():
    assert issubclass(cp.CritperiodError, ValueError)
    for call in (cp.open_study, cp.load_spec):
        with pytest.raises(cp.CritperiodError, match="nowhere"):
            call("nowhere")
    for kind in (cp.Edit, cp.Donor, cp.StudySpec):
        with pytest.raises(ValidationError, match="nothing"):
            kind(nothing=1)


def test_the_comparison_allows_additions_and_nothing_else():
    pinned = {"low": ANY, "rows": [{"arms": ["a", "b"], "delta": 0.5}]}
    row = {"arms": ("a", "b"), "delta": 0.5001, "new": 1}
    assert differences({"low": None, "rows": [row | {"delta": 2}, row], "new": 1}, pinned) == []
    assert differences({"rows": [row]}, pinned) == ["/low is missing"]
    wrong = [{"delta": 0.51}, {"delta": None}, {"delta": float("nan")}, {"arms": ["a"]}]
    for rows in [[], None, *([row | change] for change in wrong)]:
        assert differences({"low": 0, "rows": rows}, pinned)
