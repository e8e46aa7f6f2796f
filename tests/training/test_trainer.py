import numpy as np
import pytest
import torch
from reference import as_plain_model
from tiny import tiny_spec, variant

from critperiod import CritperiodError, load_spec, run, summarize
from critperiod.curriculum import batch, learned_below, schedule
from critperiod.model.device import choose_device
from critperiod.model.inputs import group_inputs
from critperiod.model.model import Model
from critperiod.probe.fisher import fisher_traces
from critperiod.probe.scoring import score_inputs
from critperiod.store.records import RunId
from critperiod.training.plan import plan_stacks
from critperiod.training.trainer import Trainer
from critperiod.training.worker import advance, fresh_state
from critperiod.world.groups import evaluation_groups
from critperiod.world.render import render

PAPER = load_spec("paper")
STACK = [RunId("early", 1000), RunId("late", 1000), RunId("early", 1001)]


def train(spec, stack, updates, arrays=None, device="cpu"):
    trainer = Trainer(spec, stack, arrays or fresh_state(spec, stack).arrays, 0, device)
    losses = [trainer.update(trainer.batches_at(step)[0]) for step in range(updates)]
    return trainer, torch.stack(losses)


def test_a_short_real_training_learns():
    spec = variant(evaluation={"splits": ["held-out"], "foils": ["color"], "every": 250})
    (progress,) = advance(spec, STACK[:1], None, 250, "cpu").progress.runs
    first, last = progress.metrics
    assert first[4] < 0.3 < 0.85 < last[4]  # the text score
    assert progress.log.status(learned_below(spec, progress.run.arm)) == "ok"


def test_stacked_and_single_training_agree():
    stacked, losses = train(PAPER, STACK, 20)
    for index, one in enumerate(STACK):
        single, single_losses = train(PAPER, [one], 20)
        torch.testing.assert_close(single_losses[:, 0], losses[:, index], atol=1e-5, rtol=0)
        torch.testing.assert_close(single.weights[0], stacked.weights[index], atol=2e-4, rtol=0)


def test_updates_equal_those_of_pytorchs_adamw_with_clipping():
    spec = variant(training__clip=0.01, training__decay=0.5)  # strong enough to show
    start = torch.tensor(fresh_state(spec, STACK[:1]).arrays["weights"])
    plain = as_plain_model(Model(spec.model, start))
    optimizer = torch.optim.AdamW(plain.parameters(), 1e-3, (0.9, 0.99), weight_decay=0.5)
    for which in schedule(spec, "early")[:10]:
        examples = batch(spec, 1000, which)
        caption, foil = plain(torch.tensor(render(examples.a)), torch.tensor(examples.words)).T
        optimizer.zero_grad()
        torch.nn.functional.softplus(foil - caption).mean().backward()
        assert torch.nn.utils.clip_grad_norm_(plain.parameters(), 0.01) > 0.01
        optimizer.step()
    ours = as_plain_model(Model(spec.model, train(spec, STACK, 10)[0].weights))
    for name, weight in plain.named_parameters():
        if name.endswith("weight"):  # some biases have a true gradient of 0, and follow rounding
            torch.testing.assert_close(ours.get_parameter(name), weight, atol=1e-4, rtol=0)


def test_a_nan_run_leaves_its_neighbors_untouched():
    arrays = fresh_state(PAPER, STACK).arrays
    arrays["weights"][1, 0] = np.nan
    sick, healthy = train(PAPER, STACK, 5, arrays)[0].weights, train(PAPER, STACK, 5)[0].weights
    assert sick[1].isnan().all()
    assert torch.equal(sick[[0, 2]], healthy[[0, 2]])


def test_hashes_prove_the_same_start_and_batches_in_another_order():
    spec = tiny_spec()
    early, late, other = (r.log for r in advance(spec, STACK, None, 8, "cpu").progress.runs)
    assert early.initial_hash == late.initial_hash != other.initial_hash
    assert early.multiset_hash == late.multiset_hash != other.multiset_hash
    assert early.order_hash != late.order_hash
    early, late, _ = (r.log for r in advance(spec, STACK, None, 3, "cpu").progress.runs)
    assert early.multiset_hash != late.multiset_hash  # halfway, they have seen different batches


@pytest.mark.parametrize("stream", [{}, {"examples": 40}, {"blur": 1.0, "noise": 0.1}])
def test_a_runs_batches_do_not_depend_on_its_stack(stream):
    spec = tiny_spec(streams__relational={"foils": ["color", "shape"]} | stream)
    together = advance(spec, STACK, None, 8, "cpu").progress.runs
    alone = [advance(spec, [one], None, 8, "cpu").progress.runs[0] for one in STACK]
    assert [one.log.order_hash for one in together] == [one.log.order_hash for one in alone]


def test_training_on_leaves_the_earlier_state_as_it_was():
    state = advance(tiny_spec(), STACK, None, 4, "cpu")
    before = state.progress.model_dump()
    later = advance(tiny_spec(), STACK, state, 8, "cpu")
    assert state.progress.model_dump() == before != later.progress.model_dump()


def test_dictionaries_learn():
    spec = variant("paper-catt", training__decay=0)
    before = Model(spec.model, torch.tensor(fresh_state(spec, STACK[:1]).arrays["weights"]))
    after = Model(spec.model, train(spec, STACK[:1], 3)[0].weights)
    for name in ("embedding.image_dictionary", "embedding.word_dictionary"):
        assert ((after.named[name] - before.named[name]).abs().amax(2) > 1e-4).all()


@pytest.mark.parametrize(("rate", "status"), [(0, "learned nothing"), (1e6, "diverged")])
def test_a_failed_run_is_flagged_and_never_read_as_no_gap(tmp_path, rate, status):
    spec = tiny_spec(training__rate=rate, training__decay=1)
    report = summarize(run(spec, tmp_path / "study", seeds="0-5", workers=1))
    assert [flag["status"] for flag in report["flagged"]] == [status] * 12
    assert report["verdict"] is None
    assert status in report["reason"]


@pytest.mark.parametrize("preset", ["paper", "paper-catt"])
def test_a_step_stays_on_its_device(preset):
    """The meta device holds no data, so any read-back or stray CPU tensor raises."""
    spec = load_spec(preset)
    trainer, losses = train(spec, STACK, 2, device="meta")
    inputs = group_inputs(evaluation_groups(spec.world, "seen", "color", 4), "meta")
    scores = score_inputs(Model(spec.model, trainer.weights), inputs)
    traces = fisher_traces(trainer.model, inputs)
    assert all(tensor.is_meta for tensor in (trainer.weights, losses, scores, traces))


def test_a_gpu_takes_a_whole_study_as_one_stack_and_a_cpu_keeps_models_apart():
    runs = [RunId(arm, seed) for seed in range(20) for arm in PAPER.arms]
    assert plan_stacks(PAPER, runs, 1, on_cpu=False) == [runs]
    spec = load_spec("confounded")
    runs = [RunId(arm, seed) for seed in range(12) for arm in spec.arms]
    stacks = plan_stacks(spec, runs, 2, on_cpu=True)
    assert sorted(one for stack in stacks for one in stack) == sorted(runs)
    assert all(len({one.arm for one in stack}) == 1 and len(stack) <= 8 for stack in stacks)


def test_an_absent_device_is_named():
    with pytest.raises(CritperiodError, match=r"'cuda:99' .*not available.*auto, cpu"):
        choose_device("cuda:99")


def test_a_fisher_trace_does_not_depend_on_the_other_arms():
    alone = {"phases": [{"name": "only", "streams": ["relational"], "steps": 8}]}
    specs = tiny_spec(), tiny_spec(arms__never=alone)
    assert specs[0].shared_streams != specs[1].shared_streams
    first, second = (advance(spec, STACK[:1], None, 4, "cpu").progress.runs[0] for spec in specs)
    assert first.layers == second.layers
    assert any(fisher > 0 for _, _, fisher, _ in first.layers)
