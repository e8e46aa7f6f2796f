"""All that a lab can do with any model, given only that model's adapter."""

import operator
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from critperiod.analysis.scores import mean_metrics
from critperiod.errors import CritperiodError
from critperiod.probe.adapter import ModelAdapter, Recording, Variants, check_site
from critperiod.spec.edit import Edit
from critperiod.spec.model import Part, Site
from critperiod.spec.task import Metric

Adapter = TypeVar("Adapter", bound=ModelAdapter, covariant=True)


class Inspection(NamedTuple):
    """One group after the edits. For several groups, each array has a first axis more.

    Attributes:
        scores: The scores, as (image, caption).
        activations: By (layer, branch), each head's output as (image, caption, word, head, width).
        attention: By (layer, branch), the weights as (image, caption, word, head, place). A place
            is a cell of the image, a word or an entry of a dictionary.
    """

    scores: np.ndarray
    activations: dict[Site, np.ndarray]
    attention: dict[Site, np.ndarray]


class BaseLab(Generic[Adapter]):
    """Scores and inspects the groups of any model's adapter, with edits."""

    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter
        self.layers = sorted({site.layer for site in adapter.sites})
        self.branches = list(dict.fromkeys(site.branch for site in adapter.sites))
        self.group_numbers = range(len(adapter.groups))

    def scores(self, edits: Sequence[Edit] = ()) -> np.ndarray:
        """Scores every group.

        Args:
            edits: The edits, which apply together. By default the model is unedited.

        Returns:
            An array of (group, image, caption). Caption i is the true one of image i.

        Raises:
            CritperiodError: If an edit does not fit the model.

        Example:
            >>> from critperiod import Edit, Lab
            >>> lab = Lab("paper", "late", seed=0, step=600)
            >>> lab.scores([Edit(layer=0)]).shape
            (256, 2, 2)
        """
        edits = as_edits(edits)
        self.check(edits)
        changes = any(edit.strength for edit in edits)
        return np.array(self.sweep([edits])[0] if changes else self._unedited)

    def metrics(self, edits: Sequence[Edit] = ()) -> dict[Metric, float]:
        """Averages the metrics over all groups.

        Args:
            edits: The edits, which apply together. By default the model is unedited.

        Returns:
            By the metric's name, the mean `margin`, and the share of the groups that pass each
            test, such as `text`, `image` and `group`.

        Raises:
            CritperiodError: If an edit does not fit the model.

        Example:
            >>> from critperiod import Edit, Lab
            >>> lab = Lab("paper", "late", seed=0, step=600)
            >>> blind = [Edit(layer=layer) for layer in lab.layers]
            >>> lab.metrics(blind)["text"]
            0.0
        """
        return mean_metrics(self.scores(edits))

    def sweep(self, variants: Variants, groups: Sequence[int] | None = None) -> np.ndarray:
        """Scores many lists of edits in shared passes, which is faster than one by one.

        Args:
            variants: Lists of edits. An empty one stands for the unedited model.
            groups: The numbers of the groups to score. By default all.

        Returns:
            An array of (variant, group, image, caption).

        Raises:
            CritperiodError: If an edit does not fit the model, or a group does not exist.

        Example:
            >>> from critperiod import Edit, Lab
            >>> lab = Lab("paper", "late", seed=0, step=600)
            >>> lab.sweep([[], [Edit(layer=0)], [Edit(layer=1)]], groups=range(8)).shape
            (3, 8, 2, 2)
        """
        return self._run(variants, groups)

    def inspect(
        self, edits: Sequence[Edit] = (), group: int | Sequence[int] = 0, part: Part = "cross"
    ) -> Inspection:
        """Records an attention's outputs and weights in every layer, after the edits.

        Args:
            edits: The edits, which apply together.
            group: A group's number. A list of numbers adds a first axis to every array.
            part: `cross` for the attention to the image, or `self` for that among the words.

        Returns:
            The named tuple of `scores`, `activations` and `attention`; see `Inspection`.

        Raises:
            CritperiodError: If an edit does not fit the model, or the group or part does not exist.

        Example:
            >>> from critperiod import Lab
            >>> lab = Lab("paper", "late", seed=0, step=600)
            >>> scores, activations, attention = lab.inspect(group=3)
            >>> attention[0, "in-sample"].shape  # image, caption, word, head, cell
            (2, 2, 5, 4, 16)
        """
        if part not in ("cross", "self"):
            raise CritperiodError(f"part: {part!r} is no attention; give cross or self")
        self.adapter.check(Edit(layer=0, part=part))
        recording = Recording([part])
        scores = self._run([edits], group, recording)[0]
        keep = slice(None) if isinstance(group, Iterable) else 0
        weights = recording.attention if part == "cross" else recording.self_attention
        activations = {site: array[keep] for site, array in recording.outputs[part].items()}
        attention = {site: array[keep] for site, array in weights.items()}
        return Inspection(scores[keep], activations, attention)

    def check(self, edits: Sequence[Edit]) -> None:
        """Refuses an edit that would silently do nothing, or that the model cannot take."""
        adapter = self.adapter
        # Edits that differ only in strength are checked once.
        kinds = {(e.layer, e.stream, e.part, e.source, e.heads, e.words, e.array): e for e in edits}
        for edit in kinds.values():
            check_site(edit, adapter, adapter.sites)
            if edit.source not in adapter.sources:
                available = ", ".join(adapter.sources)
                raise CritperiodError(f"{adapter} has no source {edit.source}, only {available}")
            for name, numbers, count in (
                ("head", edit.heads, len(adapter.heads)),
                ("word", edit.words, len(adapter.tokens)),
            ):
                if numbers and max(numbers) >= count:
                    raise CritperiodError(f"no {name} {max(numbers)}, only 0 to {count - 1}")
            adapter.check(edit)

    def refusal(self, edit: Edit) -> str:
        """Returns why `check` refuses the edit, or "" if it does not."""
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
        chosen = self._group_list(groups)
        variants = [as_edits(edits) for edits in variants]
        if not variants:
            raise CritperiodError("give a variant: a list of edits, which may be empty")
        self.check([edit for edits in variants for edit in edits])
        return self.adapter.scores(variants, chosen, recording)

    def _group_list(self, groups: int | Iterable[int] | None) -> list[int]:
        """Returns the numbers of the groups that a caller means, by default of all."""
        valid = self.group_numbers
        if groups is None:
            groups = valid
        elif not isinstance(groups, Iterable):
            groups = [groups]
        with suppress(TypeError):
            numbers = [operator.index(number) for number in groups]
            if numbers and all(number in valid for number in numbers):
                return numbers
        raise CritperiodError(f"give groups as whole numbers from 0 to {valid[-1]}")

    @cached_property
    def _unedited(self) -> np.ndarray:
        return np.asarray(self.sweep([[]])[0])


AnyLab = BaseLab[ModelAdapter]


def as_edits(edits: Edit | Iterable[Edit]) -> Sequence[Edit]:
    """Returns one edit or several as a list. A generator would be empty on its second use."""
    return [edits] if isinstance(edits, Edit) else list(edits)
