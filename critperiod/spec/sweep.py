"""A sweep: one study, and up to four axes along which it varies.

An axis is a field with several values, or a list of named choices that each set several fields.
A *cell* is the study with one value from each axis.
"""

import hashlib
import json
import math
import re
from collections.abc import Collection, Iterable, Mapping
from itertools import combinations, product
from typing import NamedTuple, Self

from pydantic import Field, JsonValue, model_validator
from pydantic_core import to_jsonable_python

from critperiod.errors import CritperiodError, about
from critperiod.spec.base import Name, Spec
from critperiod.spec.files import LABELS, changed_fields, design_digest
from critperiod.spec.ineffective import (
    has_effect,
    refuse_ineffective_settings,
    refuse_unimpaired_dictionaries,
)
from critperiod.spec.model import CATT_START, FEATURE_START, UNFAIR_START
from critperiod.spec.overrides import (
    Overrides,
    expand_field,
    only_arms,
    resized_phase,
    split_path,
    with_fields,
)
from critperiod.spec.study import StudySpec
from critperiod.spec.typed import (
    Seeds,
    as_seeds,
    format_numbers,
    format_value,
    parse_numbers,
    parse_values,
)

MAX_AXES, MAX_VALUES, MAX_CELLS = 4, 12, 64
MAX_RUNS, MAX_UPDATES = 10_000, 10_000_000

# For each field, its values or their text. Or for a name of one's own, the fields of each choice.
Vary = Mapping[str, str | Iterable[object]]

_TITLES = {"training.rate": "learning rate", "training.decay": "weight decay"}
_TABLES = ("model", "training", "phases", "streams", "arms")  # a title is clear without them


def field_title(field: str) -> str:
    """Returns a field's path in words, such as "learning rate" for `training.rate`."""
    if phase := resized_phase(field):
        return f"{phase} updates"
    words = (part for part in split_path(field) if part not in _TABLES)
    return _TITLES.get(field) or " ".join(words).replace("_", " ") or field


def column_of(field: str) -> str:
    """Returns an axis' column in a table. A name of one's own must not replace another column."""
    is_path = split_path(field)[0] in {*StudySpec.model_fields, "phases", "steps"}
    return field if is_path else f"choice.{field}"


class Axis(Spec):
    """What a sweep varies: a field with its values, or named choices with the fields of each."""

    field: str = Field(max_length=200)  # with `choices`, only the name of the axis
    values: tuple[JsonValue, ...]
    choices: dict[Name, dict[str, JsonValue]] = Field({}, exclude_if=lambda choices: not choices)

    @model_validator(mode="after")
    def _names_its_choices(self) -> Self:
        if self.choices and list(self.choices) != list(self.values):
            raise CritperiodError(f"{self.field}: its values must be the names of its choices")
        for (name, fields), (other, others) in combinations(self.choices.items(), 2):
            if fields == others:
                raise CritperiodError(f"the choices {name} and {other} set the same")
        return self

    @property
    def varied(self) -> list[str]:
        """The paths of the study's fields that it sets."""
        return sorted({field for value in self.values for field in self.overrides(value)})

    def overrides(self, value: JsonValue) -> Overrides:
        """Returns the study's fields that one of its values sets."""
        return dict(self.choices[str(value)]) if self.choices else {self.field: value}

    @property
    def title(self) -> str:
        return field_title(self.field)

    @property
    def labels(self) -> list[str]:
        return [format_value(value) for value in self.values]

    def joined(self, other: "Axis") -> "Axis":
        """Returns an axis with the values of both. If it gains numbers, they are sorted."""
        pairs = zip(self.labels + other.labels, self.values + other.values, strict=True)
        values = list(dict(pairs).values())
        numbers = [value for value in values if isinstance(value, int | float)]
        in_order = len(numbers) == len(values) > len(self.values)
        ordered = tuple(sorted(numbers) if in_order else values)
        return self.changed(values=ordered, choices=self.choices | other.choices)

    def fits(self, other: "Axis") -> bool:
        """Whether both vary the same thing, and a value that both have means the same."""
        shared = self.choices.keys() & other.choices.keys()
        is_alike = (self.field, bool(self.choices)) == (other.field, bool(other.choices))
        return is_alike and all(self.choices[name] == other.choices[name] for name in shared)


class CellSpec(NamedTuple):
    """One value from each axis of a sweep, and the study that they give."""

    name: str  # of its folder
    values: dict[str, JsonValue]
    study: StudySpec | None  # None if these values do not fit together
    why_invalid: str = ""

    @property
    def title(self) -> str:
        return ", ".join(f"{field_title(f)} {format_value(v)}" for f, v in self.values.items())

    @property
    def runs(self) -> list[tuple[str, int]]:
        """Each arm with each seed."""
        return [*product(self.study.arms, parse_numbers(self.study.seeds))] if self.study else []

    @property
    def updates(self) -> int:
        return len(self.runs) * self.study.updates if self.study else 0


class SweepSpec(Spec):
    """The design of a sweep: a study, and the axes along which its cells differ."""

    study: StudySpec  # its name, title, description and seeds are the sweep's
    axes: tuple[Axis, ...]
    catt_start: dict[str, str] = CATT_START  # for a CATT that an axis adds, also in later cells

    @model_validator(mode="before")
    @classmethod
    def _upgrade(cls, data: object) -> object:
        """Turns format 1's `older` into `catt_start`. A job stores a sweep without an index."""
        match data:
            case {"older": is_older, **rest}:
                if "catt" not in str(rest.get("axes")):
                    return rest
                return rest | {"catt_start": UNFAIR_START if is_older else FEATURE_START}
        return data

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        if not 1 <= len(self.axes) <= MAX_AXES:
            raise CritperiodError(f"vary: a sweep has 1 to {MAX_AXES} axes, not {len(self.axes)}")
        for axis in self.axes:
            for field in axis.varied:
                if split_path(field)[0] in LABELS:
                    raise CritperiodError(f"{field}: it is the same for all cells of a sweep")
            if not 1 <= (count := len(axis.values)) <= MAX_VALUES:
                raise CritperiodError(f"{axis.field}: give 1 to {MAX_VALUES} values, not {count}")
            if len(set(axis.labels)) < count:
                raise CritperiodError(f"{axis.field}: a value is given twice")
        for first, second in combinations(self.axes, 2):
            for earlier, later in product(first.varied, second.varied):
                paths = zip(split_path(earlier), split_path(later), strict=False)
                if all(a == b for a, b in paths):
                    raise CritperiodError(f"{later}: another axis varies it already")
        if (cells := math.prod(len(axis.values) for axis in self.axes)) > MAX_CELLS:
            raise CritperiodError(f"vary: {cells} cells, but the limit is {MAX_CELLS}")
        return self

    @property
    def fields(self) -> list[str]:
        return [axis.field for axis in self.axes]

    @property
    def seeds(self) -> tuple[int, ...]:
        return parse_numbers(self.study.seeds)

    def cells(self) -> list[CellSpec]:
        """Returns every combination of values. The last axis changes fastest."""
        grid = product(*(axis.values for axis in self.axes))
        return [self.cell(dict(zip(self.fields, values, strict=True))) for values in grid]

    def joined(self, later: "SweepSpec") -> "SweepSpec":
        """Returns this design, with the values and seeds of both, and the labels of `later`."""
        by_field = {axis.field: axis for axis in later.axes}
        seeds = format_numbers({*self.seeds, *later.seeds})
        axes = [axis.joined(by_field[axis.field]) for axis in self.axes]
        study = with_fields(self.study, later.study.model_dump(include=LABELS) | {"seeds": seeds})
        return self.parse({"study": study, "axes": axes, "catt_start": self.catt_start})

    def differences(self, other: "SweepSpec") -> list[str]:
        """Returns what makes `other` another sweep. More values and more seeds do not."""
        axes_fit = self.fields == other.fields and all(map(Axis.fits, self.axes, other.axes))
        other_axes = [] if axes_fit else ["choice of axes"]
        return other_axes + changed_fields(self.study, other.study)

    def equals(self, other: "SweepSpec") -> bool:
        """Whether both are one sweep, apart from labels, seeds and the order of values."""
        values = [[set(axis.labels) for axis in each.axes] for each in (self, other)]
        return values[0] == values[1] and not self.differences(other)

    def cell(self, values: dict[str, JsonValue]) -> CellSpec:
        """Returns the cell with these values. If they do not fit together, it has no study."""
        cell = CellSpec("_".join(map(_folder_part, values, values.values())), values, None)
        labels = {
            "name": f"{self.study.name[:41]}-{_digest(cell.name)}",
            "title": cell.title[:120],
            "description": f"One cell of a sweep, with {cell.title}."[:1000],
        }
        overrides: Overrides = {}
        for axis in self.axes:
            overrides |= axis.overrides(values[axis.field]) if axis.field in values else {}
        try:
            study = with_fields(self.study, {**overrides, **labels}, self.catt_start)
        except CritperiodError as error:
            return cell._replace(why_invalid=str(error))
        return cell._replace(study=study)


def design_sweep(
    study: StudySpec,
    vary: Vary,
    seeds: Seeds | None = None,
    fixed: Mapping[str, object] | None = None,
    arms: Collection[str] | None = None,
) -> SweepSpec:
    """Returns a checked sweep of `study`, under a name made from its content.

    `fixed` changes fields for all cells, and `arms` are those to keep.
    """
    fixed = dict(fixed or {})
    if isinstance(arms, str):
        arms = [arm.strip() for arm in arms.split(",")]
    if seeds is not None:
        fixed["seeds"] = format_numbers(as_seeds(seeds))
    axes = [_axis(*item) for item in vary.items()]
    varied = {field for axis in axes for field in axis.varied}
    if both := sorted(varied.intersection(map(expand_field, fixed)) - LABELS):
        raise CritperiodError(f"{both[0]}: it cannot be both set and varied")
    start = with_fields(study, only_arms(study, arms)) if arms else study
    base = with_fields(start, fixed)
    sweep = SweepSpec.parse({"study": base, "axes": axes})
    check_cells(sweep)
    for field in (field for field in fixed if field not in LABELS):
        try:
            without = with_fields(start, {k: v for k, v in fixed.items() if k != field})
        except CritperiodError:  # the others fit only together with it
            continue
        others = sweep.changed(study=without).cells()
        _refuse_if_ineffective(field, zip(others, sweep.cells(), strict=True))
    # Other values make another sweep. They join this one only if it is named.
    content = design_digest(base) + repr([(each.field, sorted(each.labels)) for each in sweep.axes])
    content += "".join(json.dumps(axis.choices, sort_keys=True) for axis in axes if axis.choices)
    labels = {
        "name": f"{study.name[:35]}-sweep-{_digest(content)}",
        "title": f"{study.name} over {' × '.join(axis.title for axis in sweep.axes)}"[:120],
        "description": "",
        "related": {},
    }
    return sweep.changed(study=with_fields(base, {k: labels[k] for k in labels if k not in fixed}))


def check_cells(sweep: SweepSpec) -> None:
    """Raises an error if a value fits in no cell, or the sweep is past the limits of size."""
    cells = sweep.cells()
    _check_values(sweep, cells)
    runs, updates = sum(len(cell.runs) for cell in cells), sum(cell.updates for cell in cells)
    if runs > MAX_RUNS or updates > MAX_UPDATES:
        raise CritperiodError(
            f"this sweep has {runs:,} runs and {updates:,} updates, but the limits are "
            f"{MAX_RUNS:,} and {MAX_UPDATES:,}; take fewer values or seeds, or shorter phases"
        )


def refuse_ineffective_axes(sweep: SweepSpec) -> None:
    """Raises an error if an axis, or a setting of the study, changes nothing."""
    refuse_ineffective_settings(sweep.study)
    cells = sweep.cells()
    for study in filter(None, (cell.study for cell in cells)):
        refuse_unimpaired_dictionaries(study)
    for field in sweep.fields:
        others = (sweep.cell({k: v for k, v in c.values.items() if k != field}) for c in cells)
        _refuse_if_ineffective(field, zip(others, cells, strict=True))


def _refuse_if_ineffective(field: str, cells: Iterable[tuple[CellSpec, CellSpec]]) -> None:
    """Raises an error if `field` changes the spec of a cell, and the training of none.

    `cells` are pairs: each cell without `field`, and with it.
    """
    pairs = [(without.study, given.study) for without, given in cells]
    if any(has_effect(without, given) for without, given in pairs):
        return
    if any(without and given and changed_fields(without, given) for without, given in pairs):
        raise CritperiodError(
            f"{field}: it would change nothing, as every arm overrides it or has no use for it"
        )


def _check_values(sweep: SweepSpec, cells: list[CellSpec]) -> None:
    """Refuses a value that fits in no cell. Two that only clash leave one cell empty."""
    wrong_alone: list[str] = []
    wrong_here: list[str] = []
    for field, value in ((axis.field, value) for axis in sweep.axes for value in axis.values):
        label = format_value(value)
        with_value = [cell for cell in cells if format_value(cell.values[field]) == label]
        if not any(cell.study for cell in with_value):
            alone = sweep.cell({field: value}).why_invalid
            why = (alone or with_value[0].why_invalid).removeprefix(f"{field}: ")
            (wrong_alone if alone else wrong_here).append(f"{field}={label}: {why}")
    # One wrong field spoils every value of the other axis too, so it is named first.
    if mistakes := wrong_alone + wrong_here:
        raise CritperiodError(mistakes[0])


def _axis(field: str, values: str | Iterable[object]) -> Axis:
    path = expand_field(field)
    if isinstance(values, str):
        values = parse_values(values, field)
    try:
        given = dict(values) if isinstance(values, Mapping) else list(values)
        # NumPy's numbers are what a notebook has at hand, and they offer `tolist`.
        plain = to_jsonable_python(given, fallback=lambda value: value.tolist())
    except (TypeError, AttributeError):
        raise CritperiodError(f"{field}: give a list of plain values, as [0.001, 0.003]") from None
    if isinstance(plain, list):
        return Axis.parse({"field": path, "values": plain})
    if not all(isinstance(fields, dict) for fields in plain.values()):
        example = '{"slow": {"training.rate": 0.0003}}'
        raise CritperiodError(f"{field}: give each choice the fields that it sets, as {example}")
    choices = {
        name: {expand_field(each): value for each, value in fields.items()}
        for name, fields in plain.items()
    }
    with about(field):
        return Axis.parse({"field": field, "values": list(choices), "choices": choices})


def _folder_part(field: str, value: JsonValue) -> str:
    """Returns a value's part of a cell's folder name, such as `rate-0.001`.

    Values that a folder's name cannot spell are told apart by a digest.
    """
    short = resized_phase(field) or split_path(field)[-1].replace("_", "-")
    text = f"{short}-{format_value(value)}"
    plain = "-".join(re.findall(r"[a-z0-9]+(?:\.\d+)?", text))[:32].rstrip(".-")
    return plain if plain == text else f"{plain}-{_digest(text)}".lstrip("-")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:6]
