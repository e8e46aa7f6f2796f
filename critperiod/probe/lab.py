"""A lab for a checkpoint of a study."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol, get_args, runtime_checkable

import numpy as np
import pandas as pd

from critperiod.errors import CritperiodError
from critperiod.model.device import choose_device
from critperiod.probe import sources
from critperiod.probe.adapter import BaseLab, Recording
from critperiod.probe.checkpoints import load_model
from critperiod.probe.linear import probe_layers
from critperiod.probe.study_adapter import StudyAdapter
from critperiod.probe.talking import transcript
from critperiod.spec.edit import Donor, Edit
from critperiod.spec.model import Part, Site
from critperiod.spec.vocabulary import COLORS, SHAPES, WORDS, Family, Split
from critperiod.store.catalog import open_study
from critperiod.store.encoding import name_weights
from critperiod.store.study import Checkpoint, Study
from critperiod.world.groups import MAX_SHOWN, Groups, shown_groups
from critperiod.world.render import paste
from critperiod.world.scenes import Scenes


class Examples(NamedTuple):
    """Caption i is true of image i. The left or upper object comes first."""

    pixels: np.ndarray  # (group, image, 32, 32, 3), 0 to 255
    words: np.ndarray  # (group, caption, word), as text
    colors: np.ndarray  # (group, image, object), as text
    shapes: np.ndarray  # likewise
    cells: np.ndarray  # (group, image, object), 0 to 15 along the rows


@runtime_checkable
class Composition(Protocol):
    """What `compose` gives."""

    groups: Groups


UserGroups = Groups | Composition | Sequence[Composition]


def _joined(given: object) -> Groups:
    parts = given if isinstance(given, Sequence) else [given]
    ones = [p.groups for p in parts if isinstance(p, Composition) and len(p.groups) == 1]
    if not 1 <= len(ones) == len(parts) <= MAX_SHOWN:
        raise CritperiodError(f"groups: give what `compose` makes, or a list of up to {MAX_SHOWN}")
    a, b = Scenes.of([one.a[0] for one in ones]), Scenes.of([one.b[0] for one in ones])
    return Groups(a, b, np.concatenate([one.words for one in ones]))


def donor_of(study: Study, recipient: Checkpoint, donor: Donor | None) -> Checkpoint:
    default = recipient._replace(arm=study.spec.other_arm(recipient.arm))
    return default._replace(**donor.model_dump(exclude_none=True)) if donor else default


class Lab(BaseLab[StudyAdapter]):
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
        groups: UserGroups | None = None,
        device: str = "cpu",
    ) -> None:
        self.study = open_study(study)
        self.checkpoint = Checkpoint(arm, seed, step)
        self.donor = donor_of(self.study, self.checkpoint, donor)
        chosen = self.study.spec.primary_on(split, foil)
        self.split, self.foil = chosen.split, chosen.foil
        shown = partial(shown_groups, self.study.spec, self.split, self.foil)
        self.has_user_groups = groups is not None
        given = shown() if groups is None else groups
        self.groups = given if isinstance(given, Groups) else _joined(given)
        load = partial(load_model, self.study, device=choose_device(device))
        reference = partial(shown, "reference")
        super().__init__(StudyAdapter(load, self.checkpoint, self.donor, self.groups, reference))
        self.model = self.adapter.model

    def on(self, groups: Composition) -> "Lab":
        """The same model and donor, on a composed group."""
        donor, device = Donor(**self.donor._asdict()), str(self.model.weights.device)
        same = partial(Lab, self.study, *self.checkpoint, split=self.split, foil=self.foil)
        return same(donor=donor, groups=groups, device=device)

    def activations(
        self, edits: Sequence[Edit] = (), groups: Sequence[int] | None = None
    ) -> dict[str, np.ndarray]:
        """Every activation by name, each as (group, image, caption, word, width)."""
        chosen, recording = self._chosen(groups), Recording(get_args(Part))
        self._run([edits], chosen, recording)
        prompts, _ = self.model.task.scoring_prompts(self.adapter.inputs.words)
        words = self.model.backbone.embed_words(prompts).unflatten(2, prompts.shape[:0:-1])
        embedded = sources.join(self.model, [{Site(0): words[:, None]}])[Site(0)]
        found = {"embedding": embedded[chosen].sum(-2)}
        for part, outputs in recording.outputs.items():
            for (layer, branch), heads in outputs.items():
                suffix = "" if branch == "in-sample" else f".{branch}"
                found[f"layer{layer}.{part}{suffix}"] = heads.sum(-2)
        return found

    def examples(self, groups: Sequence[int] | None = None) -> Examples:
        """The groups' pixels, words and labels."""
        chosen = self.groups.take(self._chosen(groups))
        tiles = chosen.tiles()
        colors = np.array(COLORS)[np.stack([chosen.a.color, chosen.b.color], 1)]
        shapes = np.array(SHAPES)[np.stack([chosen.a.shape, chosen.b.shape], 1)]
        return Examples(paste(tiles), np.array(WORDS)[chosen.words], colors, shapes, tiles.cells)

    def weights(self) -> dict[str, np.ndarray]:
        """A copy of the checkpoint's tensors, by name."""
        return name_weights(self.model.spec, self.model.weights[0].cpu().numpy().copy())

    def say(self) -> pd.DataFrame:
        """What a captioner or an answerer says of each group's image A, beside the truth."""
        return transcript(self.model, self.groups)

    def probes(self) -> pd.DataFrame:
        """What each layer sees, knows and uses."""
        return probe_layers(self.model, self.study.spec, self.split, self.foil)

    def alignment_r2(self, part: Part = "cross") -> dict[Site, float]:
        """How much of each layer's output the `aligned` source explains on this set."""
        return self.adapter.alignment(Edit.parse({"layer": 0, "part": part}).part).r2
