"""Our own models as a lab's subject: many variants on many groups, in few forward passes."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from operator import itemgetter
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
from critperiod.probe.scoring import pass_size
from critperiod.probe.sources import Activations, Alignment
from critperiod.spec.edit import DONOR_SOURCES, SOURCES, Edit, EditSource
from critperiod.spec.model import Part, Site
from critperiod.store.study import Checkpoint
from critperiod.world.groups import Groups

_KEPT_BYTES = 50_000_000  # of recorded sources: four, for the default model

Item = TypeVar("Item")


class SharedPass(NamedTuple):
    """Its images are those of each group, under each variant in turn."""

    variants: Variants
    groups: Sequence[int]

    @property
    def images(self) -> list[int]:
        return [2 * group + image for group in self.groups for image in (0, 1)] * len(self.variants)

    def take(self, tensor: Tensor) -> Tensor:
        """From (..., group, image) to (..., the images of this pass)."""
        groups, copies = self.groups, len(self.variants)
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
        """For each patch in turn, one of its edits, and (head, 1, position, 1, image or 1)."""
        found: dict[tuple[int, object], tuple[Edit, np.ndarray]] = {}
        for index, edits in enumerate(self.variants):
            turns: Counter[object] = Counter()
            for edit in edits:
                turns[output := (edit.layer, edit.stream, edit.part)] += 1
                if edit.strength:
                    kind = output, edit.source, edit.array and (edit.array, bool(edit.heads))
                    shape = model.spec.heads_of(edit.part), len(model.tokens)
                    if (key := (turns[output], kind)) not in found:
                        found[key] = edit, np.zeros((*shape, len(self.variants)), np.float32)
                    reach = _reach(edit.heads, edit.words, shape)
                    found[key][1][..., index] = edit.strength * reach
        images, patches = 2 * len(self.groups) if self.variants[1:] else 1, []
        for edit, by_word in (found[key] for key in sorted(found, key=itemgetter(0))):
            by_position = by_word[:, model.task.word_at]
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
        self._load, self._reference = load, reference
        self._sources: dict[tuple[EditSource, Part], Activations] = {}
        self._alignments: dict[Part, Alignment] = {}

    def __str__(self) -> str:
        return str(self.checkpoint)

    def check(self, edit: Edit) -> None:
        if edit.heads and edit.part in ("mlp", "residual"):
            raise CritperiodError("the residual or an MLP has no heads")
        if edit.source == "array":
            self._own_array(edit)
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

        passes = share_passes(variants, groups, pass_size(self.model))
        scores = torch.cat([torch.cat(list(map(score, part))) for part in passes], 1)
        if recording:
            recording.attention = sources.join(self.model, [each.attention for each in traces])
            among = [each.self_attention for each in traces]
            recording.self_attention = sources.join(self.model, among)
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
                source = sources.of_array(self.model, self._own_array(edit)[list(shared.groups)])
                source = source.flatten(-2).tile(len(shared.variants))
            elif edit.source == "zero":
                source = None
            else:
                source = shared.take(self._source(edit.source, edit.part)[edit.site])
            patches.append(Patch(edit.site, edit.part, strength, source))
        # Nothing before the first edit can change, so the pass starts at the last pause before it.
        first = min((p.site.layer - (p.part == "self") for p in patches), default=None)
        resumed = [] if trace else [site for site in self.model.sites if site.layer == first]
        resume = {site: ResumePoint(*map(shared.take, self._pauses[site])) for site in resumed}
        scores = self.model.scores(inputs, patches, trace, resume)
        return scores.reshape(len(shared.variants), -1, 2, 2)

    def _own_array(self, edit: Edit) -> np.ndarray:
        """As (group, image, caption, word, head, width). A whole output is shared by its heads."""
        if not edit.array:
            raise CritperiodError("source: give the array itself, as in Edit(source=values)")
        heads, values = self.model.spec.heads_of(edit.part), edit.array.values
        axes = {"group": len(self.groups), "image": 2, "caption": 2, "word": len(self.tokens)}
        axes |= ({"head": heads} if edit.heads else {}) | {"width": self.model.width}
        try:
            spread = np.broadcast_to(values if edit.heads else values / heads, [*axes.values()])
        except ValueError:
            raise CritperiodError(
                f"source: an array of shape {values.shape} does not broadcast to "
                f"({', '.join(axes)}), which is {(*axes.values(),)} here"
            ) from None
        return spread if edit.heads else spread[..., None, :]

    def _source(self, source: EditSource, part: Part) -> Activations:
        # The dictionary is replaced, never changed, because visitors' threads share a lab.
        kept, key = self._sources, (source, part)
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
        if part not in self._alignments:
            models, sets = (self.model, self._donor_model), (self.groups, self._reference())
            self._alignments[part] = sources.align(*models, *sets, part)
        return self._alignments[part]

    @cached_property
    def _pauses(self) -> dict[Site, ResumePoint]:
        trace = Trace()
        self.model.scores(self.inputs, trace=trace)
        return {
            site: ResumePoint(*map(by_group, pause)) for site, pause in trace.resume_points.items()
        }

    @cached_property
    def _donor_model(self) -> Model:
        return self._load(self.donor)


def share_passes(variants: Variants, groups: Sequence[int], images: int) -> list[list[SharedPass]]:
    """For each stretch of the groups, the passes that cover all variants."""
    return [
        [SharedPass(some, part) for some in _stretches(variants, images // 2 // len(part))]
        for part in _stretches(groups, images // 2)
    ]


def by_group(tensor: Tensor) -> Tensor:
    return torch.unflatten(tensor, -1, (-1, 2))


def _stretches(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


@lru_cache(maxsize=256)
def _reach(
    heads: tuple[int, ...] | None, words: tuple[int, ...] | None, shape: tuple[int, int]
) -> np.ndarray:
    """1 where an edit applies, as (head, word)."""
    mask = np.zeros(shape, np.float32)
    mask[np.ix_(heads or range(shape[0]), words or range(shape[1]))] = 1
    return mask
