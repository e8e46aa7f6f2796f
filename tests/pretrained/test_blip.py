"""A tiny random BLIP in a lab, against hooks on the plain transformers model."""

import io
import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import tiny_pretrained
from hooked_blip import HookedBlip
from PIL import Image

from critperiod import CritperiodError, Edit, PictureLab, score
from critperiod.pretrained import blip, pictures, sources
from critperiod.probe.effects import effect_entries
from critperiod.probe.picture_adapter import align_tokens
from critperiod.spec.world import World
from critperiod.world.groups import evaluation_groups

QUESTION, ANSWERS = "What color is the cup?", ["red", "cyan cup"]
OTHER, COUNTERPARTS = "What color is the big red circle?", [0, 1, 2, 3, 4, 7, 8, 9]
ARRAY = np.random.default_rng(0).normal(size=(2, 8, 4, 16))
PHOTOS = [
    Image.fromarray(np.random.default_rng(seed).integers(256, size=(4, 6, 3), dtype=np.uint8))
    for seed in range(4)
]
EDITS = {
    "none": [],
    "zero": [Edit(layer=1)],
    "all zero": [Edit(layer=layer) for layer in range(3)],
    "partner": [Edit(layer=0, source="partner")],
    "one head": [Edit(layer=2, source="partner", heads=[3])],
    "narrowed": [Edit(layer=1, strength=0.6, heads=[0, 2], words=[0, 5, 7])],
    "overshoot": [Edit(layer=1, source="partner", strength=2.5, heads=[1])],
    "self after zero": [Edit(layer=0), Edit(layer=1, source="self")],
    "noise": [Edit(layer=1, source="noise", strength=0.7, heads=[1, 2], words=[1, 2])],
    "in turn": [
        Edit(layer=2, source="partner", strength=0.8),
        Edit(layer=2, strength=0.5, heads=[1]),
        Edit(layer=2, source="noise", strength=0.3),
        Edit(layer=0, source="partner", strength=0.4, words=[2]),
    ],
    "mean": [Edit(layer=1, source="mean"), Edit(layer=2, source="mean", heads=[1], region=[3, 4])],
    "question": [Edit(layer=1, source="question"), Edit(layer=2, source="question", words=[5])],
    "vector": [Edit(layer=1, source=ARRAY[0, 0, 0], strength=0.5)],
    "array of heads": [Edit(layer=0, source=ARRAY[0], heads=[1, 3], words=[2, 7])],
    "region": [Edit(layer=0, region=[0, 1, 5, 15])],
    "regions in turn": [
        Edit(layer=1, source="noise", strength=0.3),
        Edit(layer=1, source="partner", region=range(8), heads=[0, 1]),
        Edit(layer=1, source="question", region=[2, 3, 9], strength=1.5),
        Edit(layer=1, strength=0.2),
    ],
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny_pretrained.answerer(tmp_path_factory.mktemp("blip"))


@pytest.fixture(scope="module")
def lab(model):
    return PictureLab(model, PHOTOS[:2], QUESTION, ANSWERS, other_question=OTHER)


@pytest.fixture(scope="module")
def hooked(model):
    return HookedBlip(model, PHOTOS[:2], QUESTION, (OTHER, COUNTERPARTS), by_place=True)


@pytest.fixture(scope="module")
def noise(lab):
    found = lab.inspect([Edit(layer=layer, source="noise") for layer in lab.layers])
    return [heads[:, 0] for heads in found.activations.values()]


def close(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-4)


def saved(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_does_what_hooks_do(name, lab, hooked, noise):
    edits = EDITS[name]
    expected = hooked.scores(ANSWERS, edits, noise)
    assert (np.abs(expected - lab.scores()[0]).max() > 0.005) == bool(edits)
    inspection, reply, activations = lab.inspect(edits), lab.ask(edits), lab.activations(edits)
    for found in (lab.scores(edits)[0], inspection.scores, reply.scores):
        close(found, expected)
    for layer, site in enumerate(lab.adapter.sites):
        close(inspection.activations[site][:, 0], hooked.outputs[layer])
        close(inspection.attention[site][:, 0], hooked.attention[layer])
        close(reply.attention[:, layer].reshape(2, 8, 4, 16), hooked.attention[layer][..., 1:])
        close(activations[f"layer{layer}.cross"][0, :, 0], hooked.outputs[layer].sum(2))
    assert reply.said == hooked.say(edits, noise)


def test_the_terms_of_the_places_add_up_to_what_the_plain_model_reads(model, hooked):
    for layer, heads in HookedBlip(model, PHOTOS[:2], QUESTION).unedited.items():
        close(hooked.unedited[layer], heads)


def test_variants_in_shared_passes_and_in_threads_do_not_mix(lab):
    variants = [*EDITS.values(), [Edit(layer=0, strength=0)]] * 2
    alone = [lab.scores(edits) for edits in variants]
    close(lab.sweep(variants), alone)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(lab.scores, variants)), alone)
    assert len(effect_entries(lab, Edit(layer=0), [0])) == 3 * (4 + 8)


def test_cross_attention_is_the_only_way_from_the_picture(lab):
    close(lab.scores([Edit(layer=n, source="partner") for n in range(3)]), lab.scores()[:, ::-1])
    assert lab.metrics(EDITS["all zero"])["margin"] == pytest.approx(0, abs=1e-5)
    close(lab.scores(Edit(layer=1, source="self")), lab.scores())


def test_the_mean_in_every_layer_leaves_nothing_that_tells_the_pictures_apart(lab):
    ((first, second),) = lab.scores([Edit(layer=layer, source="mean") for layer in lab.layers])
    close(first, second)


def test_its_own_activations_change_nothing_and_the_partners_swap_the_scores(lab):
    own = lab.activations()
    for order in ([0, 1], [1, 0]):
        edits = [Edit(layer=n, source=own[f"layer{n}.cross"][:, order]) for n in lab.layers]
        close(lab.scores(edits), lab.scores()[:, order])


def test_another_question_needs_no_second_look_at_the_pictures(model, lab, monkeypatch):
    network, encoded = lab.adapter.model, []
    see = network._vision_tower
    monkeypatch.setattr(network, "_vision_tower", lambda p: encoded.append(p) or see(p))
    fresh = [photo.rotate(180) for photo in PHOTOS[:2]]
    both = PictureLab(model, fresh, QUESTION, ANSWERS, other_question=OTHER)
    both.scores(EDITS["question"])
    assert (both.adapter.model, len(encoded)) == (network, 2)


@pytest.mark.parametrize(
    ("asked", "other", "counterparts"),
    [
        ("is the cup red ?", "is the cat red ?", [0, 1, 2, 3, 4]),
        ("is the cup red ?", "is the big cat red ?", [0, 1, 3, 4, 5]),
        ("is the tea cup red ?", "is the cat red ?", [0, 1, 2, 2, 3, 4]),
        ("is it red ?", "is it", [0, 1, 1, 1]),
        ("is it", "is it red ?", [0, 3]),
    ],
)
def test_questions_are_aligned_at_both_ends(asked, other, counterparts):
    assert align_tokens(asked.split(), other.split()) == counterparts


def test_noise_is_as_long_as_the_own_output_of_each_word(hooked, noise):
    for layer, drawn in enumerate(noise):
        own = hooked.unedited[layer].sum(2)
        close(np.linalg.norm(drawn.sum(2), axis=-1), own.norm(dim=-1))


def test_the_answers_are_its_own_by_default_and_differ(model, hooked):
    own = PictureLab(model, PHOTOS[:2], QUESTION)
    assert own.answers == own.ask().said == hooked.say()
    twice = PictureLab(model, [PHOTOS[0]] * 2, QUESTION)
    assert twice.answers[0] == own.answers[0] != twice.answers[1]


def test_an_answer_scores_the_same_however_it_is_typed(model, lab):
    typed = PictureLab(model, PHOTOS[:2], QUESTION, [" RED.", "Cyan \t cuP "])
    assert typed.answers == ANSWERS
    close(typed.scores(), lab.scores())


def test_a_picture_is_encoded_once_while_it_fits_the_limit(model, monkeypatch):
    monkeypatch.setattr(blip, "KEPT_BYTES", 3 * 2 * 3 * 17 * 16 * 4)  # three pictures
    network, encoded = blip.Blip(sources.fetch(str(model), print), "cpu"), []
    see, question = network._vision_tower, network.question_tokens(QUESTION)
    monkeypatch.setattr(
        network, "_vision_tower", lambda picture: encoded.append(picture) or see(picture)
    )
    given = [network.pixels(photo) for photo in PHOTOS]
    for number in (0, 1, 2, 0, 1, 3, 0, 2):
        network.forward([given[number]], [question])
    assert [given.index(picture) for picture in encoded] == [0, 1, 2, 3, 2]


def test_a_photograph_is_taken_as_it_is_shown(tmp_path):
    photo = PHOTOS[0]
    exif = Image.Exif()
    exif[0x0112] = 6  # stored on its side
    turned = saved(photo.transpose(Image.Transpose.ROTATE_90), exif=exif)
    (tmp_path / "photo.jpg").write_bytes(turned)
    opaque, cmyk = photo.convert("RGBA"), photo.convert("CMYK")
    for given in (turned, tmp_path / "photo.jpg", Image.open(io.BytesIO(turned)), opaque, cmyk):
        np.testing.assert_array_equal(pictures.open_pair([given, photo])[0], photo)
    clear, print_ready = Image.new("LA", (8, 8)), Image.new("CMYK", (8, 8), (0, 255, 255, 0))
    white, red = pictures.open_pair([saved(clear), saved(print_ready, "JPEG")])
    assert (white.getpixel((0, 0)), red.getpixel((0, 0))) == ((255, 255, 255), (255, 0, 0))


def test_a_callers_image_is_left_alone_and_a_broken_one_is_named():
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = Image.open(io.BytesIO(saved(PHOTOS[0], exif=exif)))
    assert (pictures.open_pair(turned, "gray")[0].size, turned.size) == ((4, 6), (6, 4))
    cut = Image.open(io.BytesIO(saved(PHOTOS[0].resize((99, 99)))[:200]))
    with pytest.raises(CritperiodError, match=r"Picture A.*read"):
        pictures.open_pair(cut, "gray")


def test_a_partner_is_made_from_one_picture():
    picture = Image.fromarray(np.uint8([[(200, 10, 0), (0, 0, 0)]]))
    made = {
        name: np.array(pictures.open_pair(picture, name)[1])[0].tolist()
        for name in pictures.PARTNERS
    }
    assert made == {
        "colors": [[0, 10, 200], [0, 0, 0]],
        "gray": [[66, 66, 66], [0, 0, 0]],
        "mirrored": [[0, 0, 0], [200, 10, 0]],
    }


@pytest.mark.parametrize(
    ("family", "asked"),
    [("color", "what color"), ("shape-word", "what shape"), ("role", "does the picture")],
)
def test_a_group_is_asked_about_what_differs(family, asked):
    groups = evaluation_groups(World(), "held-out", family, 8)
    for number in range(8):
        shown, question, answers = pictures.question_for_group(groups, number)
        assert question.startswith(asked)
        assert shown[0].tobytes() != shown[1].tobytes()
        for answer, scene in zip(answers, (groups.a[number], groups.b[number]), strict=True):
            named = [thing for thing in scene if thing.color in question or thing.shape in question]
            assert answer in ("yes", "no") or [answer in thing for thing in named] == [True]


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        ({"pictures": PHOTOS[0]}, "two pictures.*partner"),
        ({"pictures": PHOTOS[0], "partner": "sepia"}, "colors, gray, mirrored"),
        ({"pictures": PHOTOS[0].convert("L"), "partner": "gray"}, "'gray'.*same"),
        ({"pictures": [PHOTOS[0], b"%PDF"]}, "Picture B.*readable"),
        ({"pictures": ["absent.png", PHOTOS[0]]}, "absent.png"),
        ({"pictures": [PHOTOS[0], bytes(101 * 2**20)]}, "over 100 MB"),
        ({"question": " "}, "has 0 tokens"),
        ({"question": "red " * 41}, "41 tokens.*1 to 40"),
        ({"question": "red \udce9"}, "question.*valid text"),
        ({"other_question": QUESTION.upper()}, "reads the same"),
        ({"answers": [1, 2]}, "answer 1.*valid text"),
        ({"answers": ["red"]}, "give two answers"),
        ({"answers": {"red", "blue"}}, "one for each picture"),
        ({"answers": ["Red", "red "]}, "both read 'red'"),
        ({"answers": ["red", "🟦"]}, "tokens.*'🟦'.*answer"),
        ({"question": "what is 杯子?"}, "tokens.*'杯'.*question"),
    ],
)
def test_wrong_input_is_refused_with_its_cause(wrong, reason, model):
    with pytest.raises(CritperiodError, match=reason):
        PictureLab(model, **{"pictures": PHOTOS[:2], "question": QUESTION} | wrong)


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        ({"part": "mlp"}, "only the cross"),
        ({"source": "donor"}, "donor.*zero, mean, partner"),
        ({"source": "question"}, "needs another question"),
        ({"region": [16]}, "no place 16, only 0 to 15"),
        ({"source": "noise", "region": [0]}, "noise is not read from"),
        ({"source": np.ones(3)}, r"\(3,\).*\(1, 2, 1, 8, 16\)"),
    ],
)
def test_an_edit_that_it_cannot_take_is_refused(wrong, reason, model):
    lab = PictureLab(model, PHOTOS[:2], QUESTION, ANSWERS)
    with pytest.raises(CritperiodError, match=reason):
        lab.ask(Edit(layer=0, **wrong))


def test_another_architecture_is_told_those_supported(tmp_path):
    with pytest.raises(CritperiodError, match=r"a CLIPModel.*BlipForQuestionAnswering.*such as"):
        PictureLab(tiny_pretrained.matcher(tmp_path), PHOTOS[:2], QUESTION)


def test_as_a_scorer_it_gives_yes_less_no(model, tmp_path):
    for number, photo in enumerate(PHOTOS[:2]):
        photo.save(tmp_path / f"{number}.png")
    (tmp_path / "2.png").write_bytes(b"damaged")
    texts = {"caption": " A red cup. ", "foil": "a big blue cup"}
    pairs = pd.DataFrame({"image": ["0.png", "2.png"], "foil_image": "1.png", **texts})
    result = score(pairs, model=model, images=tmp_path, out=tmp_path / "out.csv")
    assert "cannot be read: 1" in " ".join(result["notes"])
    assert "does the picture show …?" in " ".join(result["notes"])
    (row,) = pd.read_csv(tmp_path / "out.csv").to_dict("records")
    for number, text in enumerate(["a red cup", "a big blue cup"]):
        plain = HookedBlip(model, PHOTOS[:2], f"does the picture show {text}?")
        yes, no = plain.scores(["yes", "no"]).T
        close([row[f"c{number}_i0"], row[f"c{number}_i1"]], yes - no)


def test_the_command_gives_the_labs_margins(cli, model, lab, tmp_path):
    a, b = tmp_path / "a.png", tmp_path / "b.png"
    PHOTOS[0].save(a), PHOTOS[1].save(b)
    asked = "intervene", "--model", model, "--question", QUESTION
    narrowed = "--layers", 2, "--heads", 3, "--source", "partner"
    status, out, _ = cli(
        *asked, "--pictures", f"{a},{b}", "--answers", "red, cyan cup", *narrowed, "--json"
    )
    found, edits = json.loads(out), EDITS["one head"]
    assert (status, found["answers"], found["said"]["after"]) == (0, ANSWERS, lab.ask(edits).said)
    close(found["scores"]["after"], lab.scores(edits)[0])
    close([found["before"], found["after"]], [lab.metrics(each)["margin"] for each in ([], edits)])
    both = *asked, "--pictures", f"{a},{b}", "--answers", "red, cyan cup", "--json"
    both += "--source", "question", "--other-question", OTHER, "--region", "0-3,9"
    edits = [Edit(layer=n, source="question", region=[0, 1, 2, 3, 9]) for n in lab.layers]
    close(json.loads(cli(*both)[1])["scores"]["after"], lab.scores(edits)[0])
    found = json.loads(cli(*both, "--map", "places")[1])
    close(found["change"], lab.estimate(edits).places.sum(0))
    status, out, _ = cli(*asked, "--pictures", a.rename(tmp_path / "a,b.png"), "--partner", "gray")
    assert (status, "→ 0.00\n" in out) == (0, True)
    assert "give --pictures twice" in cli(*asked, "--pictures", f"{tmp_path / 'a,b.png'},{b}")[2]
    assert "partner" in cli(*asked, "--pictures", tmp_path / "a,b.png")[2]


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        ([], "either a STUDY or"),
        (["paper", "--model", "m"], "either a STUDY or"),
        (["paper", "--question", "q"], "--question.*--model"),
        (["paper", "--other-question", "q"], "--other-question.*--model"),
        (
            ["--model", "m", "--pictures", "p", "--question", "q", "--source", "question"],
            "together",
        ),
        (["paper", "--estimate"], "only for --map"),
        (["paper", "--map", "heads", "--seeds", "all"], "one checkpoint"),
        (["--model", "m", "--seed", 0], "--seed.*study"),
        (["--model", "m", "--question", "q"], "--pictures.*--question"),
    ],
)
def test_the_command_refuses_options_that_it_would_ignore(wrong, reason, cli):
    status, _, said = cli("intervene", *wrong)
    assert (status, bool(re.search(reason, said))) == (1, True)
