"""A visitor's pairs and images, and their cards, which Your foils and Your model share."""

from collections.abc import Hashable, Iterator, Sequence
from html import escape

import streamlit as st

from critperiod.errors import CritperiodError
from critperiod.foils.hidden_parts import SKIP, USE
from critperiod.foils.layouts import PAIRS, FoilChoices
from critperiod.foils.pairs.images import ImageFiles, JoinedImages
from critperiod.foils.pairs.marks import Marks, Review, ReviewState
from critperiod.foils.pairs.reading import Pair, PairFile, pairs_in, read_pairs
from critperiod.foils.pairs.scoring import PairsWithImages, join_images
from critperiod.foils.pairs.words import WRITTEN_WORD, marked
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
    "image": Picker("Image"),
    "foil_image": Picker("The foil's image"),
    "box": Picker("Box: x, y, width, height"),
    "id": Picker("Id"),
    "count_from": Picker("Answers count from", ("answer",), (0, 1)),
    "hidden": HIDDEN_PICKER,
}
PAIR_SCORES = "pair_scores"  # the slot of the scores that were uploaded for the pairs
SHEET = 9
_COLUMNS, _THUMBNAIL = 3, 160


def upload_pairs(label: str) -> Upload | None:
    def changed() -> None:
        current_workspace().files.pop(PAIR_SCORES, None)  # other pairs have the same ids
        current_workspace().review_states.clear()
        current_workspace().marks.changes.clear()  # or Undo would change unseen pairs

    hint = f"up to {PAIRS.max_rows:,} pairs. {PAIRS.advice}"
    return next(iter(uploads.upload_tables(label, "pairs", hint, on_change=changed)), None)


def upload_images(label: str) -> list[Upload]:
    return uploads.upload_images(label, "images", "They join the pairs by path.")


def read_user_pairs(file: Upload) -> PairFile:
    pairs = read_and_ask(file, PAIRS, choices_for(file, FoilChoices), _PICKERS, _pairs)
    _tie_new_scores(pairs)
    return pairs


def _tie_new_scores(pairs: PairFile) -> None:
    """Notes the state of the review for each file of scores, once, before a mark can change."""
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
    """The pairs as they were read and marked when these scores came. It is cached in `slot`."""
    if not (state := current_workspace().review_states.get(scores.digest)):
        return None  # another tab has just forgotten them

    def listing() -> PairListing:
        is_same = state.choices == pairs.choices
        then = pairs if is_same else read_pairs(file.data, file.name, state.choices)
        return PairListing.of(Review(then, Marks(set(state.rejected))))

    return cached_for_workspace(slot, (file.digest, state), listing)


def pairs_key(file: Upload, pairs: PairFile) -> Hashable:
    """The same as long as the pairs are."""
    return file.digest, pairs.choices.model_copy(update={"by": ""})


def review_of(file: Upload, pairs: PairFile, marks: Marks) -> Review:
    key = file.digest, pairs.choices, id(marks)
    return cached_for_workspace("review", key, lambda: Review(pairs, marks))


def images_key(images: list[Upload]) -> Hashable:
    return tuple((image.name, image.digest) for image in images)


def join_user_images(file: Upload, pairs: PairFile, images: list[Upload]) -> PairsWithImages:
    """Says which pairs have none."""
    files, limit = (image[:2] for image in images), uploads.max_megapixels()
    pictured = cached_for_workspace(
        "pictured",
        (file.digest, pairs.choices, images_key(images)),
        lambda: join_images(pairs, ImageFiles(files, limit)),
    )
    if pictured.problem:
        st.warning(as_is(pictured.problem), icon=":material/hide_image:")
    return pictured


def _pairs(table: Table, choices: FoilChoices) -> tuple[PairFile, ColumnReport]:
    file = pairs_in(table, choices)
    return file, file.columns


def cards(indices: Sequence[int]) -> Iterator[int]:
    """What is drawn for each index goes into a card of its own."""
    for first in range(0, len(indices), _COLUMNS):
        for column, index in zip(st.columns(_COLUMNS), indices[first:], strict=False):
            with column.container(border=True, height="stretch", gap="xsmall"):
                yield index


def show_pair(pair: Pair, images: JoinedImages | None) -> None:
    names = {"image": pair.image, "foil's image": pair.foil_image}
    names = {what: name for what, name in names.items() if name and images}
    if images and names:
        with st.container(horizontal=True, gap="xsmall"):
            for what, name in names.items():
                try:
                    picture = images.thumbnail(name, _THUMBNAIL if len(names) == 1 else 120)
                    st.image(picture, output_format="PNG", alt=f"The {what} of pair {pair.id}")
                except CritperiodError as error:
                    st.caption(as_is(error))
    st.html(_line("Caption", pair.caption, pair.foil) + _line("Foil", pair.foil, pair.caption))


def _line(label: str, text: str, other: str) -> str:
    words = (
        f"<u><b>{escape(word)}</b></u>" if differs else escape(word)
        for word, differs in marked(text, other)
    )
    gaps = WRITTEN_WORD.split(text)  # one before each word, and one after the last
    usual = ["", *[" "] * (len(gaps) - 2), ""]
    shown = (
        gap if gap in (tidy, "") else " <b>␣</b> " for gap, tidy in zip(gaps, usual, strict=True)
    )
    line = "".join(gap + word for gap, word in zip(shown, [*words, ""], strict=True))
    tag = f'<small style="opacity:.7">{label}</small>'
    return f'<div style="overflow-wrap:anywhere">{tag} {line}</div>'
