"""One checkpoint on one set of groups, with edits.

Cross-attention is the only way from the image to the score. *Ablating* it (source `zero`, `mean`
or `resample`) shows whether a layer's reading of the image is needed. *Patching* it (`partner`,
`donor`, `aligned`) shows whether another reading is enough to change the answer. Sources are
recorded from unedited passes, and edits are arguments of a pass: the model itself never changes.
"""

import operator
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from critperiod.analysis.scores import mean_metrics
from critperiod.errors import CritperiodError
from critperiod.model.device import choose_device
from critperiod.model.inputs import group_inputs
from critperiod.model.model import Model
from critperiod.model.sites import Patch, Pause, Trace
from critperiod.model.transformer import Inputs
from critperiod.probe import sources
from critperiod.probe.passes import SharedPass, by_group, share_passes
from critperiod.probe.scoring import load_model, pass_size
from critperiod.spec.contents import Family, Split
from critperiod.spec.edit import DONOR_SOURCES, Donor, Edit, Source
from critperiod.spec.model import Site
from critperiod.spec.task import Metric
from critperiod.store.catalog import open_study
from critperiod.store.study import Checkpoint, Study
from critperiod.world.groups import Groups, Purpose, evaluation_groups

MAX_GROUPS = 256
_KEPT_BYTES = 50_000_000  # of recorded sources: four, for the default model


class Inspection(NamedTuple):
    """One group, after the edits. The dictionaries are keyed by (layer, branch)."""

    scores: np.ndarray  # (image, caption)
    activations: dict[Site, np.ndarray]  # (image, caption, word, head, width)
    attention: dict[Site, np.ndarray]  # (image, caption, word, head, cell or dictionary entry)


def as_edits(edits: Edit | Iterable[Edit]) -> Sequence[Edit]:
    """A generator would be spent by its first reading, and then edit nothing."""
    return [edits] if isinstance(edits, Edit) else list(edits)


def donor_of(study: Study, recipient: Checkpoint, donor: Donor | None) -> Checkpoint:
    default = recipient._replace(arm=study.spec.other_arm(recipient.arm))
    return default._replace(**donor.model_dump(exclude_none=True)) if donor else default


class Lab:
    """A checkpoint and a set of groups, by default the study's primary set."""

    def __init__(
        self,
        study: str | Path | Study,
        arm: str,
        seed: int,
        step: int,
        *,
        split: Split | None = None,
        foil: Family | None = None,
        donor: Donor | None = None,
        purpose: Purpose = "test",
        device: str = "cpu",
    ) -> None:
        self.study = open_study(study)
        self.checkpoint = Checkpoint(arm, seed, step)
        self.donor = donor_of(self.study, self.checkpoint, donor)
        self._device = choose_device(device)
        self.model = load_model(self.study, self.checkpoint, self._device)
        chosen = self.study.spec.primary_on(split, foil)
        self.split, self.foil = chosen.split, chosen.foil
        self.groups = self._groups(purpose)
        self._inputs = group_inputs(self.groups, self._device)
        self._sources: dict[Source, sources.Activations] = {}

    def scores(self, edits: Sequence[Edit] = ()) -> np.ndarray:
        """Every group's scores, as (group, image, caption)."""
        edits = as_edits(edits)
        self.check(edits)
        changes = any(edit.strength for edit in edits)
        return np.array(self.sweep([edits])[0] if changes else self._unedited)

    def metrics(self, edits: Sequence[Edit] = ()) -> dict[Metric, float]:
        """The set's mean margin and its share of passes."""
        return mean_metrics(self.scores(edits))

    def sweep(
        self, variants: Sequence[Sequence[Edit]], groups: Sequence[int] | None = None
    ) -> np.ndarray:
        """Many lists of edits in shared passes, as (variant, group, image, caption)."""
        return self._run(variants, range(len(self.groups)) if groups is None else groups)

    def inspect(self, edits: Sequence[Edit] = (), group: int = 0) -> Inspection:
        """Scores, cross-attention outputs and attention weights of one group."""
        trace = Trace()
        scores = self._run([edits], [group], trace)[0, 0]
        activations, attention = (
            {site: sources.by_image(tensor).cpu().numpy() for site, tensor in recorded.items()}
            for recorded in (trace.heads, trace.attention)
        )
        return Inspection(scores, activations, attention)

    def alignment_r2(self) -> dict[Site, float]:
        """How much of each layer's output the `aligned` source explains on this set."""
        return self._alignment.r2

    def check(self, edits: Sequence[Edit]) -> None:
        """Refuse an edit that would do nothing, or a donor that does not fit."""
        ours = self.model
        for edit in {(e.layer, e.stream, e.source, e.heads): e for e in edits}.values():
            models = {self.checkpoint: ours}
            if edit.source in ("donor", "aligned") and self.donor == self.checkpoint:
                raise CritperiodError(f"the donor is this very model ({self.donor}); pick another")
            if edit.source in DONOR_SOURCES:
                models[self.donor] = theirs = self._donor_model
                shapes = [f"width {m.width} with {len(m.heads)} heads" for m in (theirs, ours)]
                if edit.source != "aligned" and shapes[0] != shapes[1]:
                    raise CritperiodError(
                        f"the donor ({self.donor}) has {shapes[0]}, but this model has "
                        f"{shapes[1]}; only the aligned source can bridge that"
                    )
            for checkpoint, model in models.items():
                if edit.layer not in model.layers:
                    raise CritperiodError(
                        f"{checkpoint} has no layer {edit.layer}, only 0 to {model.layers[-1]}"
                    )
                if edit.site not in model.sites:
                    raise CritperiodError(f"{checkpoint} has no {edit.stream} branch; CATT has")
            if edit.heads and max(edit.heads) not in ours.heads:
                raise CritperiodError(f"no head {max(edit.heads)}, only 0 to {ours.heads[-1]}")

    @torch.inference_mode()
    def _run(
        self, variants: Sequence[Sequence[Edit]], groups: Sequence[int], trace: Trace | None = None
    ) -> np.ndarray:
        variants, groups = (
            [as_edits(edits) for edits in variants],
            list(map(operator.index, groups)),
        )
        if not (variants and groups and all(0 <= g < len(self.groups) for g in groups)):
            raise CritperiodError(f"give a variant, and groups from 0 to {len(self.groups) - 1}")
        self.check([edit for edits in variants for edit in edits])
        passes = share_passes(variants, groups, pass_size(self.model))
        scores = [torch.cat([self._pass(shared, trace) for shared in part]) for part in passes]
        return torch.cat(scores, 1).cpu().numpy()

    def _pass(self, shared: SharedPass, trace: Trace | None) -> torch.Tensor:
        images = torch.tensor(shared.images, device=self._device)
        inputs = Inputs(*(tensor.index_select(1, images) for tensor in self._inputs))
        patches = [
            Patch(site, strength, None if name == "zero" else shared.take(self._source(name, site)))
            for site, name, strength in shared.strengths(self.model)
        ]
        # Nothing before the first edited site can change, so the pass starts there.
        first = min((patch.site.layer for patch in patches), default=None)
        resumed = [] if trace else [site for site in self.model.sites if site.layer == first]
        resume = {site: Pause(*map(shared.take, self._pauses[site])) for site in resumed}
        scores = self.model.scores(inputs, patches, trace, resume)
        return scores.reshape(len(shared.variants), -1, 2, 2)

    def _source(self, source: Source, site: Site) -> torch.Tensor:
        # The dictionary is replaced, never changed, because visitors' threads share a lab.
        kept = self._sources
        if source not in kept:
            recorded = {at: sources.for_patching(a) for at, a in self._record(source).items()}
            room = max(1, _KEPT_BYTES // sum(heads.nbytes for heads in recorded.values()))
            self._sources = kept = dict([*kept.items(), (source, recorded)][-room:])
        return kept[source][site]

    def _record(self, source: Source) -> sources.Activations:
        if source == "aligned":
            return self._alignment.activations
        if source == "mean":
            return sources.mean(self.model, self._groups("reference"), len(self.groups))
        if source == "resample":
            return sources.resample(self.model, self.groups, self._groups("reference"))
        model = self._donor_model if source in DONOR_SOURCES else self.model
        recorded = sources.record(model, self.groups)
        if source == "partner":
            return {site: heads.flip(1) for site, heads in recorded.items()}
        if source == "shuffled":
            return sources.shuffle(recorded)
        return sources.noise(recorded) if source == "noise" else recorded

    def _groups(self, purpose: Purpose) -> Groups:
        spec = self.study.spec
        count = min(spec.evaluation.groups, MAX_GROUPS)
        return evaluation_groups(spec.world, self.split, self.foil, count, purpose)

    @cached_property
    def _unedited(self) -> np.ndarray:
        return np.asarray(self.sweep([[]])[0])

    @cached_property
    def _pauses(self) -> dict[Site, Pause]:
        trace = Trace()
        self.model.scores(self._inputs, trace=trace)
        return {site: Pause(*map(by_group, pause)) for site, pause in trace.pauses.items()}

    @cached_property
    def _donor_model(self) -> Model:
        return load_model(self.study, self.donor, self._device)

    @cached_property
    def _alignment(self) -> sources.Alignment:
        return sources.align(self.model, self._donor_model, self.groups, self._groups("reference"))
