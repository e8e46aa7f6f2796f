"""The self-checks of lab.ipynb. Each accepts an answer, or stops its cell with a hint."""

import textwrap
from numbers import Integral, Real
from types import TracebackType
from typing import Any

import numpy as np
import pandas as pd
from IPython.core.interactiveshell import InteractiveShell

import critperiod as cp

FIRST_SPARE_SEED = 2000  # someone who works alone trains those from here on
FEWEST_PAIRS = 6
USUAL_GAP = 0.5  # nearly all pairs end with more, and the text after part 4 expects that
ROUNDING = 0.011  # an answer may be worked out from two numbers of two decimals

_PART_THAT_DEFINES = {
    "seed": 1,
    "guess_early": 3,
    "guess_late": 3,
    "pair": 4,
    "end": 4,
    "table": 4,
    "late": 5,
    "layers": 5,
    "forked": 6,
    "everyone": 7,
    "scores": 7,
    "caption": 8,
    "mine": 8,
}
_shell = InteractiveShell.instance()


class Hint(Exception):
    """Stops a cell. The notebook shows its message, and no traceback."""


def _print_wrapped(text: str) -> None:
    print(textwrap.fill(text, 90, break_long_words=False, break_on_hyphens=False))


def _show_error(
    shell: InteractiveShell,
    kind: type[BaseException],
    error: BaseException,
    traceback: TracebackType,
    tb_offset: int | None = None,
) -> None:
    """Prints a hint or a problem in place of its traceback. IPython fixes the arguments."""
    _print_wrapped(f"{'Hint' if kind is Hint else 'Problem'}: {error}")


_shell.set_custom_exc((Hint, cp.CritperiodError), _show_error)


def _expect(holds: object, hint: str) -> None:
    if not holds:
        raise Hint(hint)


def _expect_type(answer: Any, kind: type | tuple[type, ...], how: str) -> None:
    """Stops unless the blank was filled in with this type. `how` describes what belongs there."""
    _expect(answer is not ..., f"Replace the three dots with {how}.")
    _expect(isinstance(answer, kind) and not isinstance(answer, bool), f"This should be {how}.")


def _is_near(answer: float, truth: float) -> bool:
    return abs(answer - truth) <= ROUNDING


def _last_scores(study: cp.Study) -> pd.DataFrame:
    """Returns the last text scores on color swaps, with a row a seed and a column an arm."""
    rows = study.metrics.query("foil == 'color' and step == step.max()")
    return rows.pivot(index="seed", columns="arm", values="text")


def needs(*names: str) -> None:
    """Stops a cell that builds on one that has not run."""
    for name in names:
        found = _shell.user_ns.get(name, ...)
        _expect(
            found is not ...,
            f"This cell needs `{name}`, from part {_PART_THAT_DEFINES[name]}. Go back.",
        )
        if name == "seed":
            _expect_usable_seed(found)


def progress(done: int, total: int) -> None:
    """Shows how far training is, on one line."""
    end = "\n" if done == total else ""
    print(f"\rTrained {done:,} of {total:,} updates.", end=end, flush=True)


def _expect_usable_seed(answer: Any) -> None:
    _expect_type(answer, Integral, "your seed, a whole number without quotes")
    _expect(0 <= answer < FIRST_SPARE_SEED, f"Take a seed from 0 to {FIRST_SPARE_SEED - 1}.")


def seed(answer: Any) -> None:
    """Checks the student's seed."""
    _expect_usable_seed(answer)
    print(f"✓ Your seed is {answer}.")


def chance(answer: Any) -> None:
    """Checks the text score of a model that guesses."""
    _expect_type(answer, Real, "a share from 0 to 1, such as 0.9")
    _expect(0 <= answer <= 1, "Write a share from 0 to 1. For 90%, write 0.9.")
    _expect(answer != 0.5, "That is the chance for one image. Both images must pick rightly.")
    every_way = np.array([[[a, 0.5], [0.5, b]] for a in (0, 1) for b in (0, 1)])
    right = cp.group_metrics(every_way)["text"].mean()
    _expect(
        _is_near(answer, right), "List every way that two coins can fall. How many of them pass?"
    )
    print("✓ Right. Compare every text score with this one.")


def guesses(early: Any, late: Any) -> None:
    """Checks that both predictions are shares."""
    for answer in (early, late):
        _expect_type(answer, Real, "a share from 0 to 1, on both lines")
        _expect(0 <= answer <= 1, "Write shares from 0 to 1. For 90%, write 0.9.")
    print("✓ Noted. A guess cannot be wrong yet, so do not change it later.")


def outcome(table: pd.DataFrame) -> None:
    """Tells a student whose pair has little gap what happened, and how to go on."""
    early, late = table["early"], table["late"]
    if early["color"] - late["color"] >= USUAL_GAP:
        return
    _print_wrapped(
        "In most pairs, Early ends far ahead on color swaps. In yours it does not. "
        "You made no mistake: this is the luck of your seed, and many classes have such a pair."
    )
    if early["shape"] > early["color"]:
        _print_wrapped(
            f"Your Early passes {early['shape']:.0%} of shape swaps, and {early['color']:.0%} of "
            "color swaps. Either cue was enough in training, and it came to rely more on shape, "
            "although it saw color first. Look at the charts above: when did that begin?"
        )
    _print_wrapped(
        "Keep your seed, and hand in your pair in part 7: without it, the class would overrate "
        "the effect. Parts 5 and 6 are about Late, and need no gap. In part 5, also ask whether "
        "your Early sees the colors, and compare its lines with a neighbor's."
    )


def gap(answer: Any, pair: cp.Study) -> None:
    """Checks the gap of the student's pair, Early less Late."""
    _expect_type(answer, Real, "a number: one score of the table minus another")
    scores = _last_scores(pair).iloc[0]
    truth = scores["early"] - scores["late"]
    if not _is_near(answer, truth):
        _expect(not _is_near(-answer, truth), "Check the order: it is Early minus Late.")
        raise Hint("Take the row `color` of the table, and subtract one arm from the other.")
    print("✓ Right. That is the gap of your pair.")


def gain(answer: Any, pair: cp.Study) -> None:
    """Checks what a probe adds to Late's score at the last layer."""
    _expect_type(answer, Real, "a number: one value of the table minus another")
    row = pair.probes.query("arm == 'late'").sort_values(["step", "layer"]).iloc[-1]
    truth = row["refit"] - row["own"]
    if not _is_near(answer, truth):
        _expect(not _is_near(-answer, truth), "Check the order: it is `refit` minus `own`.")
        raise Hint("The last layer is the bottom row. Compare its `refit` with its `own`.")
    print("✓ Right. How much of the way to a score of 1 does that take Late?")


def treatment(answer: Any) -> None:
    """Checks the choice of the foil that demands color."""
    _expect_type(answer, str, 'one of "role", "shape" and "color", with its quotes')
    _expect(answer != "role", "Late has had role swaps all along. Which cue is enough for them?")
    _expect(answer != "shape", "Imagine a shape swap in gray. Could you still spot the foil?")
    _expect(answer == "color", 'Choose one of "role", "shape" and "color".')
    print("✓ Right. In gray, this foil and its caption fit an image equally well.")


def enough(everyone: cp.Study) -> None:
    """Checks that the class has pooled enough pairs for a verdict."""
    pairs = len(everyone.seeds)
    _expect(
        pairs >= FEWEST_PAIRS,
        f"A verdict needs {FEWEST_PAIRS} pairs, and the folder has {pairs}. Add your classmates' "
        "files, or set `alone = True` above. Then run this cell again.",
    )
    print(f"✓ Pooled {pairs} pairs.")


def gaps(answer: Any, everyone: cp.Study) -> None:
    """Checks the gaps of all pooled pairs."""
    _expect_type(answer, (pd.Series, np.ndarray, list), "one column of `scores` minus the other")
    scores = _last_scores(everyone)
    truth = (scores["early"] - scores["late"]).to_numpy()
    _expect(np.shape(answer) == truth.shape, "Keep one gap for each seed. Take no mean yet.")
    if not np.allclose(answer, truth, atol=ROUNDING):
        flipped = np.allclose(answer, -truth, atol=ROUNDING)
        _expect(not flipped, "Check the order: it is Early minus Late.")
        raise Hint('`scores["early"]` is one column. Subtract the other from it.')
    print("✓ Right: one gap for each pair.")


def foil(answer: Any, caption: str) -> None:
    """Checks that a foil is false, has no new word, and takes shape to reject."""
    _expect_type(answer, str, "a foil in quotes, built like the caption")
    group = cp.compose(caption, answer)
    _expect(group.valid, f"{group.judgment} A foil must be false of image A.")
    _expect(
        "reading word order" not in group.passed_without,
        "A model could pass this by ticking off words, in any order. Bring in no new word.",
    )
    _expect(
        "seeing shape" not in group.passed_without,
        "A model that is blind to shape could pass this, from where the colors are. What must "
        "stay in place?",
    )
    print("✓ Fair: it is false, it brings in no new word, and it takes shape to reject it.")


def photo_foil(answer: Any, caption: str) -> None:
    """Checks that a foil for a photo only moves its caption's words."""
    _expect_type(answer, str, "a sentence in quotes")
    found = cp.audit(pd.DataFrame({"caption": [caption], "foil": [answer]}))
    _expect(not found["identical"], "That is the caption itself. A foil must be false.")
    _expect(found["same_words"], "Use exactly the caption's words, and only move them.")
    print("✓ The words are the same. Ask a neighbor: is it false, and could it be a real photo?")
