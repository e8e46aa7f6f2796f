"""The Train page's choices as overrides of a preset, that keep its comparisons true."""

from typing import Any, Literal, NamedTuple

from pydantic import Field

from critperiod.errors import CritperiodError
from critperiod.spec.arm import MAX_STEPS, Arm, Phase
from critperiod.spec.base import Spec
from critperiod.spec.files import changed_fields, design_digest
from critperiod.spec.ineffective import NO_FOILS
from critperiod.spec.model import CattSpec, ModelSpec, parameter_count
from critperiod.spec.overrides import Overrides, wider_intervals, with_fields
from critperiod.spec.roles import roles_of
from critperiod.spec.study import StudySpec
from critperiod.spec.typed import parse_numbers
from critperiod.spec.vocabulary import Foil
from critperiod.spec.world import Conjunction

MAX_ONSETS = 12
NEVER = "never"  # among the onsets: an arm that is spared the block


class DesignChoices(Spec):
    """What the Train page can change in a preset.

    One without blocks has only the length `block`.
    """

    block: int = Field(ge=1, le=MAX_STEPS)  # the block whose timing is under test
    other: int = Field(ge=0, le=MAX_STEPS)  # the block around it
    tail: int = Field(ge=0, le=MAX_STEPS)
    extension: int = Field(ge=0, le=MAX_STEPS)
    onsets: str = ""  # such as 0,150,never; empty keeps the preset's, in proportion to `other`
    deprived: Literal["none", "block", "other"] = "none"  # which block turns grayscale
    held_out: tuple[Conjunction, ...]
    foils: tuple[Foil, ...]
    rate: float
    schedule: Literal["constant", "cosine"]
    width: int
    layers: int
    heads: int
    mlp: int
    image_layers: int
    two_way: bool = False
    catt: bool


class Blocks(NamedTuple):
    """A preset's two blocks, each as one phase of its whole length."""

    block: Phase
    other: Phase


def blocks_of(preset: StudySpec) -> Blocks | None:
    """Returns the preset's two blocks, or None if its roles name none."""
    roles = roles_of(preset)
    if not (roles.blocks and roles.tested and roles.other):
        return None
    spans = [span for span in _first_arm(preset).spans if span.end <= preset.readings[roles.blocks]]

    def whole(stream: str) -> Phase:
        parts = [span.phase for span in spans if span.phase.streams == (stream,)]
        return parts[0].changed(steps=sum(part.steps for part in parts))

    return Blocks(whole(roles.tested), whole(roles.other))


def default_choices(preset: StudySpec) -> DesignChoices:
    """Returns the choices that give the preset itself."""
    lengths = {"block": preset.updates, "other": 0, "tail": 0, "extension": 0}
    if blocks := blocks_of(preset):
        tail, *later = (phase.steps for phase in _after_blocks(blocks, _first_arm(preset)))
        lengths = {"block": blocks.block.steps, "other": blocks.other.steps}
        lengths |= {"tail": tail, "extension": sum(later)}
    return DesignChoices(
        held_out=preset.world.held_out,
        foils=next(iter(preset.streams.values())).foils,
        rate=preset.training.rate,
        schedule=preset.training.schedule,
        catt=preset.model.catt is not None,
        **preset.model.model_dump(exclude={"catt"}) | lengths,
    )


def default_onsets(preset: StudySpec, blocks: Blocks, other: int) -> list[int]:
    """Returns the preset's distinct onsets, scaled to an other block of `other` updates."""
    onsets = (arm.onset(blocks.block.streams[0]) for arm in preset.arms.values())
    return sorted(
        {round(onset * other / blocks.other.steps) for onset in onsets if onset is not None}
    )


def design(preset: StudySpec, choices: DesignChoices) -> StudySpec:
    """Returns the preset with these choices, under a name made from its content."""
    usual, blocks = default_choices(preset), blocks_of(preset)
    overrides = _data_overrides(preset, usual, choices) | _model_overrides(preset, choices)
    overrides |= {"training.rate": choices.rate, "training.schedule": choices.schedule}
    steps = choices.block + (choices.other + choices.tail + choices.extension if blocks else 0)
    overrides |= wider_intervals(preset, preset.start + steps)
    spec = with_fields(preset, overrides if blocks else overrides | {"steps": steps})
    if blocks:
        spec = with_fields(spec, _curriculum_overrides(spec, blocks, choices))
    if not changed_fields(preset, spec):
        return preset
    changes = "; ".join(
        _describe(key, value, blocks) for key, value in choices if value != getattr(usual, key)
    )
    labels = {
        "name": f"{preset.name}-{design_digest(spec)[:6]}",
        "title": f"A variant of {preset.name}",
        "description": f"The preset {preset.name}, with {changes}."[:1000],
        "related": {},
    }
    return with_fields(spec, labels)


def _describe(key: str, value: Any, blocks: Blocks | None) -> str:
    """Words one changed choice, for the variant's description."""
    names = {}
    if blocks:
        names = {"block": f"{blocks.block.name} block", "other": f"{blocks.other.name} block"}
    if key == "deprived":
        return f"a gray {names.get(value, 'block')}"
    if part := {"catt": "causal attention", "two_way": "two-way attention"}.get(key):
        return part if value else f"no {part}"
    if isinstance(value, tuple):
        value = ", ".join(value) or "nothing"
    label = ({"block": "updates"} | names).get(key, key.replace("_", " "))
    return f"{label} {value}"


def _first_arm(preset: StudySpec) -> Arm:
    return next(iter(preset.arms.values()))


def _data_overrides(preset: StudySpec, usual: DesignChoices, choices: DesignChoices) -> Overrides:
    if not choices.foils:
        raise CritperiodError("foils: choose at least one")
    if preset.task.talks and choices.foils != usual.foils:
        raise CritperiodError(f"foils: {NO_FOILS}")
    overrides: Overrides = {"world.held_out": choices.held_out}
    if not choices.held_out and "held-out" in preset.evaluation.splits:
        overrides |= {"evaluation.splits": "seen", "primary.split": "seen"}
    # A stream with foils of its own, such as a therapy, keeps them.
    alike = (name for name, stream in preset.streams.items() if stream.foils == usual.foils)
    return overrides | {f"streams.{name}.foils": choices.foils for name in alike}


def _model_overrides(preset: StudySpec, choices: DesignChoices) -> Overrides:
    """Sets the model, and widens the size control's MLP until it is as large as CATT."""
    plain = ModelSpec.parse(choices.model_dump(include={*ModelSpec.model_fields} - {"catt"}))
    catts = (preset.model_of(arm).catt for arm in preset.arms)
    causal = plain.changed(catt=next(filter(None, catts), CattSpec()))
    overrides: Overrides = {"model": causal if choices.catt else plain}
    if control := roles_of(preset).size_control:
        per_unit = (plain.layers + plain.image_layers) * (2 * plain.width + 1)
        large, small = (parameter_count(each.changed(task=preset.task)) for each in (causal, plain))
        extra = round((large - small) / per_unit)
        overrides[f"arms.{control}.model.mlp"] = plain.mlp + extra
    return overrides


def _curriculum_overrides(spec: StudySpec, blocks: Blocks, choices: DesignChoices) -> Overrides:
    """Rebuilds the arms, readings and comparisons for the chosen lengths and onsets."""
    for name in ("other", "tail"):
        if not getattr(choices, name):
            raise CritperiodError(f"{name}: needs at least 1 update")
    phases, streams = blocks._asdict(), dict(spec.streams)
    if deprived := phases.get(choices.deprived):
        gray = f"gray-{deprived.streams[0]}"  # a stream of its own, so that the tail stays in color
        streams[gray] = streams[deprived.streams[0]].changed(grayscale=True)
        phases[choices.deprived] = deprived.changed(name=f"gray {deprived.name}", streams=(gray,))
    tested, other = (phase.streams[0] for phase in phases.values())
    roles = roles_of(spec).changed(tested=tested, other=other)

    def arm_from(template: Arm, onset: int | None) -> Arm:
        parts = [("other", choices.block + choices.other)]
        if onset is not None:
            parts = [("other", onset), ("block", choices.block), ("other", choices.other - onset)]
        if blocks.other.streams[0] not in template.batch_counts:  # it is spared the other block
            parts = [("block", choices.block + choices.other)]
        # An arm keeps the knobs that it has in a block, such as a rate of 0.
        knobs = {phase.streams: phase.knobs for phase in reversed(template.phases)}
        first = [
            phases[which].changed(steps=steps, **knobs.get(getattr(blocks, which).streams, {}))
            for which, steps in parts
            if steps
        ]
        later = _resized(_after_blocks(blocks, template), choices)
        return template.changed(phases=(*first, *later))

    onsets = _onsets(spec, blocks, choices)
    compared: Overrides = {}
    spared = NEVER in choices.onsets.lower()
    if len(onsets) == 2 and not (spec.onset_of or spared):
        early, late = onsets
        arms = {
            name: arm_from(arm, late if arm.onset(blocks.block.streams[0]) else early)
            for name, arm in spec.arms.items()
        }
    else:
        arms = {f"onset-{onset}": arm_from(_first_arm(spec), onset) for onset in onsets}
        compared = {"matched": [[*arms]] if len(arms) > 1 else []}
        if spared:
            arms[NEVER] = arm_from(_first_arm(spec), None)
        *others, baseline = arms
        compared |= {"contrasts": [(arm, baseline) for arm in others]}
        compared |= {"causal_tests": [], "onset_of": tested}
        roles = roles.changed(therapy=None)
    roles = roles.changed(extension=(roles.extension or "extension") if choices.extension else None)
    end = choices.block + choices.other
    ends = {roles.blocks: end, roles.tail: end + choices.tail}
    ends[roles.extension] = end + choices.tail + choices.extension
    readings = {name: step for name, step in ends.items() if name}
    return compared | {"streams": streams, "arms": arms, "readings": readings, "roles": roles}


def _onsets(preset: StudySpec, blocks: Blocks, choices: DesignChoices) -> list[int]:
    if not choices.onsets.strip():
        return default_onsets(preset, blocks, choices.other)
    typed = [each.strip() for each in choices.onsets.lower().split(",")]
    numbers = ",".join(each for each in typed if each != NEVER)
    onsets = list(parse_numbers(numbers, "onsets")) if numbers else []
    if not 2 <= len(onsets) + (NEVER in typed) <= MAX_ONSETS:
        raise CritperiodError(f"onsets: list 2 to {MAX_ONSETS} different ones, as 0,150,never")
    if onsets[-1] > choices.other:
        raise CritperiodError(
            f"onsets: {onsets[-1]} is too late, as the {blocks.other.name} block has only "
            f"{choices.other} updates"
        )
    return onsets


def _after_blocks(blocks: Blocks, arm: Arm) -> list[Phase]:
    """Returns the arm's tail, then the phases of its extension."""
    return [span.phase for span in arm.spans if span.end > blocks.block.steps + blocks.other.steps]


def _resized(after_blocks: list[Phase], choices: DesignChoices) -> list[Phase]:
    """Gives the tail and the extension their chosen lengths. Its phases share an extension."""
    tail, *later = after_blocks
    if len(later) > 1 and choices.extension < len(later):
        raise CritperiodError(
            f"extension: needs at least {len(later)} updates, as it holds the {later[0].name}"
        )
    phases = [tail.changed(steps=choices.tail)]
    if choices.extension:
        later = later or [tail.changed(name="extension")]
        for index, phase in enumerate(later):
            phases.append(phase.changed(steps=(choices.extension + index) // len(later)))
    return phases
