"""Which readings, streams and arms of a study play which role. See docs/studies.md#roles."""

from collections import Counter
from itertools import pairwise

from critperiod.spec.study import Roles, StudySpec

_STAGES = ("blocks", "tail", "extension")


def roles_of(spec: StudySpec) -> Roles:
    """Returns the declared roles or the default ones, without a tail or extension of no updates."""
    roles = spec.roles or default_roles(spec)
    ends = {role: spec.readings.get(name) for role, name in roles if name}
    empty = [
        stage
        for before, stage in pairwise(_STAGES)
        if stage in ends and ends.get(before) == ends[stage]
    ]
    return roles.changed(**dict.fromkeys(empty))


def stage_ends(spec: StudySpec) -> list[int]:
    """Returns the steps that end the blocks, the tail and the extension, or [] if one is absent."""
    roles = roles_of(spec)
    names = [name for name in (roles.blocks, roles.tail, roles.extension) if name]
    return [spec.readings[name] for name in names] if len(names) == len(_STAGES) else []


def default_roles(spec: StudySpec) -> Roles:
    """Infers the roles of a spec that declares none from its names and its first arm."""
    roles = {stage: stage for stage in _STAGES if stage in spec.readings}
    first_arm = next(iter(spec.arms.values()))
    end = spec.readings.get("blocks", 0)
    blocks = Counter(span.phase.streams[0] for span in first_arm.spans if span.end <= end)
    if len(blocks) == 2:  # the tested block comes first, or splits the other in two
        roles["tested"], roles["other"] = sorted(blocks, key=blocks.__getitem__)
    if any("therapy" in pair for pair in spec.contrasts):
        roles["therapy"] = "therapy"
    if widened := [name for name, arm in spec.arms.items() if "mlp" in arm.model]:
        roles["size_control"] = widened[0]
    return Roles(**roles)
