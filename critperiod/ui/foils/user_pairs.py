"""Uploading and reading a visitor's pairs, and joining them to her images and her marks."""

from collections.abc import Hashable

import streamlit as st

from critperiod.analysis.notation import counted
from critperiod.foils.hidden_parts import SKIP, USE
from critperiod.foils.layouts import PAIRS, FoilChoices
from critperiod.foils.pairs.images import ImageFiles
from critperiod.foils.pairs.marks import Marks, Review, ReviewState
from critperiod.foils.pairs.reading import PairFile, pairs_in, read_pairs
from critperiod.foils.pairs.scoring import PairsWithImages, join_images
from critperiod.foils.scores.joins import PairListing
from critperiod.tables.selection import ColumnReport
from critperiod.tables.table import Table
from critperiod.ui.shared.cache import cached_for_workspace
from critperiod.ui.shared.page import as_is
from critperiod.ui.workspace import uploads
from critperiod.ui.workspace.columns import Picker, choices_for, read_and_ask
from critperiod.ui.workspace.storage import Upload, current_workspace

HIDDEN_PICKER = Picker("Hidden parts", options=(USE, SKIP))
_PICKERS = {
    "caption": Picker("Captions", ("options",)),
    "foil": Picker("Foils"),
    "answer": Picker("Which caption is true"),
    "image": Picker("Picture"),
    "foil_image": Picker("The foil's picture"),
    "box": Picker("Box: x, y, width, height"),
    "id": Picker("Id"),
    "count_from": Picker("Answers count from", ("answer",), (0, 1)),
    "hidden": HIDDEN_PICKER,
}
PAIR_SCORES = "pair_scores"  # the slot of the scores that were uploaded for the pairs
# In a session's state: how many pairs came rejected with the upload, or None until that is known.
_EARLIER_MARKS = "earlier_marks"


def upload_pairs(label: str) -> Upload | None:
    """Shows the uploader for pairs, and returns its file. A new file drops the old scores."""

    def changed() -> None:
        current_workspace().files.pop(PAIR_SCORES, None)  # other pairs have the same ids
        current_workspace().review_states.clear()
        current_workspace().drop_runs()
        current_workspace().marks.changes.clear()  # or Undo would change unseen pairs
        st.session_state[_EARLIER_MARKS] = None

    hint = f"up to {PAIRS.max_rows:,} pairs. {PAIRS.advice}"
    return next(iter(uploads.upload_tables(label, "pairs", hint, on_change=changed)), None)


def upload_images(label: str) -> list[Upload]:
    """Shows the uploader for the pairs' images, and returns its files."""
    return uploads.upload_images(label, "images", "They join the pairs by path.")


def read_user_pairs(file: Upload) -> PairFile:
    """Reads the uploaded pairs, and shows the pickers for their columns."""
    pairs = read_and_ask(file, PAIRS, choices_for(file, FoilChoices), _PICKERS, _pairs_and_report)
    _record_review_state(pairs)
    return pairs


def _record_review_state(pairs: PairFile) -> None:
    """Records the review's state once for each file of scores, before a mark can change."""
    workspace = current_workspace()
    digests = [scores.digest for scores in workspace.files.get(PAIR_SCORES, [])]
    if workspace.review_states.keys() != set(digests):
        state = ReviewState(choices=pairs.choices, rejected=frozenset(workspace.marks.rejected))
        workspace.review_states = {
            digest: workspace.review_states.get(digest, state) for digest in digests
        }


def listing_at_upload(
    file: Upload, pairs: PairFile, scores: Upload, slot: str
) -> PairListing | None:
    """Returns the pairs as they were read and marked when these scores came, cached in `slot`."""
    if not (state := current_workspace().review_states.get(scores.digest)):
        return None  # another tab has just forgotten them

    def listing() -> PairListing:
        is_same = state.choices == pairs.choices
        then = pairs if is_same else read_pairs(file.data, file.name, state.choices)
        return PairListing.of(Review(then, Marks(set(state.rejected))))

    return cached_for_workspace(slot, (file.digest, state), listing)


def pairs_key(file: Upload, pairs: PairFile) -> Hashable:
    """Returns a cache key that stays the same as long as the pairs do."""
    return file.digest, pairs.choices.model_copy(update={"by": ""})


def review_of(file: Upload, pairs: PairFile, marks: Marks) -> Review:
    """Returns the cached review of these pairs, which follows any change of the marks."""
    key = file.digest, pairs.choices, id(marks)
    return cached_for_workspace("review", key, lambda: Review(pairs, marks))


def tell_of_earlier_marks(review: Review) -> None:
    """Says why some pairs of a new upload are rejected already, until all marks are removed."""
    if st.session_state.get(_EARLIER_MARKS, 0) is None or not review.rejected:
        st.session_state[_EARLIER_MARKS] = len(review.rejected)
    if count := st.session_state.get(_EARLIER_MARKS):
        st.caption(
            f":material/history: You had rejected {counted(count, 'pair')} of this file before, "
            "so your marks were applied again. **Keep all**, below the cards, removes every mark."
        )


def images_key(images: list[Upload]) -> Hashable:
    """Returns a cache key that stays the same as long as the images do."""
    return tuple((image.name, image.digest) for image in images)


def join_user_images(file: Upload, pairs: PairFile, images: list[Upload]) -> PairsWithImages:
    """Joins the pairs to the uploaded images, and warns of pairs that have none."""
    files = ((image.name, image.data) for image in images)
    limit = uploads.max_megapixels()
    with_images = cached_for_workspace(
        "pictured",
        (file.digest, pairs.choices, images_key(images)),
        lambda: join_images(pairs, ImageFiles(files, limit)),
    )
    if with_images.problem:
        st.warning(as_is(with_images.problem), icon=":material/hide_image:")
    return with_images


def _pairs_and_report(table: Table, choices: FoilChoices) -> tuple[PairFile, ColumnReport]:
    file = pairs_in(table, choices)
    return file, file.columns
