"""Edits of a region and from the other caption, in our models, against plain formulas."""

from itertools import chain

import numpy as np
import pytest
import torch
from reference import formula_score

from critperiod import CritperiodError, Edit
from critperiod.probe.base_lab import BaseLab
from critperiod.probe.checkpoints import as_model
from critperiod.probe.study_adapter import StudyAdapter
from critperiod.spec.model import CattSpec, ModelSpec, block_name, parameter_count
from critperiod.spec.world import World
from critperiod.world.groups import evaluation_groups
from critperiod.world.render import paste

GROUPS = evaluation_groups(World(), "held-out", "color", 2)
REFERENCE = evaluation_groups(World(), "held-out", "color", 2, "reference")
FILLED = GROUPS.tiles().cells[0, 0].tolist()
REGION = sorted({FILLED[0], 0, 5, 6, 15})  # both blank cells and a filled one
SMALL = {"width": 16, "heads": 2, "layers": 2}
SPECS = {
    "plain": ModelSpec(**SMALL),
    "encoder": ModelSpec(**SMALL, image_layers=1),
    "catt": ModelSpec(**SMALL, catt=CattSpec(shared=False)),
    "catt and encoder": ModelSpec(**SMALL, image_layers=1, catt=CattSpec(shared=False)),
}


def random_lab(spec):
    weights = np.random.default_rng(0).normal(0, 0.3, (2, parameter_count(spec))).astype("f")
    models = {"own": as_model(spec, weights[0]), "donor": as_model(spec, weights[1])}
    for name, tensor in chain(*(model.named.items() for model in models.values())):
        tensor += name.endswith(".gain")  # or the words would hardly differ
    return BaseLab(StudyAdapter(models.get, "own", "donor", GROUPS, lambda: REFERENCE)), models


def run(model, groups, change=lambda index, name, terms: terms, pixels=None):
    """Returns the scores, and each attention's terms as (group, image, caption, ...)."""
    images = torch.tensor(paste(groups.tiles()) if pixels is None else pixels)
    scores, found = np.zeros((len(groups), 2, 2)), {}
    for index in np.ndindex(scores.shape):

        def record(name, terms, index=index):
            found.setdefault(name, []).append(terms)
            return change(index, name, terms)

        words = groups.words[index[0], index[2]]
        scores[index] = formula_score(model, images[index[:2]], words, record)
    return scores, {name: torch.stack(t).unflatten(0, scores.shape) for name, t in found.items()}


def by_formulas(models, edits):
    own = run(models["own"], GROUPS)[1]
    unrelated = paste(REFERENCE.tiles())[[[0, 1], [1, 0]], 0]
    recorded = {
        "donor": run(models["donor"], GROUPS)[1],
        "resample": run(models["own"], GROUPS, pixels=unrelated)[1],
        "mean": run(models["own"], REFERENCE)[1],
    }

    def source(edit, name):
        terms = recorded.get(edit.source, own)[name]
        if edit.source == "mean":  # over the places too
            return terms.mean((0, 1, 2, 5), keepdim=True).expand_as(terms)
        moved = {"zero": 0 * terms, "partner": terms.flip(1), "question": terms.flip(2)}
        return moved.get(edit.source, terms)

    def change(index, name, terms):
        terms = terms.clone()
        for edit in edits:
            if name == f"{block_name(models['own'].spec, *edit.site)}.{edit.part}":
                chosen = edit.words, edit.heads, edit.region
                at = np.ix_(*(c or range(n) for c, n in zip(chosen, terms.shape, strict=False)))
                terms[at] = terms[at].lerp(source(edit, name)[index][at], edit.strength)
        return terms

    return run(models["own"], GROUPS, change)[0]


@pytest.mark.parametrize("name", SPECS)
def test_edits_do_what_the_formulas_say(name):
    lab, models = random_lab(SPECS[name])
    stream = "cross-sample" if name == "catt and encoder" else "in-sample"
    sources = "zero", "mean", "resample", "partner", "question", "donor"
    variants = [[Edit(layer=1, source=each, region=REGION, stream=stream)] for each in sources]
    variants += [
        [Edit(layer=0, source="question", stream=lab.branches[-1], words=[0, 3])],
        [Edit(layer=1, source="question", part="self", heads=[1])],
        [
            Edit(layer=0, source="donor", strength=0.5),
            Edit(layer=0, source="partner", region=FILLED, heads=[1], strength=1.5),
            Edit(layer=0, region=REGION, words=[1, 4], strength=0.7),
            Edit(layer=1, source="self", region=REGION),
        ],
    ]
    for edits, together in zip(variants, lab.sweep(variants), strict=True):
        expected = by_formulas(models, edits)
        assert np.abs(expected - lab.scores()).max() > 1e-4
        for found in (together, lab.scores(edits), lab.inspect(edits, [0, 1]).scores):
            np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        ({"region": [16]}, "no place 16, only 0 to 15"),
        ({"part": "self"}, "only cross-attention"),
        ({"stream": "cross-sample"}, "reads a dictionary"),
        *(({"source": each}, "not read from") for each in ("noise", "aligned", "shuffled", [0])),
    ],
)
def test_a_region_is_refused_where_nothing_reads_places(wrong, reason):
    lab, _ = random_lab(SPECS["catt"])
    with pytest.raises(CritperiodError, match=reason):
        lab.scores([Edit(**{"layer": 0, "region": [0]} | wrong)])
