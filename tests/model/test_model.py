import numpy as np
import pytest
import torch
from reference import as_plain_model, cut, formula_states

from critperiod.model.dictionaries import (
    image_entries,
    patches_as_entries,
    word_entries,
    words_as_entries,
)
from critperiod.model.initial import initial_weights, random_weights
from critperiod.model.inputs import group_inputs, stack_inputs
from critperiod.model.model import Model
from critperiod.model.sites import Trace
from critperiod.model.transformer import Inputs
from critperiod.probe.fisher import fisher_traces
from critperiod.probe.scoring import score_sets
from critperiod.probe.sources import by_image
from critperiod.spec.files import load_spec
from critperiod.spec.model import CattSpec, ModelSpec, Site, parameter_count
from critperiod.spec.task import Task
from critperiod.store.encoding import name_weights
from critperiod.world.groups import evaluation_groups
from critperiod.world.render import paste

PAPER = load_spec("paper")
GROUPS = evaluation_groups(PAPER.world, "held-out", "color", 6)
IMAGES = torch.from_numpy(paste(GROUPS.tiles())).flatten(0, 1)
INPUTS = group_inputs(GROUPS, "cpu")
CATTS = [CattSpec(), CattSpec(dictionary=5, shared=False, start="random", fitted_on="objects")]


def rough_model(spec=PAPER.model):
    """Large random weights, gains and shifts included, so that any slip shows."""
    random = torch.Generator().manual_seed(0)
    return Model(spec, 0.3 * torch.randn(1, parameter_count(spec), generator=random))


def test_the_default_model_has_the_papers_size():
    assert parameter_count(ModelSpec()) == len(initial_weights(PAPER, "early", 0)) == 86_401


@pytest.mark.parametrize("spec", [ModelSpec(), ModelSpec(width=12, layers=2, heads=3, mlp=7)])
@pytest.mark.parametrize("image_layers", [0, 1, 2])
def test_scores_equal_those_of_pytorchs_encoder_and_decoder(spec, image_layers):
    model = rough_model(spec.changed(image_layers=image_layers))
    expected = as_plain_model(model)(IMAGES, INPUTS.words[0])
    assert expected.std() > 1e-3
    torch.testing.assert_close(model.scores(INPUTS)[0], expected)


@pytest.mark.parametrize("image_layers", [0, 1])
def test_images_with_no_blank_cell_score_right_too(image_layers):
    model, words = rough_model(ModelSpec(image_layers=image_layers)), INPUTS.words[0, :2]
    images = np.random.default_rng(0).integers(256, size=(2, 32, 32, 3), dtype=np.uint8)
    images[1, :16] = 0
    scores = model.scores(stack_inputs([(*cut(images), words.numpy())], "cpu"))[0]
    torch.testing.assert_close(scores, as_plain_model(model)(torch.from_numpy(images), words))


SMALL = ModelSpec(width=12, layers=2, heads=3, mlp=7)


@pytest.mark.parametrize("catt", [None, *CATTS])
@pytest.mark.parametrize("image_layers", [0, 2])
@pytest.mark.parametrize("two_way", [False, True])
@pytest.mark.parametrize("task", Task)
def test_every_architecture_equals_its_formulas(catt, image_layers, two_way, task):
    parts = {"catt": catt, "image_layers": image_layers, "two_way": two_way, "task": task}
    model, images = rough_model(SMALL.changed(**parts)), [0, 3]
    inputs = Inputs(*(tensor[:, images] for tensor in INPUTS))
    prompts, _ = model.task.scoring_prompts(inputs.words)
    states = model.backbone.forward(inputs._replace(words=prompts))[0]
    for index, image in enumerate(images):
        caption, last = 1 - index, task.prompts - 1  # an answerer's prompts lie slot by slot
        words = prompts[0, index, caption, last :: task.prompts]
        found = states[:, last :: task.prompts, caption, index].T
        torch.testing.assert_close(found, formula_states(model, IMAGES[image], words))


@pytest.mark.parametrize("catt", [None, CattSpec()])
def test_a_two_way_captioner_sees_no_later_word_by_way_of_the_image(catt):
    model = rough_model(SMALL.changed(catt=catt, two_way=True, task=Task.caption))
    before = model.outputs(INPUTS)
    for slot in range(5):
        words = INPUTS.words.clone()
        words[..., slot] = (words[..., slot] + 1) % 12
        after = model.outputs(INPUTS._replace(words=words))
        assert torch.equal(after[:, :, :slot], before[:, :, :slot])
        assert not torch.allclose(after[:, :, slot], before[:, :, slot])


def test_entries_that_are_inputs_follow_the_embedding_wherever_it_moves():
    model = rough_model(ModelSpec(catt=CattSpec(dictionary=5)))
    pixels, cells, words = (
        INPUTS.pixels[:, :5, :1],
        INPUTS.cells[:, :5, :1],
        INPUTS.words[:, :1, :1],
    )
    model.named["embedding.image_dictionary"][0] = patches_as_entries(pixels, cells)
    model.named["embedding.word_dictionary"][0] = words_as_entries(words, 12)
    weights = model.backbone.weights
    patches = model.backbone.embed_image(pixels, cells).tokens[..., 16:]
    torch.testing.assert_close(image_entries(model.spec, weights), patches)
    torch.testing.assert_close(word_entries(model.spec, weights), model.backbone.embed_words(words))


@pytest.mark.parametrize("catt", [None, *CATTS])
@pytest.mark.parametrize("image_layers", [0, 1])
def test_a_score_does_not_depend_on_its_batch(catt, image_layers):
    model = rough_model(ModelSpec(catt=catt, image_layers=image_layers))
    alone = [score_sets(model, [GROUPS.take([index])])[0, 0, 0] for index in range(len(GROUPS))]
    np.testing.assert_allclose(alone, score_sets(model, [GROUPS])[0, 0], atol=1e-5)


def test_an_encoder_leaves_the_other_initial_weights_as_they_are():
    plain, encoded = (
        name_weights(model, random_weights(model, "test"))
        for model in (ModelSpec(), ModelSpec(image_layers=1))
    )
    assert all(name.startswith("encoder.") for name in encoded.keys() - plain.keys())
    assert all(np.array_equal(tensor, encoded[name]) for name, tensor in plain.items())


@pytest.mark.parametrize("image_layers", [0, 1])
def test_tracing_changes_nothing_and_gives_pytorchs_attention(image_layers):
    model = rough_model(ModelSpec(image_layers=image_layers))
    trace, asked = Trace(watch=["cross"]), []
    torch.testing.assert_close(model.scores(INPUTS, trace=trace), model.scores(INPUTS))
    plain = as_plain_model(model)
    attention = plain.decoder.layers[1].multihead_attn
    attention.register_forward_pre_hook(lambda _, arguments: asked.append(arguments))
    plain(IMAGES, INPUTS.words[0])
    output, weights = attention(*asked[0], average_attn_weights=False)
    torch.testing.assert_close(
        by_image(trace.attention[Site(1)]).flatten(0, 1), weights.transpose(1, 2)
    )
    torch.testing.assert_close(
        by_image(trace.outputs["cross"][Site(1)]).flatten(0, 1).sum(2), output
    )


def test_fisher_trace_is_the_expected_squared_gradient_of_the_log_likelihood():
    model, expected = rough_model(), 0
    for index in range(len(IMAGES)):
        weights = model.weights.clone().requires_grad_()
        example = Inputs(*(tensor[:, [index]] for tensor in INPUTS))
        for log_chance in Model(model.spec, weights).scores(example)[0, 0].log_softmax(0):
            (gradient,) = torch.autograd.grad(log_chance, weights, retain_graph=True)
            expected += log_chance.exp().item() * gradient.square().sum().item() / len(IMAGES)
    traces = fisher_traces(model, INPUTS)[0]
    assert len(traces) == 5
    assert traces.sum().item() == pytest.approx(expected, rel=1e-3)


def test_kmeans_dictionaries_start_alike_in_both_arms_and_from_real_features():
    spec = load_spec("paper-catt")
    early, late = (initial_weights(spec, arm, 3) for arm in ("early", "late"))
    np.testing.assert_array_equal(early, late)
    model = Model(spec.model, torch.from_numpy(early)[None])
    features = model.backbone.embed_words(INPUTS.words)[0].T
    entries = model.named["embedding.word_dictionary"][0]
    assert len(entries) == 22  # capped at the number of distinct word features
    assert (features[:, None] - entries).abs().amax(2).amin(1).max() < 1e-5
