"""Another model's scores, in wide or long rows, for two images a group or for one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from critperiod.errors import CritperiodError, about
from critperiod.foils.sets import is_set_name, key_of, split_key
from critperiod.foils.words import words_of
from critperiod.tables.numbers import read_numbers
from critperiod.tables.reading import read_table
from critperiod.tables.selecting import select
from critperiod.tables.table import (
    Choices,
    Columns,
    Layout,
    Table,
    UnclearColumns,
    as_text,
    quote,
)

if TYPE_CHECKING:
    from pandas import DataFrame

# Files name the caption first, and score tables the image: this order is a table's, flattened.
CELLS = ("c0_i0", "c1_i0", "c0_i1", "c1_i1")

SCORES = Layout(
    {
        "id": ["id", "key", "pair_id", "index", "Unnamed: 0"],
        "c0_i0": ["c0_i0", "caption_score", "positive_score", "true_score", "pos_score"],
        "c1_i0": ["c1_i0", "foil_score", "negative_score", "false_score", "neg_score"],
        **{name: [name] for name in (*CELLS[2:], "label", "score", "type", "set")},
    },
    advice="Scores need id, c0_i0, c0_i1, c1_i0 and c1_i1, or label (such as 7_c0_i1) and score. "
    "With one image, they need id, caption_score and foil_score.",
    max_rows=400_000,
)

_LARGEST = 1e100  # beyond it, sums of squares overflow
_TEXTS = ("caption", "foil")  # the columns in which saved scores repeat their pairs
_SIDES = dict.fromkeys(("c", "c0", "caption"), CELLS[0]) | dict.fromkeys(
    ("f", "c1", "foil"), CELLS[1]
)
_CELL_NAMES = _SIDES | {cell: cell for cell in CELLS}
_LABEL = re.compile(rf"(.+?)_({'|'.join(_CELL_NAMES)})", re.IGNORECASE)


@dataclass(frozen=True)
class Scored:
    ids: list[str]
    scores: NDArray[np.float64]  # (group, image, caption), with one image or two
    set_name: str = ""  # of the exported groups that they are for, if that is known
    labels: list[str] = field(default_factory=list)  # to break results down by
    texts: dict[str, list[str]] = field(default_factory=dict)  # by id, if its pair's are known

    def check_texts(self, others: Mapping[str, list[str]]) -> None:
        """Most files count their ids from 0, so a shared id need not mean a shared pair."""
        for key in (key for key in self.ids if key in self.texts and key in others):
            for ours, theirs in zip(self.texts[key], others[key], strict=True):
                if words_of(ours) != words_of(theirs):
                    raise CritperiodError(
                        f"these are not the same pairs: id {quote(key)} has {quote(ours)} in one "
                        f"file and {quote(theirs)} in the other"
                    )

    def table(self) -> "DataFrame":
        """As wide rows."""
        from pandas import DataFrame

        cells = dict(zip(CELLS, self.scores.reshape(len(self.ids), -1).T, strict=False))
        named = {"set": self.set_name} if self.set_name else {}
        return DataFrame({"id": self.ids} | dict(sorted(cells.items())) | named)


class _Entry(NamedTuple):
    row: int
    key: str
    cell: str
    text: str


def read_scores(
    data: "bytes | DataFrame", name: str, choices: Choices | None = None
) -> tuple[Scored, Columns]:
    with about(name):
        choices = choices or Choices()
        return scores_in(read_table(data, SCORES, choices), choices)


def scores_in(table: Table, choices: Choices) -> tuple[Scored, Columns]:
    columns, selection = _score_columns(table, choices), select(table, choices)
    groups = _grouped(table, _entries(table, columns, selection.rows))
    two_images = any(cell in cells for cells in groups.values() for cell in CELLS[2:])
    wanted = CELLS if two_images else CELLS[:2]
    for key, cells in groups.items():
        if len(cells) < len(wanted):
            missing = ", ".join(sorted(set(wanted) - cells.keys()))
            raise CritperiodError(f"id {quote(key)} is missing {missing}")
    entries = [cells[cell] for cells in groups.values() for cell in wanted]
    keys, scores = list(groups), _numbers(table, entries, columns).reshape(len(groups), -1, 2)
    notes = list(selection.notes)
    if _ends_in_summary(keys, scores):
        place = table.places[entries[-1].row]
        notes.append(f"Left out {place}, which is a summary: {quote(keys.pop())}.")
    rows = [groups[key][CELLS[0]].row for key in keys]
    labels = [selection.labels[row] for row in rows if selection.labels]
    taken = {role: [name] for role, name in columns.items()} | selection.columns
    texts = []
    if set(_TEXTS) <= set(table.columns) - set(columns.values()):
        captions, foils = map(table.labels, _TEXTS)
        texts = [[captions[row], foils[row]] for row in rows]
        taken |= {name: [name] for name in _TEXTS}
    return named_scores(keys, scores[: len(keys)], labels, texts), table.read_as(taken, notes)


def named_scores(
    keys: Sequence[str], scores: NDArray[np.float64], labels: list[str], texts: list[list[str]]
) -> Scored:
    """Keys that all name one set become its name and plain ids."""
    sets, plain = zip(*map(split_key, keys), strict=True)
    name, ids = (sets[0], list(plain)) if len(set(sets)) == 1 else ("", list(keys))
    return Scored(ids, scores, name, labels, dict(zip(ids, texts, strict=False)))


def set_names(table: Table) -> tuple[str, list[str]]:
    """The column that names the set of exported groups, if there is one, and each row's set."""
    column = table.find(["set"])
    names = table.labels(column) if column else []
    return (column, names) if names and all(map(is_set_name, set(names))) else ("", [])


def _score_columns(table: Table, choices: Choices) -> dict[str, str]:
    found = {role: table.find(names) for role, names in SCORES.roles.items() if role != "set"}
    if not found["id"] and table.columns[0] == "0":  # pandas leaves its index without a name
        found["id"] = "0"
    chosen = {"id": [choices.id], CELLS[0]: choices.caption, CELLS[1]: choices.foil}
    for role, names in chosen.items():
        if len(names) > 1:
            raise CritperiodError("scores have one column for the caption, and one for the foil")
        if any(names):
            found[role] = table.pick(names[0])
    wide = ["id", *(CELLS if found[CELLS[2]] or found[CELLS[3]] else CELLS[:2])]
    layouts = [wide] if choices.caption or choices.foil else [wide, ["label", "score"]]
    layouts += [["id", "type", "score"]] * (len(layouts) > 1)
    roles = max(layouts, key=lambda roles: sum(bool(found[role]) for role in roles) / len(roles))
    if missing := [role for role in roles if not found[role]]:
        raise UnclearColumns(
            f"found no column {', '.join(missing)}. {SCORES.advice} Choose others with --id, "
            f"--caption and --foil, or score pairs with --model. {table.preview()}"
        )
    return {role: found[role] for role in roles} | {"set": set_names(table)[0]}


def _entries(table: Table, columns: dict[str, str], rows: list[int]) -> Iterator[_Entry]:
    values = {role: table.values(name) for role, name in columns.items() if name}
    for row in rows:
        place = table.places[row]
        texts = {role: as_text(cells[row], place, role).strip() for role, cells in values.items()}
        if "label" in texts:
            if not (label := _LABEL.fullmatch(texts["label"])):
                raise CritperiodError(
                    f"{place}: the label {quote(texts['label'])} is not like 7_c0_i1, 7_c or 7_f"
                )
            texts["id"], texts["type"] = label.groups()
        key = _key(texts["id"], texts.get("set", ""), place)
        if "score" not in texts:
            yield from (_Entry(row, key, cell, texts[cell]) for cell in CELLS if cell in texts)
        elif cell := _CELL_NAMES.get(texts["type"].lower()):
            yield _Entry(row, key, cell, texts["score"])
        else:
            raise CritperiodError(
                f"{place}: the type {quote(texts['type'])} is not caption or foil"
            )


def _key(text: str, set_name: str, place: str) -> str:
    if not text:
        raise CritperiodError(f"{place} has no id")
    if whole := re.fullmatch(r"(\d+)[.,]0+", text):  # a table of floats writes id 7 as 7.0
        text = whole[1]
    elif text.startswith(("'=", "'+", "'-", "'@")):  # as our own files keep it from being a formula
        text = text[1:]
    return key_of(set_name, text) if text.isdecimal() else text


def _grouped(table: Table, entries: Iterator[_Entry]) -> dict[str, dict[str, _Entry]]:
    groups: dict[str, dict[str, _Entry]] = {}
    for entry in entries:
        first = groups.setdefault(entry.key, {}).setdefault(entry.cell, entry)
        if first is not entry:
            raise CritperiodError(
                f"id {quote(entry.key)} is repeated: {table.places[first.row]} and "
                f"{table.places[entry.row]} both give its {entry.cell}"
            )
    return groups


def _numbers(table: Table, entries: list[_Entry], columns: dict[str, str]) -> NDArray[np.float64]:
    def place(index: int) -> str:
        return table.places[entries[index].row]

    numbers = np.array(read_numbers([entry.text for entry in entries], place, table.delimiter))
    for index in np.flatnonzero(~(np.abs(numbers) <= _LARGEST))[:1].tolist():
        _, key, cell, text = entries[index]
        problem = f"is {quote(text)}, not a finite number" if text else "is missing"
        name = columns.get(cell, cell)
        raise CritperiodError(f"{place(index)}: {name} of id {quote(key)} {problem}")
    return numbers


def _ends_in_summary(keys: list[str], scores: NDArray[np.float64]) -> bool:
    """In any language: after numbered rows, a named one that holds their sum or their mean."""
    numbered = [any(map(str.isdigit, key)) for key in keys]
    if len(keys) < 3 or numbered[-1] or not all(numbered[:-1]):
        return False
    summaries = scores[:-1].sum(0), scores[:-1].mean(0)
    return any(np.allclose(scores[-1], summary, 0.005, 0.005) for summary in summaries)
