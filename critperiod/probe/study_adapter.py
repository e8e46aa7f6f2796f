"""The adapter for a study's models. It scores many variants on many groups in few passes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from critperiod.errors import CritperiodError
from critperiod.model.image import CELLS
from critperiod.model.inputs import group_inputs
from critperiod.model.model import Model
from critperiod.model.reading import Reading
from critperiod.model.sites import Patch, ResumePoint, Trace
from critperiod.model.transformer import Inputs
from critperiod.probe import sources
from critperiod.probe.adapter import Recording, Variants, check_site
from critperiod.probe.gradient import lead_slopes
from critperiod.probe.masks import Mask, array_by_head, edit_masks
from critperiod.probe.scoring import pass_size
from critperiod.probe.sources import Activations, Alignment
from critperiod.spec.edit import (
    ARRAY_SOURCE,
    DONOR_SOURCES,
    SOURCES,
    UNPLACED_SOURCES,
    Edit,
    EditSource,
)
from critperiod.spec.model import Part, Site
from critperiod.spec.vocabulary import GRID
from critperiod.store.study import Checkpoint
from critperiod.world.groups import Groups

_KEPT_BYTES = 50_000_000  # of recorded sources: four, for the default model
_WHOLE = "mean", *UNPLACED_SOURCES  # the sources that are not split by cell

Item = TypeVar("Item")


class SharedPass(NamedTuple):
    """One forward pass. Its images are those of each group, under each variant in turn."""

    variants: Variants
    groups: Sequence[int]

    @property
    def images(self) -> list[int]:
        """The index of each of its images among all those of the lab."""
        return [2 * group + image for group in self.groups for image in (0, 1)] * len(self.variants)

    def take(self, tensor: Tensor) -> Tensor:
        """Picks this pass's images from (..., group, image), and puts them on one axis."""
        groups = self.groups
        copies = len(self.variants)
        if groups == list(range(groups[0], groups[-1] + 1)):  # needs no copy
            chosen = tensor.narrow(-2, groups[0], len(groups)).flatten(-2)
        else:
            chosen = tensor[..., groups, :].flatten(-2)
        if copies == 1:
            return chosen
        if len(groups) > 1:
            return chosen.tile(copies)
        # Copying pairs of numbers is slow, and a product with 0s and 1s does the same.
        return chosen.contiguous() @ torch.eye(2, device=chosen.device).tile(copies)

    def by_image(self, strengths: np.ndarray) -> np.ndarray:
        """Repeats each variant's strengths for its images. Those of a single one can broadcast."""
        return strengths.repeat(2 * len(self.groups), 0) if len(self.variants) > 1 else strengths


class StudyAdapter:
    """One of our models on some groups. Sources are recorded from unedited passes.

    `reference` holds other groups, for means and fits. The donor is loaded when first needed.
    """

    sources: Mapping[EditSource, str] = SOURCES | ARRAY_SOURCE
    grid = GRID, GRID

    def __init__(
        self,
        load: Callable[[Checkpoint], Model],
        checkpoint: Checkpoint,
        donor: Checkpoint,
        groups: Groups,
        reference: Callable[[], Groups],
    ) -> None:
        self.checkpoint, self.donor, self.groups = checkpoint, donor, groups
        self.model = model = load(checkpoint)
        self.sites, self.heads, self.tokens = model.sites, model.heads, model.tokens
        self.inputs = group_inputs(groups, model.weights.device)
        self._load = load
        self._reference = reference
        self._sources: dict[tuple[EditSource, Part], Activations] = {}
        self._alignments: dict[Part, Alignment] = {}

    def __str__(self) -> str:
        return str(self.checkpoint)

    def check(self, edit: Edit) -> None:
        if edit.heads and edit.part in ("mlp", "residual"):
            raise CritperiodError("the residual or an MLP has no heads")
        if edit.source == "array":
            self._user_array(edit)
        _check_region(edit, self.model)
        if edit.source not in DONOR_SOURCES:
            return
        if edit.source in ("donor", "aligned") and self.donor == self.checkpoint:
            raise CritperiodError(f"the donor is this very model ({self.donor}); pick another")
        models = self._donor_model, self.model
        theirs, ours = (f"width {m.width} with {len(m.heads)} heads" for m in models)
        if edit.source != "aligned" and theirs != ours:
            raise CritperiodError(
                f"the donor ({self.donor}) has {theirs}, but this model has {ours}; only the "
                "aligned source can bridge that"
            )
        check_site(edit, self.donor, self._donor_model.sites)
        _check_region(edit, self._donor_model)

    @torch.inference_mode()
    def scores(
        self, variants: Variants, groups: Sequence[int], recording: Recording | None = None
    ) -> np.ndarray:
        traces: list[Trace] = []

        def score(shared: SharedPass) -> Tensor:
            masks = self._masks(shared.variants)
            strengths = [self.model.weights.new_tensor(shared.by_image(m.strengths)) for m in masks]
            patches = self._patches(shared, masks, strengths)
            if recording is None:
                return self._pass(shared, patches, resume=self._resume(shared, patches))
            traces.append(Trace(recording.watch))
            return self._pass(shared, patches, traces[-1])

        passes = _share_passes(variants, groups, pass_size(self.model))
        scores = torch.cat([torch.cat(list(map(score, part))) for part in passes], 1)
        if recording:
            recording.attention = sources.join(self.model, [each.attention for each in traces])
            self_attention = [each.self_attention for each in traces]
            recording.self_attention = sources.join(self.model, self_attention)
            for part in recording.watch:
                outputs = [each.outputs[part] for each in traces]
                recording.outputs[part] = sources.join(self.model, outputs)
        return scores.cpu().numpy()

    def slopes(self, edits: Sequence[Edit], groups: Sequence[int]) -> list[tuple[Edit, np.ndarray]]:
        masks = self._masks([edits])

        def score(shared: SharedPass, strengths: list[Tensor]) -> Tensor:
            by_image = [each.tile(len(shared.groups), 1, 1, 1) for each in strengths]
            patches = self._patches(shared, masks, by_image)
            return self._pass(shared, [_for_autograd(patch) for patch in patches])

        by_pass = [
            lead_slopes(masks, partial(score, shared), self.model.weights.device)
            for (shared,) in _share_passes([edits], groups, pass_size(self.model))
        ]
        return [
            (mask.edit, np.sum(slopes, 0) / len(groups))
            for mask, *slopes in zip(masks, *by_pass, strict=True)
        ]

    def _masks(self, variants: Variants) -> list[Mask]:
        return edit_masks(variants, len(self.tokens), self.model.spec.heads_of, CELLS)

    def _pass(
        self,
        shared: SharedPass,
        patches: Sequence[Patch],
        trace: Trace | None = None,
        resume: Mapping[Site, ResumePoint] | None = None,
    ) -> Tensor:
        scores = self.model.scores(_select(self.inputs, shared.images), patches, trace, resume)
        return scores.reshape(len(shared.variants), -1, 2, 2)

    def _resume(self, shared: SharedPass, patches: Sequence[Patch]) -> dict[Site, ResumePoint]:
        """Returns the latest points to go on from. Nothing before the first patch can change."""
        if self.model.spec.two_way:  # a point lacks the image, which has changed on the way
            return {}
        first = min(map(_resume_layer, patches), default=None)
        return {
            site: ResumePoint(*map(shared.take, self._resume_points[site]))
            for site in self.sites
            if site.layer == first
        }

    def _patches(
        self, shared: SharedPass, masks: Sequence[Mask], strengths: Sequence[Tensor]
    ) -> list[Patch]:
        """Makes a patch of each mask, with strengths given as (image or 1, word, head, place)."""
        by_cell = {mask.edit.site for mask in masks if mask.edit.region}
        readings = cache(partial(self._readings, shared.images, by_cell))
        patches = []
        for (edit, _), strength in zip(masks, strengths, strict=True):
            source: Tensor | Reading | None
            if edit.source == "zero":
                source = None
            elif edit.array:
                source = sources.of_array(self.model, self._user_array(edit)[list(shared.groups)])
                source = source.flatten(-2).tile(len(shared.variants))
            elif edit.site in by_cell and edit.part == "cross" and edit.source not in _WHOLE:
                source = readings(edit.source)[edit.site]
            else:
                source = shared.take(self._source(edit.source, edit.part)[edit.site])
            patches.append(Patch(edit.site, edit.part, self._by_position(edit, strength), source))
        return patches

    def _by_position(self, edit: Edit, strength: Tensor) -> Tensor:
        """Turns (image, word, head, place) into (head, place, position, 1, image)."""
        task = self.model.task
        strength = strength.permute(2, 3, 1, 0)[:, :, list(task.word_at)].contiguous()
        if edit.array:  # it stands for what `activations` gives: one position for each word
            judged = np.isin(range(len(task.word_at)), task.position_of)
            strength = strength * strength.new_tensor(judged[:, None])
        return strength[:, :, :, None]

    def _user_array(self, edit: Edit) -> np.ndarray:
        shape = len(self.groups), 2, 2, len(self.tokens)
        return array_by_head(edit, shape, self.model.spec.heads_of(edit.part), self.model.width)

    def _source_pass(self, source: EditSource) -> tuple[Model, Groups]:
        """Returns the model and the groups whose unedited pass gives a source."""
        groups = self.groups
        if source == "resample":
            groups = sources.resampled(groups, self._reference())
        elif source == "partner":
            groups = replace(groups, a=groups.b, b=groups.a)
        elif source == "question":
            groups = replace(groups, words=groups.words[:, ::-1])
        return self._donor_model if source in DONOR_SOURCES else self.model, groups

    def _readings(
        self, images: Sequence[int], sites: Collection[Site], source: EditSource
    ) -> dict[Site, Reading]:
        """Records a source cell by cell, for some images. That is too large to keep for all."""
        model, groups = self._source_pass(source)
        trace = Trace(by_cell=[site for site in sites if _reads_cells(model, site)])
        model.scores(_select(group_inputs(groups, model.weights.device), images), trace=trace)
        return trace.readings

    def _source(self, source: EditSource, part: Part) -> Activations:
        """Returns a source's activations, ready for patching. The latest few are kept."""
        # The dictionary is replaced, never changed, because visitors' threads share a lab.
        kept = self._sources
        key = source, part
        if key not in kept:
            recorded = {at: sources.for_patching(a) for at, a in self._record(*key).items()}
            room = max(1, _KEPT_BYTES // sum(heads.nbytes for heads in recorded.values()))
            self._sources = kept = dict([*kept.items(), (key, recorded)][-room:])
        return kept[key]

    def _record(self, source: EditSource, part: Part) -> Activations:
        if source == "aligned":
            return self.alignment(part).activations
        if source == "mean":
            return sources.mean(self.model, self._reference(), len(self.groups), part)
        recorded = sources.record(*self._source_pass(source), part)
        if source == "shuffled":
            return sources.shuffle(recorded)
        return sources.noise(recorded) if source == "noise" else recorded

    def alignment(self, part: Part) -> Alignment:
        """Returns the `aligned` source of a part, which is fitted on first use."""
        if part not in self._alignments:
            self._alignments[part] = sources.align(
                self.model, self._donor_model, self.groups, self._reference(), part
            )
        return self._alignments[part]

    @cached_property
    def _resume_points(self) -> dict[Site, ResumePoint]:
        """The unedited state at each site, from which an edited pass can go on."""
        trace = Trace()
        self.model.scores(self.inputs, trace=trace)
        return {
            site: ResumePoint(*map(_by_group, point)) for site, point in trace.resume_points.items()
        }

    @cached_property
    def _donor_model(self) -> Model:
        return self._load(self.donor)


def _share_passes(variants: Variants, groups: Sequence[int], images: int) -> list[list[SharedPass]]:
    """Returns, for each chunk of the groups, passes of up to `images` that cover all variants."""
    return [
        [
            SharedPass(some_variants, some_groups)
            for some_variants in _chunks(variants, images // 2 // len(some_groups))
        ]
        for some_groups in _chunks(groups, images // 2)
    ]


def _select(inputs: Inputs, images: Sequence[int]) -> Inputs:
    numbers = torch.tensor(images, device=inputs.words.device)
    return Inputs(*(tensor.index_select(1, numbers) for tensor in inputs))


def _reads_cells(model: Model, site: Site) -> bool:
    """Returns whether a site's cross-attention reads the image, and not a dictionary."""
    return site.branch == "in-sample" or model.spec.image_layers > 0


def _check_region(edit: Edit, model: Model) -> None:
    if edit.region and model.spec.two_way:
        raise CritperiodError(
            "region: with two-way attention a place also holds what it has read from the words, so "
            "it is no longer a part of the picture alone"
        )
    if edit.region and not _reads_cells(model, edit.site):
        raise CritperiodError(
            "region: without an image encoder, the cross-sample branch reads a dictionary, and no "
            "place of the picture"
        )


def _for_autograd(patch: Patch) -> Patch:
    """Copies a source that was recorded in inference mode, which autograd cannot use."""
    source = patch.source
    return patch._replace(source=source.clone()) if isinstance(source, Tensor) else patch


def _resume_layer(patch: Patch) -> int:
    """Returns the last layer whose resume point lies before the patch.

    A layer's point comes after its self-attention, and after its heads have summed over the cells.
    """
    return patch.site.layer - 1 if patch.part == "self" or patch.by_cell else patch.site.layer


def _by_group(tensor: Tensor) -> Tensor:
    """Splits the last axis, of images, into (group, image)."""
    return torch.unflatten(tensor, -1, (-1, 2))


def _chunks(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
