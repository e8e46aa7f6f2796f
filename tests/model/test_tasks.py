"""Captioners and answerers: their masks, scores and accuracy, on untrained and tiny models."""

import math

import numpy as np
import pytest
import torch
from tiny import tiny_spec, variant

from critperiod import CritperiodError, open_study
from critperiod.curriculum import BatchId, batch
from critperiod.model.initial import initial_weights, random_weights
from critperiod.model.inputs import group_inputs, sample_inputs
from critperiod.model.model import Model
from critperiod.model.sites import Trace
from critperiod.model.tasks import SILENT, implied_questions
from critperiod.probe.checkpoints import as_model
from critperiod.probe.dictionaries import nearest_patches
from critperiod.probe.talking import (
    accuracy,
    generate,
    judge_answers,
    judge_captions,
    transcript,
    utter,
)
from critperiod.spec.model import CattSpec, ModelSpec
from critperiod.spec.task import Task
from critperiod.spec.vocabulary import ANSWERS
from critperiod.spec.world import World
from critperiod.store.records import RunId
from critperiod.training.trainer import Trainer
from critperiod.training.worker import fresh_state
from critperiod.world.bias import blind_loss, unbiasing_weights
from critperiod.world.groups import draw_groups, evaluation_groups
from critperiod.world.language import DIRECT, Caption, Question, implied, questions_about
from critperiod.world.randomness import generator
from critperiod.world.scenes import Thing

BIASED = variant("confounded-caption")
GROUPS = evaluation_groups(World(), "all", "color", 12)
CATTS = [None, CattSpec(), CattSpec(shared=False)]


def untrained(task, catt=None):
    spec = ModelSpec(width=16, heads=2, mlp=16, task=task, catt=catt)
    return as_model(spec, random_weights(spec, "test"))


def tokens(*words):
    return np.array([[ANSWERS.index(word) for word in words]])


@pytest.mark.parametrize("catt", CATTS)
@pytest.mark.parametrize("slot", range(1, 5))
def test_no_later_word_reaches_an_earlier_one_in_either_branch(catt, slot):
    model, inputs = untrained("caption", catt), group_inputs(GROUPS, "cpu")
    changed = inputs.words.clone()
    changed[..., slot] = (changed[..., slot] + 1) % 12
    traces = Trace(["residual"]), Trace(["residual"])
    before, after = (
        model.outputs(inputs._replace(words=words), trace=trace)
        for words, trace in zip((inputs.words, changed), traces, strict=True)
    )
    streams = ([trace.outputs["residual"][site] for trace in traces] for site in model.sites)
    for ours, theirs in [(before, after), *streams]:
        assert torch.equal(ours[..., :slot, :, :], theirs[..., :slot, :, :])
        assert not torch.equal(ours[..., slot, :, :], theirs[..., slot, :, :])


def test_a_captioners_chances_for_the_last_word_sum_to_that_of_the_first_four():
    model, inputs = untrained("caption", CattSpec()), group_inputs(GROUPS.take([0]), "cpu")
    every = inputs.words[:, :, :1].repeat(1, 1, 12, 1)
    every[..., 4] = torch.arange(12)
    outputs = model.outputs(inputs._replace(words=model.task.scoring_prompts(inputs.words)[0]))
    start = sum(outputs[0, inputs.words[0, 0, 0, slot], slot, 0, 0] for slot in range(4))
    assert model.scores(inputs._replace(words=every))[0, 0].logsumexp(0) == pytest.approx(
        float(start), 1e-5
    )


def test_a_generated_caption_takes_the_likeliest_word_after_its_own_words():
    model, inputs = untrained("caption", CattSpec()), group_inputs(GROUPS, "cpu")
    said = generate(model, inputs)
    assert torch.equal(generate(model, inputs._replace(words=0 * inputs.words)).words, said.words)
    scores = model.scores(inputs._replace(words=said.words.clone()))
    assert torch.allclose(scores, said.chances.log().sum(-1), atol=1e-5)


@pytest.mark.parametrize("catt", CATTS)
def test_an_answerers_score_is_the_sum_over_five_questions_asked_one_by_one(catt):
    model, inputs = untrained("answer", catt), group_inputs(GROUPS.take([3]), "cpu")
    expected = 0
    for question in questions_about(GROUPS.captions(3)[0])[:5]:
        alone = inputs._replace(words=torch.tensor(question.tokens).expand(1, 2, 1, 5))
        answer = ANSWERS.index(question.answer(GROUPS.a[3]))
        expected += model.outputs(alone)[0, answer, question.slots.index("asked"), 0, 0]
    assert model.scores(inputs)[0, 0, 0] == pytest.approx(float(expected), 1e-5)


def test_the_questions_of_training_have_the_answers_that_the_scene_gives():
    groups = evaluation_groups(World(), "all", "relation", 40)
    prompts, targets = implied_questions(torch.from_numpy(groups.words[:, 0]), DIRECT)
    for index in range(len(groups)):
        for number, question in enumerate(questions_about(groups.captions(index)[0])):
            assert prompts[index, :, number].tolist() == question.tokens
            (answer,) = (ANSWERS[t] for t in targets[index, :, number] if t != SILENT)
            assert answer == question.answer(groups.a[index])


def test_a_question_reads_as_english_and_may_have_no_answer():
    scene = Thing("red", "circle", 1, 0), Thing("blue", "square", 1, 2)
    where = Question("relation", ("square", "circle"))
    assert (str(where), where.answer(scene)) == (
        "Where is the square, seen from the circle?",
        "right of",
    )
    assert Question("shape", ("blue",)).answer(scene) == "square"
    assert Question("color", ("cross",)).answer(scene) is None
    assert where.answer((scene[0], scene[1]._replace(row=3))) is None
    assert Question("shape", ("red",)).answer((scene[0], scene[1]._replace(color="red"))) is None


def test_errors_that_name_the_usual_partner_are_told_from_others():
    true = tokens("purple", "circle", "left of", "blue", "square")
    for said, expected in {
        ("purple", "circle", "left of", "blue", "square"): (1, 0, 0),
        ("purple", "circle", "above", "blue", "square"): (0, 0, 0),
        ("red", "circle", "left of", "blue", "triangle"): (0, 1, 1),
        ("cyan", "circle", "left of", "green", "square"): (0, 1, 0.5),
        ("yellow", "cross", "left of", "blue", "square"): (0, 0.5, 0),  # keeps neither word
        ("above", "above", "above", "blue", "square"): (0, 0.5, 0),
    }.items():
        assert np.ravel(judge_captions(tokens(*said), true, BIASED.world)).tolist() == list(
            expected
        )
    answers = tokens("red", "cross", "left of", "blue", "triangle", "below")
    assert np.ravel(judge_answers(answers, true, BIASED.world)) == pytest.approx(
        [2 / 6, 3 / 4, 2 / 4]
    )


@pytest.mark.parametrize("task", ["caption", "answer"])
def test_accuracy_transcript_and_single_utterances_agree(task):
    study = open_study(f"confounded-{task}")
    spec, (arm, seed, step) = study.spec, study.checkpoints[0]
    model = as_model(spec.model_of(arm), study.weights(arm, seed, step))
    groups = evaluation_groups(spec.world, "rare", "color-word", 24)
    said = transcript(model, groups)
    assert 0 < said["exact"].mean() < 1
    assert accuracy(model, [groups], spec.world)[0, 0, 0] == pytest.approx(said["exact"].mean())
    questions = questions_about(Caption.from_tokens(groups.descriptions[0]))
    alone = [utter(model, groups.a[0], q).text for q in (questions if task == "answer" else [None])]
    assert alone == said[said["group"] == 0]["said"].tolist()


@pytest.mark.parametrize("task", ["caption", "answer"])
def test_a_diverged_model_has_no_accuracy(task):
    model = untrained(task)
    model.weights.fill_(math.nan)
    assert np.isnan(accuracy(model, [GROUPS], World())).all()
    with pytest.raises(CritperiodError, match="diverged"):
        transcript(model, GROUPS)


@pytest.mark.parametrize("task", ["caption", "answer"])
def test_training_never_reads_the_foil(task):
    model, inputs = untrained(task), sample_inputs([GROUPS], "cpu")
    without = inputs._replace(words=inputs.words[:, :, :1].repeat(1, 1, 2, 1))
    assert torch.equal(model.losses(inputs), model.losses(without))


def test_reweighting_makes_all_pairings_weigh_alike():
    stream = BIASED.streams["biased"].changed(bias=0.5)
    drawn = draw_groups(generator("test"), 200_000, BIASED.world, ["color"], "seen", bias=0.5)
    weights = unbiasing_weights(BIASED.world, stream, drawn.words[:, 0])
    pairing = drawn.a.color[:, 0] * 4 + drawn.a.shape[:, 0]
    assert np.bincount(pairing).max() > 5 * np.bincount(pairing).min()
    assert np.bincount(pairing, weights) / len(drawn) == pytest.approx(1 / 24, rel=0.1)
    fair = batch(tiny_spec(), 0, BatchId("relational", 0)).words[:, 0]
    assert unbiasing_weights(World(), stream.changed(bias=0), fair) == pytest.approx(1)


@pytest.mark.parametrize("task", ["match", "caption", "answer"])
def test_a_fair_start_begins_as_the_plain_model_with_objects_in_its_dictionary(task):
    spec = variant("confounded-caption", task=task, primary__metric="text")
    plain, catt = (
        Model(spec.model_of(arm), torch.from_numpy(initial_weights(spec, arm, 1000))[None])
        for arm in ("plain", "catt")
    )
    inputs = group_inputs(GROUPS, "cpu")
    assert torch.allclose(plain.scores(inputs), catt.scores(inputs), atol=1e-5)
    nearest = [entry[0].thing for entry in nearest_patches(catt)]
    assert sum(thing is not None for thing in nearest) >= 0.75 * len(nearest)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"task": "translate"}, "task: .*'caption' or 'answer'"),
        ({"model__task": "caption"}, "give it at the top of the spec"),
        ({"arms__plain__model": {"task": "answer"}}, "all arms share a task"),
        ({"task": "match"}, "only the tasks caption and answer measure exact"),
        ({"task": "answer", "training__batch": 4}, "training.batch: .* needs 6 or more"),
        ({"streams__biased__bias": 1}, "arms.adjusted.reweight: .* no rare example"),
    ],
)
def test_a_spec_that_cannot_work_is_refused_by_field(changes, message):
    with pytest.raises(CritperiodError, match=message):
        variant("confounded-caption", **changes)


def test_the_loss_of_a_blind_model_falls_with_the_bias():
    def blind(task, bias):
        return blind_loss(BIASED.world, BIASED.streams["biased"].changed(bias=bias), Task(task))

    assert blind("caption", 0) == pytest.approx(math.log(6 * 4 * 2 * 5 * 3) / 5)
    assert blind("caption", 1) == pytest.approx(math.log(4 * 2 * 3) / 5)
    assert blind("answer", 0) == pytest.approx(math.log(6 * 4 * 4) / 3)
    assert blind("answer", 1) == pytest.approx(math.log(4) / 3)


def test_only_the_reweighted_run_of_a_stack_weighs_its_examples():
    stack = [RunId("plain", 1000), RunId("adjusted", 1000)]
    trainer = Trainer(BIASED, stack, fresh_state(BIASED, stack).arrays, 0, "cpu")
    inputs, _ = trainer.batches_at(0)
    each = trainer.model.losses(inputs)[0].numpy()
    weights = unbiasing_weights(
        BIASED.world, BIASED.streams["biased"], inputs.words[0, :, 0].numpy()
    )
    assert trainer.update(inputs).tolist() == pytest.approx(
        [each.mean(), (each * weights).mean()], 1e-5
    )


@pytest.mark.parametrize("objects", [2, 3, 4])
def test_an_answerers_least_batch_has_a_place_for_each_question(objects):
    assert Task.answer.least_batch(objects) == len(implied(objects))
