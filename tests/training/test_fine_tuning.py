"""Forks that change the task."""

import re

import numpy as np
import pytest
from headless import run_page
from tiny import tiny_spec, variant

from critperiod import CritperiodError, Lab, fork, open_study, plot, run, summarize, sweep
from critperiod.findings.provenance import describe_parent
from critperiod.findings.report import markdown
from critperiod.model.initial import initial_weights
from critperiod.spec import files
from critperiod.spec.files import dump_spec
from critperiod.spec.overrides import with_fields
from critperiod.store.encoding import name_weights
from critperiod.training.parents import grew_from, updates_before

ALONE = {"device": "cpu", "workers": 1}


def captioners(**changes):
    return tiny_spec(task="caption", arms__late__model={"catt": {"dictionary": 4}}, **changes)


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    spec = captioners(causal_tests=[], arms__early__frozen="readout.words")
    return run(spec, tmp_path_factory.mktemp("tuning") / "tiny", seeds="0", **ALONE)


@pytest.fixture(scope="module")
def tuned(parent):
    return fork(
        parent, task="answer", steps=3, examples=16, out=parent.folder.parent / "b", **ALONE
    )


def named(study, arm, step):
    return name_weights(study.spec.model_of(arm), study.weights(arm, 0, step))


@pytest.mark.parametrize("arm", ["early", "late"])
def test_it_keeps_the_backbone_and_gets_a_new_head_and_new_marks(parent, tuned, arm):
    before, after = named(parent, arm, 8), named(tuned, arm, 8)
    fresh = name_weights(tuned.spec.model_of(arm), initial_weights(tuned.spec, arm, 0))
    assert (len(before["readout.words.bias"]), len(after["readout.words.bias"])) == (12, 14)
    for name, tensor in after.items():
        expected = fresh[name] if name.startswith("readout.words") else before[name]
        if name == "embedding.word":
            expected = np.concatenate([before[name][:12], fresh[name][12:]])
        if name == "embedding.word_dictionary":  # its words and positions, and no share of a mark
            expected = np.insert(np.delete(before[name], 12, 1), [12, 12], 0, 1)
        np.testing.assert_array_equal(tensor, expected, name)


def test_it_learns_and_is_scored_on_the_new_task_alone(tuned):
    start, end = (named(tuned, "early", step)["readout.words.weight"] for step in (8, 11))
    assert not np.array_equal(start, end)  # though the parent's head was frozen
    assert tuned.metrics["step"].unique().tolist() == [8, 9, 11]
    assert {step for *_, step in tuned.loadable} == {8, 11}
    assert Lab(tuned, "late", 0, 11).say()["question"][0].startswith("What color is the")
    assert summarize(tuned)["task"] == "answer"
    assert re.search("to caption.* head is new", markdown(tuned))


def test_it_resumes_and_knows_its_parent(parent, tuned, tmp_path):
    again = fork(parent, task="answer", steps=3, examples=16, out=tuned.folder, **ALONE)
    assert again.metrics.equals(tuned.metrics)
    other = run(
        with_fields(parent.spec, {"training.rate": 0.01}), tmp_path / "c", seeds=[0], **ALONE
    )
    assert (grew_from(tuned.folder, parent), grew_from(tuned.folder, other)) == (True, False)


def test_it_can_be_forked_again_to_go_on_or_to_match(tuned, tmp_path):
    longer = fork(tuned, steps=2, out=tmp_path / "longer", **ALONE)
    assert longer.metrics["step"].unique().tolist() == [8, 9, 11, 12, 13]
    assert "steps 8-13" in markdown(longer)
    assert {step for *_, step in longer.loadable} == {11, 13}
    with pytest.raises(CritperiodError, match=r"parent\.task_start: b .*step 8"):
        run(with_fields(longer.spec, {"parent.task_start": 0}), tmp_path / "wrong", **ALONE)
    matcher = fork(tuned, "late", task="match", steps=2, out=tmp_path / "matcher", **ALONE)
    assert (list(matcher.spec.arms), "exact" in matcher.metrics) == (["late"], False)


def test_its_curves_begin_at_the_fork(tuned):
    layers = plot(tuned).chart.to_dict()["layer"]
    assert layers[-1]["encoding"]["x"]["scale"]["domain"] == [8, 11]


def test_probes_have_an_untrained_baseline(cli, tuned):
    status, printed, _ = cli("probe", tuned.folder, "--device", "cpu")
    assert (status, "untrained model" in printed) == (0, True)


def test_pages_show_only_what_it_trained_on_itself(tuned, monkeypatch):
    monkeypatch.setenv("CRITPERIOD_STUDIES", str(tuned.folder))
    captions = [each.value.replace("\\", "") for each in run_page("scenes", study="b").caption]
    assert {"from-8" in each for each in captions if "stream “" in each} == {True}
    assert "8 · new head" in run_page("groups", study="b").selectbox[-3].options


def test_the_command_takes_a_task(cli, parent, tmp_path):
    options = "--task", "match", "--steps", 2, "--workers", 1, "--out", tmp_path / "fork"
    status, printed, _ = cli("fork", parent.folder, *options)
    assert (status, open_study(tmp_path / "fork").spec.task) == (0, "match")
    assert re.search("to match .*new head", " ".join(printed.split()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "caption"}, "task: .*caption already"),
        ({"task": "answer", "step": 0}, "parent.step: .*step 0"),
        ({"task": "sing"}, "task: 'sing' .*match, caption, answer"),
        ({"task": "answer", "foils": "shape"}, "trains on no foils"),
        ({"task": "answer", "frozen": "readout.score"}, "no part 'readout.score'"),
    ],
)
def test_a_wrong_request_is_refused(parent, options, message):
    with pytest.raises(CritperiodError, match=message):
        fork(parent, **options)


def test_a_parent_that_is_a_preset_trains_first_and_a_rested_arm_begins_untrained(
    tuned, tmp_path, monkeypatch, home
):
    (tmp_path / "tiny.toml").write_text(dump_spec(captioners(causal_tests=[])))
    monkeypatch.setattr(files, "PRESETS", tmp_path)
    origin = {"study": "tiny", "step": 8, "task": "caption", "train": True}
    changes = {"parent": origin | {"arms": {"late": "late"}}}
    changes |= {f"arms.early.phases.{index}.rate": 0 for index in range(4)}
    spec = with_fields(tuned.spec, changes)

    with pytest.raises(CritperiodError, match=r"model\.width: late has 16"):
        run(with_fields(spec, {"model.width": 16}), tmp_path / "wide", **ALONE)
    with pytest.raises(CritperiodError, match=r"train = true\): 'mine' .*tiny"):
        run(with_fields(spec, {"parent.study": "mine"}), tmp_path / "other", **ALONE)
    with pytest.raises(CritperiodError, match=r"layers 1: model\.layers: late has 1"):
        sweep(spec, {"model.layers": [2, 1]}, **ALONE)
    assert not (home / "studies").exists()

    notes = []
    (study,) = sweep(spec, {"training.batch": [8]}, on_note=notes.append, **ALONE).studies
    assert re.search("parent .* 16 more updates", notes[0])
    assert (updates_before(spec, [0]), updates_before(spec, [0, 1, 2])) == (0, 32)
    assert "Starting there untrained: early." in describe_parent(study.spec)
    name = "layer0.mlp.up.weight"
    np.testing.assert_array_equal(study.weights("early", 0, 8), initial_weights(spec, "early", 0))
    np.testing.assert_array_equal(
        named(study, "late", 8)[name], named(open_study("tiny"), "late", 8)[name]
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"parent__task": "answer"}, "parent.task: .*leave it out"),
        ({"readings__early": 5}, "readings.early: .*task changes"),
        ({"arms__plain-scratch__phases__0__rate": 1}, "parent.arms: .*'plain-scratch'"),
    ],
)
def test_a_wrong_spec_is_refused(changes, message):
    with pytest.raises(CritperiodError, match=message):
        variant("confounded-transfer", **changes)
