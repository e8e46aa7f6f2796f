"""The one way to change a study: by the dotted paths of its fields, such as `training.rate`.

The Train page, sweeps and forks all say what they want as such overrides. A list's item is named by
its index or its name. `phases.NAME` is the phase of that name in every arm, `phases.NAME.steps` its
length, and `steps` that of the whole run. Arms stay equally long, and readings keep their meaning.
"""

import math
from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate, pairwise

from pydantic import BaseModel

from critperiod.errors import CritperiodError, about
from critperiod.spec.arm import MAX_STEPS, Arm
from critperiod.spec.checks import MAX_MEASUREMENTS, require_known
from critperiod.spec.model import CATT_START
from critperiod.spec.study import StudySpec

MAX_DEPTH = 12

Overrides = dict[str, object]


def split_path(field: str) -> list[str]:
    parts = field.split(".")
    if not (all(parts) and field.isprintable() and len(parts) <= MAX_DEPTH):
        raise CritperiodError(f"{field!r} is not the path of a field, such as training.rate")
    return parts


def resized_phase(field: str) -> str | None:
    """Returns the name of the phase whose length `field` is, or None for any other field."""
    match split_path(field):
        case ["phases", name] | ["phases", name, "steps"]:
            return name
    return None


def expand_field(field: str) -> str:
    """Writes `phases.NAME` out as `phases.NAME.steps`, and leaves other fields as they are."""
    return f"phases.{name}.steps" if (name := resized_phase(field)) else field


def replaces_gray(field: str, value: object) -> bool:
    """Whether giving a gray stream this value makes it stop being gray."""
    return field == "color_loss" or (field == "colors_permuted" and value is True)


def with_fields(
    spec: StudySpec, values: Mapping[str, object], catt_start: Mapping[str, str] = CATT_START
) -> StudySpec:
    """Returns the spec with these values, checked once all are set, as some fit only together.

    A CATT that the values add gets `catt_start`.
    """
    for field in values:
        _check_names(spec, field)
    for field, value in dict(values).items():
        stream, _, last = field.rpartition(".")
        if stream.startswith("streams.") and replaces_gray(last, value):
            values = {f"{stream}.grayscale": False, **values}
    lengths = [field for field in values if field == "steps" or resized_phase(field)]
    if "steps" in lengths and len(lengths) > 1:
        raise CritperiodError("steps: it sets the length of every phase, so give it or those")
    for field in lengths:
        with about(field):
            spec = _with_length(spec, resized_phase(field), values[field])
    changed: object = dict(spec)
    for field in (field for field in values if field not in lengths):
        for path in _paths(spec, split_path(field)):
            changed = _with_value(changed, path, values[field], field)
    return StudySpec.parse(with_catt_start(changed, catt_start))


def with_catt_start(data: object, start: Mapping[str, str]) -> object:
    """Returns a spec's plain data, where each CATT that names no start has this one."""
    if not isinstance(data, dict):
        return data
    copy = {key: with_catt_start(value, start) for key, value in data.items()}
    model = copy.get("model")
    if isinstance(model, dict) and isinstance(model.get("catt"), dict):
        model["catt"] = {**start, **model["catt"]}
    return copy


def only_arms(spec: StudySpec, kept: Collection[str]) -> Overrides:
    """Returns overrides that drop the other arms, and the comparisons and roles that need them."""
    require_known("arms", kept, spec.arms)
    arms = {name: arm for name, arm in spec.arms.items() if name in kept}
    contrasts = tuple(pair for pair in spec.contrasts if set(pair) <= set(kept))
    matched = (tuple(arm for arm in group if arm in kept) for group in spec.matched)
    if roles := spec.roles:
        roles = roles.changed(
            therapy=roles.therapy if any(roles.therapy in pair for pair in contrasts) else None,
            size_control=roles.size_control if roles.size_control in kept else None,
            treatment=roles.treatment if contrasts[:1] == spec.contrasts[:1] else None,
        )
    if parent := spec.parent:
        parent = parent.changed(arms={arm: old for arm, old in parent.arms.items() if arm in arms})
    return {
        "arms": arms,
        "contrasts": contrasts,
        "matched": [group for group in matched if len(group) > 1],
        "causal_tests": [t for t in spec.causal_tests if {t.donor, t.recipient} <= set(kept)],
        "roles": roles,
        "parent": parent,
    }


def wider_intervals(spec: StudySpec, steps: int) -> Overrides:
    """Returns overrides that measure less often, where `steps` would exceed the limit."""
    intervals = {
        "evaluation.every": spec.evaluation.every,
        "evaluation.fisher_every": spec.evaluation.fisher_every,
        "training.keep_every": spec.training.keep_every,
    }
    sparsest = math.ceil(steps / MAX_MEASUREMENTS)
    return {field: sparsest for field, every in intervals.items() if every and every < sparsest}


def phase_lengths(spec: StudySpec) -> dict[str, int]:
    """Returns the updates under each phase name, in the first arm that has it.

    Phases that a fork inherits do not count.
    """
    lengths: dict[str, int] = {}
    for arm in spec.arms:
        phases = [span.phase for span in spec.trained_spans(arm)]
        for phase in phases:
            lengths.setdefault(phase.name, sum(p.steps for p in phases if p.name == phase.name))
    return lengths


def _check_names(spec: StudySpec, field: str) -> None:
    """Refuses a path with an unknown phase, arm, stream or reading.

    A mistyped name would add a stream or a reading that nothing uses, and pass unnoticed.
    """
    match split_path(field):
        case ["phases", name, *_]:
            require_known(field, [name], phase_lengths(spec))
        case ["arms", _, "phases", _, "steps"]:
            raise CritperiodError(
                f"{field}: arms must stay equally long, so give a length as phases.NAME.steps; "
                f"the phases are {', '.join(phase_lengths(spec))}"
            )
        case ["arms" | "streams" | "readings" as table, name, *_]:
            require_known(field, [name], getattr(spec, table))


def _paths(spec: StudySpec, path: list[str]) -> list[list[str]]:
    """Returns the path, or for `phases.NAME` its path in every arm that has the phase."""
    if path[0] != "phases" or len(path) == 1:
        return [path]
    having = (name for name, arm in spec.arms.items() if path[1] in [p.name for p in arm.phases])
    return [["arms", arm, *path] for arm in having]


def _with_value(node: object, path: Sequence[str], value: object, field: str) -> object:
    """Returns a copy of `node` with `value` at `path`.

    It turns only the objects on the path into plain data, since a dump leaves fields out.
    """
    if not path:
        if isinstance(node, tuple) and not isinstance(value, list | tuple):  # one item for a list
            return [] if value is None else [value]
        return value
    key, *rest = path
    if isinstance(node, list | tuple):
        items = [dict(item) if isinstance(item, BaseModel) else item for item in node]
        names = [item.get("name") if isinstance(item, dict) else None for item in items]
        places = [index for index, name in enumerate(names) if key in (str(index), name)]
        if not places:
            raise CritperiodError(f"{field}: that list of {len(items)} has no item {key!r}")
        return [
            _with_value(item, rest, value, field) if index in places else item
            for index, item in enumerate(node)
        ]
    if not (node is None or isinstance(node, BaseModel | dict)):
        raise CritperiodError(f"{field}: what comes before {key!r} is a single value")
    fields = dict(node or {})
    return fields | {key: _with_value(fields.get(key), rest, value, field)}


def _with_length(spec: StudySpec, name: str | None, steps: object) -> StudySpec:
    """Returns an unchecked spec in which every arm grows or shrinks by the same number of updates.

    An arm changes its phases of that name, or else the phase that it is in at the time. Without a
    name it changes all of them. A length of 0 removes the phase.
    """
    if type(steps) is not int or not 0 <= steps <= MAX_STEPS:
        raise CritperiodError(f"a length is a whole number from 0 to {MAX_STEPS:,}")
    lengths = phase_lengths(spec)
    if name and name not in lengths:
        raise CritperiodError("another length of 0 has removed that phase")
    change = steps - (lengths[name] if name else spec.updates)
    spans_to_resize = {
        label: [span for span in spec.trained_spans(label) if name in (None, span.phase.name)]
        for label in spec.arms
    }
    end = next(span.end for spans in spans_to_resize.values() for span in spans)
    if spec.matched and not name:
        # Rounded stream by stream between two readings, matched arms get the same shares.
        cuts = sorted(spec.readings.values())
        for spans in spans_to_resize.values():
            spans.sort(key=lambda span: (bisect_left(cuts, span.end), span.phase.streams))
    arms = {}
    for label, arm in spec.arms.items():
        indices = [*map(arm.spans.index, spans_to_resize[label])] or [_index_at(arm, end)]
        arms[label] = _resized(arm, indices, change)
        if empty := [phase.name for phase in arms[label].phases if phase.steps < min(steps, 1)]:
            raise CritperiodError(f"the phase {empty[0]} of arm {label} is too short for that")
    readings = {reading: _moved_reading(spec, arms, reading) for reading in spec.readings}
    for label, arm in arms.items():
        if not (phases := tuple(phase for phase in arm.phases if phase.steps)):
            raise CritperiodError(f"arm {label} would have no updates")
        arms[label] = arm.changed(phases=phases)
    return spec.changed(arms=arms, readings=readings)


def _index_at(arm: Arm, step: int) -> int:
    return next(index for index, span in enumerate(arm.spans) if step <= span.end)


def _resized(arm: Arm, indices: list[int], change: int) -> Arm:
    """Adds `change` updates to the phases at `indices`, which keep their proportions."""
    ends = [0, *accumulate(arm.phases[index].steps for index in indices)]
    scaled = [round(end * (ends[-1] + change) / ends[-1]) for end in ends]
    phases = list(arm.phases)
    for index, (start, end) in zip(indices, pairwise(scaled), strict=True):
        phases[index] = phases[index].changed(steps=end - start)
    return arm.changed(phases=tuple(phases))


def _moved_reading(spec: StudySpec, resized: dict[str, Arm], reading: str) -> int:
    """Returns a reading's step in the resized arms.

    A reading at the end of a phase stays there. One within a phase keeps its share of it.
    """
    step = spec.readings[reading]
    places = [
        (arm.spans[_index_at(arm, step)], resized[label].spans[_index_at(arm, step)])
        for label, arm in spec.arms.items()
    ]
    ends = {new.end for old, new in places if old.end == step}
    if len(ends) > 1:
        raise CritperiodError(
            f"readings.{reading} ends a phase in several arms, and those would no longer end "
            "together; remove that reading, or vary another phase"
        )
    old, new = places[0]
    within = round((step - old.start) * new.phase.steps / old.phase.steps)
    return ends.pop() if ends else min(new.start + max(1, within), new.end)
