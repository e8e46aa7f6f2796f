"""From a preset and a few choices to a new study, with its readings and comparisons kept true."""

import hashlib
import math
from itertools import accumulate
from typing import Any, Literal, NamedTuple

from pydantic import Field

from critperiod.errors import CritperiodError
from critperiod.spec.base import Spec
from critperiod.spec.checks import MAX_MEASUREMENTS
from critperiod.spec.contents import Foil
from critperiod.spec.files import changed_fields, dump_spec
from critperiod.spec.layout import parameter_count
from critperiod.spec.model import CattSpec, ModelSpec
from critperiod.spec.seeds import parse_numbers
from critperiod.spec.study import MAX_STEPS, Arm, Conjunction, Phase, StudySpec

MAX_ONSETS = 12

Fields = dict[str, Any]  # a spec as plain data, checked once all changes are in


class Choices(Spec):
    """What to change. A preset without blocks has only the length `block`."""

    block: int = Field(ge=1, le=MAX_STEPS)  # the block whose timing is under test
    other: int = Field(ge=0, le=MAX_STEPS)  # the block around it
    tail: int = Field(ge=0, le=MAX_STEPS)
    extension: int = Field(ge=0, le=MAX_STEPS)
    onsets: str = ""  # such as 0,150,300; empty keeps the preset's, in proportion to `other`
    deprived: Literal["none", "block", "other"] = "none"  # which block turns grayscale
    held_out: tuple[Conjunction, ...]
    foils: tuple[Foil, ...]
    rate: float
    schedule: Literal["constant", "cosine"]
    width: int
    layers: int
    heads: int
    mlp: int
    catt: bool


class Blocks(NamedTuple):
    """A preset's two blocks, each as one phase of its whole length."""

    block: Phase
    other: Phase


def blocks_of(preset: StudySpec) -> Blocks | None:
    if "blocks" not in preset.readings:
        return None
    # The first arm of every preset with blocks starts on the block under test.
    return Blocks(*_first_arm(preset).phases[:2])


def default_choices(preset: StudySpec) -> Choices:
    """The choices that give the preset itself."""
    blocks, readings = blocks_of(preset), preset.readings
    return Choices(
        block=blocks.block.steps if blocks else preset.steps,
        other=blocks.other.steps if blocks else 0,
        tail=readings["tail"] - readings["blocks"] if blocks else 0,
        extension=preset.steps - readings["tail"] if blocks else 0,
        held_out=preset.world.held_out,
        foils=next(iter(preset.streams.values())).foils,
        rate=preset.training.rate,
        schedule=preset.training.schedule,
        catt=preset.model.catt is not None,
        **preset.model.model_dump(exclude={"catt"}),
    )


def default_onsets(preset: StudySpec, blocks: Blocks, other: int) -> list[int]:
    """The preset's distinct onsets, had its other block `other` updates."""
    onsets = (arm.onset(blocks.block.streams[0]) for arm in preset.arms.values())
    return sorted({round(onset * other / blocks.other.steps) for onset in onsets})


def design(preset: StudySpec, choices: Choices) -> StudySpec:
    """A changed preset gets a name made from its content, so two designs never share a folder."""
    if not choices.foils:
        raise CritperiodError("foils: choose at least one")
    usual, fields = default_choices(preset), preset.model_dump()
    fields["world"]["held_out"] = choices.held_out
    if not choices.held_out and "held-out" in fields["evaluation"]["splits"]:
        fields["evaluation"]["splits"], fields["primary"]["split"] = ["seen"], "seen"
    fields["training"] |= {"rate": choices.rate, "schedule": choices.schedule}
    for stream in fields["streams"].values():
        if stream["foils"] == usual.foils:  # a therapy keeps its own
            stream["foils"] = choices.foils
    _set_model(fields, choices)
    if blocks := blocks_of(preset):
        _set_curriculum(fields, preset, blocks, choices)
    else:
        fields["readings"] = dict.fromkeys(preset.readings, choices.block)
        for arm in fields["arms"].values():
            arm["phases"][0]["steps"] = choices.block
    sparsest = math.ceil(max(fields["readings"].values()) / MAX_MEASUREMENTS)
    for interval in ("every", "fisher_every"):
        fields["evaluation"][interval] = max(fields["evaluation"][interval], sparsest)

    spec = StudySpec.parse(fields)
    if not changed_fields(preset, spec):
        return preset
    changes = "; ".join(
        _describe(key, value, blocks) for key, value in choices if value != getattr(usual, key)
    )
    labels = {
        "name": f"{preset.name}-{hashlib.sha256(dump_spec(spec).encode()).hexdigest()[:6]}",
        "title": f"A variant of {preset.name}",
        "description": f"The preset {preset.name}, with {changes}."[:1000],
    }
    return relabel(spec, **labels)


def relabel(spec: StudySpec, **labels: str) -> StudySpec:
    """The same study under another name, title, description or default seeds."""
    return StudySpec.parse(spec.model_dump() | labels)


def _describe(key: str, value: Any, blocks: Blocks | None) -> str:
    names = {which: f"{p.name} block" for which, p in blocks._asdict().items()} if blocks else {}
    if key == "deprived":
        return f"a gray {names.get(value, 'block')}"
    if key == "catt":
        return f"{'' if value else 'no '}causal attention"
    text = (", ".join(value) or "nothing") if isinstance(value, tuple) else value
    return f"{({'block': 'updates'} | names).get(key, key.replace('_', ' '))} {text}"


def _first_arm(preset: StudySpec) -> Arm:
    return next(iter(preset.arms.values()))


def _set_model(fields: Fields, choices: Choices) -> None:
    size = choices.model_dump(include={"width", "layers", "heads", "mlp"})
    plain = ModelSpec.parse(size)
    causal = plain.model_copy(update={"catt": CattSpec()})
    fields["model"] = (causal if choices.catt else plain).model_dump()
    # An arm with a wider MLP is there to have as many parameters as causal attention.
    per_unit = plain.layers * (2 * plain.width + 1)
    extra = round((parameter_count(causal) - parameter_count(plain)) / per_unit)
    for arm in fields["arms"].values():
        if "mlp" in arm["model"]:
            arm["model"]["mlp"] = plain.mlp + extra


def _set_curriculum(fields: Fields, preset: StudySpec, blocks: Blocks, choices: Choices) -> None:
    for name in ("other", "tail"):
        if not getattr(choices, name):
            raise CritperiodError(f"{name}: needs at least 1 update")
    phases = {"block": blocks.block.model_dump(), "other": blocks.other.model_dump()}
    if deprived := phases.get(choices.deprived):
        # A stream of its own, so that the tail stays in color.
        (stream,) = deprived["streams"]
        fields["streams"][f"gray-{stream}"] = fields["streams"][stream] | {"grayscale": True}
        deprived |= {"name": f"gray {deprived['name']}", "streams": [f"gray-{stream}"]}

    def arm_from(template: Arm, onset: int) -> Fields:
        parts = [("other", onset), ("block", choices.block), ("other", choices.other - onset)]
        first = [phases[which] | {"steps": steps} for which, steps in parts if steps]
        return {"phases": first + _after_blocks(preset, template, choices)}

    onsets = _onsets(preset, blocks, choices)
    if len(onsets) == 2 and not preset.onset_of:
        starts = {name: arm.onset(blocks.block.streams[0]) for name, arm in preset.arms.items()}
        fields["arms"] = {
            name: arm_from(arm, onsets[starts[name] > 0]) for name, arm in preset.arms.items()
        }
    else:
        fields["arms"] = {f"onset-{n}": arm_from(_first_arm(preset), n) for n in onsets}
        *earlier, latest = fields["arms"]
        fields["contrasts"] = [(arm, latest) for arm in earlier]
        fields["matched"] = [(*earlier, latest)]
        fields["onset_of"] = phases["block"]["streams"][0]
        fields["causal_tests"] = []
    lengths = [choices.block + choices.other, choices.tail, choices.extension]
    ends = accumulate(length for length in lengths if length)
    fields["readings"] = dict(zip(("blocks", "tail", "extension"), ends, strict=False))


def _onsets(preset: StudySpec, blocks: Blocks, choices: Choices) -> list[int]:
    if not choices.onsets.strip():
        return default_onsets(preset, blocks, choices.other)
    onsets = list(parse_numbers(choices.onsets, "onsets"))
    if not 2 <= len(onsets) <= MAX_ONSETS:
        raise CritperiodError(f"onsets: list 2 to {MAX_ONSETS} different ones, as 0,150,300")
    if onsets[-1] > choices.other:
        raise CritperiodError(
            f"onsets: {onsets[-1]} is too late, as the {blocks.other.name} block has only "
            f"{choices.other} updates"
        )
    return onsets


def _after_blocks(preset: StudySpec, arm: Arm, choices: Choices) -> list[Fields]:
    """The arm's tail and extension. The phases of an extension share it evenly."""
    tail, *later = (s.phase.model_dump() for s in arm.spans if s.end > preset.readings["blocks"])
    if choices.extension < len(later) > 1:
        raise CritperiodError(
            f"extension: needs at least {len(later)} updates, as it holds the {later[0]['name']}"
        )
    later = (later or [tail | {"name": "extension"}]) if choices.extension else []
    shares = ((choices.extension + i) // len(later) for i in range(len(later)))
    return [
        tail | {"steps": choices.tail},
        *(phase | {"steps": steps} for phase, steps in zip(later, shares, strict=True)),
    ]
