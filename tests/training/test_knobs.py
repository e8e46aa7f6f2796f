"""Rates, decay, frozen parts, resets and shaken weights; and deficits of one's own."""

import numpy as np
import pytest
import torch
from tiny import tiny_spec

from critperiod import CritperiodError, Lab, open_study, run
from critperiod.model.initial import random_weights
from critperiod.model.model import Model
from critperiod.spec.files import dump_spec, parse_spec
from critperiod.store.records import RunId
from critperiod.training.trainer import Trainer
from critperiod.training.worker import advance, fresh_state

EARLY, LATE = RunId("early", 1000), RunId("late", 1000)
KNOBBED = {
    "arms__early__rate": 0.01,
    "arms__early__phases__0__decay": {"embedding": 2, "embedding.patch": 20},
    "arms__early__phases__1__frozen": ["embedding.patch", "layer0"],
    "arms__early__phases__2__reset_optimizer": True,
    "arms__early__phases__3__rate": 0.003,
}


def weights_after(spec, updates, stack=(EARLY,)):
    return advance(spec, list(stack), None, updates, "cpu").arrays["weights"]


def test_knobs_do_what_pytorchs_adamw_does_with_groups_of_parameters():
    spec = tiny_spec(**KNOBBED, training__clip=0.01)
    trainer = Trainer(spec, [EARLY], fresh_state(spec, [EARLY]).arrays, 0, "cpu")
    named = {name: t.clone().requires_grad_() for name, t in trainer.model.named.items()}
    optimizer = torch.optim.AdamW([{"params": [t]} for t in named.values()], betas=(0.9, 0.99))
    for step in range(8):
        phase = step // 2
        if step == 4:
            optimizer.state.clear()
        for (name, tensor), group in zip(named.items(), optimizer.param_groups, strict=True):
            tensor.requires_grad_(phase != 1 or not name.startswith(("embedding.patch", "layer0")))
            pruning = 20 if "patch" in name else 2
            group["weight_decay"] = pruning if phase == 0 and "embedding" in name else 0.01
            group["lr"] = 0.003 if phase == 3 else 0.01
        model = Model(spec.model, torch.cat([t.flatten(1) for t in named.values()], 1))
        optimizer.zero_grad()
        model.losses(trainer.batches_at(step)[0]).mean(1).sum().backward()
        torch.nn.utils.clip_grad_norm_(named.values(), 0.01)
        optimizer.step()
    ours = Model(spec.model, torch.tensor(weights_after(spec, 8, [LATE, EARLY])[1:]))
    for name, tensor in named.items():
        if name.endswith("weight"):  # some biases have a true gradient of 0, and follow rounding
            torch.testing.assert_close(ours.named[name], tensor, atol=2e-4, rtol=0)


def test_one_arms_knobs_leave_the_other_arm_alone():
    plain, knobbed = (
        weights_after(s, 8, [EARLY, LATE]) for s in (tiny_spec(), tiny_spec(**KNOBBED))
    )
    assert (plain == knobbed).all(1).tolist() == [False, True]


def test_a_pause_anywhere_changes_nothing():
    spec, state = tiny_spec(**KNOBBED, arms__early__phases__1__shrink=0.5), None
    for until in range(1, 9):
        state = advance(spec, [EARLY], state, until, "cpu")
    np.testing.assert_array_equal(state.arrays["weights"], weights_after(spec, 8))


def test_shrink_and_perturb_mixes_in_fresh_weights_and_spares_frozen_ones():
    shaken = {"name": "a", "streams": ["control"], "steps": 2, "rate": 0, "frozen": ["readout"]}
    spec = tiny_spec(arms__early__phases__1=shaken | {"shrink": 0.3, "perturb": 0.7})
    (before,), (after,) = weights_after(spec, 2), weights_after(spec, 4)
    mixed = 0.3 * before + 0.7 * random_weights(spec.model, "perturbation", 1000, 2)
    readout = 2 * 8 + 8 + 1
    np.testing.assert_allclose(after[:-readout], mixed[:-readout], atol=1e-6)
    np.testing.assert_array_equal(after[-readout:], before[-readout:])


@pytest.mark.parametrize(
    ("field", "value", "named"),
    [
        ("arms__late__frozen", ["layer2"], "arms.late.frozen: .*no part 'layer2'"),
        ("arms__late__phases__1__decay", {"embed": 1}, "arms.late.phases.1.decay: the model has"),
        ("arms__late__phases__1__shrink", 2, "arms.late.phases.1.shrink"),
        ("arms__late__phases__1__freeze", ["all"], "did you mean 'frozen'"),
        ("streams__control__blur", -1, "streams.control.blur"),
        ("streams__control__examples", 0, "streams.control.examples"),
        ("training__keep_after_change", [0], "training.keep_after_change"),
    ],
)
def test_a_wrong_knob_is_named(field, value, named):
    with pytest.raises(CritperiodError, match=named):
        tiny_spec(**{field: value})


@pytest.mark.parametrize(
    "change", [KNOBBED, {"streams__control__noise": 0.1}, {"arms__late__frozen": []}]
)
def test_a_spec_with_knobs_survives_toml(change):
    spec = tiny_spec(**change)
    assert parse_spec(dump_spec(spec).encode(), "file") == spec


@pytest.mark.parametrize(
    ("typed", "meant"), [("{ embedding.patch = 15 }", {"embedding.patch": 15}), ("1", {"all": 1})]
)
def test_decay_is_read_as_people_type_it(typed, meant):
    text = f"{dump_spec(tiny_spec())}\n[arms.late]\ndecay = {typed}\n"
    assert parse_spec(text.encode(), "file").arms["late"].decay == meant


def test_weights_and_scores_are_kept_closely_after_each_change(tmp_path):
    longer = {f"arms__{arm}__phases__{i}__steps": 5 for arm in ("early", "late") for i in range(4)}
    spec = tiny_spec(**longer, training__keep_after_change=[1, 3], evaluation__every=100)
    study = run(spec, tmp_path / "film", seeds=0, workers=1)
    # The readings are 4, 6 and 8. The extension, from 15, trains as the tail does.
    kept = [1, 3, 4, 5, 6, 8, 10, 11, 13, 15, 20]
    assert study.runs["late", 0].steps_with_weights == kept
    assert study.metrics["step"].unique().tolist() == [0, *kept]


def test_a_users_deficit_trains_by_name_and_opens_without_its_code(tmp_path):
    spec = tiny_spec(streams__control__deficit="no-color")
    deficits = {"no-color": lambda pixels: pixels.max(-1, keepdims=True).repeat(3, -1)}
    study = run(spec, tmp_path / "own", seeds=0, workers=2, deficits=deficits)
    gray = run(tiny_spec(streams__control__grayscale=True), tmp_path / "gray", seeds=0, workers=1)
    assert study.runs["late", 0].order_hash == gray.runs["late", 0].order_hash
    assert open_study(study.folder).spec.streams["control"].deficit == "no-color"
    assert Lab(study.folder, "late", 0, 8).scores().shape == (8, 2, 2)
    with pytest.raises(CritperiodError, match=r"streams\.control\.deficit: .*no-color"):
        run(study.folder, seeds=1)


def test_random_deficits_are_told_apart_and_each_knows_itself(tmp_path):
    def noisy(deviation):
        random = np.random.default_rng(next(starts))
        return {"mine": lambda cells: random.normal(cells, deviation).clip(0, 255)}

    def grow(seed, deficits):
        return run(spec, tmp_path / "own", seeds=seed, workers=1, deficits=deficits)

    spec, starts = tiny_spec(streams__control__deficit="mine"), iter(range(9))
    assert grow(0, noisy(20)).manifest.deficits == grow(1, noisy(20)).manifest.deficits
    for other in (noisy(21), noisy(0)):
        with pytest.raises(CritperiodError, match="mine gives other pixels"):
            grow(2, other)


@pytest.mark.parametrize(
    ("deficit", "cause"),
    [
        (lambda pixels: pixels[..., 0], "and gave"),
        (lambda pixels: pixels * 2.0, "outside 0 to 255"),
        (lambda pixels: pixels * np.nan, "outside 0 to 255"),
        (lambda pixels: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_faulty_deficit_is_named(tmp_path, deficit, cause):
    spec = tiny_spec(streams__control__deficit="mine")
    with pytest.raises(CritperiodError, match=f"deficits: mine .*{cause}"):
        run(spec, tmp_path / "study", seeds=0, workers=1, deficits={"mine": deficit})
