"""Choosing among a visitor's scores, and showing their metrics, parts and comparison."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import pandas as pd
import streamlit as st

from critperiod.analysis.notation import counted, percent
from critperiod.charts.names import METRIC_TITLES
from critperiod.errors import AmbiguousInput, about
from critperiod.foils.layouts import SCORES, FoilChoices
from critperiod.foils.pairs.scoring import ModelScores
from critperiod.foils.scores.comparison import compare
from critperiod.foils.scores.metrics import EVERY_FOIL, has_tie, scores_by_part, summarize_scores
from critperiod.foils.scores.reading import GroupScores, scores_in
from critperiod.foils.scores.report import (
    describe_difference,
    describe_metric,
    describe_overlap,
    scores_summary,
    shown_metrics,
)
from critperiod.tables.reading import read_table
from critperiod.ui.foils.user_pairs import HIDDEN_PICKER
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached_for_workspace
from critperiod.ui.shared.figures import offer_files
from critperiod.ui.shared.page import as_is, errors_shown
from critperiod.ui.shared.terms import METRIC_HELP
from critperiod.ui.workspace.columns import Picker, choices_for, read_and_ask
from critperiod.ui.workspace.opening import open_upload, within_memory
from critperiod.ui.workspace.storage import Upload, current_workspace
from critperiod.ui.workspace.uploads import upload_tables

# The scores that a visitor can choose from, by name: of a model that ran here, or an uploaded file.
ScoreSources = Mapping[str, ModelScores | Upload]

_TITLES = METRIC_TITLES | {EVERY_FOIL: "Beats every foil"}
_PICKERS = {
    "caption": Picker("Caption's score", ("c0_i0",)),
    "foil": Picker("Foil's score", ("c1_i0",)),
    "id": Picker("Id"),
    "image": Picker("Picture"),
    "caption_id": Picker("Same for a caption's foils"),
    "hidden": HIDDEN_PICKER,
}
_CHANCE_WITH_TWO = "25% on puzzles passed and image score, 17% on group score, and 50% on the rest"
_ONE_IMAGE_HELP = "How often the caption scores above its foil. Ties fail."


def upload_scores(label: str, slot: str, columns: str) -> dict[str, Upload]:
    """Shows an uploader for files of scores, and returns them by name. `columns` are the usual."""
    hint = f"as {columns}. A higher score is a better match. Add a second file to compare."
    return {file.name: file for file in upload_tables(label, slot, hint, several=True)}


def pick_source(names: list[str]) -> str:
    """Returns whose scores to show: the latest, until the visitor chooses others."""
    workspace, key = current_workspace(), "shown_scores"
    name = workspace.latest if workspace.latest in names else names[-1]

    def choose() -> None:
        workspace.latest = st.session_state[key]

    if len(names) > 1:
        url.show_value(key, name)
        st.selectbox("Show the scores of", names, key=key, on_change=choose, width=420)
    return name


def read_source(name: str, source: ModelScores | Upload) -> ModelScores:
    """Returns a source's scores, and says how they were read or made."""
    if isinstance(source, Upload):
        choices = choices_for(source, FoilChoices)
        return ModelScores(name, read_and_ask(source, SCORES, choices, _PICKERS, scores_in))
    st.caption(as_is(" ".join([f"{source.name}, revision {source.revision[:7]}.", *source.notes])))
    return replace(source, name=name)  # two revisions of one model are two sources


def show_metrics(result: ModelScores) -> None:
    """Shows a tile for each metric with its interval, and one for the ties."""
    scores, units = result.scored.scores, result.scored.units
    summary = summarize_scores(scores, units)
    two_images = scores.shape[1] == 2
    unit = "puzzles" if two_images else "pairs"
    tiles = [
        (_TITLES[metric], *describe_metric(metric, value, low, high))
        for metric, value, low, high, _ in summary.to_numpy()
    ]
    ties = f"{has_tie(scores).sum():,}"
    tiles.append((f"{unit.capitalize()} with a tie", ties, f"of {len(scores):,}; ties fail"))
    row = st.container(horizontal=True)
    hint = METRIC_HELP if two_images else _ONE_IMAGE_HELP
    for title, value, below in tiles:
        with row.container(gap=None, width=160):
            st.metric(title, value, help=hint if title == tiles[0][0] else None)
            st.caption(as_is(below))
    chance = _CHANCE_WITH_TWO if two_images else "50%"
    legend = f"Brackets are 95% intervals. Random scores get {chance}."
    if units:
        legend += (
            f" The intervals rest on {counted(len(set(units)), 'caption')}, of which "
            f"{percent(summary['chance'].iloc[-1])} would beat every foil by chance."
        )
    offer_files(None, summary, "metrics", f"{result.name}, {len(scores):,} {unit}. {legend}")


def show_parts(result: ModelScores) -> None:
    """Shows a table of each part's metrics, if the scores are broken down by a column."""
    if not result.scored.labels:
        return
    summary = scores_summary(result.scored)
    names = shown_metrics(summary)
    macro = summary["macro"]
    rows = [
        [label, part["groups"]]
        + [" ".join(describe_metric(name, part[name], *part["intervals"][name])) for name in names]
        for label, part in summary["by"].items()
    ]
    rows.append(
        ["Macro mean", "", *(describe_metric(name, macro[name], 0, 0)[0] for name in names)]
    )
    show_table(pd.DataFrame(rows, columns=["Part", "Scored", *map(_TITLES.get, names)]))
    parts = pd.concat(
        summarize_scores(scores, units).assign(part=label, groups=len(scores))
        for label, (scores, units) in scores_by_part(result.scored).items()
    )
    caption = (
        f"{result.name}, part by part. Brackets are 95% intervals. The macro mean weighs all "
        "parts alike."
    )
    offer_files(None, parts, "score_parts", caption)


def show_comparison(
    result: ModelScores,
    sources: ScoreSources,
    shipped: Sequence[ModelScores] = (),
    join: Callable[[GroupScores, ModelScores | Upload], GroupScores] = lambda scored, source: (
        scored
    ),
) -> None:
    """Compares `result` with other scores that the visitor picks from `sources` and `shipped`.

    The latest of the other sources comes first. `join` matches the rival's scores to the pairs, as
    was done with the result's.
    """
    others = [name for name in sources if name != result.name]
    shipped_by_name = {f"{scores.name} (shipped)": scores for scores in shipped}
    rivals = {**sources, **shipped_by_name}
    names = [*reversed(others), *(name for name in shipped_by_name if name not in sources)]
    if not names:
        return
    st.subheader("Compare, one by one", anchor=False)
    name = st.selectbox("Compare with", names, width=420)
    with errors_shown():
        first = _with_confirmed_set(result.scored, sources.get(result.name))
        second = _with_confirmed_set(join(_read_rival(rivals[name]), rivals[name]), rivals[name])
        try:
            comparison = compare(first, second)
        except AmbiguousInput as question:
            question_place = st.empty()
            digests = [getattr(rivals.get(each), "digest", each) for each in (result.name, name)]
            if not st.checkbox("They are for the same pairs", key=f"same_{sorted(digests)}"):
                question_place.warning(as_is(question), icon=":material/help:")
                return
            comparison = compare(first, second, same_pairs=True)
        rows = [
            (
                _TITLES[metric],
                *(percent(row[side], 1) for side in ("first", "second")),
                describe_difference(row),
            )
            for metric, row in comparison["metrics"].items()
        ]
        show_table(pd.DataFrame(rows, columns=["Metric", "These", "Those", "Difference"]))
        caption = (
            f"These are the scores of {result.name}, and those of {name}, joined by id on "
            f"{describe_overlap(comparison)}. Brackets are 95% intervals, and p "
            "is a sign test's over the captions on which the two differ."
        )
        table = pd.DataFrame(
            {"metric": metric} | row for metric, row in comparison["metrics"].items()
        )
        offer_files(None, table, "comparison", caption)


def show_table(table: pd.DataFrame) -> None:
    """Shows a table in which every cell and heading is plain text, never Markdown."""
    st.table(table.map(as_is).rename(columns=as_is), hide_index=True)


def _with_confirmed_set(scored: GroupScores, source: ModelScores | Upload | None) -> GroupScores:
    """Gives scores that name no set the one that the visitor has confirmed for them."""
    confirmed = (
        current_workspace().set_names.get(source.digest, "") if isinstance(source, Upload) else ""
    )
    return replace(scored, set_name=scored.set_name or confirmed)


def _read_rival(source: ModelScores | Upload) -> GroupScores:
    """Returns the scores to compare with. A file is read with the choices saved for it."""
    if isinstance(source, ModelScores):
        return source.scored
    choices = choices_for(source, FoilChoices)

    def read() -> GroupScores:
        with about(source.name):
            opened = within_memory("rival", open_upload(source, SCORES, choices), SCORES)
            return scores_in(read_table(opened, SCORES, choices), choices)[0]

    return cached_for_workspace("rival", (source.digest, choices), read)
