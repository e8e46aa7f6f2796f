"""The real distilgpt2, SigLIP, SigLIP 2, BLIP and SmolVLM: `make test-pretrained`."""

import json

import numpy as np
import pandas as pd
import pytest
from hooked_blip import HookedBlip
from hooked_token_reader import HookedTokenReader
from PIL import Image
from transformers import AutoProcessor

from critperiod import Edit, PictureLab, audit, score
from critperiod.findings import head_roles, heads
from critperiod.foils.families.shipped import SCORERS, SETS, shipped_results
from critperiod.foils.families.winoground import exported_pairs
from critperiod.foils.pairs.scoring import score_pairs
from critperiod.pretrained.architectures import DEFAULT_ANSWERER, SMOLVLM
from critperiod.pretrained.hub import Unreachable
from critperiod.pretrained.pictures import picture_questions, question_for_group
from critperiod.pretrained.sources import fetch
from critperiod.probe.heads import head_edits
from critperiod.spec.world import World
from critperiod.world.groups import evaluation_groups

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


@pytest.mark.parametrize("name", SCORERS)
def test_a_scorer_still_gives_the_shipped_scores(name):
    chosen = SETS["color-word"]
    shipped = shipped_results(name)[chosen.name]
    source = reached(f"{shipped.name}@{shipped.revision}")
    found = score_pairs(source, exported_pairs(chosen, 3, SCORERS[name].size), "cpu", print)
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


@pytest.fixture(scope="module")
def demonstration():
    family, group, _, edit = heads.DEMONSTRATION
    example = question_for_group(evaluation_groups(World(), "held-out", family), group)
    return PictureLab(reached(DEFAULT_ANSWERER.hub_name), example.pictures, example.question), edit


def test_one_head_of_blip_exchanges_the_colors_as_shipped(demonstration):
    lab, edit = demonstration
    assert (lab.answers, lab.ask(edit).said) == (["red", "green"], ["green", "red"])
    shipped = json.loads(heads.FILE.read_bytes())["families"]["color"]["leads"]
    for name, edits in (("intact", []), ("partner 1 chosen", [edit])):
        (aa, ab), (ba, bb) = lab.scores(edits)[0]
        np.testing.assert_allclose([aa - ab, bb - ba], shipped[name][0], atol=0.01)


def test_edits_of_blip_do_what_hooks_do(demonstration):
    shown, edit = demonstration
    answers = ["red", "dark cyan"]
    lab = PictureLab(shown.source, shown.pictures, shown.question, answers)
    plain = HookedBlip(lab.source.folder, lab.pictures, lab.question)
    edits = [edit, Edit(layer=2, strength=0.7, words=[2, 5]), Edit(layer=11, source="self")]
    np.testing.assert_allclose(lab.scores(edits)[0], plain.scores(answers, edits), atol=1e-3)
    assert lab.ask(edits).said == plain.say(edits)


@pytest.fixture(scope="module")
def smolvlm():
    example = question_for_group(evaluation_groups(World(), "held-out", "color", 8, "discovery"), 0)
    return PictureLab(reached(SMOLVLM.hub_name), example.pictures, example.question)


def test_one_layer_of_smolvlm_exchanges_the_colors(smolvlm):
    assert smolvlm.answers == ["red", "green"]
    assert np.exp(smolvlm.scores()[0].diagonal()).min() > 0.8  # it says " Red", and not "red"
    assert smolvlm.ask(Edit(layer=23, source="partner")).said == ["green", "red"]


def test_smolvlms_choosers_do_what_the_shipped_numbers_say(smolvlm):
    groups = evaluation_groups(World(), "held-out", "color", 1)
    _, (other, _) = picture_questions(groups, 0)
    lab = PictureLab(smolvlm.source, *question_for_group(groups, 0), other_question=other)
    shipped = json.loads(head_roles.FILE.read_bytes())
    (aa, ab), (ba, bb) = lab.scores(head_edits(shipped["chosen"]["choose"], "question"))[0]
    leads = shipped["leads"]["color"]["question choose chosen"][0]
    np.testing.assert_allclose([aa - ab, bb - ba], leads[:2], atol=0.01)


def test_edits_of_smolvlm_do_what_hooks_do(smolvlm):
    lab = PictureLab(smolvlm.source, smolvlm.pictures, smolvlm.question, ["Red.", "2"])
    processor = AutoProcessor.from_pretrained(lab.source.folder, backend="pil")
    content = [{"type": "image"}, {"type": "text", "text": f"{lab.question} Answer in one word."}]
    text = processor.apply_chat_template(
        [{"role": "user", "content": content}], add_generation_prompt=True
    )
    given = processor(images=lab.pictures[:1], text=[text], do_image_splitting=False)
    plain = HookedTokenReader(lab.source.folder, lab.pictures, processor.decode(given.input_ids[0]))
    edits = [
        Edit(layer=23, source="partner", heads=[0, 1, 2], region=range(32)),
        Edit(layer=2, strength=0.7, words=[2, 5]),
        Edit(layer=27, strength=0.5),
    ]
    spellings = [[" red", " Red", " RED"], [" 2"]]
    np.testing.assert_allclose(lab.scores(edits)[0], plain.scores(spellings, edits), atol=1e-3)
