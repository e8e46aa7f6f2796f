"""The adapter for a study's models. It scores many variants on many groups in few passes."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from critperiod.errors import CritperiodError
from critperiod.model.inputs import group_inputs
from critperiod.model.model import Model
from critperiod.model.sites import Patch, ResumePoint, Trace
from critperiod.model.transformer import Inputs
from critperiod.probe import sources
from critperiod.probe.adapter import Recording, Variants, check_site
from critperiod.probe.masks import edit_masks
from critperiod.probe.scoring import pass_size
from critperiod.probe.sources import Activations, Alignment
from critperiod.spec.edit import DONOR_SOURCES, SOURCES, Edit, EditSource
from critperiod.spec.model import Part, Site
from critperiod.store.study import Checkpoint
from critperiod.world.groups import Groups

_KEPT_BYTES = 50_000_000  # of recorded sources: four, for the default model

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

    def strengths(self, model: Model) -> list[tuple[Edit, Tensor]]:
        """Returns one edit of each patch, and its strength as (head, 1, position, 1, image)."""
        # A single variant has the same strength for every image, so that axis can broadcast.
        images = 2 * len(self.groups) if len(self.variants) > 1 else 1
        patches = []
        for edit, strengths in edit_masks(self.variants, len(model.tokens), model.spec.heads_of):
            by_position = strengths.T[:, model.task.word_at]  # (head, position, variant)
            if edit.array:  # it stands for what `activations` gives: one position for each word
                by_position *= np.isin(range(by_position.shape[1]), model.task.position_of)[:, None]
            tensor = model.weights.new_tensor(by_position.repeat(images, 2))
            patches.append((edit, tensor[:, None, :, None]))
        return patches


class StudyAdapter:
    """One of our models on some groups. Sources are recorded from unedited passes.

    `reference` holds other groups, for means and fits. The donor is loaded when first needed.
    """

    sources: Mapping[EditSource, str] = {**SOURCES, "array": "numbers of your own"}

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

    @torch.inference_mode()
    def scores(
        self, variants: Variants, groups: Sequence[int], recording: Recording | None = None
    ) -> np.ndarray:
        traces: list[Trace] = []

        def score(shared: SharedPass) -> Tensor:
            if recording is None:
                return self._pass(shared, None)
            traces.append(Trace(recording.watch))
            return self._pass(shared, traces[-1])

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

    def _pass(self, shared: SharedPass, trace: Trace | None) -> Tensor:
        images = torch.tensor(shared.images, device=self.model.weights.device)
        inputs = Inputs(*(tensor.index_select(1, images) for tensor in self.inputs))
        patches = []
        for edit, strength in shared.strengths(self.model):
            if edit.array:
                source = sources.of_array(self.model, self._user_array(edit)[list(shared.groups)])
                source = source.flatten(-2).tile(len(shared.variants))
            elif edit.source == "zero":
                source = None
            else:
                source = shared.take(self._source(edit.source, edit.part)[edit.site])
            patches.append(Patch(edit.site, edit.part, strength, source))
        # Nothing before the first edit can change, so the pass resumes as late as it can.
        first = min(map(_resume_layer, patches), default=None)
        resumed = [] if trace else [site for site in self.model.sites if site.layer == first]
        resume = {
            site: ResumePoint(*map(shared.take, self._resume_points[site])) for site in resumed
        }
        scores = self.model.scores(inputs, patches, trace, resume)
        return scores.reshape(len(shared.variants), -1, 2, 2)

    def _user_array(self, edit: Edit) -> np.ndarray:
        """Returns an edit's array as (group, image, caption, word, head, width).

        An array for a whole output is shared equally by its heads.
        """
        if not edit.array:
            raise CritperiodError("source: give the array itself, as in Edit(source=values)")
        heads = self.model.spec.heads_of(edit.part)
        values = edit.array.values
        axes = {"group": len(self.groups), "image": 2, "caption": 2, "word": len(self.tokens)}
        if edit.heads:
            axes["head"] = heads
        axes["width"] = self.model.width
        try:
            spread = np.broadcast_to(values if edit.heads else values / heads, [*axes.values()])
        except ValueError:
            raise CritperiodError(
                f"source: an array of shape {values.shape} does not broadcast to "
                f"({', '.join(axes)}), which is {(*axes.values(),)} here"
            ) from None
        return spread if edit.heads else spread[..., None, :]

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
        if source == "resample":
            return sources.resample(self.model, self.groups, self._reference(), part)
        model = self._donor_model if source in DONOR_SOURCES else self.model
        recorded = sources.record(model, self.groups, part)
        if source == "partner":
            return {site: heads.flip(1) for site, heads in recorded.items()}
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


def _resume_layer(patch: Patch) -> int:
    """Returns the last layer whose resume point lies before the patch.

    A layer's point comes after its self-attention.
    """
    return patch.site.layer - 1 if patch.part == "self" else patch.site.layer


def _by_group(tensor: Tensor) -> Tensor:
    """Splits the last axis, of images, into (group, image)."""
    return torch.unflatten(tensor, -1, (-1, 2))


def _chunks(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
