"""A lab for a checkpoint of a study."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from critperiod.errors import CritperiodError
from critperiod.model.device import choose_device
from critperiod.probe import sources
from critperiod.probe.base_lab import BaseLab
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
    """What some groups show. Caption i is true of image i.

    The two objects that captions name come first, the left or upper one before the other. Any
    bystanders follow.

    Attributes:
        pixels: The images, as (group, image, 32, 32, 3), from 0 to 255.
        words: The captions' words, as (group, caption, word).
        colors: The objects' colors by name, as (group, image, object).
        shapes: The objects' shapes by name, with the same axes.
        cells: The objects' cells, with the same axes, from 0 to 15 along the rows.
    """

    pixels: np.ndarray
    words: np.ndarray
    colors: np.ndarray
    shapes: np.ndarray
    cells: np.ndarray


@runtime_checkable
class Composition(Protocol):
    """A group that `compose` has made."""

    groups: Groups


UserGroups = Groups | Composition | Sequence[Composition]


def _join_compositions(given: object) -> Groups:
    """Joins one composed group or a list of them into a set, and refuses anything else."""
    parts = given if isinstance(given, Sequence) else [given]
    singles = [p.groups for p in parts if isinstance(p, Composition) and len(p.groups) == 1]
    if not 1 <= len(singles) == len(parts) <= MAX_SHOWN:
        raise CritperiodError(f"groups: give what `compose` makes, or a list of up to {MAX_SHOWN}")
    if len({len(each.a[0]) for each in singles}) > 1:
        raise CritperiodError("groups: all their scenes must have the same number of objects")
    a, b = Scenes.of([each.a[0] for each in singles]), Scenes.of([each.b[0] for each in singles])
    return Groups(a, b, np.concatenate([each.words for each in singles]))


def donor_of(study: Study, recipient: Checkpoint, donor: Donor | None) -> Checkpoint:
    """Returns the donor's checkpoint: the recipient's twin, but for what `donor` sets."""
    default = recipient._replace(arm=study.spec.other_arm(recipient.arm))
    return default._replace(**donor.model_dump(exclude_none=True)) if donor else default


class Lab(BaseLab[StudyAdapter]):
    """Scores, edits and inspects one checkpoint of a study on a set of groups.

    A group is two images and two captions, each true of one image. Edits are arguments of a call,
    so the model itself never changes.

    Args:
        study: A study, or its name or folder.
        arm: The name of one of its arms.
        seed: The run's seed.
        step: A step whose weights were kept. Step 0 opens for every run.
        split: Which scenes the groups show, such as `held-out`. By default the study's primary one.
        foil: How a group's captions differ, such as `color`. By default the study's primary one.
        donor: The checkpoint that the sources `donor`, `aligned`, `shuffled` and `noise` use. By
            default the pair's other arm, at the same seed and step.
        groups: A group from `compose`, or a list of up to 256, in place of the study's groups.
        device: Where the model runs, such as `cpu`, `cuda` or `auto`.

    Attributes:
        layers: The numbers of the layers.
        grid: The rows and columns of an image's cells. An edit's `region` counts these.

    Raises:
        CritperiodError: If the study, the checkpoint's weights, the set or the device does not
            exist, or `groups` is not what `compose` makes.

    Example:
        >>> from critperiod import Edit, Lab
        >>> lab = Lab("paper", "late", seed=0, step=600)
        >>> swapped = [Edit(layer=layer, source="partner") for layer in lab.layers]
        >>> lab.metrics()["margin"] > 0 > lab.metrics(swapped)["margin"]
        True
    """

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
        self.groups = given if isinstance(given, Groups) else _join_compositions(given)
        load = partial(load_model, self.study, device=choose_device(device))
        reference = partial(shown, "reference")
        super().__init__(StudyAdapter(load, self.checkpoint, self.donor, self.groups, reference))
        self.model = self.adapter.model

    def on(self, groups: Composition) -> "Lab":
        """Returns a lab with the same model and donor, on a composed group."""
        return Lab(
            self.study,
            *self.checkpoint,
            split=self.split,
            foil=self.foil,
            donor=Donor(**self.donor._asdict()),
            groups=groups,
            device=str(self.model.weights.device),
        )

    def examples(self, groups: Sequence[int] | None = None) -> Examples:
        """Gives the groups' pixels, words and labels.

        Args:
            groups: The numbers of the groups. By default all.

        Returns:
            The named tuple of `pixels`, `words`, `colors`, `shapes` and `cells`; see `Examples`.

        Raises:
            CritperiodError: If a group does not exist.

        Example:
            >>> from critperiod import Lab
            >>> lab = Lab("paper", "late", seed=0, step=600)
            >>> lab.examples(range(4)).pixels.shape
            (4, 2, 32, 32, 3)
        """
        chosen = self.groups.take(self._group_list(groups))
        tiles = chosen.tiles()
        colors = np.array(COLORS)[np.stack([chosen.a.color, chosen.b.color], 1)]
        shapes = np.array(SHAPES)[np.stack([chosen.a.shape, chosen.b.shape], 1)]
        return Examples(paste(tiles), np.array(WORDS)[chosen.words], colors, shapes, tiles.cells)

    def weights(self) -> dict[str, np.ndarray]:
        """Copies the checkpoint's tensors.

        Returns:
            An array for each tensor, by name. Changing one does not change the model.

        Example:
            >>> from critperiod import Lab
            >>> lab = Lab("paper", "late", seed=0, step=600)
            >>> lab.weights()["readout.score.weight"].shape
            (1, 48)
        """
        return name_weights(self.model.spec, self.model.weights[0].cpu().numpy().copy())

    def say(self) -> pd.DataFrame:
        """Lets a captioner describe each group's image A, or an answerer answer about it.

        Returns:
            Rows of `group`, `question` (empty for a caption), what the model `said`, what is
            `true`, and whether the two are `exact`ly alike.

        Raises:
            CritperiodError: If the model only scores captions, or has diverged.

        Example:
            >>> from critperiod import Lab
            >>> list(Lab("confounded-caption", "plain", seed=0, step=500).say().columns)
            ['group', 'question', 'said', 'true', 'exact']
        """
        return transcript(self.model, self.groups)

    def probes(self) -> pd.DataFrame:
        """Fits linear probes, to measure what each layer sees, knows and uses.

        Returns:
            A row for each `layer`. `color_1` to `shape_2` are how often a probe tells the color
            or shape of an object that captions name. `refit` is a probe's text score, and `own`
            that of the model's read-out. Columns that end in `_shuffled` are baselines, fitted to
            shuffled labels.

        Example:
            >>> from critperiod import Lab
            >>> lab = Lab("paper", "late", seed=0, step=600)
            >>> lab.probes()["layer"].tolist()
            [0, 1, 2]
        """
        return probe_layers(self.model, self.study.spec, self.split, self.foil)

    def alignment_r2(self, part: Part = "cross") -> dict[Site, float]:
        """Measures how much of each layer's output the `aligned` source explains.

        Args:
            part: The output: `cross`, `self`, `mlp` or `residual`.

        Returns:
            By (layer, branch), the R² on the lab's groups, which the map was not fitted to.

        Raises:
            CritperiodError: If there is no such part, or the donor has no weights.

        Example:
            >>> from critperiod import Lab
            >>> lab = Lab("paper", "late", seed=0, step=600)
            >>> 0 < lab.alignment_r2()[0, "in-sample"] < 1
            True
        """
        return self.adapter.alignment(Edit.parse({"layer": 0, "part": part}).part).r2

    def _embeddings(self, groups: list[int]) -> dict[str, np.ndarray]:
        prompts, _ = self.model.task.scoring_prompts(self.adapter.inputs.words)
        words = self.model.backbone.embed_words(prompts).unflatten(2, prompts.shape[:0:-1])
        embedded = sources.join(self.model, [{Site(0): words[:, None]}])[Site(0)]
        return {"embedding": embedded[groups].sum(-2)}
