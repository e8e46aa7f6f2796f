"""Initial weights. They are drawn with NumPy, so every device starts from the same ones."""

import warnings

import numpy as np
import torch

from critperiod.curriculum import sample
from critperiod.model.inputs import sample_inputs
from critperiod.model.transformer import Transformer
from critperiod.spec.layout import Weight, layout
from critperiod.spec.model import ModelSpec
from critperiod.spec.study import StudySpec
from critperiod.world.randomness import generator

DICTIONARY_EXAMPLES = 1024


def initial_weights(spec: StudySpec, arm: str, seed: int) -> np.ndarray:
    """A flat vector that depends on the arm's model and the seed, never on the arm's phases."""
    model = spec.model_of(arm)
    weights = random_weights(model, "weights", seed)
    if model.catt and model.catt.start == "kmeans":
        _cluster_dictionaries(Transformer(model, torch.from_numpy(weights)[None]), spec, seed)
    return weights


def random_weights(model: ModelSpec, *key: str | int) -> np.ndarray:
    # A generator per tensor: models that share a tensor start it alike, whatever else they have.
    pieces = [_draw(weight, generator(*key, name)) for name, weight in layout(model).items()]
    return np.concatenate(pieces).astype(np.float32)


def _draw(weight: Weight, random: np.random.Generator) -> np.ndarray:
    if weight.start == "uniform":
        return random.uniform(-weight.scale, weight.scale, weight.size)
    if weight.start == "normal":
        return random.normal(0, weight.scale, weight.size)
    return np.full(weight.size, weight.scale)


def _cluster_dictionaries(model: Transformer, spec: StudySpec, seed: int) -> None:
    """Overwrite both dictionaries with k-means centers of the untrained features."""
    from scipy.cluster.vq import kmeans2  # half a second that a plain model's worker can skip

    inputs = sample_inputs(sample(spec, DICTIONARY_EXAMPLES, "dictionary", seed), "cpu")
    features = {
        "image": model.embed_image(inputs.pixels, inputs.cells).tokens,
        "word": model.embed_words(inputs.words),
    }
    for modality, tokens in features.items():
        dictionary = model.named[f"embedding.{modality}_dictionary"][0]
        distinct = np.unique(tokens[0].T.double().numpy(), axis=0)
        size = min(len(dictionary), len(distinct))  # any further entries stay random
        with warnings.catch_warnings():
            # An emptied cluster keeps its last center, which is still a good start.
            warnings.filterwarnings("ignore", "One of the clusters is empty")
            centers, _ = kmeans2(distinct, size, minit="++", rng=generator(modality, seed))
        dictionary[:size] = torch.from_numpy(centers)
