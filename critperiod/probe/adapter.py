"""What a lab needs of a model, and all that it can do with no more than that.

Cross-attention is the only way from the image to the score. *Ablating* it (source `zero`, `mean`
or `resample`) shows whether a layer's reading of the image is needed. *Patching* it (`partner`,
`donor`, `aligned`) shows whether another reading is enough to change the answer. Edits are
arguments of a pass: the model itself never changes.
"""

import operator
from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from critperiod.analysis.scores import mean_metrics
from critperiod.errors import CritperiodError
from critperiod.spec.edit import Edit, EditSource
from critperiod.spec.model import Part, Site
from critperiod.spec.task import Metric

Variants = Sequence[Sequence[Edit]]  # each is a list of edits, which apply together


@dataclass
class Recording:
    """Filled by a subject. Each array is (group, image, text, token, head, ...), after the edits.

    The texts are those that read the image: a group's two captions, or its one question.
    """

    watch: Collection[Part]
    outputs: dict[Part, dict[Site, np.ndarray]] = field(default_factory=dict)  # ..., width
    attention: dict[Site, np.ndarray] = field(default_factory=dict)  # ..., what it can look at
    self_attention: dict[Site, np.ndarray] = field(default_factory=dict)  # likewise, if watched


class ModelAdapter(Protocol):
    """A model with the groups that it is shown. `str` names it, and threads may share it."""

    @property
    def groups(self) -> Sized: ...
    @property
    def sites(self) -> Sequence[Site]: ...
    @property
    def heads(self) -> range: ...
    @property
    def tokens(self) -> Sequence[str]:
        """A name for each position to which an edit can be narrowed."""

    @property
    def sources(self) -> Mapping[EditSource, str]:
        """Those that it has, each with its meaning."""

    def check(self, edit: Edit) -> None:
        """Refuse what else it cannot do. The site, heads, tokens and source do exist."""

    def scores(
        self, variants: Variants, groups: Sequence[int], recording: Recording | None = None
    ) -> np.ndarray:
        """As (variant, group, image, caption or answer). Only a lone variant is recorded."""


Studied = TypeVar("Studied", bound=ModelAdapter, covariant=True)


class Inspection(NamedTuple):
    """One group after the edits, or several on a first axis. The keys are (layer, branch)."""

    scores: np.ndarray  # (image, caption)
    activations: dict[Site, np.ndarray]  # (image, caption, word, head, width)
    attention: dict[Site, np.ndarray]  # (image, caption, word, head, cell, word or entry)


class BaseLab(Generic[Studied]):
    """Any model on any groups, with edits."""

    def __init__(self, adapter: Studied) -> None:
        self.adapter = adapter
        self.layers = sorted({site.layer for site in adapter.sites})
        self.branches = list(dict.fromkeys(site.branch for site in adapter.sites))
        self.group_numbers = range(len(adapter.groups))

    def scores(self, edits: Sequence[Edit] = ()) -> np.ndarray:
        """Every group's scores, as (group, image, caption)."""
        edits = as_edits(edits)
        self.check(edits)
        changes = any(edit.strength for edit in edits)
        return np.array(self.sweep([edits])[0] if changes else self._unedited)

    def metrics(self, edits: Sequence[Edit] = ()) -> dict[Metric, float]:
        """The set's mean margin and its share of passes."""
        return mean_metrics(self.scores(edits))

    def sweep(self, variants: Variants, groups: Sequence[int] | None = None) -> np.ndarray:
        """Many lists of edits in shared passes, as (variant, group, image, caption)."""
        return self._run(variants, groups)

    def inspect(
        self, edits: Sequence[Edit] = (), group: int | Sequence[int] = 0, part: Part = "cross"
    ) -> Inspection:
        """Scores, and an attention's outputs and weights, of one group or of several."""
        if part not in ("cross", "self"):
            raise CritperiodError(f"part: {part!r} is no attention; give cross or self")
        self.adapter.check(Edit(layer=0, part=part))
        recording = Recording([part])
        scores = self._run([edits], group, recording)[0]
        keep = slice(None) if isinstance(group, Iterable) else 0
        weights = recording.attention if part == "cross" else recording.self_attention
        activations, attention = (
            {site: array[keep] for site, array in recorded.items()}
            for recorded in (recording.outputs[part], weights)
        )
        return Inspection(scores[keep], activations, attention)

    def check(self, edits: Sequence[Edit]) -> None:
        """Refuse an edit that would do nothing, or that the model cannot take."""
        adapter = self.adapter
        kinds = {(e.layer, e.stream, e.part, e.source, e.heads, e.words, e.array): e for e in edits}
        for edit in kinds.values():
            check_site(edit, adapter, adapter.sites)
            if edit.source not in adapter.sources:
                have = ", ".join(adapter.sources)
                raise CritperiodError(f"{adapter} has no source {edit.source}, only {have}")
            for name, asked, count in (
                ("head", edit.heads, len(adapter.heads)),
                ("word", edit.words, len(adapter.tokens)),
            ):
                if asked and max(asked) >= count:
                    raise CritperiodError(f"no {name} {max(asked)}, only 0 to {count - 1}")
            adapter.check(edit)

    def refusal(self, edit: Edit) -> str:
        """Why `check` refuses it, or nothing."""
        try:
            self.check([edit])
        except CritperiodError as error:
            return f"Refused: {error}"
        return ""

    def _run(
        self,
        variants: Variants,
        groups: int | Iterable[int] | None,
        recording: Recording | None = None,
    ) -> np.ndarray:
        chosen = self._chosen(groups)
        if not (variants := [as_edits(edits) for edits in variants]):
            raise CritperiodError("give a variant: a list of edits, which may be empty")
        self.check([edit for edits in variants for edit in edits])
        return self.adapter.scores(variants, chosen, recording)

    def _chosen(self, groups: int | Iterable[int] | None) -> list[int]:
        every = self.group_numbers
        given = every if groups is None else groups if isinstance(groups, Iterable) else [groups]
        with suppress(TypeError):
            if (numbers := list(map(operator.index, given))) and all(n in every for n in numbers):
                return numbers
        raise CritperiodError(f"give groups as whole numbers from 0 to {every[-1]}")

    @cached_property
    def _unedited(self) -> np.ndarray:
        return np.asarray(self.sweep([[]])[0])


AnyLab = BaseLab[ModelAdapter]


def as_edits(edits: Edit | Iterable[Edit]) -> Sequence[Edit]:
    """A generator would be spent by its first reading, and then edit nothing."""
    return [edits] if isinstance(edits, Edit) else list(edits)


def check_site(edit: Edit, owner: object, sites: Collection[Site]) -> None:
    if edit.site in sites:
        return
    if edit.layer > (last := max(site.layer for site in sites)):
        raise CritperiodError(f"{owner} has no layer {edit.layer}, only 0 to {last}")
    raise CritperiodError(f"{owner} has no {edit.stream} branch; CATT has")
