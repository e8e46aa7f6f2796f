"""A visitor's set of pairs on Interventions: its upload, the search for heads, and its finding."""

from functools import partial
from hashlib import sha256
from itertools import chain
from typing import NamedTuple

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from critperiod.analysis.notation import counted
from critperiod.errors import CritperiodError
from critperiod.foils.heads.reading import (
    MAX_PAIRS,
    QUESTIONS,
    QuestionChoices,
    QuestionFile,
    questions_in,
)
from critperiod.foils.heads.report import SetHeads
from critperiod.foils.heads.search import PairOutcome, search_set
from critperiod.foils.hidden_parts import SKIP, USE
from critperiod.foils.pairs.images import ImageFiles, JoinedImages
from critperiod.pretrained.pictures import PARTNERS
from critperiod.pretrained.sources import ModelFiles
from critperiod.spec.edit import Edit
from critperiod.tables.selection import ColumnReport
from critperiod.tables.table import Table
from critperiod.ui.lab.photos import TEXT_KEYS, PicturePair, pair_of_uploads
from critperiod.ui.live.edits import encode
from critperiod.ui.server.hosting import for_visitor, is_hosted
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached_for_workspace
from critperiod.ui.shared.figures import lead_with
from critperiod.ui.shared.page import as_is
from critperiod.ui.shared.turns import model_turn
from critperiod.ui.workspace import uploads
from critperiod.ui.workspace.columns import Picker, choices_for, read_and_ask
from critperiod.ui.workspace.model_runs import BackgroundRun
from critperiod.ui.workspace.saving import explain_storage
from critperiod.ui.workspace.storage import Upload, current_workspace

HOSTED_PAIRS = 48  # a whole class waits for the server's one model

# The workspace saves these names, so they must not change.
_JOB, _TABLE, _PICTURES = "heads", "set_table", "set_pictures"
_PICKERS = {
    "image": Picker("Picture A"),
    "foil_image": Picker("Picture B"),
    "partner": Picker("Or make B from A", ("image",), tuple(PARTNERS)),
    "question": Picker("Question"),
    "answer": Picker("Answer for A"),
    "foil_answer": Picker("Answer for B"),
    "id": Picker("Id"),
    "hidden": Picker("Hidden parts", options=(USE, SKIP)),
}
_INTRODUCTION = (
    "**Which heads carry the answers about your pictures?** Give a table with a row for each "
    "pair: `image`, `foil_image`, `question`, `answer` and `foil_answer`. Heads are chosen on some "
    "of the pairs, and tested on the others."
)


class _PairSet(NamedTuple):
    """All that a search needs. `name` differs whenever anything else does."""

    name: str
    source: ModelFiles
    file: QuestionFile
    images: JoinedImages


class _SearchRun(BackgroundRun):
    """The search on one set. A hosted visitor's results stay in `kept`, and off the disk."""

    def __init__(self, pairs: _PairSet, kept: dict[object, np.ndarray] | None) -> None:
        self.kept = kept
        self.finding: SetHeads | None = None
        self.progress = 0.0
        super().__init__(pairs.source.name, pairs.name, partial(self._search, pairs))

    def _search(self, pairs: _PairSet) -> None:
        _, source, file, images = pairs
        turn = partial(model_turn, large=True, background=True)
        self.finding = SetHeads(
            search_set(source, file, images, self._show, "cpu", turn, self.kept)
        )

    def _show(self, stage: str, done: int, total: int) -> None:
        self.stage, self.progress = f"{stage}: {done:,} of {total:,}", done / total
        self._raise_if_stopped()


def pick_from_set(top: DeltaGenerator, source: ModelFiles) -> tuple[PicturePair, SetHeads] | None:
    """Takes a set and searches it. Once that is done, returns the chosen pair and the finding."""
    earlier = _current_run()
    was_done = bool(earlier and earlier.finding)
    with st.sidebar.expander("Your table and pictures") if was_done else st.container(border=True):
        if not was_done:
            st.markdown(_INTRODUCTION)
        pairs = _upload_set(source, side_by_side=not was_done)
        if earlier and not (pairs and pairs.name == earlier.inputs):
            _drop_run()
            st.rerun()
        if pairs and not was_done:
            _show_search(pairs)
        explain_storage()
    if not (pairs and was_done and earlier and earlier.finding):
        return None
    lead_with(earlier.finding.sentence, *earlier.finding.warnings)
    with top:
        return _pick_pair(pairs, earlier.finding), earlier.finding


def show_best_head_button(finding: SetHeads) -> None:
    """Shows the button that puts the head which was chosen first on the sliders."""
    layer, head = finding.result.chosen[0]
    edits = encode([Edit(layer=layer, heads=(head,), source="partner")])
    patch = partial(url.write, edits=edits, region=None, head=head)
    st.button("Patch the best head", type="primary", on_click=patch)


def _upload_set(source: ModelFiles, side_by_side: bool) -> _PairSet | None:
    """Shows the uploaders and how the table is read. Returns None while anything is missing."""
    left, right = st.columns(2) if side_by_side else (st.container(), st.container())
    with left:
        hint = f"up to {HOSTED_PAIRS if is_hosted() else MAX_PAIRS:,} pairs. {QUESTIONS.advice}"
        tables = uploads.upload_tables("The table", _TABLE, hint, on_change=_drop_run)
    with right:
        pictures = uploads.upload_images("Its pictures", _PICTURES, "They join the rows by path.")
    if not tables:
        return None
    choices = choices_for(tables[0], QuestionChoices)
    file = read_and_ask(tables[0], QUESTIONS, choices, _PICKERS, _questions_and_report)
    if not pictures:
        return None
    files = [(each.name, each.digest) for each in (*tables, *pictures)]
    key = repr((files, choices))

    def join() -> JoinedImages:
        contents = ((each.name, each.data) for each in pictures)
        names = chain.from_iterable(row.images for row in file.rows)
        return ImageFiles(contents, uploads.max_megapixels()).join(names)

    try:
        images = cached_for_workspace("pictures of the set", key, join)
    except CritperiodError as error:
        st.error(as_is(error), icon=":material/error:")
        return None
    name = sha256(repr((source.revision, key)).encode()).hexdigest()
    return _PairSet(name, source, file, images)


def _questions_and_report(
    table: Table, choices: QuestionChoices
) -> tuple[QuestionFile, ColumnReport]:
    file = questions_in(table, choices)
    if is_hosted() and len(file.rows) > HOSTED_PAIRS:
        raise CritperiodError(
            f"this server searches up to {HOSTED_PAIRS} pairs for a visitor, and the table has "
            f"{len(file.rows):,}. Keep fewer rows, or run critperiod on your own computer."
        )
    return file, file.columns


def _show_search(pairs: _PairSet) -> None:
    """Shows the button that starts or resumes the search, or else its progress."""
    if not _current_run() and current_workspace().models.get(_JOB) == [pairs.name]:
        _start(pairs)  # the server was restarted, and the cache has what was done
    run = _current_run()
    if run and not run.problem:
        _show_progress(run)
        return
    if missing := list(pairs.images.missing.values()):
        message = f"{counted(len(missing), 'picture')} of the table cannot be found. {missing[0]}"
        st.warning(as_is(message), icon=":material/hide_image:")
    if run:
        problem = for_visitor(run.problem)
        st.warning(as_is(f"The search did not finish: {problem}. What it has done is kept."))
    label = "Go on" if run else f"Find the heads, on {counted(len(pairs.file.rows), 'pair')}"
    st.button(label, type="primary", icon=":material/play_arrow:", on_click=_start, args=[pairs])


@st.fragment(run_every=1)
def _show_progress(run: _SearchRun) -> None:
    if not run.is_running:
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(run.progress, as_is(run.stage))
        if st.button("Stop", "stop_search", help="What is done so far is kept."):
            run.stop()
            current_workspace().models.pop(_JOB, None)
            st.rerun()


def _pick_pair(pairs: _PairSet, finding: SetHeads) -> PicturePair:
    outcomes = finding.result.pairs
    labels = {
        number: f"{number + 1}. {pair.row.id[:40]}" + ("" if pair.is_passed else ", which it fails")
        for number, pair in enumerate(outcomes)
    }
    hint = "It opens on a test pair that the best head changes by a typical amount."
    resets = [*TEXT_KEYS, "word", "region"]
    number = url.select("Pair", "row", labels, _typical(outcomes), resets=resets, help=hint)
    row = outcomes[number].row
    files = [Upload.of(name, pairs.images.as_file(name)) for name in row.images]
    pair = pair_of_uploads(files, pairs.file.partner)
    return pair._replace(question=row.question, answers=row.answers)


def _typical(outcomes: list[PairOutcome]) -> int:
    """Returns the number of the passed test pair whose margin falls by the median share."""
    kept = {
        number: sum(pair.patched) / sum(pair.leads)
        for number, pair in enumerate(outcomes)
        if pair.patched and pair.is_passed
    }
    return sorted(kept, key=kept.__getitem__)[len(kept) // 2] if kept else 0


def _current_run() -> _SearchRun | None:
    run = current_workspace().head_search
    return run if isinstance(run, _SearchRun) else None


def _start(pairs: _PairSet) -> None:
    workspace, earlier = current_workspace(), _current_run()
    if earlier and not earlier.problem:  # another tab was quicker
        return
    kept = earlier.kept if earlier else None
    if is_hosted() and kept is None:
        kept = {}
    workspace.models[_JOB] = [pairs.name]
    workspace.head_search = _SearchRun(pairs, kept)


def _drop_run() -> None:
    current_workspace().drop_head_search()
