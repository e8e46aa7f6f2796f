import io
import json
import re
import shutil

import numpy as np
import pytest
from tiny import tiny_spec

from critperiod import CritperiodError, Lab, StudySpec, fork, load_spec, open_study, run, summarize
from critperiod.curriculum import batch, learned_below, learning_rate, schedule
from critperiod.probe.weights import weights_at
from critperiod.spec.fork import prolong, treat
from critperiod.spec.knobs import Knobs
from critperiod.spec.roles import stage_ends
from critperiod.spec.study import Parent
from critperiod.spec.sweep import design_sweep
from critperiod.spec.treatment import treats_alike
from critperiod.spec.world import Stream
from critperiod.store.archive import import_study, pack_study
from critperiod.training.forks import Treatment, fork_spec
from critperiod.training.sweeps import sweep

ALONE = {"device": "cpu", "workers": 1}


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    spec = tiny_spec(training__keep_every=1, arms__late__phases__2__reset_optimizer=True)
    return run(spec, tmp_path_factory.mktemp("forks") / "tiny", seeds="0-1", **ALONE)


def rows(study, arm, steps):
    table = study.metrics.query("arm == @arm and step in @steps")
    return table.drop(columns=["arm", "phase"]).reset_index(drop=True)


def test_an_untreated_twin_goes_on_as_a_parent_that_resets_its_optimizer_there(parent, tmp_path):
    child = fork(parent, "late", 4, steps=4, stream="control", out=tmp_path / "fork", **ALONE)
    assert (list(child.spec.arms), child.seeds) == (["treated", "untreated"], [0, 1])
    for seed in child.seeds:
        np.testing.assert_array_equal(
            child.weights("treated", seed, 4), parent.weights("late", seed, 4)
        )
        ours, theirs = child.weights("untreated", seed, 8), parent.weights("late", seed, 8)
        assert (
            np.median(abs(ours - theirs))
            < 1e-7
            < np.median(abs(child.weights("treated", seed, 8) - ours))
        )
    assert rows(child, "treated", [0, 2, 3]).equals(rows(parent, "late", [0, 2, 3]))
    assert child.metrics["step"].unique().tolist() == [0, 2, 3, 4, 6, 8]
    np.testing.assert_array_equal(
        Lab(child, "treated", 1, 0).scores(), Lab(parent, "late", 1, 0).scores()
    )
    origin = summarize(child)["parent"]
    assert (origin["step"], origin["arms"]["treated"]) == (4, "late")


def at(study, step):
    return Parent(study=study, step=step, arms={})


@pytest.mark.parametrize("step", range(9))
def test_any_fork_leaves_the_batches_that_its_parent_would_take(parent, step):
    before = schedule(parent.spec, "early")
    twin = treat(parent.spec, at("tiny", step), "early", 12 - step, None, {"rate": 0.1})
    longer = prolong(parent.spec, at("tiny", step), ["early", "late"], 12 - step)
    for arm in ((twin, "treated"), (twin, "untreated"), (longer, "early")):
        assert schedule(*arm)[:8] == before
        assert len(set(schedule(*arm))) == 12
    assert {span.phase.rate for span in twin.arms["treated"].spans if span.start >= step} == {0.1}


def test_twins_without_a_treatment_stay_identical_even_from_step_0(parent, tmp_path):
    child = fork(parent, "early", 0, steps=3, seeds=1, out=tmp_path / "fork", **ALONE)
    np.testing.assert_array_equal(child.weights("treated", 1, 3), child.weights("untreated", 1, 3))


def test_continuing_all_arms_moves_the_verdicts_last_reading(parent, tmp_path):
    child = fork(parent, steps=3, out=tmp_path / "longer", **ALONE)
    assert child.spec.readings == {"blocks": 4, "tail": 6, "extension": 8, "fork": 11}
    assert (list(child.spec.arms), child.spec.roles.extension) == (["early", "late"], "fork")
    assert stage_ends(child.spec) == [4, 6, 11]
    grandchild = fork(child, "late", 11, steps=2, blur=2, out=tmp_path / "again", **ALONE)
    assert grandchild.metrics["step"].max() == 13


def test_a_stopped_fork_resumes_without_its_parent_to_the_same_bytes(parent, tmp_path):
    def stop(done, total):
        if done:
            raise KeyboardInterrupt

    copy = shutil.copytree(parent.folder, tmp_path / "parent")
    treatment = {"steps": 5, "shrink": 0.5, "noise": 0.1} | ALONE
    whole = fork(copy, "late", 3, out=tmp_path / "whole", **treatment)
    with pytest.raises(KeyboardInterrupt):
        fork(copy, "late", 3, out=tmp_path / "broken", on_progress=stop, **treatment)
    shutil.rmtree(copy)
    assert run(tmp_path / "broken", **ALONE).runs == whole.runs
    with pytest.raises(CritperiodError, match=r"parent\.study: .*not a study"):
        run(tmp_path / "broken", seeds=2, **ALONE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("deprivation --arm late --step 700", "step: deprivation .*late, .*step 700"),
        ("deprivation --arm late --step 800 --seeds 5-6", "seeds: .* for late, seed 6, step 800"),
        ("paper-cosine --arm late", "step: paper-cosine .* has none"),
        ("deprivation --arm lat", "no arm 'lat'"),
        ("deprivation --arm late --stream rest", "stream: 'rest' .*color"),
        ("deprivation --arm late --frozen layer9", "frozen: .*no part 'layer9'"),
        ("deprivation --arm late --decay layer0=much", "decay.layer0: "),
        ("deprivation --arm late --blur 99", "blur: "),
        ("deprivation --arm late --steps 0", "steps: 0 is outside"),
        ("deprivation --arm late --foils role", "leave the twins identical"),
        ("deprivation --arm late --shrink 1 --decay 0.01", "leave the twins identical"),
        ("deprivation --arm late --reweight --blur 1", "reweight: .* no bias"),
        ("confounded-answer --arm plain --foils shape", "foils: .*no foils"),
        ("deprivation --stream therapy", "arm: .*one arm"),
    ],
)
def test_a_wrong_fork_names_its_field_and_leaves_nothing(cli, tmp_path, options, message):
    status, out, error = cli("fork", *options.split(), "--out", tmp_path / "fork")
    assert (status, out, (tmp_path / "fork").exists()) == (1, "", False)
    assert re.match(f"Error: .*{message}", error.strip())


def test_the_keywords_of_a_treatment_are_every_knob_and_every_field_of_a_stream():
    assert set(Treatment.__annotations__) == {*Knobs.model_fields, *Stream.model_fields}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda spec: spec["model"].update(width=16), "model.width: treated has 16.* 8"),
        (lambda spec: spec["parent"]["arms"].update(treated="early"), "arms.treated.phases: up to"),
        (lambda spec: spec["parent"].update(step=3), "parent.step: no phase"),
        (lambda spec: spec["world"].update(held_out=["red cross"]), "world: "),
    ],
)
def test_a_spec_that_does_not_fit_its_parent_is_refused(parent, tmp_path, change, message):
    fields = fork_spec(parent, "late", 4, 2, None, None, {}).model_dump()
    change(fields)
    with pytest.raises(CritperiodError, match=message):
        run(StudySpec.parse(fields), tmp_path / "fork", **ALONE)


def test_therapy_brings_color_back_to_a_shipped_deprived_model(cli, tmp_path):
    options = "--arm late --seeds 0 --step 800 --stream therapy --steps 100 --workers 1"
    status, out, _ = cli("fork", "deprivation", *options.split(), "--out", tmp_path / "fork")
    assert (status, "restarts its optimizer" in out) == (0, True)
    report = json.loads(cli("report", tmp_path / "fork", "--json")[1])
    treated, untreated = report["recovery"]
    assert untreated["final"] < 0.2 < 0.6 < treated["final"]
    assert open_study(tmp_path / "fork").spec.parent.study == "deprivation"


def test_twins_see_the_same_scenes_through_different_eyes():
    once = treat(load_spec("paper"), at("paper", 610), "early", 20, None, {"blur": 2})
    for spec in (once, treat(once, at("once", 620), "treated", 5, None, {"noise": 0.1})):
        ours, theirs = (batch(spec, 0, schedule(spec, arm)[-1]) for arm in spec.arms)
        assert ours.view != theirs.view
        np.testing.assert_array_equal(ours.words, theirs.words)
        np.testing.assert_array_equal(ours.tiles().cells, theirs.tiles().cells)


@pytest.mark.parametrize(
    ("step", "changes", "alike"),
    [
        (0, {"color_loss": 1}, True),
        (250, {"color_loss": 1}, False),
        (600, {"foils": "role", "blur": 0, "rate": 0.001}, True),
        (600, {"foils": "color"}, False),
        (600, {"frozen": "embedding"}, False),
    ],
)
def test_a_treatment_that_the_twin_gets_anyway_is_recognized(step, changes, alike):
    spec = treat(load_spec("deprivation"), at("deprivation", step), "late", 100, None, changes)
    assert treats_alike(spec) is alike


@pytest.mark.parametrize(("step", "steps", "field"), [(150, 150, "step"), (0, 100, "steps")])
def test_a_reversed_phase_is_not_cut(step, steps, field):
    with pytest.raises(CritperiodError, match=f"^{field}: .*relational .*reverse"):
        treat(load_spec("paper-reversed"), at("any", step), "early", steps, None, {})


def test_a_fork_that_ends_before_its_parent_has_no_verdict():
    spec = prolong(load_spec("paper"), at("paper", 800), ["early", "late"], 100)
    assert stage_ends(spec) == []


def test_a_sweep_of_a_fork_varies_only_what_the_fork_trains():
    spec = prolong(load_spec("paper"), at("paper", 1400), ["early", "late"], 100)
    cells = design_sweep(spec, {"phases.extension.steps": [50, 200]}).cells()
    assert [(cell.study.start, cell.study.steps) for cell in cells] == [(1400, 1450), (1400, 1600)]
    with pytest.raises(CritperiodError, match=r"'control' .*extension"):
        design_sweep(spec, {"phases.control.rate": [0, 0.5]})


def test_another_study_in_the_parents_place_is_refused(parent, tmp_path):
    copy = shutil.copytree(parent.folder, tmp_path / "parent")
    child = fork(copy, "late", 4, steps=2, seeds=0, out=tmp_path / "fork", **ALONE)
    shared = import_study(io.BytesIO(pack_study(child)), "file")
    assert shared.spec.parent.study == "parent"
    shutil.rmtree(copy)
    run(tiny_spec(training__rate=0.3), copy, seeds=1, **ALONE)
    with pytest.raises(CritperiodError, match=r"parent\.design: parent .*no longer"):
        run(child.folder, seeds=1, **ALONE)


def test_an_edited_deficit_never_passes_for_the_old_one(parent, tmp_path):
    def treated(deficits, **changes):
        options = {"steps": 2, "seeds": 0, "out": tmp_path / "fork"} | ALONE
        return fork(parent, "late", 4, deficits=deficits, **options, **changes)

    with pytest.raises(CritperiodError, match=r"deficits: no stream .*'dim'"):
        treated({"dim": np.sqrt})
    with pytest.raises(CritperiodError, match="give functions by name"):
        treated(np.sqrt, deficit="dim")
    first = treated({"dim": lambda cells: cells // 2}, deficit="dim")
    assert treated({"dim": lambda cells: cells >> 1}, deficit="dim").runs == first.runs
    with pytest.raises(CritperiodError, match="dim gives other pixels"):
        treated({"dim": lambda cells: cells // 3}, deficit="dim")


def test_a_parent_trained_again_is_known_by_its_weights(tmp_path):
    def parent_with(function):
        shutil.rmtree(tmp_path / "parent", ignore_errors=True)
        spec = tiny_spec(streams__control__deficit="mine")
        return run(spec, tmp_path / "parent", seeds="0-1", deficits={"mine": function}, **ALONE)

    def treated(study, **more):
        return fork(study, "late", 2, steps=2, seeds=0, rate=0.1, **ALONE, **more)

    old = treated(parent_with(lambda cells: cells // 2))
    swept = sweep(old.spec, {"training.decay": "0.1"}, **ALONE)
    new = treated(retrained := parent_with(lambda cells: cells // 3))
    assert old.folder != new.folder == treated(retrained).folder
    np.testing.assert_array_equal(new.weights("treated", 0, 2), retrained.weights("late", 0, 2))
    for mixing in (
        lambda: run(old.folder, seeds=1, **ALONE),
        lambda: treated(retrained, out=old.folder),
        lambda: sweep(swept.folder, {"training.decay": "0.2"}, **ALONE),
    ):
        with pytest.raises(CritperiodError, match=r"parent no longer .*weights"):
            mixing()


def test_a_fork_is_found_again_when_its_parent_has_gained_seeds():
    first = fork(run(tiny_spec(seeds="0"), **ALONE), "late", 4, steps=2, blur=1, **ALONE)
    grown = fork(run(tiny_spec(seeds="0-1"), **ALONE), "late", 4, steps=2, blur=1, **ALONE)
    assert (grown.folder, grown.seeds) == (first.folder, [0, 1])
    assert grown.spec.title == "Blur 1: late from step 4"


def test_a_fork_of_a_cosine_study_goes_on_at_its_rate_unless_told():
    def rates(spec, arm):
        return [
            learning_rate(spec, at, p) for p, *span in spec.scheduled(arm) for at in range(*span)
        ]

    cosine = tiny_spec(training__schedule="cosine", arms__late__rate=0.01)
    usual = rates(cosine, "late")
    twins = treat(cosine, at("tiny", 4), "late", 6, None, {"rate": 0.5})
    assert rates(twins, "untreated") == [*usual, 0, 0]
    assert rates(twins, "treated") == [*usual[:4], *[0.5] * 6]
    assert rates(prolong(twins, at("twins", 5), ["untreated"], 3), "untreated") == usual
    for rate in (None, 0.5):
        longer = prolong(cosine, at("tiny", 8), ["early", "late"], 2, rate)
        assert rates(longer, "late") == [*usual, *[rate or 0] * 2]
        assert stage_ends(longer) == []  # neither is more of the same

    study = run(cosine, seeds=0, **ALONE)
    still = fork(study, steps=2, **ALONE)
    np.testing.assert_array_equal(still.weights("late", 0, 10), study.weights("late", 0, 8))
    with pytest.raises(CritperiodError, match=r"identical: .*rate .* 0"):
        fork(study, "late", stream="control", **ALONE)


def test_a_fork_of_catt_rebuilds_its_parents_start():
    study = run(tiny_spec(model__catt={"dictionary": 4}, causal_tests=[]), seeds=0, **ALONE)
    child = fork(study, "late", 0, steps=1, blur=1, **ALONE)
    np.testing.assert_array_equal(*(weights_at(s, s.starts[0]) for s in (study, child)))


def test_a_run_whose_scores_rose_is_not_said_to_have_learned_nothing():
    study = open_study("paper-cosine")
    assert min(study.runs["late", 6].losses.values()) > learned_below(study.spec, "late")
    assert study.flagged == {}
