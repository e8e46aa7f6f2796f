"""Initial weights. They are drawn with NumPy, so every device starts from the same ones."""

import numpy as np

from critperiod.spec.model import ModelSpec, Weight, layout
from critperiod.spec.study import StudySpec
from critperiod.world.randomness import generator


def initial_weights(spec: StudySpec, arm: str, seed: int) -> np.ndarray:
    """Returns a run's first weights, which depend on its model and seed but not on its phases."""
    model = spec.model_of(arm)
    weights = random_weights(model, "weights", seed)
    if model.catt and model.catt.start == "kmeans":
        from critperiod.model.clustering import cluster_dictionaries  # torch and SciPy load slowly

        cluster_dictionaries(weights, spec, arm, seed, model.catt)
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
