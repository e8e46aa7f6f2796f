import re

import numpy as np
import pytest
import torch
from tiny import tiny_spec

from critperiod import (
    CritperiodError,
    Donor,
    Edit,
    Lab,
    compose,
    estimate,
    intervene,
    open_study,
    run,
)
from critperiod.findings.patching import Patching
from critperiod.probe import causal, sources
from critperiod.probe import lab as lab_module
from critperiod.probe.checkpoints import blend
from critperiod.probe.effects import dose_curves, effect_entries
from critperiod.probe.scoring import score_sets
from critperiod.spec.edit import SOURCES
from critperiod.spec.study import CausalTest
from critperiod.store.records import CausalResult, Measurement


@pytest.fixture(scope="module")
def lab():
    return Lab("paper", "late", 0, 600)


def everywhere(source, **more):
    return [Edit(layer=layer, source=source, **more) for layer in range(3)]


def test_strength_zero_and_a_self_patch_change_nothing(lab):
    # Alone, edits of strength 0 are skipped. Beside real ones they go through the mixing.
    idle, patched = lab.sweep([everywhere("donor", strength=0), everywhere("donor")])
    np.testing.assert_allclose(idle, lab.scores(), atol=1e-4)
    assert np.abs(patched - idle).max() > 1
    np.testing.assert_allclose(lab.scores(everywhere("self")), lab.scores(), atol=1e-4)


def test_zeroing_every_layer_leaves_no_margin_and_no_pass(lab):
    assert lab.metrics()["margin"] > 5
    blind = lab.metrics(everywhere("zero"))
    assert [blind[metric] for metric in ("margin", "text", "group")] == pytest.approx(
        [0, 0, 0], abs=1e-6
    )


def test_partner_on_every_layer_swaps_the_images(lab):
    np.testing.assert_allclose(lab.scores(everywhere("partner")), lab.scores()[:, ::-1], atol=1e-4)


@pytest.mark.parametrize("source", sorted(set(SOURCES) - {"self"}))
def test_every_source_does_something_and_leaves_no_trace(lab, source):
    before = lab.sweep([[]], [3, 7])
    edits = [Edit(layer=0, source=source)]
    together = lab.scores(edits)[[3, 7]]
    assert np.abs(together - before[0]).max() > 0.01
    np.testing.assert_allclose(lab.sweep([edits], [3, 7])[0], together, atol=1e-4)
    np.testing.assert_array_equal(lab.sweep([[]], [3, 7]), before)


def test_an_edit_mixes_exactly_the_heads_and_words_it_names(lab):
    site = (1, "in-sample")
    expected = lab.inspect().activations[site].copy()
    donor = Lab("paper", "early", 0, 600).inspect().activations[site]
    for word in (0, 3):
        expected[:, :, word, 2] = 0.75 * expected[:, :, word, 2] + 0.25 * donor[:, :, word, 2]
    edit = Edit(layer=1, source="donor", strength=0.25, heads=[2], words=[0, 3])
    found = lab.inspect([edit])
    np.testing.assert_allclose(found.activations[site], expected, atol=1e-5)
    np.testing.assert_allclose(found.attention[site].sum(-1), 1, atol=1e-5)


def test_edits_of_one_layer_apply_in_order_even_in_a_shared_pass(lab):
    zero, restore = Edit(layer=0), Edit(layer=0, source="self")
    restored, zeroed, intact, only_zero = lab.sweep(
        [[zero, restore], [restore, zero], [], [zero]], [0]
    )
    np.testing.assert_allclose(restored, intact, atol=1e-4)
    np.testing.assert_allclose(zeroed, only_zero, atol=1e-4)


def test_batched_maps_equal_one_pass_per_entry(lab):
    def margin(edits):
        (aa, ab), (ba, bb) = lab.inspect(edits, 5).scores
        return (aa - ab + bb - ba) / 2

    like = Edit(layer=0, source="partner")
    entries = effect_entries(lab, like, [5])
    assert len(entries) == 3 * (4 + 5)
    for by, layer, index, _, change in entries.to_numpy():
        edit = Edit(layer=layer, source="partner", **{by: [index]})
        assert change == pytest.approx(margin([edit]) - margin([]), abs=1e-3)
    doses = dose_curves(lab, like, [5]).set_index(["where", "strength"])["margin"]
    assert doses["all layers", 1.0] == pytest.approx(-doses["all layers", 0.0], abs=1e-3)


def test_aligning_a_model_with_itself_is_nearly_exact_and_noise_matches_norms(lab):
    own = Lab("paper", "late", 0, 600, donor=Donor(arm="late"))
    assert min(own.alignment_r2().values()) > 0.99
    assert max(lab.alignment_r2().values()) < 0.99
    real = sources.record(lab.model, lab.groups.take([0, 1]), "cross")
    for site, noise in sources.noise(real).items():
        torch.testing.assert_close(noise.sum(-2).norm(dim=-1), real[site].sum(-2).norm(dim=-1))


def test_a_shuffled_donor_does_not_carry_the_answer():
    """The best case for a leak: the donor is the model itself, on every layer."""
    own = Lab("paper", "late", 0, 600, donor=Donor(arm="late"))
    assert abs(own.metrics(everywhere("shuffled"))["margin"]) < own.metrics()["margin"] / 10


def test_an_edit_never_silently_does_nothing(lab):
    assert lab.metrics(edit for edit in everywhere("zero")) == lab.metrics(everywhere("zero"))
    assert lab.metrics(Edit(layer=0)) == lab.metrics([Edit(layer=0)])
    itself = Donor(arm="late", seed=0)
    with pytest.raises(CritperiodError, match=r"donor.*very model"):
        Lab("paper", "late", 0, 600, donor=itself).scores(everywhere("donor"))
    table = intervene("paper", "late", 600, everywhere("donor"), donor=itself)
    assert table["seed"].tolist() == [1, 2, 3, 4, 5]


def test_each_catt_branch_has_its_own_edits():
    catt = Lab("paper-catt", "late", 0, 600)
    assert catt.metrics(everywhere("zero"))["margin"] == pytest.approx(0, abs=1e-5)
    intact, edited = catt.inspect(), catt.inspect(everywhere("zero", stream="cross-sample"))
    assert np.abs(edited.scores - intact.scores).max() > 0.01
    last = (2, "in-sample")  # it never reads the other branch
    np.testing.assert_array_equal(edited.activations[last], intact.activations[last])


def test_what_does_not_fit_is_refused_with_the_reason(lab, tmp_path):
    for edit, reason in [
        (Edit(layer=3), "layer 3.*0 to 2"),
        (Edit(layer=0, heads=[4]), "no head 4"),
        (Edit(layer=0, words=[5]), "word 5.*0 to 4"),
        (Edit(layer=0, stream="cross-sample"), "no cross-sample branch"),
    ]:
        with pytest.raises(CritperiodError, match=reason):
            lab.scores([edit])
    with pytest.raises(CritperiodError, match=r"weights.*early, seed 9.*critperiod run paper"):
        Lab("paper", "late", 0, 600, donor=Donor(seed=9)).scores(everywhere("donor"))
    spec = tiny_spec(arms__early__model={"width": 12, "layers": 1}, causal_tests=[])
    narrow = Lab(run(spec, tmp_path / "study", seeds="0", workers=1), "late", 0, 8)
    with pytest.raises(CritperiodError, match=r"width 12.*2 heads.*width 8"):
        narrow.scores([Edit(layer=0, source="donor")])
    with pytest.raises(CritperiodError, match=r"early.*step 8.*layer 1"):
        narrow.scores([Edit(layer=1, source="aligned")])
    assert np.isfinite(narrow.scores([Edit(layer=0, source="aligned")])).all()


@pytest.mark.parametrize("source", SOURCES)
def test_a_lab_studies_a_composed_group(lab, source):
    mine = compose("red circle above blue square", "blue circle above red square").groups
    own = Lab("paper", "late", 0, 600, groups=mine)
    np.testing.assert_allclose(own.scores(), score_sets(lab.model, [mine])[0, 0], atol=1e-4)
    found = own.inspect(everywhere(source))
    assert (np.abs(found.scores - own.scores()[0]).max() < 1e-3) == (source == "self")
    if source == "partner":
        np.testing.assert_allclose(found.scores, own.scores()[0, ::-1], atol=1e-4)


def test_an_edit_runs_on_every_seed_with_weights():
    table = intervene("paper", "late", 600, everywhere("partner"))
    assert table["seed"].tolist() == [0, 1, 2, 3, 4, 5]
    np.testing.assert_allclose(table["after"], -table["before"], atol=1e-3)
    assert estimate(table["after"] - table["before"]).clearly_below


def test_the_choice_of_layer_and_parts_cannot_see_the_confirmation_data(tmp_path, monkeypatch):
    study = run(
        tiny_spec(causal_tests=[{"reading": "tail", "donor": "early", "recipient": "late"}]),
        tmp_path / "study",
        seeds="0-5",
        workers=1,
    )
    events = []

    def spy(owner, name, event):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: events.append(event(given)) or real(*given))

    spy(study, "weights", lambda given: given[1])
    for module in (causal, lab_module):
        spy(module, "shown_groups", lambda given: given[-1])
    spy(causal, "choose_layer", lambda _: "layer")
    spy(causal, "transplant_parts", lambda _: "transplants")
    spy(causal, "choose_parts", lambda _: "parts")
    assert causal.run_causal_tests(study) == study.mechanism
    layer, transplants, parts = map(events.index, ("layer", "transplants", "parts"))
    assert set(events[:layer]) == set(events[transplants + 1 : parts]) == {0, 1, "discovery"}
    assert set(events[layer + 1 : transplants]) == {2, 3, 4, 5, "confirmation", "reference"}
    assert set(events[parts + 1 :]) == {2, 3, 4, 5, "confirmation"}


def test_the_layer_that_costs_most_is_chosen():
    margins = {None: 0, 0: 5, 1: 1, 2: 4}
    rows = [
        Measurement(seed=0, arm="a", condition="", layer=n, margin=m, text=0)
        for n, m in margins.items()
    ]
    assert causal.choose_layer(rows) == 1


def test_a_transplant_moves_one_layers_cross_attention_only(lab):
    donor = Lab("paper", "early", 0, 600).model
    hybrid = blend(lab.model, donor, ["layer1.cross"])
    moved = {name for name, t in hybrid.named.items() if not torch.equal(t, lab.model.named[name])}
    assert moved == {name for name in hybrid.named if name.startswith("layer1.cross.")}
    assert all(torch.equal(hybrid.named[name], donor.named[name]) for name in moved)


@pytest.mark.parametrize(
    ("donor", "patched", "share", "words"),
    [
        (10, 8, 0.8, "only in confidence.*closes half"),
        (10, 1, 0.1, "not shown.*half"),
        (0, 1, None, "no clear gap"),
    ],
)
def test_planted_causal_results_are_read_rightly(donor, patched, share, words):
    unmoved = ["zero", "aligned", "transplant", "self", "shuffled", "noise", "other-seed"]
    margins = {("late", condition, 0): 0 for condition in unmoved}
    margins |= {("late", condition, None): 0 for condition in ("intact", "donor", "aligned")}
    margins |= {
        ("early", "intact", None): donor,
        ("early", "zero", 0): 0,
        ("late", "donor", 0): patched,
    }
    rows = [
        Measurement(
            seed=seed, arm=arm, condition=condition, layer=layer, margin=seed + margin, text=0
        )
        for (arm, condition, layer), margin in margins.items()
        for seed in range(8)
    ]
    test = CausalTest(reading="tail", donor="early", recipient="late")
    result = CausalResult(test=test, layer=0, discovery=[], confirmation=rows)
    finding = Patching(open_study("paper"), result)
    analysis = finding.margin
    assert (analysis.gap.delta, analysis.ablation_gap.delta) == (donor, -donor)
    assert analysis.transfers[0].share == share
    assert analysis.controls_where(1) == analysis.controls
    assert re.search(words, finding.sentence)
    few = result.model_copy(update={"confirmation": [r for r in rows if r.seed < 4]})
    assert "too few seeds" in Patching(open_study("paper"), few).sentence


@pytest.mark.parametrize("count", [1, 2, 3, 5, 7, 13, 21, 50, 129])
def test_a_blind_model_ties_exactly_in_a_pass_of_any_size(lab, count):
    by_groups = lab.sweep([everywhere("zero")], range(count))[0]
    by_variants = lab.sweep([everywhere("zero")] * count, [3])[:, 0]
    for scores in (by_groups, by_variants):
        np.testing.assert_array_equal(scores[:, 0], scores[:, 1])


@pytest.mark.parametrize("groups", [np.arange(3), np.array([5, 1, 5]), range(4, 0, -2), (2, 3)])
def test_groups_come_as_any_sequence_of_numbers(lab, groups):
    edits = [Edit(layer=1, source="partner")]
    expected = lab.scores(edits)[list(groups)]
    np.testing.assert_allclose(lab.sweep([edits, edits], groups)[1], expected, atol=1e-4)
