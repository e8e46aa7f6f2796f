"""The Evidence page's view of a sweep: a map of its verdicts, and one cell in detail."""

from functools import partial
from typing import cast

import streamlit as st

from critperiod.analysis.notation import listed
from critperiod.charts.style import Chart
from critperiod.findings.curves import trajectory_figure
from critperiod.findings.report import main_findings, markdown
from critperiod.findings.sweep import VerdictMap, cell_verdict
from critperiod.spec.typed import format_value
from critperiod.store.sweeps import Sweep, SweepCell, read_index
from critperiod.ui.evidence.answer import introduce, show_notes
from critperiod.ui.server.hosting import sweep_folders
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached, memoized
from critperiod.ui.shared.figures import (
    cached_parts,
    intervals,
    lead_with,
    offer_files,
    show_clickable,
    show_figure,
    show_finding,
)
from critperiod.ui.shared.loading import load_sweep
from critperiod.ui.shared.page import as_is, download, link, say
from critperiod.ui.shared.pickers import more_settings
from critperiod.ui.shared.study_menu import shipped
from critperiod.ui.shared.terms import FOIL_HELP, FOIL_NAMES


def pick_sweep() -> Sweep | None:
    """Picks a sweep in the sidebar. Returns None if there is none."""
    if not (names := list(sweep_folders())):
        return None
    with st.sidebar:
        resets = ["cell", "reading", "foil"]
        return load_sweep(url.select("Sweep", "sweep", names, _default_sweep(), resets=resets))


@memoized(size=1)
def _default_sweep() -> str | None:
    """Returns the first shipped sweep with two axes, which makes the best map."""
    folders = {name: folder for name, folder in sweep_folders().items() if name in shipped()}
    return max(
        folders, key=lambda name: len(read_index(folders[name]).spec.axes) == 2, default=None
    )


def show_sweep(sweep: Sweep) -> None:
    """Shows a sweep's map of verdicts, and the curves and the verdict of one of its cells."""
    base = sweep.spec.study
    cells = {cell.name: cell for cell in sweep.cells}
    *others, verdict_map = cached(main_findings, sweep)
    assert isinstance(verdict_map, VerdictMap)  # a sweep's last finding
    with st.sidebar:
        labels = {
            name: " × ".join(map(format_value, cells[name].values.values())) for name in cells
        }
        cell = cells[url.select("Cell", "cell", labels, verdict_map.typical_cell)]
        foils = {foil: FOIL_NAMES[foil] for foil in base.evaluation.foils}
        foil = url.select("Foils", "foil", foils, base.primary.foil, help=FOIL_HELP)
        with more_settings():
            readings = {name: f"End of {name}" for name in base.readings}
            reading = url.select("Gap", "reading", readings, base.primary.reading)
        download("This sweep as Markdown", partial(markdown, sweep), "report.md")

    varied = listed(axis.title for axis in sweep.spec.axes)
    about = f"Sweep “{base.title or sweep.name}”. {base.description}"
    introduce(f"Does the result depend on {varied}?", about.strip())
    for finding in others:
        show_finding(finding)
    lead_with(verdict_map.sentence)
    say(
        "Each cell is a whole study, with its verdict, the mean gap between its twins, and how "
        "many seeds show a gap. **Click a cell** for its curves."
    )
    left, right = st.container(key="halves").columns(2, gap="large")
    with left:
        _show_map(verdict_map, reading, foil, cell)
    with right:
        st.markdown(f"**The cell with {as_is(cell.spec.title)}**")
        _show_curves(cell, foil)
        _show_verdict(cell, foil)
    show_notes(verdict_map.notes)
    with st.expander("Every cell as a table"):
        st.markdown("\n\n".join(cached_parts(verdict_map.details)))


def _show_map(verdict_map: VerdictMap, reading: str, foil: str, chosen: SweepCell) -> None:
    """Shows the map with the `chosen` cell framed. The saved files have no frame."""
    figure = cached(verdict_map.figure, reading, foil)
    framed = cast(Chart, cached(verdict_map.figure, reading, foil, chosen.name).chart)
    show_clickable(framed, "map", figure.caption, lambda mark: url.write(cell=mark["cell"]))
    offer_files(*figure)


def _show_curves(cell: SweepCell, foil: str) -> None:
    study = cell.study
    if not (study and study.runs):
        st.info("No run of this cell has finished.")
    elif foil not in study.spec.evaluation.foils:
        st.info(f"This cell was not scored on {foil} foils.")
    else:
        metric, split = study.spec.share_metric, study.spec.primary.split
        each_seed = True  # a cell has few seeds, so each gets a curve
        show_figure(*cached(trajectory_figure, study, metric, split, foil, each_seed))


def _show_verdict(cell: SweepCell, foil: str) -> None:
    with st.container(border=True):
        if cell.study and cell.state == "finished":
            finding = cached(main_findings, cell.study)[0]
            lead_with(finding.sentence, *finding.notes)
            intervals().markdown("\n\n".join(cached_parts(finding.details)))
        else:
            st.markdown(f"**No verdict.** {as_is(cell_verdict(cell).reason)}")
        if (study := cell.study) and study.runs:
            drawn = {"metric": study.spec.share_metric, "foil": foil, "singly": 1}
            with st.container(horizontal=True):
                link("trajectories", "This cell's trajectories", study=study.name, **drawn)
                link("evidence", "Its evidence", study=study.name)
                link("train", "Its design, on Train", preset=study.name)
