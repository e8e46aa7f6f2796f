"""Labs, audits, reports and pages on scenes with bystanders, and on two-way models."""

from typing import get_args

import numpy as np
import pytest
from headless import live_parts, run_page
from tiny import graph_spec

import critperiod as cp
from critperiod.analysis.streams import trained_words
from critperiod.curriculum import BatchId, batch
from critperiod.findings.report import markdown
from critperiod.foils.families.audit import audit_family
from critperiod.foils.families.sets import FAMILIES
from critperiod.foils.families.shortcuts import holds
from critperiod.probe.dictionaries import nearest_patches, nearest_words
from critperiod.spec.vocabulary import Family
from critperiod.spec.world import World
from critperiod.training.user_deficits import recorded_images
from critperiod.world.language import truth
from critperiod.world.render import render, render_tiles
from critperiod.world.scenes import Scenes, Thing

THREE = [("red", "circle", 1, 0), ("blue", "square", 1, 2), ("green", "cross", 3, 0)]
TEXTS = "red circle above green cross", "green circle above red cross"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return cp.run(graph_spec(), tmp_path_factory.mktemp("graph") / "tiny", seeds="0", workers=1)


@pytest.mark.parametrize("objects", [3, 4])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_audit_reads_every_object(objects, family):
    audit = audit_family(World(objects=objects), "seen", family)
    groups = audit.groups.take(range(60))
    by_hand = [
        [
            [truth(text, side[i]).spatial for text in groups.captions(i)]
            for side in (groups.a, groups.b)
        ]
        for i in range(len(groups))
    ]
    assert holds(groups).tolist() == by_hand
    assert (np.diff(np.sort(groups.a.cell)) > 0).all()
    assert audit.flags["foil also true"].any() == (family == "also-true")
    if family in get_args(Family):
        assert not audit.flags[["invalid", "held-out leak"]].any(axis=None)


def test_scenes_shows_the_questions_that_training_asks(study):
    examples = batch(study.spec, 0, BatchId("relational", 0))
    lines = [trained_words(study.spec.task, examples, index) for index in range(20)]
    assert sum("is the thing" in str(line["asked"]) for line in lines) == 8
    for index, line in enumerate(lines):
        assert line["asked"].answer(examples.a[index]) == line["answer"]


def test_a_recorded_deficit_has_every_object():
    spec = graph_spec(model__catt=None, world__objects=3, streams__control__deficit="same")
    study = cp.run(spec, seeds="0", workers=1, deficits={"same": lambda pixels: pixels})
    scenes = batch(spec, 0, BatchId("control", 0)).a.take(slice(6))
    np.testing.assert_array_equal(recorded_images(study.manifest, "control"), render(scenes))


def test_a_lab_probes_the_named_pair_and_takes_composed_scenes(study):
    lab = cp.Lab(study, "late", 0, 8)
    assert lab.examples([0]).colors.shape == (1, 2, 4)
    assert lab.probes()[["color_1", "color_2"]].to_numpy().min() > 0.25
    entry = lab.model.named["embedding.word_dictionary"][0, 0].zero_()
    entry[[study.spec.task.reads.index("above"), -3]] = 1  # only a question through it has that
    assert nearest_words(lab.model)[0][0] == ("above", "relation", pytest.approx(1))

    group = cp.compose(*TEXTS, scene=THREE)
    assert group.valid
    colors = lab.on(group).examples().colors
    assert colors.tolist() == [[["red", "blue", "green"], ["green", "red", "blue"]]]
    assert len(cp.plot_group(lab, group).numbers) == 1
    with pytest.raises(cp.CritperiodError, match="same number of objects"):
        cp.Lab(study, "late", 0, 8, groups=[group, cp.compose(*TEXTS)])


def test_an_entry_that_mixes_all_places_is_shown_as_its_own_object(study):
    model = cp.Lab(study, "late", 0, 8).model
    entries = model.named["embedding.image_dictionary"][0].fill_(1 / 4)  # each row and column alike
    things = tuple(Thing(color, "triangle", 0, 0) for color in ("red", "green", "blue", "cyan"))
    entries[:, :192] = entries.new_tensor(render_tiles(Scenes.of([things])).pixels[0] / 255)
    assert [row[0].thing.name for row in nearest_patches(model)] == [each.name for each in things]


def test_a_fork_can_match_but_not_caption(study, cli, tmp_path):
    fork = "fork", study.folder, "--steps", 2, "--task"
    status, _, error = cli(*fork, "caption")
    assert status != 0
    assert "a captioner has no single" in " ".join(error.split())
    assert cli(*fork, "match", "--out", tmp_path / "fork")[0] == 0
    old, new = (
        cp.Lab(each, "late", 0, 8).weights()["embedding.word_dictionary"]
        for each in (study, tmp_path / "fork")
    )
    np.testing.assert_array_equal(new, np.delete(old, [12, 13], 1))  # less `asked` and `blank`


def test_the_report_gives_the_answers_through_a_relation(study):
    last = study.metrics.query("step == 8 and split == 'held-out' and foil == 'color'")
    rows = [row for row in cp.summarize(study)["talking"] if row["foil"] == "color"]
    assert [row["through_relation"] for row in rows] == last["through_relation"].tolist()
    assert "last gap, through a relation" in markdown(study)


@pytest.mark.parametrize(
    ("page", "query"),
    [
        *((page, {}) for page in ("scenes", "groups", "trajectories", "inside", "audit")),
        ("interventions", {"edits": "0:partner:1", "view": "effects"}),
        (
            "interventions",
            {"composed": f"red circle 4,blue square 6,green cross 12,{','.join(TEXTS)}"},
        ),
        *(("compose", {"view": view}) for view in ("foil", "talk")),
        *(
            ("catt", {"view": view, "catt_study": "tiny"})
            for view in ("scene", "dictionaries", "streams")
        ),
    ],
)
def test_every_page_opens_such_a_study(study, monkeypatch, page, query):
    monkeypatch.setenv("CRITPERIOD_STUDIES", str(study.folder))
    app = run_page(page, study="tiny", **query)
    assert [each.value for each in app.error] == []
    assert not any("This address asked" in each.value for each in app.warning)
    shown = [each.value for each in (*app.caption, *app.markdown)] + [*live_parts(app).values()]
    assert any("tiny" in each for each in shown)
    if page == "scenes":
        assert "What color is the thing" in " ".join(shown)
