"""Picture scores for a visitor's pairs, from a model that ran here or from a file of hers."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import streamlit as st

from critperiod.analysis.scores import Floats
from critperiod.errors import CritperiodError
from critperiod.foils.pairs.marks import Review
from critperiod.foils.pairs.scoring import ModelScores
from critperiod.foils.scores.joins import JoinedScores, join_model_scores, join_scores
from critperiod.foils.scores.reading import GroupScores
from critperiod.tables.writing import to_csv
from critperiod.ui.foils import results, user_pairs
from critperiod.ui.foils.live_sheet import LiveSheet
from critperiod.ui.shared.cache import cached_for_workspace
from critperiod.ui.shared.page import as_is, download
from critperiod.ui.workspace.storage import Upload


def show_pair_scores(sheet: LiveSheet, upload: Upload, takes_files: bool) -> None:
    """Puts the chosen scores on the sheet's cards, and shows their metrics on the kept pairs."""
    runs = {run.model: run for run in sheet.runs.pictures}
    if runs or takes_files:
        st.subheader("How a model scores your pairs", anchor=False)
    files = {}
    if takes_files:
        label = "Scores from a model that you ran elsewhere, for each pair's caption and foil"
        columns = "`id,caption_score,foil_score`"
        files = results.upload_scores(label, user_pairs.PAIR_SCORES, columns)
    if not (files or runs):
        sheet.shown_scores = None
        return
    name = results.pick_source([*runs, *files])
    finished = {model: run.scores for model, run in runs.items() if run.scores}
    sources: results.ScoreSources = {**finished, **files}
    if name not in files:
        sheet.shown_scores = runs[name]
    if name in sources:
        _show_scores(sheet, upload, sources, name)
    else:
        st.caption(as_is(f"The totals of {name} follow when it has seen all the pictures."))


def _show_scores(
    sheet: LiveSheet, upload: Upload, sources: results.ScoreSources, name: str
) -> None:
    review, source = sheet.review, sources[name]
    file = review.file

    def join(
        scored: GroupScores, source: ModelScores | Upload, slot: str, review: Review = review
    ) -> JoinedScores:
        if isinstance(source, ModelScores):
            return join_model_scores(source, review)
        return join_scores(scored, review, user_pairs.listing_at_upload(upload, file, source, slot))

    def join_rival(rival: GroupScores, source: ModelScores | Upload) -> GroupScores:
        return join(rival, source, "rival's pairs").scored if indices else rival

    def for_cards() -> tuple[GroupScores, Floats | None]:
        """Returns the file's scores too, so that the cache keeps the id of those in use."""
        try:
            joined = join(result.scored, source, "result's pairs", review.unmarked())
        except CritperiodError:  # the warning below says why
            return result.scored, None
        scores = np.full((len(file.pairs), *joined.scored.scores.shape[1:]), np.nan)
        scores[joined.indices] = joined.scored.scores
        return result.scored, scores

    result = results.read_source(name, source)
    if isinstance(source, Upload):
        key: Hashable = sheet.token, id(result.scored)
        _, sheet.shown_scores = cached_for_workspace("scores on the cards", key, for_cards)
    try:
        scored, indices, by_order = join(result.scored, source, "result's pairs")
    except CritperiodError as error:
        counted = " All of them count, whatever you rejected." if review.rejected else ""
        st.warning(as_is(f"These scores are not tied to kept pairs, because {error}.{counted}"))
        scored, indices, by_order = result.scored, [], False
    if by_order and isinstance(source, Upload):
        st.caption(
            "These scores have no ids that name your pairs, so they were matched by order when you "
            "uploaded them: to the kept pairs if they had one row for each, and otherwise to all "
            "your pairs. Keeping or rejecting a pair later does not move them."
        )
    if indices and (rejected := len(review.rejected)):
        st.caption(f"Pairs that you rejected, which are left out here: {rejected:,}.")
    if indices and (unscored := len(review.kept) - len(indices)):
        st.warning(f"Pairs with no score: {unscored:,}.")
    result = replace(result, scored=scored)
    results.show_metrics(result)
    if indices:
        pairs = [file.pairs[index] for index in indices]
        key = "save_pair_scores"
        download("All scores, CSV", lambda: to_csv(result.table(pairs)), "scores.csv", key=key)
    results.show_parts(result)
    results.show_comparison(result, sources, join=join_rival)
