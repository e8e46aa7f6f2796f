"""Your model on your own images: score the pairs, and see the failures first."""

from dataclasses import replace

import streamlit as st

from critperiod.errors import CritperiodError
from critperiod.foils.families.shipped import SCORERS
from critperiod.foils.pairs.images import JoinedImages
from critperiod.foils.pairs.marks import Review
from critperiod.foils.pairs.reading import Pair
from critperiod.foils.pairs.scoring import ModelScores, score_pairs
from critperiod.foils.scores.joins import JoinedScores, join_scores
from critperiod.foils.scores.metrics import narrowest_lead
from critperiod.foils.scores.reading import GroupScores
from critperiod.foils.scores.report import describe_scores
from critperiod.pretrained.architectures import ANY_ANSWERER
from critperiod.tables.writing import to_csv
from critperiod.ui.foils import results, user_pairs
from critperiod.ui.foils.user_pairs import CARDS_PER_PAGE, cards, show_pair
from critperiod.ui.shared.page import as_is, download
from critperiod.ui.shared.pickers import pick_page
from critperiod.ui.workspace.models import run_models, why_no_models
from critperiod.ui.workspace.saving import explain_storage
from critperiod.ui.workspace.storage import Upload, current_workspace


def show_photos() -> None:
    """Shows the view Your images of the page Your model."""
    with st.sidebar:
        st.caption("The pairs and images are the same as on Your foils.")
        explain_storage()
    pairs_column, images_column, scores_column = st.columns([1, 1, 1.4], border=True)
    with pairs_column:
        upload = user_pairs.upload_pairs("**1. Captions and foils**")
    with images_column:
        images = user_pairs.upload_images("**2. Their images**")
    with scores_column:
        model_place = st.container()
        sources: dict[str, ModelScores | Upload] = {}
        if upload:
            label = "Or bring scores, as `id,caption_score,foil_score`"
            sources |= results.upload_scores(label, user_pairs.PAIR_SCORES)
    placeholder = model_place.empty()
    with placeholder.container():
        st.markdown("**3. Their scores**")
        st.caption(as_is(why_no_models() or "Name a model once 1 and 2 are there."))
    if not upload:
        st.info(
            "Each row of your file names an image, a true caption and a false one, its foil. A "
            "model passes a pair if it scores the caption above the foil."
        )
        return
    file = user_pairs.read_user_pairs(upload)
    has_images = bool(images) or file.has_images_inside
    with_images = user_pairs.join_user_images(upload, file, images) if has_images else None
    review = user_pairs.review_of(upload, file, current_workspace().marks)
    rejected = frozenset(review.rejected)
    if rejected:
        st.caption(f"Pairs that you rejected, which are left out here: {len(rejected):,}.")
    if with_images:
        complete = [index for index in with_images.complete if index not in rejected]
        with_images = with_images._replace(complete=complete)
    if with_images and with_images.complete:
        placeholder.empty()
        with model_place:
            sources |= run_models(
                f"**3. A CLIP-like model, {ANY_ANSWERER}**",
                SCORERS["SigLIP"].model,
                "Score",
                f"scores of {upload.digest}",
                lambda model, show: score_pairs(model, with_images, "auto", show),
                inputs=(
                    user_pairs.pairs_key(upload, file),
                    user_pairs.images_key(images),
                    rejected,
                ),
                several=True,
            )
    if sources:
        _show_scores(sources, upload, review, with_images.images if with_images else None)


def _show_scores(
    sources: results.ScoreSources, upload: Upload, review: Review, images: JoinedImages | None
) -> None:
    """Shows the chosen scores' metrics on the kept pairs, and then those pairs."""
    file = review.file

    def join(scored: GroupScores, source: ModelScores | Upload, slot: str) -> JoinedScores:
        if isinstance(
            source, ModelScores
        ):  # a model that ran here has scored the pairs as they are now
            return join_scores(scored, review)
        return join_scores(scored, review, user_pairs.listing_at_upload(upload, file, source, slot))

    def join_rival(rival: GroupScores, source: ModelScores | Upload) -> GroupScores:
        return join(rival, source, "rival's pairs").scored if indices else rival

    result = results.pick_result(sources)
    try:
        scored, indices, by_order = join(result.scored, sources[result.name], "result's pairs")
    except CritperiodError as error:
        counted = " All of them count, whatever you rejected." if review.rejected else ""
        st.warning(as_is(f"No pair is shown beside these scores, because {error}.{counted}"))
        scored, indices, by_order = result.scored, [], False
    if by_order and isinstance(sources[result.name], Upload):
        st.caption(
            "These scores have no ids that name your pairs, so they were matched by order when you "
            "uploaded them: to the kept pairs if they had one row for each, and otherwise to all "
            "your pairs. Keeping or rejecting a pair later does not move them."
        )
    if indices and (unscored := len(review.kept) - len(indices)):
        st.warning(f"Pairs with no score: {unscored:,}.")
    result = replace(result, scored=scored)
    results.show_metrics(result)
    results.show_parts(result)
    results.show_comparison(result, sources, join=join_rival)
    if indices:
        pairs = [file.pairs[index] for index in indices]
        _show_failures_first(result, pairs, images)


def _show_failures_first(
    result: ModelScores, pairs: list[Pair], images: JoinedImages | None
) -> None:
    """Shows a page of cards, which begins with the pairs that the model gets most wrong."""
    scores = result.scored.scores
    leads = narrowest_lead(scores)
    st.subheader(f"Failures first: {(leads <= 0).sum():,} of {len(pairs):,}", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        indices = leads.argsort(kind="stable")[pick_page(len(pairs), CARDS_PER_PAGE)].tolist()
        st.space("stretch")
        key = "save_pair_scores"
        download("All scores, CSV", lambda: to_csv(result.table(pairs)), "scores.csv", key=key)
    for index in cards(indices):
        show_pair(pairs[index], images)
        verdict = ":green[**✓ Passes.**]" if leads[index] > 0 else ":red[**✗ Fails.**]"
        about = f"Id {pairs[index].id}: {describe_scores(scores[index])}"
        st.caption(f"{verdict} {as_is(about)}")
