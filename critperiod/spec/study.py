"""A study: its world and its arms, how they train, and what is measured when."""

from itertools import chain
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from critperiod.errors import CritperiodError
from critperiod.spec.arm import Arm, Span
from critperiod.spec.base import Name, Spec
from critperiod.spec.model import ModelSpec
from critperiod.spec.task import (
    ACCURACY,
    METRICS,
    RELATION_EXACT,
    USUAL_RELATIONS,
    Metric,
    Task,
    TaskField,
)
from critperiod.spec.vocabulary import (
    Family,
    Split,
)
from critperiod.spec.world import Stream, World

ResearchQuestion = Literal["order", "deprivation", "treatment", "bias"]
Remark = Annotated[str, Field(max_length=120)]


class Training(Spec):
    """The optimizer's settings, and the steps at which weights are kept."""

    batch: int = Field(32, ge=1, le=128)
    rate: float = Field(1e-3, ge=0, le=1e6)
    schedule: Literal["constant", "cosine"] = "constant"
    betas: tuple[Annotated[float, Field(ge=0, lt=1)], Annotated[float, Field(ge=0, lt=1)]] = (
        0.9,
        0.99,
    )
    decay: float = Field(0.01, ge=0, le=1)
    clip: float = Field(1.0, gt=0)
    keep_every: int | None = Field(None, ge=1)  # weights are always kept at phase ends
    # Weights and scores are kept so many updates after each change of phase.
    keep_after_change: tuple[Annotated[int, Field(ge=1)], ...] = Field((), max_length=100)


class Evaluation(Spec):
    """Which groups are scored during training, and how often."""

    splits: tuple[Split, ...] = Field(("held-out", "seen"), min_length=1)
    foils: tuple[Family, ...] = Field(("color", "shape", "role", "order-free"), min_length=1)
    groups: int = Field(256, ge=2, le=1024)  # at phase ends and readings
    curve_groups: int = Field(  # in between
        default_factory=lambda fields: min(64, fields["groups"]), ge=1, le=1024
    )
    every: int = Field(25, ge=1)
    fisher_every: int = Field(100, ge=1)

    @property
    def sets(self) -> list[tuple[Split, Family]]:
        """Each split with each foil, once."""
        return list(dict.fromkeys((split, foil) for split in self.splits for foil in self.foils))


class Primary(Spec):
    """The outcome declared beforehand. It is read on the first contrast."""

    reading: Name = "tail"
    metric: Literal[Metric, "exact"] = "margin"
    split: Split = "held-out"
    foil: Family = "color"


class CausalTest(Spec):
    """A test that ablates both arms at a reading, and patches the donor into the recipient."""

    reading: Name
    donor: Name
    recipient: Name


class Roles(Spec):
    """What the readings, streams and arms stand for. Read them through `roles.roles_of`."""

    blocks: Name | None = None  # the readings that end the blocks, the tail and the extension
    tail: Name | None = None
    extension: Name | None = None
    tested: Name | None = None  # the stream of the block whose timing is under test
    other: Name | None = None  # the stream of the block around it
    therapy: Name | None = None  # the arm that tries to undo a gap
    size_control: Name | None = None  # the arm whose MLP gives it as many parameters as CATT
    treatment: Name | None = None  # the stream of a therapy that both arms get


class Parent(Spec):
    """Where a fork comes from. Its arms list the parent's phases, and train from `step` on."""

    study: str = Field(min_length=1, max_length=1000)  # a name or a folder
    step: int = Field(ge=0)
    design: str | None = Field(None, max_length=64)  # a digest, to tell a later study of that name
    # For each arm of the fork, the parent's arm that it continues. An untrained one needs none.
    arms: dict[Name, Name]
    task: TaskField | None = None  # the parent's, if the fork has another
    # If it keeps the task: the step at which the parent took that up, being a fork itself.
    task_start: int = Field(0, ge=0, exclude_if=lambda step: not step)
    train: bool = False  # `study` is a preset, which is trained first, in the data folder
    shared_streams: tuple[Name, ...] = ()  # those of the parent's Fisher traces, if it has any
    dictionary_streams: tuple[Name, ...] = ()  # otherwise those of CATT's start

    @field_validator("design")
    @classmethod
    def _ignore_short_digest(cls, digest: str | None) -> str | None:
        """Drops a digest too short to be `design_digest`'s. The weights still identify a parent."""
        return digest if len(digest or "") > 16 else None


class StudySpec(Spec):
    """The design of a study: its world, its arms, how they train and what is measured when.

    Get one from `load_spec`, or from plain data with `StudySpec.parse`. `model_dump()` gives that
    data back. docs/studies.md has every nested field, with its default and its limits.

    Args:
        name: 1 to 48 lower-case letters, digits, `-` or `_`. It names the study's folder.
        title: A line that menus and reports show.
        description: A few sentences that reports show.
        seeds: The seeds that `run` trains by default, such as `"0-5"`.
        question: `"order"`, `"deprivation"`, `"treatment"` or `"bias"`, for the app's menus.
        related: The names of other studies or sweeps, each with what it adds.
        contrasts: Pairs of arms, first minus second. The first pair gets the verdict.
        matched: Lists of arms that must take the same batches, in whatever order.
        onset_of: The stream whose onset the arms vary.
        readings: The steps at which arms are compared, by name.
        primary: The `reading`, `metric`, `split` and `foil` of the outcome declared beforehand.
        smallest_gap: The smallest gap in a share that counts for the verdict.
        task: `"match"`, `"caption"` or `"answer"`.
        world: The objects in a scene, the held-out and common conjunctions, and arrangements.
        model: The model's size, image encoder, two-way attention and causal attention.
        training: The batch size, the optimizer's settings, and when weights are kept.
        evaluation: Which groups are scored, and how often.
        streams: The sources of batches, by name.
        arms: The orders of training, by name. Each has `phases`, and all are equally long.
        causal_tests: The patching tests to run, each with a `reading`, `donor` and `recipient`.
        roles: What the readings, streams and arms stand for. By default their names say it.
        probes: The kept steps to probe after training: `"readings"` or `"all"`.
        parent: The study that this one is a fork of. `fork` fills it in.

    Raises:
        pydantic.ValidationError: If a field is wrong, or the fields do not fit together. It is a
            `ValueError`. `parse` raises `CritperiodError` instead.

    Example:
        >>> import critperiod as cp
        >>> spec = cp.load_spec("paper")
        >>> spec.contrasts, spec.readings["tail"]
        ((('early', 'late'),), 800)
    """

    name: Name
    title: str = Field("", max_length=120)
    description: str = Field("", max_length=1000)
    seeds: str = "0-5"  # what `run` trains unless told otherwise
    question: ResearchQuestion | None = None
    related: dict[Name, Remark] = Field({}, max_length=12)  # studies, with what each adds
    contrasts: tuple[tuple[Name, Name], ...] = Field((), max_length=66)
    matched: tuple[tuple[Name, ...], ...] = Field((), max_length=12)  # must share a multiset
    onset_of: Name | None = None  # the stream whose onset the arms vary
    readings: dict[Name, int] = Field(min_length=1, max_length=12)
    primary: Primary = Primary()
    smallest_gap: float = Field(0.1, gt=0, lt=1)  # of a share, that the verdict counts
    task: TaskField = Task.match
    world: World = World()
    model: ModelSpec = ModelSpec()
    training: Training = Training()
    evaluation: Evaluation = Evaluation()
    streams: dict[Name, Stream] = Field(min_length=1, max_length=12)
    arms: dict[Name, Arm] = Field(min_length=1, max_length=12)
    causal_tests: tuple[CausalTest, ...] = Field((), max_length=6)
    roles: Roles | None = None
    probes: Literal["readings", "all"] | None = None  # the kept steps to probe
    parent: Parent | None = None

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        from critperiod.spec import checks, roles  # they need the classes above

        checks.check_study(self)
        if self.roles == roles.default_roles(self):
            object.__setattr__(self, "roles", None)  # default roles are not stored
        return self

    @property
    def steps(self) -> int:
        """The updates in one run. All arms have the same number."""
        return next(iter(self.arms.values())).steps

    @property
    def start(self) -> int:
        """The step at which training begins: 0, or the updates that a fork inherits."""
        return self.parent.step if self.parent else 0

    @property
    def task_start(self) -> int:
        """The updates that were made on another task. Nothing of them is scored."""
        if not self.parent:
            return 0
        return self.start if self.parent.task else self.parent.task_start

    @property
    def updates(self) -> int:
        """The updates that one run makes itself, without those that a fork inherits."""
        return self.steps - self.start

    def source_of(self, stream: str) -> str:
        """Returns the stream whose random numbers and count of batches this one uses."""
        return self.streams[stream].continues or stream

    def scheduled(self, arm: str) -> list[Span]:
        """Returns the arm's spans, each with the steps of its cosine in place of a schedule."""
        spans = self.arms[arm].spans
        cosines: list[list[int]] = []  # for each cosine, the indices of the phases that share it
        for index, (phase, *_) in enumerate(spans):
            kind = phase.schedule or self.training.schedule
            if kind == "constant" or phase.cosine_until:
                continue
            if kind == "cosine" and cosines and cosines[-1][-1] == index - 1:
                cosines[-1].append(index)
            else:
                cosines.append([index])
        steps = {
            index: {"cosine_from": spans[shared[0]].start, "cosine_until": spans[shared[-1]].end}
            for shared in cosines
            for index in shared
        }
        return [
            span._replace(phase=span.phase.changed(schedule=None, **steps.get(index, {})))
            for index, span in enumerate(spans)
        ]

    def trained_spans(self, arm: str) -> list[Span]:
        """Returns the arm's spans without those that a fork inherits."""
        return [span for span in self.arms[arm].spans if span.start >= self.start]

    def task_spans(self, arm: str) -> list[Span]:
        """Returns the arm's spans without those that were trained on another task."""
        return [span for span in self.arms[arm].spans if span.start >= self.task_start]

    @property
    def user_deficits(self) -> dict[str, str]:
        """The names of the user's functions that training needs, by stream."""
        phases = [span.phase for arm in self.arms for span in self.trained_spans(arm)]
        taken = [stream for phase in phases for stream in phase.streams]
        return {stream: name for stream in taken if (name := self.streams[stream].deficit)}

    @property
    def shared_streams(self) -> list[str]:
        """The streams that all arms take, or else every stream. A fork may keep its parent's."""
        if self.parent and (self.parent.shared_streams or self.parent.dictionary_streams):
            return sorted(self.parent.shared_streams or self.parent.dictionary_streams)
        taken = [set(arm.batch_counts) for arm in self.arms.values()]
        return sorted(set.intersection(*taken) or self.streams)

    @property
    def accuracies(self) -> tuple[str, ...]:
        """The recorded metrics of what the model says. A model that does not talk has none."""
        relations = (USUAL_RELATIONS,) if self.world.arrangements else ()
        asked = (RELATION_EXACT,) if self.world.objects > 2 else ()
        return (*ACCURACY, *relations, *asked) if self.task.talks else ()

    @property
    def metrics(self) -> tuple[str, ...]:
        """What training records for each set of groups, in the order of `metrics.csv`."""
        return (*METRICS[:-1], *self.accuracies, "group_match")

    @property
    def outcomes(self) -> tuple[str, ...]:
        """The metrics on which arms are compared."""
        return (*METRICS, "exact") if self.task.talks else METRICS

    @property
    def share_metric(self) -> str:
        """The metric, from 0 to 1, that sweep maps and treatments follow."""
        return "exact" if self.primary.metric == "exact" else "text"

    @property
    def plotted_metric(self) -> str:
        """The metric that a page's curves open on: the primary one if that is a share."""
        return "text" if self.primary.metric == "margin" else self.primary.metric

    @property
    def milestones(self) -> list[int]:
        """The steps at which all arms are scored on all groups: phase ends and readings."""
        ends = {span.end for arm in self.arms.values() for span in arm.spans}
        return sorted(ends | set(self.readings.values()))

    @property
    def steps_after_changes(self) -> set[int]:
        """The steps soon after a change in any arm. All arms keep them, so that they compare."""
        changes = {change for arm in self.arms.values() for change in arm.changes}
        steps = {change + later for change in changes for later in self.training.keep_after_change}
        return {step for step in steps if self.start < step <= self.steps}

    def kept_steps(self, arm: str) -> list[int]:
        """Returns the steps at which the arm's weights are stored."""
        every = self.training.keep_every
        regular = range(every, self.steps, every) if every else ()
        ends = {span.end for span in self.arms[arm].spans}
        steps = {*ends, *self.readings.values(), *regular, *self.steps_after_changes}
        return sorted(step for step in steps if step >= self.start)

    def probed_steps(self, arm: str) -> list[int]:
        """Returns the steps to probe, if any. Step 0 comes first, as the baseline."""
        if not self.probes:
            return []
        steps = self.kept_steps(arm)
        if self.probes == "readings":
            steps = [step for step in steps if step in self.readings.values()]
        return [0, *steps]

    def arm(self, name: str) -> Arm:
        """Returns the arm of this name, or raises an error that lists the arms."""
        if name not in self.arms:
            raise CritperiodError(f"{self.name} has no arm {name!r}, only {', '.join(self.arms)}")
        return self.arms[name]

    def primary_on(self, split: str | None, foil: str | None) -> Primary:
        """Returns the primary outcome, on another split or foil where one is given."""
        primary = self.primary
        return primary.changed(split=split or primary.split, foil=foil or primary.foil).checked()

    def model_of(self, arm: str) -> ModelSpec:
        """Returns the study's model, with the arm's overrides, its task and its world's size."""
        shared = {"task": self.task, "objects": self.world.objects}
        return ModelSpec.parse(self.model.model_dump() | self.arm(arm).model | shared)

    def other_arm(self, arm: str) -> str:
        """Returns the arm that `arm` is first contrasted with, else any other, else itself."""
        others = (b if a == arm else a for a, b in self.contrasts if arm in (a, b))
        return next(chain(others, (name for name in self.arms if name != arm)), arm)
