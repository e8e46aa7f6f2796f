"""Study formats. A spec is stored in the oldest one that can hold it; see docs/studies.md."""

import hashlib
from collections import Counter

from critperiod.spec.base import Spec
from critperiod.spec.files import LABELS, dump_spec
from critperiod.spec.study import Roles, StudySpec

NEWEST_FORMAT = 2

# An automatic name hashes its preset's description too, so a reworded one hashes as first released.
_RELEASED_DESCRIPTIONS = {
    "classroom": "The paper's experiment with shorter phases, to train while a class watches. One "
    "pair shows the recency gap and its erasure; six pairs are enough for a verdict."
}


def format_of(spec: StudySpec) -> int:
    # An arm's changes to the model are plain data until they are applied.
    return 2 if _needs_format_2((spec, *map(spec.model_of, spec.arms))) else 1


def _needs_format_2(value: object) -> bool:
    if isinstance(value, Spec):
        later = {name: field.exclude_if for name, field in type(value).model_fields.items()}
        return any(
            not at_default(inner) if (at_default := later[name]) else _needs_format_2(inner)
            for name, inner in value
        )
    items = value.values() if isinstance(value, dict) else value if isinstance(value, tuple) else ()
    return any(map(_needs_format_2, items))


def roles_of(spec: StudySpec) -> Roles:
    return spec.roles or roles_in_format_1(spec)


def roles_in_format_1(spec: StudySpec) -> Roles:
    """The migration. Format 1 cannot declare roles, so they follow from its names and layout."""
    readings = spec.readings.keys() & {"blocks", "tail", "extension"}
    roles = {name: name for name in readings}
    spans, end = next(iter(spec.arms.values())).spans, spec.readings.get("blocks", 0)
    blocks = Counter(span.phase.streams[0] for span in spans if span.end <= end)
    if len(blocks) == 2:  # the tested block comes first, or splits the other in two
        roles["tested"], roles["other"] = sorted(blocks, key=blocks.__getitem__)
    if any("therapy" in pair for pair in spec.contrasts):
        roles["therapy"] = "therapy"
    if widened := [name for name, arm in spec.arms.items() if "mlp" in arm.model]:
        roles["size_control"] = widened[0]
    return Roles(**roles)


def automatic_name(variant: StudySpec) -> str:
    """From the content of a changed preset, so that two designs never share a folder."""
    description = _RELEASED_DESCRIPTIONS.get(variant.name, variant.description)
    content = dump_spec(variant.changed(description=description))
    return f"{variant.name}-{hashlib.sha256(content.encode()).hexdigest()[:6]}"


def design_digest(spec: StudySpec) -> str:
    """Equal for specs that differ only in their labels and seeds."""
    return hashlib.sha256(spec.model_dump_json(exclude=LABELS).encode()).hexdigest()[:16]
