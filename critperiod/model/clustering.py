"""Starting CATT's dictionaries from clusters of the training examples."""

import warnings

import numpy as np
import torch
from scipy.cluster.vq import kmeans2

from critperiod.curriculum import sample
from critperiod.model.dictionaries import patches_as_entries, words_as_entries
from critperiod.model.inputs import sample_inputs
from critperiod.model.model import Model
from critperiod.spec.model import CattSpec
from critperiod.spec.study import StudySpec
from critperiod.world.randomness import generator

DICTIONARY_EXAMPLES = 1024


def cluster_dictionaries(
    weights: np.ndarray, spec: StudySpec, arm: str, seed: int, catt: CattSpec
) -> None:
    """Overwrites both dictionaries in a run's `weights` with k-means centers of training examples.

    Unless they are fitted on `distinct` features, what is frequent counts more, and blank cells do
    not count.
    """
    model = Model(spec.model_of(arm), torch.from_numpy(weights)[None])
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
