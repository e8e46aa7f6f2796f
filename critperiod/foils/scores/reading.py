"""Reads a model's scores from a table, for groups with two images or with one.

In a wide table, a row has all the scores of its group. In a long one, it has a single score.
"""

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

_DESCRIPTIONS = ("caption", "foil", "image", "caption_id")  # what a file may say of a score's pair
_OPTIONS = {MATCHES[0]: "caption", MATCHES[1]: "foil"}  # the option that chooses each column
_TYPES = {  # what a row with one score may call it
    **dict.fromkeys(("c", "c0", "caption"), MATCHES[0]),
    **dict.fromkeys(("f", "c1", "foil"), MATCHES[1]),
    **{match: match for match in MATCHES},
}
_LABEL = re.compile(rf"(.+?)_({'|'.join(_TYPES)})", re.IGNORECASE)


@dataclass(frozen=True)
class GroupScores:
    """One model's scores on some groups or pairs, with what is known about those."""

    ids: list[str]
    scores: NDArray[np.float64]  # (group, image, caption), with one image or two
    set_name: str = ""  # of the exported groups that they are for, if that is known
    labels: list[str] = field(default_factory=list)  # to break results down by
    texts: dict[str, list[str]] = field(default_factory=dict)  # by id, if its pair's are known
    images: dict[str, str] = field(default_factory=dict)  # each pair's image by id, if known
    units: list[int] | None = None  # the groups of one caption share a number, if any has several
    has_ids: bool = True  # False if the file has none, so that the ids are row numbers

    def units_at(self, indices: Sequence[int]) -> list[int] | None:
        """Returns the units of the groups at these indices, if there are units."""
        return [self.units[index] for index in indices] if self.units else None

    def check_texts(self, others: Mapping[str, list[str]]) -> None:
        """Raises an error if an id has other texts in `others`.

        Most files count their ids from 0, so a shared id need not mean a shared pair.
        """
        for key in (key for key in self.ids if key in self.texts and key in others):
            for text, other in zip(self.texts[key], others[key], strict=True):
                if words_of(text) != words_of(other):
                    raise CritperiodError(
                        f"these are not the same pairs: id {quote(key)} has {quote(text)} in one "
                        f"file and {quote(other)} in the other"
                    )

    def table(self) -> pd.DataFrame:
        """Returns the scores as a wide table."""
        columns = dict(zip(MATCHES, self.scores.reshape(len(self.ids), -1).T, strict=False))
        optional = {"set": self.set_name, "caption_id": self.units}
        known = {name: value for name, value in optional.items() if value}
        return pd.DataFrame({"id": self.ids} | dict(sorted(columns.items())) | known)


def read_scores(
    data: bytes | pd.DataFrame, name: str, choices: FoilChoices | None = None
) -> tuple[GroupScores, ColumnReport]:
    """Reads scores from a file's bytes or a data frame. An error begins with `name`."""
    with about(name):
        choices = choices or FoilChoices()
        return scores_in(table_of(data, SCORES, choices), choices)


def scores_in(table: Table, choices: FoilChoices) -> tuple[GroupScores, ColumnReport]:
    """Returns a table's scores, and a report of how it was read."""
    columns, describing_columns = _score_columns(table, choices)
    selection = Selection(table, choices)
    selection.rows, notes = rows_to_use(table, selection.rows, choices)
    by_option = {_OPTIONS.get(role, role): [name] for role, name in columns.items()}
    check_columns(table, by_option, choices)
    keys, rows, scores = _gather_groups(table, columns, selection.rows)
    if choices.totals is not False and _ends_in_summary(keys, scores):
        notes.append(describe_summary(table.place(rows.pop()), keys.pop()))
        scores = scores[:-1]

    descriptions = {role: table.labels(column, rows) for role, column in describing_columns.items()}
    pairs = zip(descriptions.get("caption", []), descriptions.get("foil", []), strict=False)
    texts = [[caption, foil] for caption, foil in pairs]
    chose_no_caption_id = choices.caption_id and "caption_id" not in descriptions
    caption_keys = keys if chose_no_caption_id else _caption_keys(keys, scores, descriptions)
    images = descriptions.get("image", [])
    scored = named_scores(keys, scores, selection.labels(rows), texts, images, caption_keys)
    if scored.units and not descriptions.keys() & {"caption", "caption_id"}:
        notes.append("Ids such as 7_0 and 7_1 with one caption score were taken as one caption's.")
    taken = {role: [name] for role, name in (columns | describing_columns).items()}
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
    """Builds `GroupScores`. Keys that all name one set become that set's name and plain ids.

    `captions` has the same value for the groups that share a caption.
    """
    sets, plain = zip(*map(split_key, keys), strict=True)
    name, ids = (sets[0], list(plain)) if len(set(sets)) == 1 else ("", list(keys))
    texts_by_id = dict(zip(ids, texts, strict=False))
    images_by_id = dict(zip(ids, images, strict=False))
    numbers = {caption: number for number, caption in enumerate(dict.fromkeys(captions))}
    units = [numbers[caption] for caption in captions] if len(numbers) < len(captions) else None
    return GroupScores(ids, scores, name, labels, texts_by_id, images_by_id, units)


def set_names(table: Table) -> tuple[str, list[str]]:
    """Returns the column that names the exported set, and each row's set. Both may be empty."""
    column = table.find(["set"])
    names = table.labels(column) if column else []
    return (column, names) if names and all(map(is_set_name, set(names))) else ("", [])


def _score_columns(table: Table, choices: FoilChoices) -> tuple[dict[str, str], dict[str, str]]:
    """Returns, by role, the columns that hold the scores and those that describe their pairs."""
    if len(choices.caption) > 1 or len(choices.foil) > 1:
        raise CritperiodError("scores have one column for the caption, and one for the foil")
    chosen = choices.model_dump(include={"id", "image", "caption_id"})
    roles = ColumnRoles(
        table, SCORES, chosen | {MATCHES[0]: choices.caption, MATCHES[1]: choices.foil}
    )
    candidates = {role: roles.chosen.get(role, roles.named(role)) for role in SCORES.roles}
    for role, option in _OPTIONS.items():
        if len(candidates[role]) > 1:
            question = f"which of {quote_all(candidates[role])} is the {option}'s score?"
            raise AmbiguousInput(f"{question} {table.preview()}", option)
    if "id" not in roles.chosen:
        candidates["id"] = roles.ids() or candidates["id"]

    def share_present(layout: Sequence[str]) -> float:
        return sum(bool(candidates[role]) for role in layout) / len(layout)

    wide = MATCHES if candidates[MATCHES[2]] or candidates[MATCHES[3]] else MATCHES[:2]
    long = [] if choices.caption or choices.foil else [("label", "score"), ("id", "type", "score")]
    layout = max([wide, *long], key=share_present)
    if missing := [role for role in layout if not candidates[role]]:
        raise AmbiguousInput(
            f"found no column {', '.join(missing)}. {SCORES.advice} Pairs that have no scores yet "
            f"need a model. {table.preview()}",
            "caption",
            "foil",
            "model",
        )
    is_wide = layout is wide
    used = ("id", *layout) if is_wide else layout
    columns = {role: candidates[role][0] for role in used if candidates[role]}
    # A long row's texts and image may be those of its own score, and not of its pair.
    described = _DESCRIPTIONS if is_wide else ("caption_id",)
    describing = {role: candidates[role][0] for role in described if len(candidates[role]) == 1}
    return columns | {"set": set_names(table)[0]}, describing


def _caption_keys(
    keys: list[str], scores: NDArray[np.float64], descriptions: dict[str, list[str]]
) -> Sequence[Hashable]:
    """Returns a value for each group that is the same for all the foils of one caption.

    Where no image is named, an equal score of the caption shows that two groups share an image.
    """
    caption_scores = scores[:, 0, 0].tolist()
    images = descriptions.get("image")
    if "caption_id" in descriptions:
        # A group with an empty field stands alone: as a tuple, its key equals no caption's name.
        names = [name or (key,) for name, key in zip(descriptions["caption_id"], keys, strict=True)]
        return list(zip(names, images or [""] * len(keys), strict=True))
    if "caption" in descriptions:
        return list(zip(descriptions["caption"], images or caption_scores, strict=True))
    stems = [re.sub(r"_\d+$", "", key) for key in keys]  # the pairs of row 7 are 7_0, 7_1 and so on
    stem_count = len(set(stems))
    has_one_score_each = stem_count == len(set(zip(stems, caption_scores, strict=True)))
    return stems if stem_count > 1 and has_one_score_each else keys


def _gather_groups(
    table: Table, columns: dict[str, str], rows: list[int]
) -> tuple[list[str], list[int], NDArray[np.float64]]:
    """Returns each group's key, its first row and its scores, from wide or long rows."""
    score_roles = [role for role in (*MATCHES, "score") if role in columns]
    numbers = numbers_in(table, [columns[role] for role in score_roles], rows).tolist()
    naming_roles = [role for role in ("id", "set", "label", "type") if columns.get(role)]
    texts = [table.texts(columns[role], rows) for role in naming_roles]
    groups: dict[str, dict[str, float]] = {}  # each key's scores, by their names in MATCHES
    row_of: dict[tuple[str, str], int] = {}  # the row that gave each key's score of each name
    for row, row_scores, *row_texts in zip(rows, numbers, *texts, strict=True):
        fields = {"id": str(row)} | dict(zip(naming_roles, row_texts, strict=True))
        key, match = _identify(fields, table.place(row))
        for name, number in zip([match] if match else score_roles, row_scores, strict=True):
            if (first := row_of.setdefault((key, name), row)) != row:
                raise CritperiodError(
                    f"id {quote(key)} is repeated: {table.place(first)} and {table.place(row)} "
                    f"both give its {name}"
                )
            groups.setdefault(key, {})[name] = number
    wanted = MATCHES if any(name in MATCHES[2:] for _, name in row_of) else MATCHES[:2]
    scores = np.array([[group.get(name, math.nan) for name in wanted] for group in groups.values()])
    keys = list(groups)
    first_rows = [
        row_of[key, MATCHES[0] if MATCHES[0] in group else min(group)]
        for key, group in groups.items()
    ]
    if lacking := np.flatnonzero(np.isnan(scores).any(1)).tolist():
        missing = (
            columns.get(name, name) for name in compress(wanted, np.isnan(scores[lacking[0]]))
        )
        raise CritperiodError(
            f"{table.place(first_rows[lacking[0]])}: id {quote(keys[lacking[0]])} is missing "
            f"{', '.join(sorted(missing))}. Groups that lack a score: {len(lacking):,} of "
            f"{len(keys):,}."
        )
    return keys, first_rows, scores.reshape(len(keys), -1, 2)


def _identify(fields: dict[str, str], place: str) -> tuple[str, str]:
    """Returns a row's key and, if the row holds one score, that score's name in `MATCHES`."""
    key, kind = fields["id"], fields.get("type")
    if "label" in fields:
        if not (label := _LABEL.fullmatch(fields["label"])):
            raise CritperiodError(
                f"{place}: the label {quote(fields['label'])} is not like 7_c0_i1, 7_c or 7_f"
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
    key = key_of(fields.get("set", ""), key) if key.isdecimal() else key
    return key, _TYPES[kind.lower()] if kind else ""


def _ends_in_summary(keys: list[str], scores: NDArray[np.float64]) -> bool:
    """Whether numbered rows are followed by a named one that holds their sum or their mean.

    This finds a row of totals whatever language its name is in.
    """
    numbered = [any(map(str.isdigit, key)) for key in keys]
    if len(keys) < 3 or numbered[-1] or not all(numbered[:-1]):
        return False
    summaries = scores[:-1].sum(0), scores[:-1].mean(0)
    return any(np.allclose(scores[-1], summary, rtol=0.005, atol=0.005) for summary in summaries)
