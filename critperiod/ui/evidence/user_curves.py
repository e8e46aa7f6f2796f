"""The view of Evidence that judges a visitor's curves, or those of the worked example."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import streamlit as st

from critperiod.charts.names import minus
from critperiod.curves.choices import CURVES, CurveChoices
from critperiod.curves.columns import TRACKER_COLUMN
from critperiod.curves.files import joint_name, open_uploads
from critperiod.curves.measures import is_lower_better
from critperiod.curves.names import PATTERN_HELP
from critperiod.curves.pairing import chosen_arms
from critperiod.curves.reading import UserCurves, measures_in, read_curves
from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.findings.user_curves import EXAMPLE, EXAMPLE_CONTRASTS, Judgment, example
from critperiod.tables.choices import OFF
from critperiod.tables.selection import ColumnReport
from critperiod.tables.table import Table, quote
from critperiod.ui.evidence.answer import introduce, show_notes
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached, cached_for_workspace
from critperiod.ui.shared.figures import cached_parts, lead_with, show_details, show_figure
from critperiod.ui.shared.page import as_is, download, say
from critperiod.ui.workspace.columns import Picker, choices_for, read_and_ask
from critperiod.ui.workspace.saving import explain_storage, open_workspace
from critperiod.ui.workspace.storage import Upload, current_workspace
from critperiod.ui.workspace.uploads import max_table_megabytes, stop_if_lost, upload_tables

_DIRECTIONS = {False: "Higher", True: "Lower"}
_PER_MEASURE = ("smallest_gap", "lower_is_better")  # answers that hold for one measure only
_FIELD_TITLES = {
    "arms": "Two twins (arms)",
    "readings": "Three readings",
    "smallest_gap": "Smallest gap",
    "lower_is_better": "Better is",
    "tolerance": "Tolerance in steps",
    "start": "Start of the blocks",
}


def show_user_curves() -> None:
    """Shows the uploader, and the finding on the visitor's files or else on the example."""
    open_workspace()
    answer = st.container()  # above the files and their columns, which would fill a phone
    label = "Get a verdict on your own runs: a table, a file for each run, or a ZIP"
    hint = (
        f"also gzipped. {CURVES.advice} Those two may stand in columns, or in the name of a run's "
        "file, folder or column, as in early-seed3."
    )
    files = upload_tables(label, "curves", hint, several=True, join=_join_uploads)
    stop_if_lost("curves")
    if files:
        file = _combined_upload(files)
        choices = choices_for(file, CurveChoices)
        curves = _read(files, file, choices)
        with answer:
            found = _judge(file, curves, choices)
            _show_answer(found)
    else:
        found = _show_example()
    show_notes(found.other_notes)
    for figure in cached_parts(found.figures)[1:]:
        show_figure(*figure)
    show_details(found)
    download("This finding as Markdown", found.markdown, "report.md")
    if files:
        explain_storage()
    else:
        download("The example's curves", EXAMPLE.read_bytes, EXAMPLE.name)


def _show_answer(found: Judgment) -> None:
    """Shows the verdict with its caveats, and the curves."""
    lead_with(found.sentence, *found.caveats)
    show_figure(*cached_parts(found.figures)[0])


def _join_uploads(old: list[Upload], new: list[Upload]) -> list[Upload]:
    """Adds files that are named after a seed to the earlier ones. Any other replaces them."""
    if not all("seed" in file.name.casefold() for file in old + new):
        return new
    names = {file.name for file in new}
    return [file for file in old if file.name not in names] + new


def _show_example() -> Judgment:
    """Shows the finding on the contrast of the example that the visitor picks, and returns it."""
    pairs = {",".join(arms): arms for arms in EXAMPLE_CONTRASTS}
    found: Judgment = cached(example, pairs[url.chosen("arms", list(pairs))])
    introduce("An example", "A network learns to name clothes. Does it matter what it saw first?")
    _show_answer(found)
    url.select("Compare", "arms", {name: minus(arms) for name, arms in pairs.items()}, width=320)
    say(
        "The network is small, and the pictures are Fashion-MNIST. For the first 40% of training "
        "they were sharp, blurred, or flipped upside down; after that all were sharp. The learning "
        "rate fell throughout, or restarted then. The smallest gap that counts is one point of "
        "accuracy. The published experiments are far larger, and this is no replication of them."
    )
    return found


def _read(files: list[Upload], file: Upload, choices: CurveChoices) -> UserCurves:
    """Reads the `files` that make up `file`. An open question about their columns ends the page."""

    def interpret_curves(table: Table, choices: CurveChoices) -> tuple[UserCurves, ColumnReport]:
        found = read_curves(table, file.name, choices)
        return found, found.columns

    contents = [(each.name, each.data) for each in files]
    layout = CURVES.naming(choices.named_columns())
    open_all = partial(open_uploads, contents, layout, choices, max_table_megabytes())
    curves = read_and_ask(
        file, CURVES, choices, _pickers(file, choices), interpret_curves, open_all
    )
    return curves._replace(name=file.name)  # the same content may come again under a new name


def _judge(file: Upload, curves: UserCurves, choices: CurveChoices) -> Judgment:
    """Asks for what no table can say, and judges. An unanswered question ends the page."""
    answers = _Answers(file.digest, curves)
    answers.show_fields()
    try:
        choices = CurveChoices.of(**choices.model_dump() | answers.given)
        key = file.name, file.digest, choices
        found = cached_for_workspace("judgment", key, lambda: Judgment(curves, choices))
    except CritperiodError as error:
        options = error.options if isinstance(error, AmbiguousInput) else ()
        answers.show_tolerance_field("tolerance" in options)
        answers.show_start_field("start" in options)
        _ask(str(error), options)
        st.stop()
    answers.show_tolerance_field(bool(found.pairs.aligned.furthest))
    answers.show_start_field(found.verdict.train_longer)
    if found.lower_is_better is None:
        _ask(f"is a higher or a lower {quote(curves.metric)} better?", ["lower_is_better"])
    return found


def _ask(question: str, options: Sequence[str]) -> None:
    """Shows a question under the fields, and names the one that answers it."""
    text = as_is(question[:1].upper() + question[1:])
    if options and options[0] in _FIELD_TITLES:
        text += f" Answer under **{_FIELD_TITLES[options[0]]}**."
    st.info(text, icon=":material/help:")


def _combined_upload(files: list[Upload]) -> Upload:
    """Returns one upload under which the choices for all are stored. It changes with any file."""
    if len(files) == 1:
        return files[0]
    listing = repr(sorted((file.name, file.digest) for file in files))
    return Upload.of(joint_name([file.name for file in files]), listing.encode())


def _pickers(file: Upload, choices: CurveChoices) -> dict[str, Picker]:
    """Returns the fields for the columns and names of a table of curves."""

    def measures(table: Table) -> list[str]:
        with suppress(CritperiodError):  # the page asks about that first
            key = file.digest, choices
            return cached_for_workspace("measures", key, lambda: measures_in(table, choices))
        return []

    def columns(table: Table) -> list[str]:
        return [*(name for name in table.columns if not TRACKER_COLUMN.search(name)), OFF]

    return {
        "arm_column": Picker("Twin (arm)", ("arm", "run"), offer=columns),
        "seed_column": Picker("Seed", ("seed", "run"), offer=columns),
        "step_column": Picker("Step", ("step",), offer=columns),
        "metric": Picker("Measure", offer=measures),
        "pattern": Picker("Pattern of run names", hint=as_is(PATTERN_HELP)),
    }


class _Answers:
    """The fields for what no table can say. The workspace stores the answers as they were typed."""

    def __init__(self, digest: str, curves: UserCurves) -> None:
        self._digest = digest
        self._metric = curves.metric
        self._arms = chosen_arms(curves, ())
        self._row = st.container(horizontal=True)
        stored = self._stored()
        if (migrated := _migrate_release3_answers(stored, curves.metric)) != stored:
            self._store(migrated)

    @property
    def given(self) -> dict[str, Any]:
        """The answers for this measure, as keywords of `CurveChoices`."""
        stored = self._stored()
        answers = {name: stored.get(_answer_key(name, self._metric)) for name in _FIELD_TITLES}
        answers["arms"] = [arm for arm in stored.get("arms", []) if arm in self._arms]
        return {name: answer for name, answer in answers.items() if answer not in ("", None)}

    def show_fields(self) -> None:
        self._row.multiselect(
            options=self._arms,
            max_selections=2,
            select_all=False,
            wrap=True,
            help="First the one that an early advantage would favor.",
            width=358,
            **self._binding("arms"),
        )
        self._row.text_input(
            value=None,
            placeholder="Step, step, step",
            help="Where the twins stop being trained differently, a later step, and the last that "
            "should count, such as 600, 800, 1400.",
            width=190,
            **self._binding("readings"),
        )
        self._row.number_input(
            value=None,
            format="%g",
            help="The smallest that counts, in the measure's units.",
            width=118,  # too narrow for the buttons that step by 0.01, which would hide the digits
            **self._binding("smallest_gap"),
        )
        is_known = is_lower_better(self._metric, CurveChoices()) is not None
        self._row.selectbox(
            options=list(_DIRECTIONS),
            index=None,
            format_func=_DIRECTIONS.__getitem__,
            placeholder="Higher" if is_known else "Higher or lower",
            width=190,
            **self._binding("lower_is_better"),
        )

    def show_tolerance_field(self, matters: bool) -> None:
        """Adds the field to the row if the tolerance `matters`, or if one was given."""
        if matters or "tolerance" in self.given:
            self._row.number_input(
                value=None,
                format="%g",
                placeholder="Automatic",
                help="How many steps a run's nearest step may lie from a reading. By default, 2% "
                "of the shortest stretch between readings.",
                width=150,
                **self._binding("tolerance"),
            )

    def show_start_field(self, matters: bool) -> None:
        """Adds the field to the row if the start `matters`, or if one was given."""
        if matters or "start" in self.given:
            self._row.number_input(
                value=None,
                format="%.12g",
                placeholder="Step 0",
                help="The step at which the twins begin to differ, if not 0, as after pretraining.",
                width=190,
                **self._binding("start"),
            )

    def _stored(self) -> dict[str, Any]:
        return dict(current_workspace().choices.get(self._digest, {}).get("answers", {}))

    def _store(self, answers: dict[str, Any]) -> None:
        choices = current_workspace().choices
        choices[self._digest] = choices.get(self._digest, {}) | {"answers": answers}

    def _binding(self, name: str) -> dict[str, Any]:
        """Returns the keywords that make a widget display an answer, and store any change."""
        answer_key = _answer_key(name, self._metric)
        widget_key = f"answer_{self._digest}_{answer_key}"

        def store() -> None:
            self._store(self._stored() | {answer_key: st.session_state[widget_key]})

        value = self.given.get(name)
        url.show_value(widget_key, _plain_readings(value) if name == "readings" else value)
        return {"label": _FIELD_TITLES[name], "key": widget_key, "on_change": store}


def _answer_key(name: str, metric: str) -> str:
    """Returns the key under which the workspace stores an answer."""
    return f"{name} of {metric}" if name in _PER_MEASURE else name


def _migrate_release3_answers(answers: dict[str, Any], metric: str) -> dict[str, Any]:
    """Gives `metric` the direction and smallest gap that release 3 stored for all measures."""
    migrated = dict(answers)
    for name in _PER_MEASURE:
        if name in migrated:
            migrated[_answer_key(name, metric)] = migrated.pop(name)
    return migrated


def _plain_readings(typed: str | None) -> str | None:
    """Rewrites readings without commas between thousands, so that one sees how they were read."""
    if typed:
        with suppress(CritperiodError):  # the page asks about them
            return ", ".join(f"{step:.15g}" for step in CurveChoices.of(readings=typed).readings)
    return typed
