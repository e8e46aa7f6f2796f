"""Edits of the residual, with arrays and beyond strength 1, against a pass written by hand."""

import numpy as np
import pytest
import torch
from pandas.testing import assert_frame_equal
from pydantic import ValidationError
from torch.nn import functional

from critperiod import CritperiodError, Edit, Lab, compose, intervene, plot_group

MINE = [
    compose("red circle above blue square", "red square above blue circle"),
    compose("cyan cross left of green cross", "green cross left of cyan cross"),
]


@pytest.fixture(scope="module")
def lab():
    return Lab("paper", "late", 0, 600, groups=MINE)


def by_hand(lab, change=lambda name, index, output: output):
    """Scores, and self-attention weights by layer. `change` gets (head, word, width)."""
    w = {name: torch.tensor(values) for name, values in lab.weights().items()}

    def linear(name, x):
        return functional.linear(x, w[f"{name}.weight"], w.get(f"{name}.bias"))

    def norm(name, x):
        return functional.layer_norm(x, [48], w[f"{name}.norm.gain"], w[f"{name}.norm.shift"])

    def attention(name, asking, asked):
        q, k, v = (
            linear(f"{name}.{part}", x).view(len(x), 4, 12).transpose(0, 1)
            for part, x in [("query", asking), ("key", asked), ("value", asked)]
        )
        weights = (q @ k.mT / 12**0.5).softmax(2)
        out = torch.stack(w[f"{name}.out.weight"].chunk(4, 1))
        return weights @ v @ out.mT + w[f"{name}.out.bias"] / 4, weights

    scores, patterns = np.zeros((2, 2, 2)), np.zeros((3, 2, 2, 2, 5, 4, 5))
    for index in np.ndindex(scores.shape):
        image = torch.tensor(lab.examples().pixels[index[:2]]) / 255
        cells = image.view(4, 8, 4, 8, 3).transpose(1, 2).flatten(2)
        seen = w["embedding.row"][:, None] + w["embedding.column"]
        seen = functional.layer_norm((seen + linear("embedding.patch", cells)).flatten(0, 1), [48])
        x = w["embedding.word"][lab.groups.words[index[0], index[2]]] + w["embedding.position"]
        for number, layer in enumerate(["layer0", "layer1", "layer2"]):
            words = norm(f"{layer}.self", x)
            heads, weights = attention(f"{layer}.self", words, words)
            patterns[number][index] = weights.transpose(0, 1).numpy()
            x = x + heads.sum(0)
            heads, _ = attention(f"{layer}.cross", norm(f"{layer}.cross", x), seen)
            x = x + change(f"{layer}.cross", index, heads).sum(0)
            hidden = functional.gelu(linear(f"{layer}.mlp.up", norm(f"{layer}.mlp", x)))
            x = x + linear(f"{layer}.mlp.down", hidden)
            x = change(f"{layer}.residual", index, x[None]).sum(0)
        scores[index] = linear("readout.score", norm("readout", x).mean(0)).item()
    return scores, patterns


def blending(place, strength, source, heads=slice(None), words=slice(None)):
    def change(name, index, output):
        if name == place:
            mixed = (1 - strength) * output + strength * torch.as_tensor(source(index, output))
            output = output.clone()
            output[heads, words] = mixed[heads, words].float()
        return output

    return change


def assert_gives(lab, edit, change):
    expected = by_hand(lab, change)[0]
    assert np.abs(expected - lab.scores()).max() > 0.01
    np.testing.assert_allclose(lab.scores([edit]), expected, atol=2e-4)
    np.testing.assert_allclose(lab.sweep([[], [edit]], [1])[1], expected[1:], atol=2e-4)
    np.testing.assert_allclose(lab.inspect([edit], 1).scores, expected[1], atol=2e-4)


def test_the_residual_takes_the_partners_at_one_word(lab):
    recorded = {}

    def record(name, index, output):
        return recorded.setdefault((name, index), output)

    def partner(index, _):
        return recorded["layer1.residual", (index[0], 1 - index[1], index[2])]

    by_hand(lab, record)
    edit = Edit(layer=1, part="residual", source="partner", strength=0.7, words=[1])
    assert_gives(lab, edit, blending("layer1.residual", 0.7, partner, words=1))


def test_a_strength_beyond_one_overshoots(lab):
    edit = Edit(layer=0, strength=2.5, heads=[1])
    assert_gives(lab, edit, blending("layer0.cross", 2.5, lambda *_: 0.0, heads=1))


def test_an_array_stands_for_a_whole_output_for_heads_or_for_every_word(lab):
    random = np.random.default_rng(0)
    whole, by_head = random.normal(size=(2, 2, 2, 5, 48)), random.normal(size=(2, 2, 2, 5, 4, 48))
    change = blending("layer1.cross", 1.5, lambda index, _: whole[index] / 4)
    assert_gives(lab, Edit(layer=1, source=whole, strength=1.5), change)
    change = blending("layer0.cross", 1, lambda index, _: by_head[index].swapaxes(0, 1), heads=2)
    assert_gives(lab, Edit(layer=0, source=by_head, heads=[2]), change)
    vector = torch.tensor(whole[0, 0, 0, 0], requires_grad=True)
    change = blending("layer0.residual", 0.5, lambda *_: vector.detach())
    assert_gives(lab, Edit(layer=0, part="residual", source=vector, strength=0.5), change)
    assert Edit(layer=0, source=torch.ones(2).bfloat16()).array.values.tolist() == [1, 1]


def test_inspect_gives_self_attention_after_the_edits(lab):
    expected = by_hand(lab, blending("layer0.cross", 1, lambda *_: 0.0))[1]
    _, outputs, weights = lab.inspect([Edit(layer=0)], [0, 1], part="self")
    np.testing.assert_allclose([weights[n, "in-sample"] for n in range(3)], expected, atol=1e-5)
    own = lab.activations([Edit(layer=0)])["layer2.self"]
    np.testing.assert_allclose(outputs[2, "in-sample"].sum(-2), own, atol=1e-5)


@pytest.mark.parametrize("study", [("confounded-caption", 500), ("confounded-answer", 1000)])
@pytest.mark.parametrize("branch", ["in-sample", "cross-sample"])
def test_own_activations_change_nothing_in_any_task_or_branch(study, branch):
    lab = Lab(study[0], "catt", 0, study[1], groups=MINE)
    found = lab.activations()
    for part in ("self", "cross", "mlp", "residual"):
        own = found[f"layer1.{part}" + ".cross-sample" * (branch != "in-sample")]
        same, other = (Edit(layer=1, part=part, stream=branch, source=a) for a in (own, -own))
        np.testing.assert_allclose(lab.scores([same]), lab.scores(), atol=1e-4)
        assert np.abs(lab.scores([other]) - lab.scores()).max() > 1e-3
    for weights in lab.inspect(part="self").attention.values():
        np.testing.assert_allclose(weights.sum(-1), np.ones((2, 2, 5, 4)), atol=1e-5)


def test_a_composed_group_is_plotted_with_edits(lab):
    edits, usual = [Edit(layer=0, source="donor")], Lab("paper", "late", 0, 600)
    plotted = plot_group(usual, MINE[1], edits).numbers
    assert_frame_equal(plotted, plot_group(lab, 1, edits).numbers, atol=1e-4)
    assert not np.allclose(plotted.iloc[:, 1:], plot_group(usual, MINE[1]).numbers.iloc[:, 1:])
    assert "Number 1 of the composed puzzles" in plot_group(lab, 1).caption


def test_what_does_not_fit_is_refused_by_name(lab):
    for attempt, cause in [
        (lambda: lab.scores([Edit(layer=0, source=np.ones(47))]), r"\(47,\).*\(2, 2, 2, 5, 48\)"),
        (lambda: lab.scores([Edit(layer=0, source="array")]), "give the array itself"),
        (lambda: lab.scores([Edit(layer=0, part="residual", heads=[0])]), "has no heads"),
        (lambda: lab.inspect(part="mlp"), "no attention"),
        (lambda: Lab("paper", "late", 0, 600, groups=[3]), "what `compose` makes"),
        (lambda: Lab("paper", "late", 0, 600, groups=[]), "what `compose` makes"),
    ]:
        with pytest.raises(CritperiodError, match=cause):
            attempt()
    for source, cause in [([np.nan], "not finite"), (None, "of numbers"), ([["a"]], "of numbers")]:
        with pytest.raises(ValidationError, match=cause):
            Edit(layer=0, source=source)


def test_a_group_on_a_scene_of_ones_own_is_edited_on_every_seed():
    texts = "red circle left of blue square", "blue circle left of red square"
    mine = compose(*texts, scene=[("red", "circle", 3, 0), ["blue", "square", 3, 2]])
    lab, edits = Lab("paper", "late", 1, 600, groups=mine), [Edit(layer=0)]
    assert lab.examples().cells.tolist() == [[[12, 14], [12, 14]]]
    rows = intervene("paper", "late", 600, edits, seeds="0-1", groups=mine)
    assert rows.iloc[1].tolist() == [1, lab.metrics()["margin"], lab.metrics(edits)["margin"]]
    for scene in ("red circle", [("red", "circle", 4, 0)] * 2, [("red", "circle", 0, 0)] * 2):
        with pytest.raises(
            CritperiodError, match=r"^scene: (give objects|Two objects|A scene has 2 to 4)"
        ):
            compose(*texts, scene=scene)
