"""Another model's scores, in wide or long rows, for two images a group or for one."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from critperiod.errors import CritperiodError, Question, about
from critperiod.foils.choices import FALSE, IMAGE, TRUE, Choices, Roles, table_of
from critperiod.foils.sets import is_set_name, key_of, split_key
from critperiod.foils.words import words_of
from critperiod.tables.columns import Columns, read_as
from critperiod.tables.numbers import read_numbers
from critperiod.tables.reading import describe_summary
from critperiod.tables.selecting import select
from critperiod.tables.table import Layout, Table, as_text, listed, quote, tidy

# Files name the caption first, and score tables the image: this order is a table's, flattened.
CELLS = ("c0_i0", "c1_i0", "c0_i1", "c1_i1")

_SCORE = "(score|logit|sim|similarity)"
SCORES = Layout(
    {
        "id": "id|key|pairid|index|unnamed:0",
        "c0_i0": f"c0i0|({TRUE}(caption)?|caption){_SCORE}|{_SCORE}({TRUE}|caption)",
        "c1_i0": f"c1i0|{FALSE}(caption)?{_SCORE}|{_SCORE}{FALSE}",
        **{name: tidy(name) for name in (*CELLS[2:], "label", "score", "type", "caption_id")},
        "caption": f"{TRUE}?caption",
        "foil": f"foil|{FALSE}caption",
        "image": IMAGE,
    },
    telling=(*CELLS, "score"),
    advice="Scores need id, c0_i0, c0_i1, c1_i0 and c1_i1, or label (such as 7_c0_i1) and score. "
    "With one image, they need caption_score and foil_score.",
    max_rows=400_000,
)

_LARGEST = 1e100  # beyond it, sums of squares overflow
_ABOUT = ("caption", "foil", "image", "caption_id")  # what a file may say of each score's pair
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
    images: dict[str, str] = field(default_factory=dict)  # likewise
    units: list[int] | None = None  # the groups of one caption share a number, if any has several
    has_ids: bool = True  # or else they are the rows' numbers

    def check_texts(self, others: Mapping[str, list[str]]) -> None:
        """Most files count their ids from 0, so a shared id need not mean a shared pair."""
        for key in (key for key in self.ids if key in self.texts and key in others):
            for ours, theirs in zip(self.texts[key], others[key], strict=True):
                if words_of(ours) != words_of(theirs):
                    raise CritperiodError(
                        f"these are not the same pairs: id {quote(key)} has {quote(ours)} in one "
                        f"file and {quote(theirs)} in the other"
                    )

    def table(self) -> pd.DataFrame:
        """As wide rows."""
        cells = dict(zip(CELLS, self.scores.reshape(len(self.ids), -1).T, strict=False))
        more = {"set": self.set_name, "caption_id": self.units}
        known = {name: value for name, value in more.items() if value}
        return pd.DataFrame({"id": self.ids} | dict(sorted(cells.items())) | known)


class _Entry(NamedTuple):
    row: int
    key: str
    cell: str
    text: str


def read_scores(
    data: bytes | pd.DataFrame, name: str, choices: Choices | None = None
) -> tuple[Scored, Columns]:
    with about(name):
        choices = choices or Choices()
        return scores_in(table_of(data, SCORES, choices), choices)


def scores_in(table: Table, choices: Choices) -> tuple[Scored, Columns]:
    columns, told = _score_columns(table, choices)
    selection = select(table, choices.where, choices.by)
    groups = _grouped(table, _entries(table, columns, selection.rows))
    two_images = any(cell in cells for cells in groups.values() for cell in CELLS[2:])
    wanted = CELLS if two_images else CELLS[:2]
    _check_complete(table, groups, {cell: columns.get(cell, cell) for cell in wanted})
    entries = [cells[cell] for cells in groups.values() for cell in wanted]
    keys, scores = list(groups), _numbers(table, entries, columns).reshape(len(groups), -1, 2)
    notes = list(selection.notes)
    if choices.totals is not False and _ends_in_summary(keys, scores):
        notes.append(describe_summary(table.places[entries[-1].row], keys.pop()))
    rows = [groups[key][CELLS[0]].row for key in keys]
    labels = [selection.labels[row] for row in rows if selection.labels]
    said = {role: table.labels(column, rows) for role, column in told.items()}
    scores = scores[: len(keys)]
    texts = [[*both] for both in zip(said.get("caption", []), said.get("foil", []), strict=False)]
    images, captions = said.get("image", []), _captions(keys, scores, said)
    is_off = choices.caption_id and "caption_id" not in told
    scored = named_scores(keys, scores, labels, texts, images, keys if is_off else captions)
    if scored.units and not told.keys() & {"caption", "caption_id"}:
        notes.append("Ids such as 7_0 and 7_1 with one caption score were taken as one caption's.")
    taken = {role: [name] for role, name in (columns | told).items()} | selection.columns
    has_ids = "id" in columns or "label" in columns
    return replace(scored, has_ids=has_ids), read_as(table, taken, notes)


def named_scores(
    keys: Sequence[str],
    scores: NDArray[np.float64],
    labels: list[str],
    texts: list[list[str]],
    images: list[str],
    captions: Sequence[Hashable],
) -> Scored:
    """Keys that all name one set become its name and plain ids."""
    sets, plain = zip(*map(split_key, keys), strict=True)
    name, ids = (sets[0], list(plain)) if len(set(sets)) == 1 else ("", list(keys))
    known = dict(zip(ids, texts, strict=False)), dict(zip(ids, images, strict=False))
    numbers = {caption: number for number, caption in enumerate(dict.fromkeys(captions))}
    units = [numbers[caption] for caption in captions] if len(numbers) < len(captions) else None
    return Scored(ids, scores, name, labels, *known, units)


def set_names(table: Table) -> tuple[str, list[str]]:
    """The column that names the set of exported groups, if there is one, and each row's set."""
    column = table.find(["set"])
    names = table.labels(column) if column else []
    return (column, names) if names and all(map(is_set_name, set(names))) else ("", [])


def _score_columns(table: Table, choices: Choices) -> tuple[dict[str, str], dict[str, str]]:
    """Those of the scores, and those that describe their pairs."""
    if choices.caption[1:] or choices.foil[1:]:
        raise CritperiodError("scores have one column for the caption, and one for the foil")
    single = {role: [getattr(choices, role)] for role in ("id", "image", "caption_id")}
    roles = Roles(table, SCORES, single | {CELLS[0]: choices.caption, CELLS[1]: choices.foil})
    found = {role: roles.chosen.get(role, roles.named(role)) for role in SCORES.roles}
    for role, option in zip(CELLS, ("caption", "foil"), strict=False):
        if len(found[role]) > 1:
            asked = f"which of {listed(found[role])} is the {option}'s score?"
            raise Question(f"{asked} {table.preview()}", option)
    if "id" not in roles.chosen:
        found["id"] = roles.ids() or found["id"]
    wide = CELLS if found[CELLS[2]] or found[CELLS[3]] else CELLS[:2]
    long = [] if choices.caption or choices.foil else [("label", "score"), ("id", "type", "score")]
    best = max([wide, *long], key=lambda its: sum(bool(found[role]) for role in its) / len(its))
    if missing := [role for role in best if not found[role]]:
        raise Question(
            f"found no column {', '.join(missing)}. {SCORES.advice} Pairs that have no scores yet "
            f"need a model. {table.preview()}",
            *("caption", "foil", "model"),
        )
    columns = {
        role: found[role][0] for role in (("id", *best) if best is wide else best) if found[role]
    }
    # A long row's texts and image may be those of its own cell, and not of its pair.
    about = _ABOUT if best is wide else _ABOUT[-1:]
    told = {role: found[role][0] for role in about if len(found[role]) == 1}
    return columns | {"set": set_names(table)[0]}, told


def _captions(
    keys: list[str], scores: NDArray[np.float64], said: dict[str, list[str]]
) -> Sequence[Hashable]:
    """What a caption's foils have in common. Its own score shows that they share an image."""
    own, images = scores[:, 0, 0].tolist(), said.get("image")
    if "caption_id" in said:
        names = [name or (key,) for name, key in zip(said["caption_id"], keys, strict=True)]
        return list(zip(names, images or [""] * len(keys), strict=True))
    if "caption" in said:
        return list(zip(said["caption"], images or own, strict=True))
    stems = [re.sub(r"_\d+$", "", key) for key in keys]  # as our pairs are numbered
    return stems if 1 < len(set(stems)) == len(set(zip(stems, own, strict=True))) else keys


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
        key = _key(texts.get("id", str(row)), texts.get("set", ""), place)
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


def _check_complete(
    table: Table, groups: dict[str, dict[str, _Entry]], wanted: dict[str, str]
) -> None:
    lacking = {
        key: missing
        for key, cells in groups.items()
        if (missing := [name for c, name in wanted.items() if c not in cells or not cells[c].text])
    }
    for key, missing in lacking.items():
        place = table.places[next(iter(groups[key].values())).row]
        raise CritperiodError(
            f"{place}: id {quote(key)} is missing {', '.join(sorted(missing))}. Groups that lack "
            f"a score: {len(lacking):,} of {len(groups):,}."
        )


def _numbers(table: Table, entries: list[_Entry], columns: dict[str, str]) -> NDArray[np.float64]:
    def place(index: int) -> str:
        return table.places[entries[index].row]

    numbers = np.array(
        read_numbers([entry.text for entry in entries], place, table.source.delimiter)
    )
    for index in np.flatnonzero(~(np.abs(numbers) <= _LARGEST))[:1].tolist():
        _, key, cell, text = entries[index]
        name = f"{columns.get(cell, cell)} of id {quote(key)}"
        raise CritperiodError(f"{place(index)}: {name} is {quote(text)}, not a finite number")
    return numbers


def _ends_in_summary(keys: list[str], scores: NDArray[np.float64]) -> bool:
    """In any language: after numbered rows, a named one that holds their sum or their mean."""
    numbered = [any(map(str.isdigit, key)) for key in keys]
    if len(keys) < 3 or numbered[-1] or not all(numbered[:-1]):
        return False
    summaries = scores[:-1].sum(0), scores[:-1].mean(0)
    return any(np.allclose(scores[-1], summary, 0.005, 0.005) for summary in summaries)
