"""Everything built for matching works for the other tasks, on tiny trained studies."""

import re

import numpy as np
import pytest
from headless import live_parts, run_page
from tiny import tiny_spec

import critperiod as cp
from critperiod.analysis.streams import trained_words
from critperiod.curriculum import BatchId, batch
from critperiod.findings.bias import talking_rows
from critperiod.findings.report import main_findings, write_report
from critperiod.spec.task import Task

CATT = {"width": 8, "layers": 2, "heads": 2, "mlp": 8, "catt": {"dictionary": 4}}


@pytest.fixture(scope="module", params=["caption", "answer"])
def study(request, tmp_path_factory):
    evaluation = {"groups": 8, "curve_groups": 4, "every": 4, "foils": ["color", "order-free"]}
    spec = tiny_spec(task=request.param, model=CATT, evaluation=evaluation, causal_tests=[])
    return cp.run(spec, tmp_path_factory.mktemp("talking") / "tiny", seeds="1000-1001", workers=1)


def test_the_report_lists_accuracy_by_arm_split_and_step(study, tmp_path):
    found = cp.summarize(study)["accuracy"]
    assert len(found) == 2 * 2 * 5
    rows = study.metrics.query(
        "arm == 'late' and split == 'seen' and step == 8 and foil == 'color'"
    )
    assert {"arm": "late", "split": "seen", "step": 8, "exact": rows["exact"].mean()} in found
    assert "![trajectories]" in (text := write_report(study, tmp_path).read_text("utf-8"))
    assert "usual partner" not in text  # this world has no usual colors


def test_the_lab_gives_the_recorded_scores_and_accuracy(study):
    lab = cp.Lab(study, "late", 1000, 8)
    row = study.metrics.query("arm == 'late' and seed == 1000 and step == 8").iloc[0]
    assert lab.metrics()["margin"] == pytest.approx(row["margin"], abs=1e-5)
    assert lab.say()["exact"].mean() == pytest.approx(row["exact"])


def test_edits_act_as_they_do_on_a_matcher(study):
    lab = cp.Lab(study, "late", 1000, 8)
    scores = lab.scores()

    def everywhere(**edit):
        return lab.scores([cp.Edit(layer=layer, **edit) for layer in (0, 1)])

    blind = everywhere()
    assert blind[:, 0] == pytest.approx(blind[:, 1], abs=1e-5)
    assert everywhere(source="self") == pytest.approx(scores, abs=1e-5)
    assert everywhere(source="partner") == pytest.approx(scores[:, ::-1], abs=1e-5)
    assert everywhere(words=range(5)) == pytest.approx(blind, abs=1e-5)
    for source in ("mean", "resample", "donor", "aligned", "shuffled", "noise"):
        assert np.abs(everywhere(source=source) - scores).max() > 1e-6


def test_an_edit_of_one_word_leaves_those_before_it_alone(study):
    lab = cp.Lab(study, "late", 1000, 8)
    before, after = (
        lab.activations(e)["layer1.residual"] for e in ([], [cp.Edit(layer=0, words=[3])])
    )
    assert before.shape == (8, 2, 2, 5, 8)
    changed = np.abs(after - before).max((0, 1, 2, 4)) > 1e-6
    assert changed.tolist() == [False, False, False, True, study.spec.task == "caption"]
    assert lab.inspect(group=1).attention[0, "in-sample"].shape == (2, 2, 5, 2, 16)


def test_probes_end_at_the_models_own_score(study):
    lab = cp.Lab(study, "early", 1000, 8)
    assert lab.probes()["own"].iloc[-1] == pytest.approx(lab.metrics()["text"])


def test_a_fork_keeps_the_task_and_can_reweight(study, tmp_path):
    biased = f"confounded-{study.spec.task}"
    fork = cp.fork(biased, "plain", steps=1, workers=1, out=tmp_path / "f", reweight=True)
    assert fork.spec.task == study.spec.task
    assert fork.metrics["exact"].notna().all()


def test_a_treatment_of_a_shipped_captioner_is_judged_on_what_it_says(tmp_path):
    fork = cp.fork(
        "confounded-caption", "plain", 500, steps=1, workers=1, out=tmp_path / "f", blur=1
    )
    assert fork.spec.primary.metric == "exact"
    assert [row["reached"] for row in cp.summarize(fork)["recovery"]] == [0, 0]


def test_a_matcher_has_nothing_to_say():
    assert cp.summarize("confounded")["accuracy"] is None
    with pytest.raises(cp.CritperiodError, match="only scores captions"):
        cp.Lab("paper", "late", 0, 600).say()


def test_the_share_of_usual_errors_is_pooled_over_seeds():
    study = cp.open_study("confounded-caption")
    last = study.metrics.query(
        f"step == {study.spec.steps} and split == 'rare' and foil == 'color'"
    )
    plain, row = last[last["arm"] == "plain"], talking_rows(study, "color").iloc[0]
    assert row["mean"] == pytest.approx(plain["exact"].mean())
    assert row["usual"] == pytest.approx(plain["usual_errors"].sum() / plain["errors"].sum())


def test_the_headline_tells_what_the_last_step_on_rare_scenes_hides():
    captions, answers = (
        main_findings(cp.open_study(f"confounded-{t}"))[0] for t in ("caption", "answer")
    )
    assert re.search(r"No clear gap[^%]*\*CATT\*[^.%]* 96%", captions.sentence)
    others = next(iter(captions.details()))
    assert re.search(r"Averaged[^.]*\*Plain\*[^.*]*clearly ahead[^.*]*\*Adjusted", others)
    assert re.search(
        r"common[^.]*\*Plain\*\D*99\.9%\D*\*Adjusted\*\D*75%", next(iter(answers.details()))
    )


def test_every_page_opens_a_study_that_talks(study, monkeypatch):
    monkeypatch.setenv("CRITPERIOD_STUDIES", str(study.folder))
    pages = [
        (name, {}) for name in ("evidence", "groups", "trajectories", "interventions", "inside")
    ]
    pages += [("compose", {"view": view}) for view in ("foil", "talk")]
    pages += [("catt", {"view": view, "catt_study": "tiny"}) for view in ("scene", "dictionaries")]
    for name, query in pages:
        app = run_page(name, **{"study": "tiny"} | query)
        assert [each.value for each in app.error] == []
        captions = [each.value for each in app.caption] + [*live_parts(app).values()]
        assert any("Study “tiny”" in each for each in captions), name
        warned = any("says little" in each.value for each in app.markdown)
        assert warned == ((name, study.spec.task) == ("inside", "answer"))


def test_scenes_shows_what_a_talker_trains_on(study, monkeypatch):
    monkeypatch.setenv("CRITPERIOD_STUDIES", str(study.folder))
    shown = " ".join(each.value for each in run_page("scenes", study="tiny").markdown)
    assert ">foil</text>" not in shown
    assert ("What color is the" in shown) == (study.spec.task == "answer")
    examples = batch(study.spec, 0, BatchId("relational", 0))
    for index in range(12):
        asked, answer = trained_words(Task.answer, examples, index).values()
        assert asked.answer(examples.a[index]) == answer


def test_an_update_is_timed_for_each_arm_on_request():
    app = run_page("catt", view="results", task="answer")
    text = " ".join(each.value for each in app.toggle[0].set_value(True).run().markdown)
    assert re.findall(r"\| ([\w-]+) \| [\d.]+ ms", text) == [
        "plain",
        "plain-large",
        "catt",
        "adjusted",
    ]
