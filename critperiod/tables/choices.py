"""What a user says about her table, the columns and rows that are then taken, and their report."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import eq, ge, gt, le, lt, ne
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ValidationError

from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.tables.table import Layout, Table, quote, quote_all, tidy

OFF = "none"  # in place of a column: this role has none, whatever the names suggest
MAX_PARTS = 100

_NOTES_AT_EACH_END = 6  # the first are about single rows, and the last about them all
# A question offers these too, as a command has them for flags.
_OPPOSITES = {"no_header": "header", "no_totals": "totals", "higher_is_better": "lower_is_better"}
_OPERATORS = {">=": ge, "<=": le, "!=": ne, "==": eq, "=": eq, ">": gt, "<": lt}
_COMPARISON = re.compile(
    rf"""([^<>=!]+)({"|".join(_OPERATORS)})\s*(?:"([^"]*)"|'([^']*)'|([^<>=]*))"""
)
# By the start of the type that pydantic gives an error.
_WANTED = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "greater_than_equal": "{ge:g} or more",
    "greater_than": "more than {gt:g}",
    "string": "text",
    "tuple": "a list",
}

ColumnName = Annotated[
    str, BeforeValidator(str)
]  # of a column: also a dotted path, or a position from 0
ColumnNames = Annotated[
    tuple[ColumnName, ...],
    BeforeValidator(lambda one: [one] if isinstance(one, str | int) else one),
]


class TableChoices(BaseModel, frozen=True, extra="forbid"):
    """Those that any table has. A kind of table adds one for each role of its columns."""

    sheet: ColumnNames = ()
    header: bool | None = None  # whether the table's first row names the columns
    header_row: int | None = None  # the line or row that does, from 1
    encoding: str = ""
    delimiter: str = ""
    totals: bool | None = None  # whether rows that are labeled as totals or means are such
    where: str = ""
    by: ColumnName = ""
    breaks_down: ClassVar[bool] = True  # whether `by` means anything for this kind

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Checks the options that a user gave. None leaves a choice open."""
        options = {name: value for name, value in given.items() if value is not None}
        for name, opposite in _OPPOSITES.items():
            if (value := options.pop(name, None)) is None:
                continue
            if value not in (True, False):
                raise AmbiguousInput(
                    f"{name} must be true or false, not {quote(str(value))}.", name
                )
            if options.setdefault(opposite, not value) != (not value):
                raise CritperiodError(f"{opposite} and {name} contradict each other; give only one")
        try:
            return cls(**options)
        except ValidationError as error:
            raise _in_plain_words(error) from None

    @classmethod
    def from_mapping(cls, arguments: Mapping[str, Any]) -> Self:
        return cls.of(**{name: arguments.get(name) for name in cls.model_fields})

    def named_columns(self) -> list[str]:
        """Chosen columns that help to find the header."""
        return []


def _in_plain_words(error: ValidationError) -> CritperiodError:
    """Rewords the first of pydantic's complaints for a user."""
    first = error.errors()[0]
    option, details = str(first["loc"][0]), first.get("ctx", {})
    if isinstance(cause := details.get("error"), CritperiodError):
        return cause
    wanted = next((words for kind, words in _WANTED.items() if first["type"].startswith(kind)), "")
    if not wanted:
        return CritperiodError(f"there is no option {quote(option)} for this kind of table")
    given = quote(str(first["input"]))
    said = f"the {option.replace('_', ' ')} must be {wanted.format(**details)}, not {given}."
    return AmbiguousInput(said, option)


class ColumnRoles:
    """Hands out a table's columns: first those that were chosen, and then by their names."""

    def __init__(self, table: Table, layout: Layout, chosen: Mapping[str, Iterable[str]]) -> None:
        """`chosen` has a column, or several, for each role."""
        self._table, self._layout = table, layout
        self.chosen = {
            role: [table.pick(name) for name in names if not self._is_off(name)]
            for role, given in chosen.items()
            if (names := [*filter(None, [given] if isinstance(given, str) else given)])
        }
        self.free = [c for c in table.columns if all(c not in its for its in self.chosen.values())]

    def named(self, role: str) -> list[str]:
        """The columns that are not chosen, and whose names fit. An empty one is no rival."""
        found = [column for column in self.free if self._layout.role_of(column) == role]
        filled = [column for column in found if found[1:] and any(self._table.labels(column))]
        return filled or found[:1]

    def settle(
        self, option: str, rivals: list[list[str]], same: Callable[[str], str] = str
    ) -> list[str]:
        """Of several ways to fill a role, one is taken only if they never disagree.

        Joined files may name it differently in different rows, and then all are taken.
        """
        if len(rivals) < 2:
            return rivals[0] if rivals else []
        table, columns = self._table, [column for rival in rivals for column in rival]
        rows = [[*zip(*(map(same, table.labels(c)) for c in its), strict=True)] for its in rivals]
        if all(each == rows[0] for each in rows):
            return rivals[0]
        if all(sum(map(any, row)) < 2 for row in zip(*rows, strict=True)):
            return columns
        asked = f"which of {quote_all(columns)} is the {option.replace('_', ' ')}?"
        raise AmbiguousInput(f"{asked} {table.preview()}", option)

    def ids(self) -> list[str]:
        """A column by another name than id is taken only if it tells the rows apart."""
        if "id" in self.chosen:
            return self.chosen["id"]
        found = self.named("id")
        if plainly := [[column] for column in found if tidy(column) == "id"]:
            return self.settle("id", plainly)
        found += filter(self._table.is_index, self.free[:1])
        labels = {column: self._table.labels(column) for column in found}
        return [c for c, its in labels.items() if all(its) and len(set(its)) == len(its)][:1]

    def _is_off(self, name: str) -> bool:
        return name.casefold() == OFF and name not in self._table.columns


class ColumnReport(NamedTuple):
    """How a table was read."""

    taken: dict[str, list[str]]  # by role
    ignored: list[str]
    notes: list[str]

    def summary(self) -> dict[str, Any]:
        """A role has its column's name, or a list if it has several."""
        taken = {role: names if names[1:] else names[0] for role, names in self.taken.items()}
        return {"columns": taken, "ignored": self.ignored, "notes": list(self.notes)}


def describe_columns(summary: dict[str, Any]) -> list[str]:
    taken = []
    for role, names in summary["columns"].items():
        in_words = re.sub("_(?=[a-z]+$)", " ", role)  # a code such as c0_i0 stays as it is
        columns = quote_all([names] if isinstance(names, str) else names, " and ")
        taken.append(columns if names == role else f"{columns} as {in_words}")
    notes, shown = summary["notes"], _NOTES_AT_EACH_END
    if (more := len(notes) - 2 * shown) > 1:
        notes = [*notes[:shown], f"And {more:,} more such notes.", *notes[-shown:]]
    left = quote_all(summary["ignored"]) or "none"
    return [f"Columns taken: {', '.join(taken)}. Left: {left}.", *notes]


class Selection:
    """The rows that `where` keeps, and their labels in the column to break results down `by`."""

    def __init__(self, table: Table, choices: TableChoices) -> None:
        self._table, self._used, self._notes = table, dict[str, list[str]](), list[str]()
        self.rows, self._labels = list(range(len(table.frame))), list[str]()
        if where := choices.where.strip():
            column, self.rows = _where(table, where)
            self._used["where"] = [column]
            self._notes = [f"Kept {len(self.rows):,} of {len(table.frame):,} rows: {quote(where)}."]
        if choices.by:
            column = table.pick(choices.by)
            self._used["by"], self._labels = [column], table.labels(column)
            if (count := len(set(self.labels(self.rows)))) > MAX_PARTS:
                raise CritperiodError(
                    f"{quote(column)} has {count:,} values; results break down by {MAX_PARTS} at "
                    "most"
                )

    def labels(self, rows: Iterable[int]) -> list[str]:
        """Empty if results are not broken down."""
        return [self._labels[row] for row in rows if self._labels]

    def report(self, taken: Mapping[str, Iterable[str]], notes: Iterable[str]) -> ColumnReport:
        """With the columns that the caller took, by role, and its own notes."""
        table, offered = self._table, {**taken, **self._used}
        roles = {
            role: found for role, names in offered.items() if (found := [*filter(None, names)])
        }
        left = (name for name in table.columns if all(name not in its for its in roles.values()))
        ignored = [
            name for name in left if not name.isdigit() or any(table.labels(name, slice(200)))
        ]
        return ColumnReport(roles, ignored, [*table.notes, *self._notes, *notes])


def indices_by_label(labels: Sequence[str]) -> dict[str, list[int]]:
    """The indices that have each label, with the labels in order."""
    found: dict[str, list[int]] = {}
    for index, label in enumerate(labels):
        found.setdefault(label, []).append(index)
    order = sorted(found, key=lambda label: (_number(label) is None, _number(label) or 0, label))
    return {label: found[label] for label in order}


def _where(table: Table, text: str) -> tuple[str, list[int]]:
    """The text is matched against a pattern, and never run."""
    if not (match := _COMPARISON.fullmatch(text)):
        raise CritperiodError(
            f"{quote(text)} is not one comparison, such as votes>=2 or type=swap. "
            "It takes a column, one of = != < <= > >=, and a value."
        )
    column, compare = table.pick(match[1].strip()), _OPERATORS[match[2]]
    value = match[3] or match[4] or (match[5] or "").strip()
    limit, ordered = _number(value), compare not in (eq, ne)
    if ordered and limit is None:
        raise CritperiodError(f"{match[2]} compares numbers, and {quote(value)} is none")
    fields, kept = table.categories(column), []
    for field in fields.categories:
        number = None if limit is None else _number(field)
        if ordered and number is None and field not in ("", "NaN"):
            place = table.place(int(np.argmax(fields == field)))
            raise CritperiodError(f"{place}: {column} is {quote(field)}, not a number")
        sides: Any = (field.casefold(), value.casefold()) if number is None else (number, limit)
        if (number is not None or not ordered) and compare(*sides):
            kept.append(field)
    if not (rows := np.flatnonzero(fields.isin(kept)).tolist()):
        raise CritperiodError(f"no row has {quote(text)}")
    return column, rows


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None
