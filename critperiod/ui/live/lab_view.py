"""How a page shows any lab: its pictures, its credits, and its latest passes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from critperiod.analysis.scores import mean_metrics, typical_first
from critperiod.charts.attention import attention_strip
from critperiod.charts.groups import group_picture
from critperiod.charts.names import arm_label
from critperiod.charts.picture import Picture
from critperiod.charts.scenes import scene_picture
from critperiod.charts.style import arm_styles
from critperiod.findings.provenance import provenance, sourced
from critperiod.foils.families.composing import Draft
from critperiod.probe.base_lab import AnyLab
from critperiod.probe.lab import Lab
from critperiod.spec.edit import DONOR_SOURCES, Donor, Edit
from critperiod.spec.task import Metric
from critperiod.store.study import Checkpoint
from critperiod.ui.live.edits import Edits, encode
from critperiod.ui.shared.cache import Cache
from critperiod.ui.shared.turns import model_turn

Result = TypeVar("Result")


class GroupPass(NamedTuple):
    """What one pass tells of one group."""

    scores: np.ndarray  # (image, caption or answer)
    attention: Sequence[np.ndarray]  # of each layer, as (image, text, token, head, place)
    said: Sequence[str] = ()  # of each image, by a model that talks


class LabView(ABC):
    """A lab as one visitor's page shows it. The live route calls it too, so it uses no Streamlit.

    `key` stands for the lab in caches, without keeping its activations in memory.
    """

    subject = "the model"  # what a sentence calls it
    text_name = "caption"  # what the words that it reads are called
    score_meaning = "Each picture picks the caption with the higher score."
    dictionary_name = "Dictionary"  # of what a cross-sample branch reads
    donor_name = "the donor"
    large = False  # a pass takes long, so the model has its own queue and turn
    value_lengths: np.ndarray | None = None  # (image, layer, head, place), to weigh attention by

    def __init__(self, lab: AnyLab, key: Hashable) -> None:
        self.lab, self.key = lab, key
        self.maps = Cache(size=4)  # of heads, words and places, for the last few patches
        self._cache = Cache()

    @abstractmethod
    def texts(self, group: int) -> Sequence[Sequence[str]]:
        """Returns the tokens of each text that reads the images: two captions, or one question."""

    @abstractmethod
    def pictures(self, group: int) -> Sequence[Picture]:
        """Draws the group's two images. Each fills its frame, as the model's places do."""

    def wording(self, group: int) -> str:
        """Returns the first text as a reader would write it."""
        return " ".join(self.texts(group)[0])

    def other_wording(self, group: int) -> str:
        """Returns the text that the source `question` patches from."""
        return " ".join(self.texts(group)[-1])

    @abstractmethod
    def score_picture(self, group: int, scores: np.ndarray, before: np.ndarray | None) -> Picture:
        """Draws the group with its four scores, beside those from `before` the edits."""

    @abstractmethod
    def attention_picture(
        self, title: str, group: int, image: int, layers: Sequence[np.ndarray]
    ) -> Picture:
        """Draws one token's attention over an image, in each layer."""

    @abstractmethod
    def credit(self, edits: Sequence[Edit] = (), alone: bool = True) -> str:
        """Returns a caption's words on where the numbers come from.

        Unless the model is shown `alone`, they give only what it shares with its twins.
        """

    @abstractmethod
    def sourced(self, table: pd.DataFrame, edits: Sequence[Edit]) -> pd.DataFrame:
        """Returns the table with columns that tell where its numbers come from."""

    def typical_group(self) -> int:
        """Returns the number of the group that is most typical of the unedited model."""
        return int(typical_first([self.scores(())])[0])

    def group_label(self, group: int) -> str:
        """Returns a caption's words on the group, or "" if the lab has only one."""
        return f"Puzzle {group}. " if len(self.lab.group_numbers) > 1 else ""

    def group_pass(self, edits: Edits, group: int) -> GroupPass:
        """Returns one group's scores, attention and speech under these edits."""
        return self._cached("group", self._run_group, edits, group)

    def scores(self, edits: Edits) -> np.ndarray:
        """Returns every group's scores. A lab with a single group needs no second pass for that."""
        if len(self.lab.group_numbers) == 1:
            return self.group_pass(edits, 0).scores[None]
        return self._cached("scores", self.lab.scores, edits)

    def metrics(self, edits: Edits) -> dict[Metric, float]:
        """Returns the mean of each metric over all groups."""
        slot = "metrics", bool(edits)
        return self._cache.get(edits, lambda: mean_metrics(self.scores(edits)), slot)

    def _run_group(self, edits: Edits, group: int) -> GroupPass:
        scores, _, attention = self.lab.inspect(edits, group)
        return GroupPass(scores, [w for site, w in attention.items() if site.branch == "in-sample"])

    def _cached(self, name: str, run: Callable[..., Result], edits: Edits, *rest: int) -> Result:
        """Runs the model in its turn. Caches the last result with edits, and the last without."""

        def compute() -> Result:
            with model_turn(self.large):
                return run(edits, *rest)

        return self._cache.get((edits, rest), compute, slot=(name, bool(edits)))


class StudyLabView(LabView):
    """Shows a `Lab`. `draft` is that of its group, if the group was composed."""

    lab: Lab

    def __init__(self, lab: Lab, draft: Draft | None = None) -> None:
        super().__init__(lab, (lab.study, lab.checkpoint, lab.donor, lab.split, lab.foil, draft))
        self.draft = draft
        self.donor = following_donor(lab.checkpoint, lab.donor)
        self.subject = f"the model {arm_label(lab.checkpoint.arm)}"
        self.donor_name = (
            f"{arm_label(lab.donor.arm)}, seed {lab.donor.seed}, step {lab.donor.step}"
        )
        if lab.model.spec.image_layers:
            self.dictionary_name = "The picture, read with the dictionary"

    def texts(self, group: int) -> Sequence[Sequence[str]]:
        return self.lab.groups.captions(group)

    def pictures(self, group: int) -> Sequence[Picture]:
        groups = self.lab.groups
        return [scene_picture(side[group], view=groups.view) for side in (groups.a, groups.b)]

    def score_picture(self, group: int, scores: np.ndarray, before: np.ndarray | None) -> Picture:
        return group_picture(self.lab.groups, group, scores, before)

    def attention_picture(
        self, title: str, group: int, image: int, layers: Sequence[np.ndarray]
    ) -> Picture:
        lab = self.lab
        color = arm_styles(lab.study.spec.arms)[lab.checkpoint.arm].color
        scenes = lab.groups.b if image else lab.groups.a
        return attention_strip(title, color, scenes[group], layers)

    def credit(
        self, edits: Sequence[Edit] = (), alone: bool = True, seeds: Iterable[int] | None = None
    ) -> str:
        lab = self.lab
        arm, seed, step = lab.checkpoint
        seeds = [seed] if seeds is None else seeds
        named = {"arm": arm} if alone else {}
        if self.draft:
            source = f"{provenance(lab.study, seeds, step, **named)} A composed puzzle."
        else:
            source = provenance(lab.study, seeds, step, **named, split=lab.split, foil=lab.foil)
        return f"{source} Donor: {self._describe_donor()}." if uses_donor(edits) else source

    def sourced(self, table: pd.DataFrame, edits: Sequence[Edit]) -> pd.DataFrame:
        lab = self.lab
        checkpoint = lab.checkpoint._asdict()
        groups: dict[str, str] = {"split": lab.split, "foil": lab.foil}
        groups = {"composed": str(self.draft)} if self.draft else groups
        named = sourced(table, lab.study, **checkpoint, **groups)
        named["edits"] = encode(edits)
        return named.assign(donor=self._describe_donor()) if uses_donor(edits) else named

    def _describe_donor(self) -> str:
        whose = "the same seed" if self.donor.seed is None else f"seed {self.donor.seed}"
        return f"{self.donor.arm}, {whose}, step {self.donor.step}"


def following_donor(recipient: Checkpoint, donor: Checkpoint) -> Donor:
    """Returns `donor`, with its seed left open if that is the recipient's.

    Each seed then has its own donor when the edit runs on every seed.
    """
    return Donor(
        arm=donor.arm, seed=None if donor.seed == recipient.seed else donor.seed, step=donor.step
    )


def uses_donor(edits: Sequence[Edit]) -> bool:
    return any(edit.source in DONOR_SOURCES for edit in edits)
