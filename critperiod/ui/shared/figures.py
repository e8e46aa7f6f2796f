"""Shows figures with a button to save them, and findings: a sentence, a picture, then intervals."""

from collections.abc import Callable, Iterable
from html import escape
from types import MethodType
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary, finalize

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from critperiod.charts.export import Drawing, chart_spec, to_png, to_svg
from critperiod.charts.heatmaps import PICK
from critperiod.charts.picture import SHRINK, Panels, Picture, printable
from critperiod.charts.style import Chart, Layouts
from critperiod.findings.dictionaries import DictionaryCost, has_catt
from critperiod.findings.finding import Finding
from critperiod.findings.provenance import describe_proof, multiset_proof, sourced
from critperiod.store.study import Study
from critperiod.tables.writing import to_csv
from critperiod.ui.shared.cache import Cache, cached
from critperiod.ui.shared.page import download, note, unlinked
from critperiod.ui.shared.terms import mark_terms
from critperiod.ui.shared.turns import model_turn

Numbers = pd.DataFrame | Callable[[], pd.DataFrame]  # those behind a figure, or what makes them
Part = TypeVar("Part")
ZOOM = 1.25  # how far a picture may grow beyond its drawn size
_FILE_LABELS = {"csv": "Numbers as CSV", "svg": "Figure as SVG", "png": "Figure as PNG"}

_parts_by_finding = WeakKeyDictionary[object, Cache]()
_specs_by_chart: dict[int, dict[str, Any]] = {}  # by its id, since a chart has no hash


def show_picture(picture: Picture | Panels, description: str, zoom: float = ZOOM) -> None:
    """Shows a drawn picture. `description` is for screen readers."""
    st.markdown(picture_html(picture, description, zoom), unsafe_allow_html=True)


def picture_html(picture: Picture | Panels, description: str, zoom: float = ZOOM) -> str:
    """Returns a picture as inline SVG, so that its text follows the theme.

    Panels grow by up to `zoom`, and wrap to fit.
    """
    pictures, columns, gap = picture if isinstance(picture, Panels) else Panels([picture], 1)
    width = max(each.width for each in pictures)
    columns = min(columns, len(pictures))
    label = f'role="img" aria-label="{escape(printable(description))}"'
    sizes = f"--least:{width * SHRINK:g}px;--most:{width * zoom:g}px;--gap:{gap:g}px"
    panels = "".join(each._replace(width=width).svg(label) for each in pictures)
    return f'<div class="panels" style="{sizes};--columns:{columns}">{panels}</div>'


def show_figure(
    figure: Drawing, numbers: Numbers | None, name: str, caption: str, zoom: float = ZOOM
) -> None:
    """Shows a figure, its caption, and a button that saves it and its numbers.

    `name` names the saved files and is unique on its page. `caption` is plain text.
    """
    show_drawing(figure, name, caption, zoom)
    offer_files(figure, numbers, name, caption)


def show_drawing(figure: Drawing, name: str, caption: str, zoom: float = ZOOM) -> None:
    """Shows a figure alone. `caption` is only for screen readers here."""
    if isinstance(figure, Picture | Panels):
        show_picture(figure, caption, zoom)
    elif isinstance(figure, Layouts):
        # Only the browser knows how much room there is, so style.css hides one of the two.
        with st.container(key=f"layouts_{name}", gap=None):
            for layout, chart in figure._asdict().items():
                with st.container(key=f"{layout}_{name}"):
                    st.vega_lite_chart(spec=_page_spec(chart), width="stretch", alt=caption)
    else:
        st.vega_lite_chart(spec=_page_spec(figure), width="stretch", alt=caption)


def show_clickable(chart: Chart, name: str, caption: str, on_click: Callable[[Any], None]) -> None:
    """Shows a chart, and calls `on_click` with the fields of a mark that is clicked."""
    # A chart reports only a change of its selection, so each click is given a fresh chart.
    counter = f"clicks_{name}"
    key = f"{name}_{st.session_state.setdefault(counter, 0)}"

    def on_select() -> None:
        st.session_state[counter] += 1
        for clicked in st.session_state[key]["selection"][PICK]:
            on_click(clicked)

    with st.container(key=name):
        st.vega_lite_chart(
            spec=_page_spec(chart), key=key, on_select=on_select, width="stretch", alt=caption
        )


def prepare_for_page(figure: Drawing) -> None:
    """Converts a cached figure's charts ahead of time, so that a page shows them sooner."""
    if not isinstance(figure, Picture | Panels):
        for chart in figure if isinstance(figure, Layouts) else [figure]:
            _page_spec(chart)


def _page_spec(chart: Chart) -> dict[str, Any]:
    """Returns a chart as Streamlit takes it, and caches that for as long as the chart lasts."""
    if id(chart) not in _specs_by_chart:
        spec: dict[str, Any] = chart_spec(chart)
        tables = {name: pd.DataFrame(rows) for name, rows in spec.get("datasets", {}).items()}
        _specs_by_chart[id(chart)] = spec | {"datasets": tables}
        finalize(chart, _specs_by_chart.pop, id(chart), None)
    return _specs_by_chart[id(chart)]


def offer_files(figure: Drawing | None, numbers: Numbers | None, name: str, caption: str) -> None:
    """Shows a caption with a button to save. The files are made only when someone asks."""
    makers: dict[str, Callable[[], str | bytes]] = {}
    if numbers is not None:
        makers["csv"] = lambda: to_csv(numbers if isinstance(numbers, pd.DataFrame) else numbers())
    if figure is not None:
        makers |= {"svg": lambda: to_svg(figure, caption), "png": lambda: to_png(figure, caption)}
    with files_row(name):
        note(caption)
        offer_downloads(name, **makers)


def files_row(name: str) -> DeltaGenerator:
    """Returns a row for a caption and its button, which style.css lays out."""
    return st.container(horizontal=True, vertical_alignment="top", key=f"files_{name}")


def offer_downloads(name: str, **makers: Callable[[], str | bytes]) -> None:
    """Shows one button that saves a figure, and offers each suffix given, such as `csv=`."""
    with st.popover("Save", icon=":material/download:", type="tertiary"), st.container(gap=None):
        for suffix, make in makers.items():
            key = f"save_{name}_{suffix}"
            download(_FILE_LABELS[suffix], make, f"{name}.{suffix}", key=key, type="tertiary")


def show_finding(
    finding: Finding, controls: Callable[[], object] | None = None, *, prefix: str = ""
) -> None:
    """Shows a finding's sentence and figures, and its details folded away.

    Pass a finding that is itself cached, and its figures are made only once. A `prefix` for
    their names lets a page show two findings of one kind.
    """
    lead_with(finding.sentence, *finding.notes)
    for figure in cached_parts(finding.figures):
        show_figure(*figure._replace(name=prefix + figure.name))
    show_details(finding, controls, prefix=prefix)


def lead_with(sentence: str, *notes: str) -> None:
    """Shows a finding's sentence in large type, and its notes below it."""
    headline = f'<span class="finding">{mark_terms(sentence)}</span>'
    st.markdown(unlinked(f"{headline} {mark_terms(' '.join(notes))}"), unsafe_allow_html=True)


def show_details(
    finding: Finding, controls: Callable[[], object] | None = None, *, prefix: str = ""
) -> None:
    """Shows a finding's details in an expander. `controls` draws widgets above their figures."""
    if words := "\n\n".join(cached_parts(finding.details)):
        with intervals():
            st.markdown(unlinked(words))
            if controls:
                controls()
            for figure in cached_parts(finding.detail_figures):
                show_figure(*figure._replace(name=prefix + figure.name))


def cached_parts(make: Callable[[], Iterable[Part]]) -> list[Part]:
    """Lists what a finding's method yields, and caches that for as long as the finding lasts.

    The shared cache would keep a visitor's finding in memory after she has removed its file.
    """
    method = cast(MethodType, make)
    cache = _parts_by_finding.setdefault(method.__self__, Cache())
    return cache.get(None, lambda: list(make()), slot=method.__name__)


def intervals(label: str = "The evidence behind this") -> DeltaGenerator:
    """Returns the expander that holds the evidence behind a finding."""
    return st.expander(label, icon=":material/query_stats:")


def show_dictionary_cost(study: Study) -> None:
    """Shows what zeroing CATT's dictionaries costs, if the study has CATT."""
    if has_catt(study):
        st.subheader(DictionaryCost.title, anchor=False)
        show_finding(cached(_dictionary_cost, study))


@model_turn()
def _dictionary_cost(study: Study) -> DictionaryCost:
    return DictionaryCost(study)


def show_proof(study: Study) -> None:
    """Shows the hashes which prove that a study's arms trained on the same batches."""
    proof = multiset_proof(study)
    if proof.empty:
        return
    icon = ":material/verified:" if proof["same_batches"].all() else ":material/error:"
    with st.expander(describe_proof(proof), icon=icon):
        hashes = pd.DataFrame(
            {
                "seed": run.seed,
                "arm": run.arm,
                "initial weights": record.initial_hash,
                "batches, in any order": record.multiset_hash,
                "batches, in order": record.order_hash,
            }
            for run, record in sorted(study.runs.items(), key=lambda item: item[0].seed)
        )
        widths = {name: st.column_config.TextColumn(width="medium") for name in hashes.columns[2:]}
        st.dataframe(hashes, hide_index=True, height=260, column_config=widths)
        caption = (
            "Each run took SHA-256 hashes of its initial weights and of every batch it consumed."
        )
        offer_files(None, sourced(hashes, study), "hashes", caption)
