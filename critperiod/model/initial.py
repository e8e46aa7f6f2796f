"""Initial weights. They are drawn with NumPy, so every device starts from the same ones."""

import warnings

import numpy as np
import torch

from critperiod.curriculum import sample
from critperiod.model.dictionaries import patches_as_entries, words_as_entries
from critperiod.model.inputs import sample_inputs
from critperiod.model.model import Model
from critperiod.spec.model import CattSpec, ModelSpec, Weight, layout
from critperiod.spec.study import StudySpec
from critperiod.world.randomness import generator

DICTIONARY_EXAMPLES = 1024


def initial_weights(spec: StudySpec, arm: str, seed: int) -> np.ndarray:
    """Returns a run's first weights, which depend on its model and seed but not on its phases."""
    model = spec.model_of(arm)
    weights = random_weights(model, "weights", seed)
    if model.catt and model.catt.start == "kmeans":
        untrained = Model(model, torch.from_numpy(weights)[None])
        _cluster_dictionaries(untrained, spec, seed, model.catt)
    return weights


def random_weights(model: ModelSpec, *key: str | int) -> np.ndarray:
    """Draws a flat vector of weights.

    Each tensor has a generator of its own, so models that share a tensor start it alike.
    """
    pieces = [_draw(weight, generator(*key, name)) for name, weight in layout(model).items()]
    return np.concatenate(pieces).astype(np.float32)


def _draw(weight: Weight, random: np.random.Generator) -> np.ndarray:
    if weight.start == "uniform":
        return random.uniform(-weight.scale, weight.scale, weight.size)
    if weight.start == "normal":
        return random.normal(0, weight.scale, weight.size)
    if weight.start == "identity":
        return np.eye(weight.shape[0], weight.shape[1]).ravel()
    return np.full(weight.size, weight.scale)


def _cluster_dictionaries(model: Model, spec: StudySpec, seed: int, catt: CattSpec) -> None:
    """Overwrites both dictionaries with k-means centers of examples from training.

    Unless they are fitted on `distinct` features, what is frequent counts more, and blank cells do
    not count.
    """
    from scipy.cluster.vq import kmeans2  # half a second that a plain model's worker can skip

    as_they_occur = catt.fitted_on != "distinct"
    examples = sample(spec, spec.shared_streams, DICTIONARY_EXAMPLES, "dictionary", seed)
    inputs = sample_inputs(examples, "cpu")
    prompts, _ = model.task.training_prompts(inputs.words)
    if catt.holds_inputs:
        patches = patches_as_entries(inputs.pixels, inputs.cells)
        words = words_as_entries(prompts, len(spec.task.reads))
    else:
        image = model.backbone.embed_image(inputs.pixels, inputs.cells)
        patches = image.tokens[0, :, image.shared if as_they_occur else 0 :].T  # blanks come first
        words = model.backbone.embed_words(prompts)[0].T
    for modality, tokens in {"image": patches, "word": words}.items():
        dictionary = model.named[f"embedding.{modality}_dictionary"][0]
        random = generator(modality, seed)
        occurring = tokens.double().numpy()
        distinct = np.unique(occurring, axis=0)
        size = min(len(dictionary), len(distinct))
        with warnings.catch_warnings():
            # An emptied cluster keeps its last center, which is still a good start.
            warnings.filterwarnings("ignore", "One of the clusters is empty")
            points = occurring if as_they_occur else distinct
            centers, _ = kmeans2(points, size, minit="++", rng=random)
        if as_they_occur:  # spare entries repeat frequent features; otherwise they stay random
            centers = np.concatenate([centers, random.choice(occurring, len(dictionary) - size)])
        dictionary[: len(centers)] = torch.from_numpy(centers)
