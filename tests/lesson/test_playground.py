"""The playground in a browser, against PyTorch and as a student uses it."""

import json
import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from playing import data, open_playground
from playwright.sync_api import expect

from critperiod.analysis.scores import mean_metrics
from critperiod.curriculum import BatchId, batch
from critperiod.lesson import playground
from critperiod.lesson.playground import MOST_CHANGED, STEPS, STUDY, TWINS, UNIT
from critperiod.probe.checkpoints import as_model
from critperiod.probe.lab import Lab
from critperiod.probe.scoring import score_sets
from critperiod.spec.edit import Edit
from critperiod.spec.vocabulary import COLORS, GRID, RELATIONS, SHAPES
from critperiod.store.catalog import open_study
from critperiod.world.groups import Groups, shown_groups
from critperiod.world.language import Caption, truth
from critperiod.world.render import render
from critperiod.world.scenes import Scenes, Thing

SEED = 20
PUZZLE = "new Puzzle(data, given.things, given.swapped, given.captions)"


@pytest.fixture(scope="module")
def rounded():
    """The study, with the weights that the page has."""
    study = open_study(STUDY)
    stored = study.weights
    study.weights = lambda *checkpoint: np.rint(stored(*checkpoint) / UNIT) * UNIT
    return study


@pytest.fixture(scope="module")
def mounted(browser):
    with browser.new_context(has_touch=True, offline=True, reduced_motion="reduce") as context:
        yield open_playground(context.new_page())


@pytest.fixture
def screen(mounted):
    mounted.set_viewport_size({"width": 1366, "height": 650})
    mounted.get_by_role("button", name="Make Early forget").click()
    return mounted


def random_puzzle(random):
    """Anything that the controls allow, as the page takes it and as a group."""
    things = [
        Thing(random.choice(COLORS), random.choice(SHAPES), *divmod(int(cell), GRID))
        for cell in random.choice(GRID * GRID, 2, replace=False)
    ]
    swapped = random.choice(["color", "shape"])
    pairs = zip(things, things[::-1], strict=True)
    other = [thing._replace(**{swapped: getattr(its, swapped)}) for thing, its in pairs]
    captions = []
    for scene in (things, other):
        first, second = (scene[n][:2] for n in random.permutation(2))
        if random.random() < 0.2:
            first = random.choice(COLORS), random.choice(SHAPES)
        captions.append(Caption(*first, random.choice(RELATIONS), *second))
    given = {"things": [t._asdict() for t in things], "swapped": swapped, "captions": captions}
    words = np.array([[caption.tokens for caption in captions]])
    return json.loads(json.dumps(given)), Groups(Scenes.of([things]), Scenes.of([other]), words)


@pytest.fixture
def unfolded(screen):
    """The same, with the lists that change the puzzle."""
    screen.get_by_text("Change the puzzle").click()
    yield screen
    screen.get_by_text("Change the puzzle").click()


def verdicts(screen):
    return [text.partition(" on a ")[0] for text in screen.locator(".pg-verdict").all_inner_texts()]


def captions(screen):
    words = [screen.locator(f"[name={c}{n}]").input_value() for c in "ab" for n in range(5)]
    return [" ".join(words[:5]), " ".join(words[5:])]


def test_data_is_small_and_the_same_each_time():
    text = json.dumps(playground.data())
    assert text == json.dumps(data())
    assert len(text) < 2_400_000


def test_scores_equal_the_lab_s_at_every_step_with_edits(mounted, rounded):
    random = np.random.default_rng(0)
    models = mounted.evaluate_handle("Matcher.unpack(data)")
    for (frame, step), edited in product(enumerate(STEPS), (0, 1, 1)):
        given, groups = random_puzzle(random)
        strengths = edited * random.choice([0, 0, 0.15, 0.5, 0.8, 1], (2, 3, 2))
        edits = [[{"zero": z, "donor": d} for z, d in twin] for twin in strengths.tolist()]
        found = models.evaluate(
            f"""(models, [given, frame, edits]) => {{
                const {{ pixels, tokens }} = {PUZZLE};
                const twins = [models.early[frame], models.late[frame]];
                return Matcher.scoreTwins(twins, pixels, tokens, edits);
            }}""",
            [given, frame, edits],
        )
        for twin, layers, scores in zip(TWINS, edits, found, strict=True):
            same = [
                Edit(layer=layer, source=source, strength=strength)
                for layer, sliders in enumerate(layers)
                for source, strength in sliders.items()
            ]
            wanted = Lab(rounded, twin, SEED, step, groups=groups).scores(same)[0]
            np.testing.assert_allclose(scores, wanted, atol=1e-4, rtol=0)


@pytest.mark.parametrize("rows", [1, 3, 4, 6])
def test_a_linear_map_may_have_any_number_of_rows(mounted, rows):
    random = np.random.default_rng(rows)
    weight, bias, token = (random.normal(size=shape) for shape in ((rows, 5), rows, 5))
    found = mounted.evaluate(
        "([weight, bias, token]) => Matcher.prototype.linear({ weight, bias }, token)",
        [weight.ravel().tolist(), bias.tolist(), token.tolist()],
    )
    assert found == pytest.approx(weight @ token + bias)


def test_pixels_and_truth_equal_the_world_s(mounted):
    random = np.random.default_rng(1)
    for _ in range(40):
        given, groups = random_puzzle(random)
        found = mounted.evaluate(
            f"given => JSON.stringify([{PUZZLE}.pixels, {PUZZLE}.truths])", given
        )
        pixels, truths = json.loads(found)
        for scenes, cells, true in zip((groups.a, groups.b), pixels, truths, strict=True):
            image = np.reshape(cells, (4, 4, 8, 8, 3)).swapaxes(1, 2).reshape(32, 32, 3)
            np.testing.assert_array_equal(image, render(scenes)[0])
            assert true == [truth(caption, scenes[0]).spatial for caption in groups.captions(0)]


def test_no_training_example_is_called_new(mounted, rounded):
    given = [
        {"things": [t._asdict() for t in examples.a[n]], "captions": examples.captions(n)}
        for examples in (batch(rounded.spec, SEED, BatchId(s, 0)) for s in rounded.spec.streams)
        for n in range(len(examples))
    ]
    plain = json.loads(json.dumps([each | {"swapped": "color"} for each in given]))
    assert mounted.evaluate(f"all => all.map((given) => {PUZZLE}.novelty)", plain) == [""] * 64


def test_rounding_changes_as_few_picks_as_the_page_says(rounded):
    groups = shown_groups(rounded.spec, "held-out", "color")
    picks = []
    for study in (open_study(STUDY), rounded):
        weights = np.array([study.weights(twin, SEED, step) for twin in TWINS for step in STEPS])
        scores = score_sets(as_model(study.spec.model, weights), [groups])
        picks.append(np.array([run[0].argmax(2) for run in scores]))
    assert (picks[0] != picks[1]).mean((1, 2)).max() < MOST_CHANGED


def test_the_morals_hold_beyond_the_puzzle_shown(rounded):
    def passed(twin, step, source="zero", layers=()):
        edits = [Edit(layer=layer, source=source) for layer in layers]
        return mean_metrics(Lab(rounded, twin, SEED, step).scores(edits))["text"]

    assert passed("early", 300) > 0.9 > 0.25 > passed("early", 310)
    early, late = (dict(zip(STEPS, data()["twins"][twin]["passed"], strict=True)) for twin in TWINS)
    assert max(early[400], early[500], early[600]) < 0.25 < early[625] < early[650]
    assert min(twin[step] for twin in (early, late) for step in (650, 800, 1400)) > 0.8
    assert [round(passed("late", 600, "zero", [layer]), 1) for layer in range(3)] == [0, 1, 1]
    assert passed("early", 600, "donor", range(3)) > 0.9 > 0.25 > passed("early", 600)


def test_the_things_to_try_turn_out_as_told_by_keyboard(screen):
    task = screen.locator(".pg-task")
    assert verdicts(screen) == ["Passes", "Fails"]
    for _ in range(3):
        assert "Ten control steps" not in task.inner_text()
        screen.get_by_role("slider", name="Training").press("ArrowRight")
    assert screen.get_by_role("heading", name="Training: step 310").is_visible()
    assert verdicts(screen) == ["Fails", "Fails"]
    assert "Ten control steps" in task.inner_text()

    screen.get_by_role("button", name="Blindfold Late").press("Enter")
    for layer, verdict in ((2, "Passes"), (1, "Passes"), (0, "Fails")):
        slider = screen.get_by_role("slider", name=f"Late, layer {layer}: switch off")
        slider.press("End")
        assert verdicts(screen) == ["Fails", verdict]
        assert ("without layer 0" in task.inner_text()) == (layer == 0)
        slider.press("Home")
    assert "Which does it need?" in task.inner_text()

    screen.get_by_role("button", name="Give Early what Late sees").press("Enter")
    assert verdicts(screen) == ["Fails", "Passes"]
    for layer in range(3):
        screen.get_by_role("slider", name=f"Early, layer {layer}: patch").press("End")
    assert verdicts(screen) == ["Passes", "Passes"]
    assert "passes most" in task.inner_text()
    screen.get_by_role("slider", name="Early, layer 1: switch off").press("End")
    assert "passes most" not in task.inner_text()
    screen.get_by_role("button", name="Reset").press("Enter")
    assert verdicts(screen) == ["Fails", "Passes"]


def test_a_task_gives_the_focus_to_its_control_which_few_tabs_reach(screen):
    screen.get_by_role("button", name="Blindfold Late").press("Enter")
    expect(screen.get_by_role("slider", name="Late, layer 0: switch off")).to_be_focused()
    screen.get_by_role("button", name="Reset").focus()
    for _ in range(2):
        screen.keyboard.press("Tab")
    expect(screen.get_by_role("slider", name="Training")).to_be_focused()


def test_a_verdict_that_hangs_on_a_near_tie_says_so(screen):
    assert screen.locator(".pg-verdict").all_inner_texts() == ["Passes", "Fails on a near tie"]


def test_the_first_screen_has_one_slider_and_says_what_the_captions_are(screen):
    expect(screen.get_by_role("slider")).to_have_count(1)
    expect(screen.get_by_role("combobox")).to_have_count(0)
    expect(screen.locator(".pg-captions span")).to_have_text(captions(screen))
    screen.get_by_role("button", name="Blindfold Late").click()
    expect(screen.get_by_role("slider")).to_have_count(13)


def test_the_numbers_shown_are_the_lab_s(screen, rounded):
    screen.get_by_role("button", name="Blindfold Late").click()
    screen.get_by_role("slider", name="Training").fill(str(STEPS.index(300)))
    screen.get_by_role("slider", name="Early, layer 1: switch off").fill("40")
    screen.get_by_role("slider", name="Early, layer 0: patch").fill("25")
    a = Scenes.of([(Thing("blue", "triangle", 1, 0), Thing("yellow", "square", 1, 3))])
    words = [
        Caption(x, "triangle", "left of", y, "square").tokens
        for x, y in (("blue", "yellow"), ("yellow", "blue"))
    ]
    groups = Groups(a, replace(a, color=a.color[:, ::-1]), np.array([words]))
    edits = [Edit(layer=0, source="donor", strength=0.25), Edit(layer=1, strength=0.4)]
    labs = [Lab(rounded, twin, SEED, 300, groups=groups) for twin in TWINS]
    shown = screen.locator(".pg-scores span:not(.pg-lead)").all_inner_texts()
    numbers = [float(text[3:].replace("−", "-")) for text in shown]
    assert numbers == pytest.approx(np.ravel([labs[0].scores(edits), labs[1].scores()]), abs=0.006)


def test_objects_move_by_key_mouse_and_touch_and_captions_follow(screen):
    note = screen.locator(".pg-note")
    square = screen.get_by_role("button", name="yellow square in picture A")
    square.press("ArrowDown")
    assert "row 3, column 4" in square.get_attribute("aria-label")
    assert "row or column" in note.inner_text()

    scene = screen.get_by_role("application", name="Picture A")
    cell = scene.bounding_box()["width"] / GRID
    square.drag_to(scene, target_position={"x": cell / 2, "y": 3.5 * cell})
    assert captions(screen) == [
        "blue triangle above yellow square",
        "yellow triangle above blue square",
    ]
    assert note.inner_text() == ""

    box, touch = square.bounding_box(), screen.context.new_cdp_session(screen)
    for kind, up in (("touchStart", [0]), ("touchMove", [1]), ("touchMove", [3]), ("touchEnd", [])):
        points = [{"x": box["x"] + cell / 2, "y": box["y"] + (0.5 - n) * cell} for n in up]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert captions(screen)[0] == "yellow square above blue triangle"
    assert "in one half" in note.inner_text()
    screen.get_by_role("button", name="Blindfold Late").click()
    slider = screen.get_by_role("slider", name="Late, layer 0: switch off")
    slider.tap()
    expect(slider).to_have_value("50")


@pytest.mark.usefixtures("unfolded")
def test_a_puzzle_without_a_right_answer_is_not_judged(screen):
    note, follow = screen.locator(".pg-note"), screen.get_by_label("Captions follow")
    screen.get_by_label("Caption a, word 1").select_option("red")
    assert not follow.is_checked()
    assert re.fullmatch(r"No caption.* picture A\..* lacks “blue”\.", note.inner_text())
    assert verdicts(screen) == ["No right answer"] * 2
    follow.check()
    assert verdicts(screen) == ["Passes", "Fails"]
    screen.get_by_label("Color of object 2").select_option("blue")
    assert re.match(r"Both captions.* picture A and picture B\.", note.inner_text())
    assert screen.locator(".pg-pick p").first.inner_text().endswith("a tie")


@pytest.mark.parametrize("task", ["Make Early forget", "Blindfold Late"])
@pytest.mark.parametrize("width", [390, 990])
def test_no_slider_moves_while_it_is_dragged(screen, width, task):
    screen.get_by_role("button", name=task).click()
    screen.set_viewport_size({"width": width, "height": 768})
    slider, heights = screen.get_by_role("slider", name="Training"), set()
    for frame in range(len(STEPS)):
        slider.fill(str(frame))
        heights.add(screen.locator(".pg-twins").bounding_box()["height"])
    assert len(heights) == 1


def test_play_runs_to_the_end_and_stops(screen):
    screen.get_by_role("slider", name="Training").fill(str(len(STEPS) - 2))
    screen.get_by_role("button", name="Play").click()
    screen.get_by_role("heading", name="Training: step 1,400").wait_for()
    expect(screen.get_by_role("button", name="Play")).to_be_visible()


@pytest.mark.parametrize("task", ["Make Early forget", "Give Early what Late sees"])
def test_it_fits_a_laptop_and_a_phone(screen, task):
    screen.get_by_role("button", name=task).click()
    screen.get_by_role("button", name="yellow square in picture A").press("ArrowDown")
    expect(screen.locator(".pg-note")).not_to_be_empty()
    assert screen.locator(".pg").bounding_box()["height"] <= 475
    screen.set_viewport_size({"width": 390, "height": 700})
    assert screen.evaluate("document.documentElement.scrollWidth") <= 390
    assert screen.locator(".pg-verdicts").bounding_box()["y"] < 700
