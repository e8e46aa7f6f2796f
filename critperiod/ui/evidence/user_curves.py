"""Evidence on a visitor's own curves, or on those of the worked example."""

from contextlib import suppress
from functools import partial
from typing import Any

import streamlit as st

from critperiod.charts.names import minus
from critperiod.curves.choices import CURVES, CurveChoices
from critperiod.curves.columns import TRACKER_COLUMN
from critperiod.curves.files import joint_name, open_uploads
from critperiod.curves.names import PATTERN_HELP
from critperiod.curves.pairing import chosen_arms
from critperiod.curves.reading import UserCurves, measures_in, read_curves
from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.findings.user_curves import EXAMPLE, EXAMPLE_CONTRASTS, Judgment, example
from critperiod.tables.choices import OFF, ColumnReport
from critperiod.tables.table import Table
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached, cached_for_workspace
from critperiod.ui.shared.figures import show_finding
from critperiod.ui.shared.page import as_is, download, say
from critperiod.ui.workspace.columns import Picker, choices_for, read_and_ask
from critperiod.ui.workspace.storage import (
    Upload,
    current_workspace,
    describe_storage,
    open_workspace,
)
from critperiod.ui.workspace.uploads import max_table_megabytes, stop_if_lost, upload_tables

_DIRECTIONS = {False: "Higher", True: "Lower"}
_OF_A_MEASURE = ("smallest_gap", "lower_is_better")  # answers that hold for one measure only


def show_user_curves() -> None:
    open_workspace()
    label = "Your runs: one table, a file for each run, or a ZIP of their folders"
    hint = (
        f"also gzipped. {CURVES.advice} Those two may stand in columns, or in the name of a run's "
        "file, folder or column, as in early-seed3."
    )
    files = upload_tables(label, "curves", hint, several=True, join=_join_uploads)
    stop_if_lost("curves")
    found = _judge(files) if files else _pick_example()
    show_finding(found)
    download("This finding as Markdown", found.markdown, "report.md")
    if files:
        st.caption(describe_storage())
    else:
        download("The example's curves", EXAMPLE.read_bytes, EXAMPLE.name)


def _join_uploads(old: list[Upload], new: list[Upload]) -> list[Upload]:
    """Files that are named after a seed add up to one experiment. Any other starts a new one."""
    if not all("seed" in file.name.casefold() for file in old + new):
        return new
    names = {file.name for file in new}
    return [file for file in old if file.name not in names] + new


def _pick_example() -> Judgment:
    say(
        "**Until then, an example on real pictures.** A small network learned to name clothes in "
        "Fashion-MNIST. For the first 40% of training its pictures were sharp, blurred, or flipped "
        "upside down; after that all were sharp. Its learning rate fell throughout, or restarted "
        "then. The smallest gap that counts is one point of accuracy. The published "
        "experiments are far larger, and this is no replication of them."
    )
    pairs = {",".join(arms): arms for arms in EXAMPLE_CONTRASTS}
    labels = {name: minus(arms) for name, arms in pairs.items()}
    return cached(example, pairs[url.select("Contrast", "arms", labels, width=320)])


def _judge(files: list[Upload]) -> Judgment:
    """Reads the files and asks what they leave open. An unanswered question ends the page."""
    file = _as_one(files)

    def curves(table: Table, choices: CurveChoices) -> tuple[UserCurves, ColumnReport]:
        found = read_curves(table, file.name, choices)
        return found, found.columns

    choices = choices_for(file, CurveChoices)
    contents = [(each.name, each.data) for each in files]
    layout = CURVES.naming(choices.named_columns())
    open_all = partial(open_uploads, contents, layout, choices, max_table_megabytes())
    read = read_and_ask(file, CURVES, choices, _pickers(file, choices), curves, open_all)
    read = read._replace(name=file.name)
    answers = _Answers(file.digest, read)
    answers.ask()
    try:
        choices = CurveChoices.of(**choices.model_dump() | answers.given)
        key = file.name, file.digest, choices
        found = cached_for_workspace("judgment", key, lambda: Judgment(read, choices))
    except CritperiodError as error:
        answers.ask_for_tolerance(
            isinstance(error, AmbiguousInput) and "tolerance" in error.options
        )
        answers.ask_for_start(matters=False)
        st.info(as_is(str(error)[:1].upper() + str(error)[1:]), icon=":material/help:")
        st.stop()
    answers.ask_for_tolerance(bool(found.pairs.aligned.furthest))
    answers.ask_for_start(found.verdict.train_longer)
    return found


def _as_one(files: list[Upload]) -> Upload:
    """What stands for the files where choices are kept. It changes with any of them."""
    if len(files) == 1:
        return files[0]
    listing = repr(sorted((file.name, file.digest) for file in files))
    return Upload.of(joint_name([file.name for file in files]), listing.encode())


def _pickers(file: Upload, choices: CurveChoices) -> dict[str, Picker]:
    def measures(table: Table) -> list[str]:
        with suppress(CritperiodError):  # the page asks about that first
            key = file.digest, choices
            return cached_for_workspace("measures", key, lambda: measures_in(table, choices))
        return []

    def columns(table: Table) -> list[str]:
        return [*(name for name in table.columns if not TRACKER_COLUMN.search(name)), OFF]

    return {
        "arm_column": Picker("Arm", ("arm", "run"), offer=columns),
        "seed_column": Picker("Seed", ("seed", "run"), offer=columns),
        "step_column": Picker("Step", ("step",), offer=columns),
        "metric": Picker("Measure", offer=measures),
        "pattern": Picker("Pattern of run names", hint=as_is(PATTERN_HELP)),
    }


class _Answers:
    """What no table can say. The answers lie in the workspace as they were typed."""

    def __init__(self, digest: str, curves: UserCurves) -> None:
        self._digest, self._metric = digest, curves.metric
        self._arms = chosen_arms(curves, ())
        # Release 3 kept one answer for all measures. It was given for the one that is shown.
        for name in filter(self._stored().__contains__, _OF_A_MEASURE):
            others = {key: its for key, its in self._stored().items() if key != name}
            self._store(others | {self._key(name): self._stored()[name]})

    @property
    def given(self) -> dict[str, Any]:
        names = "readings", "start", "tolerance", *_OF_A_MEASURE
        answers = {name: self._stored().get(self._key(name)) for name in names}
        arms = [arm for arm in self._stored().get("arms", []) if arm in self._arms]
        return {name: its for name, its in answers.items() if its not in ("", None)} | {
            "arms": arms
        }

    def ask(self) -> None:
        wide, second, third, fourth = st.columns([3, 3, 2, 2])
        hint = "First the one that an early advantage would favor."
        look = self._tied("arms", max_selections=2, select_all=False, wrap=True)
        wide.multiselect("Two arms", self._arms, help=hint, **look)
        hint = "The steps that end the arms' difference, a tail of training in common, and more."
        look = self._tied("readings", placeholder="such as 600, 800, 1400")
        second.text_input("Three readings", None, help=hint, **look)
        hint = "The smallest that counts, in the measure's units."
        look = self._tied("smallest_gap", format="%g")
        third.number_input("Smallest gap", value=None, help=hint, **look)
        look = self._tied("lower_is_better", placeholder="Higher or lower")
        fourth.selectbox("Better is", list(_DIRECTIONS), None, _DIRECTIONS.__getitem__, **look)

    def ask_for_tolerance(self, matters: bool) -> None:
        if matters or "tolerance" in self.given:
            hint = (
                "How many steps a run's nearest step may lie from a reading. By default, 2% of "
                "the shortest stretch between readings."
            )
            look = self._tied("tolerance", placeholder="Automatic", format="%g")
            st.number_input("Tolerance in steps", value=None, help=hint, width=240, **look)

    def ask_for_start(self, matters: bool) -> None:
        if matters or "start" in self.given:
            hint = "The step at which the arms begin to differ, if not 0, as after pretraining."
            look = self._tied("start", placeholder="Step 0", format="%.12g")
            st.number_input("Start of the blocks", value=None, help=hint, width=240, **look)

    def _key(self, name: str) -> str:
        return f"{name} of {self._metric}" if name in _OF_A_MEASURE else name

    def _stored(self) -> dict[str, Any]:
        return dict(current_workspace().choices.get(self._digest, {}).get("answers", {}))

    def _store(self, answers: dict[str, Any]) -> None:
        choices = current_workspace().choices
        choices[self._digest] = choices.get(self._digest, {}) | {"answers": answers}

    def _tied(self, name: str, **options: Any) -> dict[str, Any]:
        """A widget's `options`, and those that tie it to an answer."""
        key, state = f"answer_{self._digest}_{self._key(name)}", st.session_state

        def change() -> None:
            self._store(self._stored() | {self._key(name): state[key]})

        url.show_value(key, self.given.get(name))
        return {"key": key, "on_change": change, **options}
