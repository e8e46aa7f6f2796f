"""Which of a file's pairs some scores are for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from critperiod.errors import CritperiodError
from critperiod.foils.pairs.marks import Fingerprint, Review
from critperiod.foils.pairs.scoring import ModelScores, scores_of
from critperiod.foils.pairs.words import compose_accents
from critperiod.foils.scores.reading import GroupScores, set_names
from critperiod.tables.table import quote


class PairListing(NamedTuple):
    """A review's pairs in their order, and which were kept, at one moment."""

    ids: list[str]
    has_id_column: bool
    fingerprints: list[Fingerprint]
    kept: list[int]

    @classmethod
    def of(cls, review: Review) -> Self:
        ids = [pair.id for pair in review.file.pairs]
        return cls(ids, "id" in review.file.columns.taken, review.fingerprints, review.kept)


class JoinedScores(NamedTuple):
    """The scores of the kept pairs."""

    scored: GroupScores  # with the ids, texts and labels that the pairs' file gives
    indices: list[int]  # the pair of each score
    by_order: bool  # whether they were matched by order, and not by id


def join_scores(
    scored: GroupScores, review: Review, at_upload: PairListing | None = None
) -> JoinedScores:
    """Gives each kept pair its scores.

    Scores whose ids do not name the pairs are matched by order, to the pairs as they were listed
    `at_upload`. So no later mark or choice of columns moves them.
    """
    file = review.file
    now = PairListing.of(review)
    if scored.set_name and scored.set_name not in set_names(file.table)[1]:
        raise CritperiodError(f"these scores are for the exported groups {scored.set_name}")
    pair_of_row, by_order = _find_pairs(scored, review, now, at_upload or now)
    row_of = {index: row for row, index in enumerate(pair_of_row) if index is not None}
    if not row_of:
        raise CritperiodError("they were uploaded for pairs from other rows or columns")
    pairs = {scored.ids[row]: file.pairs[index] for index, row in row_of.items()}
    scored.check_texts({key: [pair.caption, pair.foil] for key, pair in pairs.items()})
    kept = set(now.kept)
    indices = [index for index in row_of if index in kept]
    if not indices:
        raise CritperiodError("you rejected all their pairs")
    rows = [row_of[index] for index in indices]
    joined = scores_of(file, indices, scored.scores[rows])
    if scored.labels and not joined.labels:
        joined = replace(joined, labels=[scored.labels[row] for row in rows])
    return JoinedScores(joined, indices, by_order)


def join_model_scores(model: ModelScores, review: Review) -> JoinedScores:
    """Gives each kept pair its scores from a model that ran here, and so knows which they are."""
    file = review.file
    kept = {file.pairs[index].id: index for index in review.kept}
    rows = {row: kept[pair.id] for row, pair in enumerate(model.pairs or []) if pair.id in kept}
    if not rows:
        raise CritperiodError("you rejected all their pairs")
    indices = list(rows.values())
    return JoinedScores(scores_of(file, indices, model.scored.scores[list(rows)]), indices, False)


def _find_pairs(
    scored: GroupScores, review: Review, now: PairListing, then: PairListing
) -> tuple[Sequence[int | None], bool]:
    """Returns the present index of each row's pair, and whether the rows' order decided that."""
    by_id_now = _by_id(scored, now)
    earlier = _by_id(scored, then)
    have_ids = now.has_id_column and then.has_id_column
    by_order = not earlier and (not scored.has_ids or (_has_row_numbers(scored) and not have_ids))
    if by_order:
        earlier = _by_order(scored, then)
    # Where the pairs that the scores were uploaded for are now.
    from_upload: Sequence[int | None] = earlier
    if then.fingerprints != now.fingerprints:
        from_upload = [review.find(then.fingerprints[index]) for index in earlier]
    if by_id_now and any(
        old not in (new, None) for old, new in zip(from_upload, by_id_now, strict=False)
    ):
        raise CritperiodError(
            "with this Id column they would move to other pairs. Choose the earlier column, or "
            "forget the scores and upload them again"
        )
    if by_id_now:
        return by_id_now, False
    if from_upload:
        return from_upload, by_order
    if by_order:
        raise CritperiodError(
            "they have no ids that name your pairs, and cannot be matched by order: they have "
            f"{len(scored.ids):,} rows, and {len(then.kept):,} of {len(then.ids):,} pairs were "
            "kept when they were uploaded. Keep the pairs that they are for, then forget the "
            "scores and upload them again"
        )
    known = set(map(compose_accents, now.ids))
    unknown = next(key for key in scored.ids if compose_accents(key) not in known)
    raise CritperiodError(f"id {quote(unknown)} is not among your pairs")


def _has_row_numbers(scored: GroupScores) -> bool:
    """Whether the ids count from 0, or from 1 as R and spreadsheets do.

    With texts beside them, ids from 1 are taken as ids, since a wrong join would then be noticed.
    """
    count = len(scored.ids)
    from_zero = [str(row) for row in range(count)]
    from_one = [str(row + 1) for row in range(count)]
    return scored.ids == from_zero or (scored.ids == from_one and not scored.texts)


def _by_id(scored: GroupScores, listing: PairListing) -> list[int]:
    """Returns the pairs that the scores' ids name, or nothing unless each row names one.

    If the pairs have no id column, the ids 0, 1, 2 and so on may be the row numbers of an export,
    so they name nothing.
    """
    if not scored.has_ids or (_has_row_numbers(scored) and not listing.has_id_column):
        return []
    index_of = {compose_accents(key): index for index, key in enumerate(listing.ids)}
    indices = [index_of[key] for key in map(compose_accents, scored.ids) if key in index_of]
    return indices if len(indices) == len(scored.ids) else []


def _by_order(scored: GroupScores, listing: PairListing) -> list[int]:
    """Returns the kept pairs or the file's first ones, or nothing if the count fits neither."""
    count, total = len(scored.ids), len(listing.ids)
    if count == len(listing.kept):
        return listing.kept
    # Numbered scores may cover only the file's start. But if pairs were rejected, they may as well
    # be for an older export, unless their texts show otherwise.
    may_stop_early = scored.has_ids and (len(listing.kept) == total or bool(scored.texts))
    is_start = may_stop_early and listing.ids[:count] == scored.ids
    return list(range(count)) if count == total or is_start else []
