"""Where an edit matters: estimated from one gradient, or measured by many small edits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import prod
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from critperiod.analysis.scores import group_metrics
from critperiod.errors import CritperiodError
from critperiod.probe.adapter import Variants
from critperiod.spec.edit import Edit

if TYPE_CHECKING:
    from critperiod.probe.base_lab import AnyLab

Axis = Literal["heads", "words"]

DOSES = [step / 10 for step in range(11)]
_LARGEST_BATCH = 4  # of exact values, in layers' worth. Larger ones share more of their passes.


class EffectEstimate(NamedTuple):
    """First-order estimates of what some edits do. They are 0 where no edit applies.

    Attributes:
        heads: The change in mean margin, as (layer, head). None for an MLP or the residual.
        words: The same, as (layer, word).
        places: The change in each image's lead of its true caption, as (layer, image, row, column).
            The margin is the mean of the two leads. None if an edit can have no region.
    """

    heads: np.ndarray | None
    words: np.ndarray
    places: np.ndarray | None


class _Entry(NamedTuple):
    """One head or word of one layer, with the edits narrowed to it."""

    by: str
    layer: int
    number: int
    part: str
    edits: list[Edit]


def entry_edit(template: Edit, layer: int, by: str, index: int) -> Edit:
    """Returns `template`, moved to one layer and narrowed to one of its `heads` or `words`."""
    return template.changed(layer=layer, **{by: (index,)})


def estimate_effects(lab: "AnyLab", edits: Sequence[Edit], groups: Sequence[int]) -> EffectEstimate:
    """Does the work of `BaseLab.estimate`, on checked edits."""
    adapter, layers = lab.adapter, len(lab.layers)
    everywhere = tuple(range(prod(lab.grid)))
    placed = [edit.changed(region=edit.region or everywhere) for edit in edits]
    has_places = not any(map(lab.refusal, placed))
    has_heads = all(edit.part in ("cross", "self") for edit in edits)
    heads, words = np.zeros((layers, len(adapter.heads))), np.zeros((layers, len(adapter.tokens)))
    places = np.zeros((layers, 2, len(everywhere)))
    for edit, slopes in adapter.slopes(placed if has_places else edits, groups):
        heads[edit.layer] += slopes.sum((1, 3)).mean(0)
        words[edit.layer] += slopes.sum((2, 3)).mean(0)
        places[edit.layer] += slopes.sum((1, 2))
    by_row = places.reshape(layers, 2, *lab.grid)
    return EffectEstimate(heads if has_heads else None, words, by_row if has_places else None)


def refine_effects(
    lab: "AnyLab", edits: Sequence[Edit], groups: Sequence[int], by: Axis
) -> Iterator[pd.DataFrame]:
    """Does the work of `BaseLab.effects`, on checked edits. It refuses before the first table."""
    if by not in get_args(Axis):
        raise CritperiodError(f"by: give heads or words, not {by!r}")
    if by == "heads" and any(edit.array and not edit.heads for edit in edits):
        raise CritperiodError("a map of the heads needs an array for each head; name the `heads`")
    entries = _entries(lab, edits, by)
    lab.check([edit for entry in entries for edit in entry.edits])

    def tables() -> Iterator[pd.DataFrame]:
        estimates = getattr(estimate_effects(lab, edits, groups), by)
        changes = np.array([estimates[entry.layer, entry.number] for entry in entries])
        exact = np.zeros(len(entries), bool)
        waiting = np.argsort(-np.abs(changes), kind="stable")
        size = per_layer = len(lab.adapter.heads)
        yield _table(entries, changes).assign(exact=exact.copy())
        while len(waiting):
            batch, waiting = waiting[:size], waiting[size:]
            changes[batch] = _measure(lab, [entries[index] for index in batch], groups)
            exact[batch] = True
            yield _table(entries, changes).assign(exact=exact.copy())
            size = min(2 * size, _LARGEST_BATCH * per_layer)

    return tables()


def effect_entries(
    lab: "AnyLab",
    template: Edit,
    groups: Sequence[int],
    layers: Sequence[int] = (),
    axes: Sequence[str] = ("heads", "words"),
) -> pd.DataFrame:
    """Returns the exact change in mean margin for each layer × head and layer × word, at once.

    Each entry is `template`, narrowed to that place. By default all layers are measured.
    """
    edits = [template.changed(layer=layer) for layer in layers or lab.layers]
    entries = [entry for by in axes for entry in _entries(lab, edits, by)]
    return _table(entries, _measure(lab, entries, groups))


def dose_curves(lab: "AnyLab", template: Edit, groups: Sequence[int]) -> pd.DataFrame:
    """Returns the mean margin as the edit grows, in all layers at once and in each alone."""
    places = {"all layers": lab.layers} | {f"layer {n}": [n] for n in lab.layers}
    points = [(where, dose) for where in places for dose in DOSES]
    variants = [
        [template.changed(layer=layer, strength=dose) for layer in places[where]]
        for where, dose in points
    ]
    table = pd.DataFrame(points, columns=["where", "strength"])
    return table.assign(margin=_mean_margins(lab, variants, groups))


def _entries(lab: "AnyLab", edits: Sequence[Edit], by: str) -> list[_Entry]:
    """Returns an entry for each head or word that the edits touch."""
    adapter = lab.adapter
    parts = [f"head {head}" for head in adapter.heads] if by == "heads" else adapter.tokens
    narrowed: defaultdict[tuple[int, int], list[Edit]] = defaultdict(list)
    for edit in edits:
        for index in set(getattr(edit, by) or range(len(parts))):
            narrowed[edit.layer, index].append(entry_edit(edit, edit.layer, by, index))
    return [_Entry(by, *at, parts[at[1]], narrowed[at]) for at in sorted(narrowed)]


def _measure(lab: "AnyLab", entries: Sequence[_Entry], groups: Sequence[int]) -> np.ndarray:
    """Returns the exact change in mean margin that each entry's edits make."""
    intact, *edited = _mean_margins(lab, [[], *(entry.edits for entry in entries)], groups)
    return np.asarray(np.subtract(edited, intact))


def _table(entries: Sequence[_Entry], changes: np.ndarray) -> pd.DataFrame:
    rows = [
        (entry.by, entry.layer, entry.number, entry.part, change)
        for entry, change in zip(entries, changes, strict=True)
    ]
    return pd.DataFrame(rows, columns=["by", "layer", "index", "part", "change"])


def _mean_margins(lab: "AnyLab", variants: Variants, groups: Sequence[int]) -> np.ndarray:
    return np.asarray(group_metrics(lab.sweep(variants, groups))["margin"].mean(1))
