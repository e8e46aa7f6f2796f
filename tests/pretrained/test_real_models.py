"""The real distilgpt2, SigLIP and SigLIP 2: `make test-pretrained`."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from critperiod import audit, score
from critperiod.foils import siglip
from critperiod.foils.pair_scores import score_pairs
from critperiod.foils.winoground import exported_pairs
from critperiod.pretrained.hub import Unreachable
from critperiod.pretrained.sources import fetch

pytestmark = pytest.mark.real_models

SENTENCES = [
    ("A man is riding a horse on the beach.", "A horse is riding a beach on the man."),
    ("She drank a cup of hot coffee.", "She drank a coffee of hot cup."),
    ("The keys are on the kitchen table.", "The keys is on the kitchen table."),
    ("Green grass under a blue sky.", "Blue grass under a green sky."),
]


def reached(name):
    try:
        return fetch(name, print)
    except Unreachable as error:
        pytest.skip(f"{name} cannot be reached, so it is not checked: {error}")


def test_distilgpt2_prefers_plausible_sentences():
    name = reached("distilbert/distilgpt2").name
    blind = audit(pd.DataFrame(SENTENCES, columns=["caption", "foil"]), language_model=name)[
        "blind"
    ]
    assert (blind["shorter"], blind["language_model"], blind["language_model_mean"]) == (0.5, 1, 1)


def test_siglip_still_gives_the_shipped_scores():
    chosen = siglip.SETS["color-word"]
    shipped = siglip.shipped_results()[chosen.name]
    source = reached(f"{shipped.name}@{shipped.revision}")
    found = score_pairs(source, exported_pairs(chosen, 3, siglip.SIZE), "cpu", print)
    assert found.revision == shipped.revision
    np.testing.assert_allclose(found.scored.scores, shipped.scored.scores[:3], atol=0.01)


def test_siglip_2_reads_capitals(tmp_path):
    colors = ["red", "green", "blue", "yellow"]
    for color in colors:
        Image.new("RGB", (64, 64), color).save(tmp_path / f"{color}.png")
    texts = [f"A Plain {color.upper()} Wall" for color in colors]
    pairs = pd.DataFrame({"image": colors, "caption": texts, "foil": np.roll(texts, 1)})
    name = reached("google/siglip2-base-patch16-224").name
    assert score(pairs, model=name, images=tmp_path)["one_sided"] == 1
