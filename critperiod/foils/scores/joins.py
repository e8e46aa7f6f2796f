"""Which of a file's pairs some scores are for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from critperiod.errors import CritperiodError
from critperiod.foils.pairs.marks import Fingerprint, Review
from critperiod.foils.pairs.scoring import scores_of
from critperiod.foils.pairs.words import composed
from critperiod.foils.scores.reading import GroupScores, set_names
from critperiod.tables.table import quote


class PairListing(NamedTuple):
    """The pairs of a review in their order, as someone who scored them found them."""

    ids: list[str]
    has_id_column: bool
    places: list[Fingerprint]
    kept: list[int]

    @classmethod
    def of(cls, review: Review) -> Self:
        ids = [pair.id for pair in review.file.pairs]
        return cls(ids, "id" in review.file.columns.taken, review.places, review.kept)


class JoinedScores(NamedTuple):
    scored: GroupScores  # of the kept pairs, as their file describes them
    indices: list[int]  # of those pairs
    by_order: bool  # or else by id


def join_scores(
    scored: GroupScores, review: Review, at_upload: PairListing | None = None
) -> JoinedScores:
    """Gives each kept pair its scores.

    Scores that only count their rows are for the pairs as they were listed `at_upload`, so no later
    mark or choice of columns moves them.
    """
    file, now = review.file, PairListing.of(review)
    if scored.set_name and scored.set_name not in set_names(file.table)[1]:
        raise CritperiodError(f"these scores are for the exported groups {scored.set_name}")
    found, by_order = _find_pairs(scored, review, now, at_upload or now)
    row_of = {index: row for row, index in enumerate(found) if index is not None}
    if not row_of:
        raise CritperiodError("they were uploaded for pairs from other rows or columns")
    pairs = {scored.ids[row]: file.pairs[index] for index, row in row_of.items()}
    scored.check_texts({key: [pair.caption, pair.foil] for key, pair in pairs.items()})
    kept = set(now.kept)
    if not (indices := [index for index in row_of if index in kept]):
        raise CritperiodError("you rejected all their pairs")
    rows = [row_of[index] for index in indices]
    joined = scores_of(file, indices, scored.scores[rows])
    labels = joined.labels or [scored.labels[row] for row in rows if scored.labels]
    return JoinedScores(replace(joined, labels=labels), indices, by_order)


def _find_pairs(
    scored: GroupScores, review: Review, now: PairListing, then: PairListing
) -> tuple[Sequence[int | None], bool]:
    """For each row of the scores, its pair's present index, and whether their order decided."""
    named, earlier = _by_id(scored, now), _by_id(scored, then)
    have_ids = now.has_id_column and then.has_id_column
    by_order = not earlier and (not scored.has_ids or (_counts_rows(scored) and not have_ids))
    if by_order:
        earlier = _by_order(scored, then)
    tied: Sequence[int | None] = earlier
    if then.places != now.places:
        tied = [review.find(then.places[index]) for index in earlier]
    if named and any(old not in (new, None) for old, new in zip(tied, named, strict=False)):
        raise CritperiodError(
            "with this Id column they would move to other pairs. Choose the earlier column, or "
            "forget the scores and upload them again"
        )
    if named or tied:
        return named or tied, by_order and not named
    if by_order:
        raise CritperiodError(
            "they have no ids that name your pairs, and cannot be matched by order: they have "
            f"{len(scored.ids):,} rows, and {len(then.kept):,} of {len(then.ids):,} pairs were "
            "kept when they were uploaded. Keep the pairs that they are for, then forget the "
            "scores and upload them again"
        )
    known = set(map(composed, now.ids))
    strange = next(key for key in scored.ids if composed(key) not in known)
    raise CritperiodError(f"id {quote(strange)} is not among your pairs")


def _counts_rows(scored: GroupScores) -> bool:
    """Whether the ids count from 0, or from 1 as R and spreadsheets do.

    With texts beside them, ids from 1 are taken as ids, since a wrong join would then be noticed.
    """
    count = len(scored.ids)
    from_zero, from_one = ([str(first + row) for row in range(count)] for first in (0, 1))
    return scored.ids == from_zero or (scored.ids == from_one and not scored.texts)


def _by_id(scored: GroupScores, listing: PairListing) -> list[int]:
    """The pairs that the scores name. Empty unless each row names one.

    Beside pairs with no id column, the ids 0, 1, 2 and so on may only count an export's rows.
    """
    if not scored.has_ids or (_counts_rows(scored) and not listing.has_id_column):
        return []
    index_of = {composed(key): index for index, key in enumerate(listing.ids)}
    found = [index_of[key] for key in map(composed, scored.ids) if key in index_of]
    return found if len(found) == len(scored.ids) else []


def _by_order(scored: GroupScores, listing: PairListing) -> list[int]:
    """The kept pairs, or the file's first ones. Empty if the count of the scores fits neither."""
    count, whole = len(scored.ids), len(listing.ids)
    if count == len(listing.kept):
        return listing.kept
    # Row numbers may stop early. Where pairs were rejected, they may as well count an older export.
    may_stop_early = scored.has_ids and (len(listing.kept) == whole or bool(scored.texts))
    is_start = may_stop_early and listing.ids[:count] == scored.ids
    return list(range(count)) if count == whole or is_start else []
