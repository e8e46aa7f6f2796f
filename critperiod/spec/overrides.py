"""Changing a study by the dotted paths of its fields, such as `training.rate`.

A list's item is named by its index or its name. `phases.NAME` is the phase of that name in every
arm, and `phases.NAME.steps` its length.
"""

from collections.abc import Collection, Mapping, Sequence

from pydantic import BaseModel

from critperiod.errors import CritperiodError, about
from critperiod.spec.formats import in_newest_format
from critperiod.spec.lengths import phase_lengths, with_phase_length
from critperiod.spec.study import StudySpec

MAX_DEPTH = 12


def split_path(field: str) -> list[str]:
    parts = field.split(".")
    if not (all(parts) and field.isprintable() and len(parts) <= MAX_DEPTH):
        raise CritperiodError(f"{field!r} is not the path of a field, such as training.rate")
    return parts


def resized_phase(field: str) -> str | None:
    """The phase whose length `field` is."""
    match split_path(field):
        case ["phases", name] | ["phases", name, "steps"]:
            return name
    return None


def in_full(field: str) -> str:
    """`phases.NAME` is short for `phases.NAME.steps`."""
    return f"phases.{name}.steps" if (name := resized_phase(field)) else field


def with_fields(spec: StudySpec, values: Mapping[str, object], older: bool = False) -> StudySpec:
    """Checked once all are set, as some fit only together. `older` reads them as format 2 did."""
    for field in values:
        _check_names(spec, field)
    graded = (field for field in values if field.endswith(".color_loss"))  # it replaces grayscale
    values = {f"{field.rpartition('.')[0]}.grayscale": False for field in graded} | dict(values)
    lengths = {field: name for field in values if (name := resized_phase(field))}
    for field, name in lengths.items():
        with about(field):
            spec = with_phase_length(spec, name, values[field])
    changed: object = dict(spec)
    for field in (field for field in values if field not in lengths):
        for path in _paths(spec, split_path(field)):
            changed = _with(changed, path, values[field], field)
    return StudySpec.parse(in_newest_format(changed) if older else changed)


def with_arms(spec: StudySpec, kept: Collection[str]) -> StudySpec:
    """Without the other arms, and without the comparisons and roles that need them."""
    for arm in kept:
        _require("arms", arm, spec.arms)
    arms = {name: arm for name, arm in spec.arms.items() if name in kept}
    parent = spec.parent and spec.parent.changed(arms={a: spec.parent.arms[a] for a in arms})
    return StudySpec.parse(dict(comparisons_among(spec, kept)) | {"arms": arms, "parent": parent})


def comparisons_among(spec: StudySpec, kept: Collection[str]) -> StudySpec:
    """Only the comparisons and roles that need no other arm. The result is unchecked."""
    contrasts = tuple(pair for pair in spec.contrasts if set(pair) <= set(kept))
    matched = (tuple(arm for arm in group if arm in kept) for group in spec.matched)
    if roles := spec.roles:
        roles = roles.changed(
            therapy=roles.therapy if any(roles.therapy in pair for pair in contrasts) else None,
            size_control=roles.size_control if roles.size_control in kept else None,
            treatment=roles.treatment if contrasts[:1] == spec.contrasts[:1] else None,
        )
    return spec.changed(
        contrasts=contrasts,
        matched=tuple(group for group in matched if len(group) > 1),
        causal_tests=tuple(t for t in spec.causal_tests if {t.donor, t.recipient} <= set(kept)),
        roles=roles,
    )


def _check_names(spec: StudySpec, field: str) -> None:
    """A mistyped name would add a stream or a reading that nothing uses, and pass unnoticed."""
    match split_path(field):
        case ["phases", name, *_]:
            _require(field, name, phase_lengths(spec))
        case ["arms", _, "phases", _, "steps"]:
            raise CritperiodError(
                f"{field}: arms must stay equally long, so give a length as phases.NAME.steps; "
                f"the phases are {', '.join(phase_lengths(spec))}"
            )
        case ["arms" | "streams" | "readings" as table, name, *_]:
            _require(field, name, getattr(spec, table))


def _require(field: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise CritperiodError(f"{field}: {name!r} is not one of {', '.join(known)}")


def _paths(spec: StudySpec, path: list[str]) -> list[list[str]]:
    if path[0] != "phases" or len(path) == 1:
        return [path]
    having = (name for name, arm in spec.arms.items() if path[1] in [p.name for p in arm.phases])
    return [["arms", arm, *path] for arm in having]


def _with(node: object, path: Sequence[str], value: object, field: str) -> object:
    """Opens only what lies on the path. It reads the objects, since a dump leaves fields out."""
    if not path:
        lone_item = isinstance(node, tuple) and not isinstance(value, list | tuple)
        return [value] * (value is not None) if lone_item else value
    key, *rest = path
    if isinstance(node, list | tuple):
        items = [dict(item) if isinstance(item, BaseModel) else item for item in node]
        names = [item.get("name") if isinstance(item, dict) else None for item in items]
        places = [index for index, name in enumerate(names) if key in (str(index), name)]
        if not places:
            raise CritperiodError(f"{field}: that list of {len(items)} has no item {key!r}")
        return [
            _with(item, rest, value, field) if index in places else item
            for index, item in enumerate(node)
        ]
    if not (node is None or isinstance(node, BaseModel | dict)):
        raise CritperiodError(f"{field}: what comes before {key!r} is a single value")
    fields = dict(node or {})
    return fields | {key: _with(fields.get(key), rest, value, field)}
