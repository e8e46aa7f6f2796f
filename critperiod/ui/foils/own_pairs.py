"""A visitor's pairs and images, which Your foils and Your model share."""

from collections.abc import Hashable

import streamlit as st

from critperiod.foils.choices import Choices
from critperiod.foils.images import SUFFIXES, ImageFiles
from critperiod.foils.marks import Marks, Review
from critperiod.foils.pair_columns import PAIRS
from critperiod.foils.pair_files import PairFile, pairs_in
from critperiod.foils.pair_scores import Pictured, join_images
from critperiod.tables.columns import Columns
from critperiod.tables.reading import FORMATS, MAX_MEGABYTES
from critperiod.tables.table import Table
from critperiod.ui.foils.columns import PAIR_ROLES, choices_for, read_and_ask
from critperiod.ui.foils.desk import Upload
from critperiod.ui.foils.uploads import upload
from critperiod.ui.loading import kept_for_visitor
from critperiod.ui.page import as_is


def upload_pairs(label: str) -> Upload | None:
    hint = f"{FORMATS}; up to {PAIRS.max_rows:,} pairs. {PAIRS.advice}"
    files = upload(label, "pairs", max_upload_size=MAX_MEGABYTES, help=hint)
    return files[0] if files else None


def upload_images(label: str) -> list[Upload]:
    hint = "Loose or in ZIP files. They join the pairs by path."
    return upload(label, "images", several=True, type=[*SUFFIXES, "zip"], help=hint)


def read_own_pairs(file: Upload) -> PairFile:
    return read_and_ask(file, PAIRS, PAIR_ROLES, _pairs)


def pairs_key(file: Upload) -> Hashable:
    """The same as long as the pairs are."""
    return file.digest, choices_for(file)._replace(by="")


def review_of(file: Upload, pairs: PairFile, marks: Marks) -> Review:
    key = file.digest, choices_for(file), id(marks)
    return kept_for_visitor("review", key, lambda: Review(pairs, marks))


def images_key(images: list[Upload]) -> Hashable:
    return tuple((image.name, image.digest) for image in images)


def join_own_images(file: Upload, pairs: PairFile, images: list[Upload]) -> Pictured:
    """Says which pairs have none."""
    pictured = kept_for_visitor(
        "pictured",
        (file.digest, choices_for(file), images_key(images)),
        lambda: join_images(pairs, ImageFiles(image[:2] for image in images)),
    )
    if pictured.problem:
        st.warning(as_is(pictured.problem), icon=":material/hide_image:")
    return pictured


def _pairs(table: Table, choices: Choices) -> tuple[PairFile, Columns]:
    file = pairs_in(table, choices)
    return file, file.columns
