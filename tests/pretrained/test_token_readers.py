"""Tiny random SmolVLM, LLaVA and Qwen-VL in a lab, against hooks on the plain models."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from math import prod
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import transformers
from hooked_token_reader import HookedTokenReader
from PIL import Image
from tiny_token_readers import HEADS, LAYERS, TEMPLATES, WIDTH, token_reader

from critperiod import CritperiodError, Edit, PictureLab, score
from critperiod.foils.families.shipped import SETS
from critperiod.pretrained.architectures import SMOLVLM
from critperiod.pretrained.pictures import question_for_group
from critperiod.pretrained.texts import plain_answer
from critperiod.pretrained.tokens.reader import TokenQuestion, TokenReader
from critperiod.probe.picture_adapter import align_tokens

FAMILIES = ["Idefics3", "Llava", "Qwen2VL"]
QUESTION, OTHER = "what color is the cup?", "what color is the big cat?"
ANSWERS = ["red", "blue cup"]
SPELLINGS = [["red", "Red", "RED"], ["blue cup", "Blue cup", "Blue Cup", "BLUE CUP"]]
ARRAY = np.random.default_rng(0).normal(size=(HEADS, WIDTH))
PHOTOS = [
    Image.fromarray(np.random.default_rng(seed).integers(256, size=(4, 6, 3), dtype=np.uint8))
    for seed in range(4)
]
EDITS = {
    "none": [],
    "all zero": [Edit(layer=layer) for layer in range(LAYERS)],
    "partner": [Edit(layer=0, source="partner")],
    "one head": [Edit(layer=2, source="partner", heads=[3])],
    "narrowed": [Edit(layer=1, strength=0.6, heads=[0, 2], words=[0, 5, 7])],
    "overshoot": [Edit(layer=1, source="partner", strength=2.5, heads=[1])],
    "self after zero": [Edit(layer=0), Edit(layer=1, source="self")],
    "noise": [Edit(layer=1, source="noise", strength=0.7, heads=[1, 2])],
    "mean": [Edit(layer=1, source="mean"), Edit(layer=2, source="mean", heads=[1], region=[3, 4])],
    "question": [Edit(layer=1, source="question"), Edit(layer=0, source="question", words=[5])],
    "vector": [Edit(layer=1, source=ARRAY[0], strength=0.5)],
    "array of heads": [Edit(layer=0, source=ARRAY, heads=[1, 3], words=[2, 7])],
    "region": [Edit(layer=0, region=[0, 1, 5, 14])],
    "in turn": [
        Edit(layer=1, source="noise", strength=0.3),
        Edit(layer=1, source="partner", region=range(8), heads=[0, 1]),
        Edit(layer=1, source="question", region=[2, 3, 9], strength=1.5),
        Edit(layer=1, strength=0.2),
    ],
}


def prompt(kind, question, places):
    picture = "<image>" * places
    asked = question if question.endswith("yes or no.") else f"{question} Answer in one word."
    if kind == "Llava":
        return f"<s> User: {picture}\n{asked} Assistant:"
    if "Qwen" in kind:
        return f"<s>User\n<|{picture}|>{asked}</s>Assistant\n"
    around = "<fake_token_around_image>"
    return f"<s>User:{around}<global-img>{picture}{around}{asked}</s>\nAssistant:"


def reference(kind, folder, lab, photos):
    """The plain model, on the pictures as the family is shown them."""
    rows, columns = lab.grid
    if kind not in ("Idefics3", "SmolVLM"):
        side = 4 if kind == "Llava" else 8
        photos = [photo.resize((columns * side, rows * side)) for photo in photos]
    other = None
    if lab.other_question:
        others = PictureLab(folder, photos, lab.other_question, ANSWERS).tokens
        other = prompt(kind, lab.other_question, rows * columns), align_tokens(lab.tokens, others)
    return HookedTokenReader(folder, photos, prompt(kind, lab.question, rows * columns), other)


def spelled(kind, spellings):
    return [[each if "Qwen" in kind else f" {each}" for each in answer] for answer in spellings]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return cache(lambda kind: token_reader(tmp_path_factory.mktemp(kind), kind))


@pytest.fixture(scope="module", params=FAMILIES)
def case(request, models):
    kind, folder = request.param, models(request.param)
    lab = PictureLab(folder, PHOTOS[:2], QUESTION, ANSWERS, other_question=OTHER)
    drawn = lab.inspect([Edit(layer=layer, source="noise") for layer in lab.layers]).activations
    noise = [heads[:, 0] for heads in drawn.values()]
    hooked = reference(kind, folder, lab, PHOTOS[:2])
    return SimpleNamespace(kind=kind, folder=folder, lab=lab, hooked=hooked, noise=noise)


def close(found, expected):
    np.testing.assert_allclose(found, expected, atol=2e-4, rtol=2e-5)


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_does_what_hooks_do(name, case):
    edits, lab, hooked = EDITS[name], case.lab, case.hooked
    expected = hooked.scores(spelled(case.kind, SPELLINGS), edits, case.noise)
    assert (np.abs(expected - lab.scores()[0]).max() > 0.005) == bool(edits)
    inspection, reply = lab.inspect(edits), lab.ask(edits)
    for found in (lab.scores(edits)[0], inspection.scores, reply.scores):
        close(found, expected)
    for picture in (0, 1):
        for layer, site in enumerate(lab.adapter.sites):
            close(inspection.activations[site][picture, 0], hooked.outputs[picture][layer])
            seen = reply.attention[picture, layer].reshape(-1, HEADS, prod(lab.grid))
            close(seen, hooked.attention[picture][layer])
    assert reply.said == [plain_answer(hooked.say(n, edits, case.noise)) for n in (0, 1)]


@pytest.mark.parametrize("kind", sorted(set(TEMPLATES) - set(FAMILIES)))
def test_a_familys_other_generations_do_what_hooks_do(kind, models):
    lab = PictureLab(models(kind), PHOTOS[:2], QUESTION, ANSWERS)
    hooked = reference(kind, models(kind), lab, PHOTOS[:2])
    for edits in ([], EDITS["mean"], EDITS["region"] + EDITS["vector"]):
        close(lab.ask(edits).scores, hooked.scores(spelled(kind, SPELLINGS), edits))


@pytest.mark.parametrize("kind", ["Idefics3", "Llava"])
def test_the_reference_is_given_what_the_models_own_processor_gives(kind, models):
    folder = models(kind)
    parts = (
        transformers.AutoImageProcessor.from_pretrained(folder, backend="pil"),
        transformers.AutoTokenizer.from_pretrained(folder),
    )
    sizes = {"patch_size": 4} if kind == "Llava" else {"image_seq_len": 16}
    processor = getattr(transformers, f"{kind}Processor")(*parts, **sizes)
    content = [{"type": "image"}, {"type": "text", "text": f"{QUESTION} Answer in one word."}]
    text = processor.apply_chat_template([{"role": "user", "content": content}], TEMPLATES[kind])
    whole = {} if kind == "Llava" else {"do_image_splitting": False}
    (tokens,) = processor(images=[PHOTOS[0]], text=[text.rstrip(" ")], **whole)["input_ids"]
    assert tokens == parts[1].encode(prompt(kind, QUESTION, 16), add_special_tokens=False)


def test_an_estimate_is_the_slope_of_the_exact_change(case):
    lab, small = case.lab, 0.01
    edit = Edit(layer=1, source="partner", region=[1, 2, 7])
    estimate = lab.estimate([edit]).heads[1]

    def margin(head, strength):
        return lab.metrics(edit.model_copy(update={"heads": (head,), "strength": strength}))[
            "margin"
        ]

    slopes = [(margin(head, small) - margin(head, 0)) / small for head in range(HEADS)]
    assert np.abs(slopes).max() > 0.02
    np.testing.assert_allclose(estimate, slopes, atol=0.05 * np.abs(slopes).max())


def test_variants_in_shared_passes_and_in_threads_do_not_mix(case):
    lab, variants = case.lab, list(EDITS.values())
    alone = [lab.scores(edits) for edits in variants]
    close(lab.sweep(variants), alone)
    shapes = [[photo.resize((4 + 9 * n, 12)) for photo in PHOTOS[2:]] for n in range(4)]

    def opened(photos):
        return PictureLab(case.folder, photos, OTHER, ANSWERS).scores(EDITS["partner"])

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(lab.scores, variants)), alone)
        at_once = list(pool.map(opened, shapes))
    network = TokenReader(lab.source, "cpu")  # which has seen no picture
    for photos, found in zip(shapes, at_once, strict=True):
        close(
            type(lab.adapter)(network, photos, OTHER, ANSWERS).scores([EDITS["partner"]], [0])[0],
            found,
        )


def test_its_own_reading_changes_no_token_of_an_answer(case):
    lab = case.lab
    close(lab.scores([Edit(layer=layer, source="self") for layer in lab.layers]), lab.scores())


def test_an_answer_scores_the_same_however_it_is_typed(case):
    typed = PictureLab(case.folder, PHOTOS[:2], f" {QUESTION}\n", [" RED.", "Blue \t cuP "])
    assert typed.answers == ANSWERS
    close(typed.scores(), case.lab.scores())
    with pytest.raises(CritperiodError, match="both read 'red'"):
        PictureLab(case.folder, PHOTOS[:2], QUESTION, ["Red.", " red"])


def test_the_answers_are_its_own_by_default_and_differ(case):
    own = PictureLab(case.folder, PHOTOS[:2], QUESTION)
    assert own.answers == own.ask().said == case.lab.ask().said
    twice = PictureLab(case.folder, [PHOTOS[0]] * 2, QUESTION)
    assert twice.answers[0] == own.answers[0] != twice.answers[1]


@pytest.mark.parametrize(
    ("sizes", "grid"),
    [
        ([(90, 90), (5, 5)], (4, 4)),
        ([(400, 100), (40, 10)], (2, 8)),
        ([(100, 400), (100, 100)], (5, 3)),
        ([(1, 3000), (3, 9000)], (16, 1)),
    ],
)
def test_qwens_grid_follows_the_pictures_shapes(sizes, grid, models):
    photos = [photo.resize(size) for photo, size in zip(PHOTOS, sizes, strict=False)]
    lab = PictureLab(models("Qwen2VL"), photos, QUESTION, ANSWERS)
    assert lab.grid == grid
    hooked = reference("Qwen2VL", models("Qwen2VL"), lab, photos)
    edits = [Edit(layer=0, source="partner", region=[1, 14])]
    close(lab.scores(edits)[0], hooked.scores(SPELLINGS, edits))


def test_pictures_of_any_shape_are_taken(case):
    sizes = (3000, 1), (3, 1)
    lab = PictureLab(case.folder, [PHOTOS[0].resize(size) for size in sizes], QUESTION, ANSWERS)
    assert np.isfinite(lab.scores(EDITS["partner"])).all()


def test_a_question_that_says_how_to_answer_is_asked_as_it_is(models):
    lab = PictureLab(models("Idefics3"), PHOTOS[:2], "is the cup red? Answer yes.", ANSWERS)
    words = "is the cup red ? Answer yes . </s> ↵ Assistant :"
    assert lab.tokens == ["<fake_token_around_image>", *words.split()]


@pytest.mark.parametrize(
    "question",
    [
        "what is the answer?",
        "what color is the answer key",
        "what color is it? the answer key",
        "does the picture show a cat or a cup?",
    ],
)
def test_every_other_question_gets_the_same_instruction(question, models):
    lab = PictureLab(models("Idefics3"), PHOTOS[:2], question, ANSWERS)
    assert " ".join(lab.tokens).endswith("Answer in one word . </s> ↵ Assistant :")


def test_a_puzzles_caption_is_asked_as_a_scorer_asks_it():
    groups = SETS["role"].groups(1)
    asked = f"does the picture show {groups.captions(0)[0]}?"
    assert question_for_group(groups, 0).question == asked
    assert question_for_group(groups, 0, SMOLVLM).question == f"{asked} Answer yes or no."


@pytest.mark.parametrize(
    ("said", "added"), [(" rEd.", [" rEd"]), (" Red.", []), (" rEd cup", []), (" bLue", [])]
)
def test_its_own_spelling_of_an_answer_counts_once(said, added, models, monkeypatch):
    folder = models("Idefics3")
    tokens = transformers.AutoTokenizer.from_pretrained(folder).encode(
        said, add_special_tokens=False
    )
    monkeypatch.setattr(TokenQuestion, "_say", lambda *given: [tuple(tokens)] * 2)
    labs = [PictureLab(folder, PHOTOS[:2], QUESTION, [red, "blue cup"]) for red in ("red", "RED.")]
    red, blue = spelled("Idefics3", SPELLINGS)
    expected = reference("Idefics3", folder, labs[0], PHOTOS[:2]).scores([red + added, blue])
    for lab in labs:
        close(lab.scores()[0], expected)
    (spellings, _), *_ = labs[0].adapter._question._for_scores.values()
    assert len(spellings[0]) == len(red + added)  # a rare spelling may add too little to show


def test_both_questions_share_the_pictures_keys_and_values(case):
    adapter = case.lab.adapter
    first, second = (each._unedited.seen for each in (adapter._question, adapter._other))
    assert first is second
    assert adapter.size > sum(part.nbytes for memory in first.layers for part in memory)


@pytest.mark.parametrize(
    ("question", "answer", "message"),
    [
        (" ", "red", "question '' has 0 tokens"),
        ("cup " * 41, "red", "has 41 tokens, not 1 to 40"),
        ("is the <image> red?", "red", "has '<image>', which .* keeps for its own use"),
        (QUESTION, "red</s>", "answer 'red</s>' has '</s>'"),
        (QUESTION, "rød", "no tokens for 'ø'"),
        (QUESTION, "", "answer '' has 0 tokens"),
        (QUESTION, 3, "answer 3 is not valid text"),
    ],
)
def test_a_text_that_it_cannot_read_is_refused(question, answer, message, models):
    with pytest.raises(CritperiodError, match=message):
        PictureLab(models("Idefics3"), PHOTOS[:2], question, [answer, "blue"])


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (None, "it has no chat template"),
        (
            "{{ messages[0].content[1].text }}<image>",
            "does not put the picture before the question",
        ),
        ("{{ unclosed", "cannot use"),
    ],
)
def test_a_template_that_does_not_fit_is_refused(template, message, models, tmp_path):
    folder = shutil.copytree(models("Llava"), tmp_path / "model")
    (folder / "chat_template.jinja").unlink()
    if template:
        (folder / "chat_template.json").write_text(json.dumps({"chat_template": template}))
    with pytest.raises(CritperiodError, match=message):
        PictureLab(folder, PHOTOS[:2], QUESTION)


def test_as_a_scorer_it_gives_yes_less_no_and_encodes_a_picture_once(case, tmp_path, monkeypatch):
    seen, see = [], TokenReader._see
    monkeypatch.setattr(TokenReader, "_see", lambda *given: seen.append(1) or see(*given))
    folder = shutil.copytree(case.folder, tmp_path / "model")
    PHOTOS[0].save(tmp_path / "photo.png")
    texts = [["the red cup", "the big cat"], ["the big red cat", "the cat"]]
    pairs = pd.DataFrame(texts, columns=["caption", "foil"]).assign(image="photo.png")
    score(pairs, model=folder, images=tmp_path, out=tmp_path / "scores.csv")
    found = pd.read_csv(tmp_path / "scores.csv")[["c0_i0", "c1_i0"]]
    assert len(seen) == 1
    spellings = spelled(case.kind, [["yes", "Yes", "YES"], ["no", "No", "NO"]])
    for text, value in zip(np.ravel(texts), np.ravel(found), strict=True):
        asked = SimpleNamespace(
            grid=case.lab.grid,
            question=f"does the picture show {text}? Answer yes or no.",
            other_question=None,
        )
        yes, no = reference(case.kind, folder, asked, PHOTOS[:2]).scores(spellings)[0]
        close(value, yes - no)
