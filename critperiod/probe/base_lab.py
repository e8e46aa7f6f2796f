"""All that a lab can do with any model, given only that model's adapter."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from math import prod
from typing import Generic, NamedTuple, TypeVar, get_args

import numpy as np
import pandas as pd

from critperiod.analysis.scores import mean_metrics
from critperiod.errors import CritperiodError
from critperiod.probe.adapter import ModelAdapter, Recording, Variants, check_site
from critperiod.probe.effects import Axis, EffectEstimate, estimate_effects, refine_effects
from critperiod.spec.edit import UNPLACED_SOURCES, Edit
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
        self.grid = adapter.grid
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

    def activations(
        self, edits: Sequence[Edit] = (), groups: Sequence[int] | None = None
    ) -> dict[str, np.ndarray]:
        """Records the output of every part of every layer, after the edits.

        Args:
            edits: The edits, which apply together.
            groups: The numbers of the groups. By default all.

        Returns:
            Arrays of (group, image, caption, word, width), by name: the words' `embedding`; what a
            layer's parts add, as `layer0.self`, `layer0.cross` and `layer0.mlp`; and the sum after
            it, `layer0.residual`. Names in CATT's second branch end in `.cross-sample`. A
            pretrained model has only `layer0.cross` and so on, with one caption: its question.

        Raises:
            CritperiodError: If an edit does not fit the model, or a group does not exist.

        Example:
            >>> from critperiod import Lab
            >>> lab = Lab("paper", "late", seed=0, step=600)
            >>> lab.activations(groups=[0, 1, 2])["layer2.residual"].shape
            (3, 2, 2, 5, 48)
        """
        chosen = self._group_list(groups)
        recording = Recording(get_args(Part))
        self._run([edits], chosen, recording)
        by_name = self._embeddings(chosen)
        for part, outputs in recording.outputs.items():
            for (layer, branch), heads in outputs.items():
                suffix = "" if branch == "in-sample" else f".{branch}"
                by_name[f"layer{layer}.{part}{suffix}"] = heads.sum(-2)
        return by_name

    def estimate(
        self, edits: Sequence[Edit], groups: Sequence[int] | None = None
    ) -> EffectEstimate:
        """Estimates what the edits do in each head, word and place, from one gradient.

        An estimate follows the slope of the unedited model, so it can be far from the exact value.

        Args:
            edits: The edits to split up, such as one for every layer.
            groups: The numbers of the groups to average over. By default all.

        Returns:
            The named tuple of the maps `heads`, `words` and `places`; see `EffectEstimate`.

        Raises:
            CritperiodError: If no edit has a strength, one does not fit the model, or a group does
                not exist.

        Example:
            >>> from critperiod import Edit, Lab
            >>> lab = Lab("paper", "late", seed=0, step=600)
            >>> swapped = [Edit(layer=layer, source="partner") for layer in lab.layers]
            >>> maps = lab.estimate(swapped, groups=[3])
            >>> maps.heads.shape, maps.places.shape
            ((3, 4), (3, 2, 4, 4))
        """
        return estimate_effects(self, self._active(edits), self._group_list(groups))

    def effects(
        self, edits: Sequence[Edit], groups: Sequence[int] | None = None, by: Axis = "heads"
    ) -> Iterator[pd.DataFrame]:
        """Maps what the edits do in each head alone: first estimated, then more and more exactly.

        Args:
            edits: The edits to split up, such as one for every layer.
            groups: The numbers of the groups to average over. By default all.
            by: `heads`, or `words` for a map of the words.

        Returns:
            An iterator of tables with a row for each `layer` and `index` of a head or word, its
            name as `part`, the `change` in mean margin, and whether that is `exact`. The first
            table is all estimates. Each later one has a batch more of exact values, the largest
            estimates first, and the last has only exact ones.

        Raises:
            CritperiodError: If no edit has a strength, one does not fit the model or has no heads,
                or a group does not exist.

        Example:
            >>> from critperiod import Edit, Lab
            >>> lab = Lab("paper", "late", seed=0, step=600)
            >>> swapped = [Edit(layer=layer, source="partner") for layer in lab.layers]
            >>> [int(table["exact"].sum()) for table in lab.effects(swapped, groups=[3])]
            [0, 4, 12]
        """
        return refine_effects(self, self._active(edits), self._group_list(groups), by)

    def check(self, edits: Sequence[Edit]) -> None:
        """Refuses an edit that would silently do nothing, or that the model cannot take."""
        adapter = self.adapter
        # Edits that differ only in strength are checked once.
        kinds = {
            (e.layer, e.stream, e.part, e.source, e.heads, e.words, e.region, e.array): e
            for e in edits
        }
        for edit in kinds.values():
            check_site(edit, adapter, adapter.sites)
            if edit.source not in adapter.sources:
                available = ", ".join(adapter.sources)
                raise CritperiodError(f"{adapter} has no source {edit.source}, only {available}")
            for name, numbers, count in (
                ("head", edit.heads, len(adapter.heads)),
                ("word", edit.words, len(adapter.tokens)),
                ("place", edit.region, prod(self.grid)),
            ):
                if numbers and max(numbers) >= count:
                    raise CritperiodError(f"no {name} {max(numbers)}, only 0 to {count - 1}")
            if edit.region and edit.part != "cross":
                raise CritperiodError("region: only cross-attention reads the picture's places")
            if edit.region and edit.source in UNPLACED_SOURCES:
                raise CritperiodError(
                    f"region: the source {edit.source} is not read from the picture's places"
                )
            adapter.check(edit)

    def refusal(self, edit: Edit) -> str:
        """Returns why `check` refuses the edit, or "" if it does not."""
        try:
            self.check([edit])
        except CritperiodError as error:
            return f"Refused: {error}"
        return ""

    def _active(self, edits: Sequence[Edit]) -> list[Edit]:
        """Checks the edits, and returns those that change anything. There must be one."""
        edits = as_edits(edits)
        self.check(edits)
        if active := [edit for edit in edits if edit.strength]:
            return active
        raise CritperiodError("a map needs an edit with a strength above 0")

    def _embeddings(self, groups: list[int]) -> dict[str, np.ndarray]:
        """Returns the activations that come before the first layer, if the model records any."""
        return {}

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
