"""Another model's scores, in wide or long rows, for two images a group or for one."""

import math
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from critperiod.errors import AmbiguousInput, CritperiodError, about
from critperiod.foils.families.sets import is_set_name, key_of, split_key
from critperiod.foils.hidden_parts import check_columns, rows_to_use
from critperiod.foils.layouts import MATCHES, SCORES, FoilChoices
from critperiod.foils.pairs.words import words_of
from critperiod.tables.numbers import numbers_in
from critperiod.tables.reading import table_of
from critperiod.tables.roles import ColumnRoles
from critperiod.tables.selection import ColumnReport, Selection
from critperiod.tables.summaries import describe_summary
from critperiod.tables.table import Table, quote, quote_all

_ABOUT = ("caption", "foil", "image", "caption_id")  # what a file may say of each score's pair
_TYPES = {  # what a row with one score may call it
    **dict.fromkeys(("c", "c0", "caption"), MATCHES[0]),
    **dict.fromkeys(("f", "c1", "foil"), MATCHES[1]),
    **{match: match for match in MATCHES},
}
_LABEL = re.compile(rf"(.+?)_({'|'.join(_TYPES)})", re.IGNORECASE)


@dataclass(frozen=True)
class GroupScores:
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
        columns = dict(zip(MATCHES, self.scores.reshape(len(self.ids), -1).T, strict=False))
        more = {"set": self.set_name, "caption_id": self.units}
        known = {name: value for name, value in more.items() if value}
        return pd.DataFrame({"id": self.ids} | dict(sorted(columns.items())) | known)


def read_scores(
    data: bytes | pd.DataFrame, name: str, choices: FoilChoices | None = None
) -> tuple[GroupScores, ColumnReport]:
    with about(name):
        choices = choices or FoilChoices()
        return scores_in(table_of(data, SCORES, choices), choices)


def scores_in(table: Table, choices: FoilChoices) -> tuple[GroupScores, ColumnReport]:
    (columns, told), selection = _score_columns(table, choices), Selection(table, choices)
    selection.rows, notes = rows_to_use(table, selection.rows, choices)
    options = dict(zip(MATCHES, ("caption", "foil"), strict=False))
    check_columns(table, {options.get(r, r): [name] for r, name in columns.items()}, choices)
    keys, rows, scores = _gathered(table, columns, selection.rows)
    if choices.totals is not False and _ends_in_summary(keys, scores):
        notes.append(describe_summary(table.place(rows.pop()), keys.pop()))
        scores = scores[:-1]
    said = {role: table.labels(column, rows) for role, column in told.items()}
    texts = [[*both] for both in zip(said.get("caption", []), said.get("foil", []), strict=False)]
    is_off = choices.caption_id and "caption_id" not in told
    captions = keys if is_off else _captions(keys, scores, said)
    scored = named_scores(
        keys, scores, selection.labels(rows), texts, said.get("image", []), captions
    )
    if scored.units and not told.keys() & {"caption", "caption_id"}:
        notes.append("Ids such as 7_0 and 7_1 with one caption score were taken as one caption's.")
    taken = {role: [name] for role, name in (columns | told).items()}
    has_ids = "id" in columns or "label" in columns
    return replace(scored, has_ids=has_ids), selection.report(taken, notes)


def named_scores(
    keys: Sequence[str],
    scores: NDArray[np.float64],
    labels: list[str],
    texts: list[list[str]],
    images: list[str],
    captions: Sequence[Hashable],
) -> GroupScores:
    """Keys that all name one set become its name and plain ids."""
    sets, plain = zip(*map(split_key, keys), strict=True)
    name, ids = (sets[0], list(plain)) if len(set(sets)) == 1 else ("", list(keys))
    known = dict(zip(ids, texts, strict=False)), dict(zip(ids, images, strict=False))
    numbers = {caption: number for number, caption in enumerate(dict.fromkeys(captions))}
    units = [numbers[caption] for caption in captions] if len(numbers) < len(captions) else None
    return GroupScores(ids, scores, name, labels, *known, units)


def set_names(table: Table) -> tuple[str, list[str]]:
    """The column that names the set of exported groups, if there is one, and each row's set."""
    column = table.find(["set"])
    names = table.labels(column) if column else []
    return (column, names) if names and all(map(is_set_name, set(names))) else ("", [])


def _score_columns(table: Table, choices: FoilChoices) -> tuple[dict[str, str], dict[str, str]]:
    """Those of the scores, and those that describe their pairs."""
    if choices.caption[1:] or choices.foil[1:]:
        raise CritperiodError("scores have one column for the caption, and one for the foil")
    chosen = choices.model_dump(include={"id", "image", "caption_id"})
    roles = ColumnRoles(
        table, SCORES, chosen | {MATCHES[0]: choices.caption, MATCHES[1]: choices.foil}
    )
    found = {role: roles.chosen.get(role, roles.named(role)) for role in SCORES.roles}
    for role, option in zip(MATCHES, ("caption", "foil"), strict=False):
        if len(found[role]) > 1:
            asked = f"which of {quote_all(found[role])} is the {option}'s score?"
            raise AmbiguousInput(f"{asked} {table.preview()}", option)
    if "id" not in roles.chosen:
        found["id"] = roles.ids() or found["id"]
    wide = MATCHES if found[MATCHES[2]] or found[MATCHES[3]] else MATCHES[:2]
    long = [] if choices.caption or choices.foil else [("label", "score"), ("id", "type", "score")]
    best = max([wide, *long], key=lambda its: sum(bool(found[role]) for role in its) / len(its))
    if missing := [role for role in best if not found[role]]:
        raise AmbiguousInput(
            f"found no column {', '.join(missing)}. {SCORES.advice} Pairs that have no scores yet "
            f"need a model. {table.preview()}",
            *("caption", "foil", "model"),
        )
    columns = {
        role: found[role][0] for role in (("id", *best) if best is wide else best) if found[role]
    }
    # A long row's texts and image may be those of its own score, and not of its pair.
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


def _gathered(
    table: Table, columns: dict[str, str], rows: list[int]
) -> tuple[list[str], list[int], NDArray[np.float64]]:
    """Each group's key, its first row and its scores, whether a row has all of them or one."""
    held = [role for role in (*MATCHES, "score") if role in columns]
    numbers = numbers_in(table, [columns[role] for role in held], rows).tolist()
    naming = [role for role in ("id", "set", "label", "type") if columns.get(role)]
    texts = [table.texts(columns[role], rows) for role in naming]
    groups, row_of = dict[str, dict[str, float]](), dict[tuple[str, str], int]()
    for row, its_numbers, *its_texts in zip(rows, numbers, *texts, strict=True):
        said = {"id": str(row)} | dict(zip(naming, its_texts, strict=True))
        key, match = _identify(said, table.place(row))
        for name, number in zip([match] if match else held, its_numbers, strict=True):
            if (first := row_of.setdefault((key, name), row)) != row:
                raise CritperiodError(
                    f"id {quote(key)} is repeated: {table.place(first)} and {table.place(row)} "
                    f"both give its {name}"
                )
            groups.setdefault(key, {})[name] = number
    wanted = MATCHES if any(name in MATCHES[2:] for _, name in row_of) else MATCHES[:2]
    scores = np.array([[its.get(name, math.nan) for name in wanted] for its in groups.values()])
    keys = list(groups)
    firsts = [
        row_of[key, MATCHES[0] if MATCHES[0] in its else min(its)] for key, its in groups.items()
    ]
    if lacking := np.flatnonzero(np.isnan(scores).any(1)).tolist():
        missing = (
            columns.get(name, name) for name in compress(wanted, np.isnan(scores[lacking[0]]))
        )
        raise CritperiodError(
            f"{table.place(firsts[lacking[0]])}: id {quote(keys[lacking[0]])} is missing "
            f"{', '.join(sorted(missing))}. Groups that lack a score: {len(lacking):,} of "
            f"{len(keys):,}."
        )
    return keys, firsts, scores.reshape(len(keys), -1, 2)


def _identify(said: dict[str, str], place: str) -> tuple[str, str]:
    """A row's key, and which of its group's scores it holds, if it holds only one."""
    key, kind = said["id"], said.get("type")
    if "label" in said:
        if not (label := _LABEL.fullmatch(said["label"])):
            raise CritperiodError(
                f"{place}: the label {quote(said['label'])} is not like 7_c0_i1, 7_c or 7_f"
            )
        key, kind = label.groups()
    if not key:
        raise CritperiodError(f"{place} has no id")
    if kind is not None and kind.lower() not in _TYPES:
        raise CritperiodError(f"{place}: the type {quote(kind)} is not caption or foil")
    if whole := re.fullmatch(r"(\d+)[.,]0+", key):  # a table of floats writes id 7 as 7.0
        key = whole[1]
    elif key.startswith(("'=", "'+", "'-", "'@")):  # as our own files keep it from being a formula
        key = key[1:]
    key = key_of(said.get("set", ""), key) if key.isdecimal() else key
    return key, _TYPES[kind.lower()] if kind else ""


def _ends_in_summary(keys: list[str], scores: NDArray[np.float64]) -> bool:
    """In any language: after numbered rows, a named one that holds their sum or their mean."""
    numbered = [any(map(str.isdigit, key)) for key in keys]
    if len(keys) < 3 or numbered[-1] or not all(numbered[:-1]):
        return False
    summaries = scores[:-1].sum(0), scores[:-1].mean(0)
    return any(np.allclose(scores[-1], summary, 0.005, 0.005) for summary in summaries)
