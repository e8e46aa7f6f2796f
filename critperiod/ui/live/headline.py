"""The sentence above the sliders, which says in everyday words what their edits did."""

import textwrap
from collections.abc import Sequence

import numpy as np

from critperiod.analysis.notation import percent
from critperiod.analysis.scores import NEAR_TIE, mean_metrics, weaker_lead
from critperiod.findings.finding import headline
from critperiod.spec.edit import Edit
from critperiod.ui.live.edits import Edits, kind_of
from critperiod.ui.live.lab_view import GroupPass, LabView

_CLEAR_CHANGE = 0.1  # of the margin, as a share of its size before the edits
_ANSWER_LENGTH = 20  # the most characters that a headline quotes of what a model says


def describe_outcome(lab_view: LabView, edits: Edits, group: int = 0) -> str:
    """Returns one claim about the edits, in at most 25 words and two numbers."""
    opening = f"With {_describe(edits, len(lab_view.lab.layers)) if edits else 'no slider moved'}"
    if any(edit.region for edit in edits):
        opening += " in the painted places"
    # A region is painted for one puzzle. In the others, its places hold something else.
    is_one_puzzle = len(lab_view.lab.group_numbers) == 1 or any(edit.region for edit in edits)
    old, new = (lab_view.group_pass(each, group) for each in ((), edits))
    if not is_one_puzzle:
        outcomes = [_what_it_passes(lab_view.scores(()), lab_view.scores(edits), bool(edits))]
    elif old.said:
        outcomes = _what_it_says(old, new, bool(edits))
    else:
        outcomes = [_what_it_passes(old.scores[None], new.scores[None], bool(edits))]
    subjects = lab_view.subject, "the model"
    wordings = [f"{opening}, {who} {what}." for what in outcomes for who in subjects]
    return headline(*wordings, f"With these edits, the model {outcomes[-1]}.")


def _describe(edits: Sequence[Edit], layer_count: int) -> str:
    """Returns what the edits do, such as "the first layer partly switched off"."""
    layers = {edit.layer for edit in edits}
    if all(edit.heads for edit in edits):
        heads = {(edit.site, head) for edit in edits for head in edit.heads or ()}
        place = "one head" if len(heads) == 1 else "some heads"
    elif len(layers) == layer_count:
        place = "every layer"
    elif len(layers) > 1:
        place = "some layers"
    else:
        ends = {0: "the first layer", layer_count - 1: "the last layer"}
        place = ends.get(edits[0].layer, "one layer")
    actions = {"switched off" if kind_of(edit) == "off" else "patched" for edit in edits}
    if len(actions) > 1:
        return f"{place} switched off or patched"
    (action,) = actions
    is_partial = any(edit.strength < 1 or edit.words for edit in edits)
    return f"{place} partly {action}" if is_partial else f"{place} {action}"


def _what_it_passes(before: np.ndarray, after: np.ndarray, is_edited: bool) -> str:
    """Returns a wording of how many puzzles are passed. Scores are (group, image, caption)."""
    if not np.isfinite(after).all():
        return "gives no scores"
    old, new = (percent(mean_metrics(scores)["text"]) for scores in (before, after))
    leads = weaker_lead(after)
    if len(after) == 1:
        outcome = f"{'passes' if leads[0] > 0 else 'fails'} this puzzle"
        changed = f"now {outcome}"
        doubt = ", on a near tie" if 0 < abs(leads[0]) < NEAR_TIE else ""
    else:
        outcome = f"passes {new} of the puzzles"
        changed = f"{outcome} instead of {old}"
        passed = leads[leads > 0]
        doubt = ", mostly on near ties" if len(passed) and np.median(passed) < NEAR_TIE else ""
    if not is_edited:
        return outcome + doubt
    return changed + doubt if old != new else f"still {outcome}{doubt or _trend(before, after)}"


def _what_it_says(before: GroupPass, after: GroupPass, is_edited: bool) -> list[str]:
    """Returns wordings of what the model says. The last quotes nothing, so it always fits."""
    if not is_edited:
        quoting = "says {} of picture A and {} of picture B".format(*map(_quoted, after.said))
        return [quoting, "gives the answers below"]
    for picture, old, new in zip("AB", before.said, after.said, strict=True):
        if old != new:
            quoting = f"says {_quoted(new)} of picture {picture} instead of {_quoted(old)}"
            plain = f"changes its answer for picture {picture}"
            return [plain] if _quoted(new) == _quoted(old) else [quoting, plain]
    return [f"gives the same answers{_trend(before.scores, after.scores)}"]


def _trend(before: np.ndarray, after: np.ndarray) -> str:
    """Returns a clause on a clear change of the scores' margin, or "" if there is none."""
    old, new = (mean_metrics(scores)["margin"] for scores in (before, after))
    if abs(new - old) > max(NEAR_TIE, _CLEAR_CHANGE * abs(old)):
        return f", but its scores get {'worse' if new < old else 'better'}"
    return ""


def _quoted(answer: str) -> str:
    return f"“{textwrap.shorten(answer, _ANSWER_LENGTH, placeholder='…')}”"
