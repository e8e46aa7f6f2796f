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
from critperiod.foils.scores.metrics import EVERY_FOIL, scores_by_part, summarize_scores, tied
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
from critperiod.ui.shared.cache import cached_for_workspace
from critperiod.ui.shared.figures import offer_files
from critperiod.ui.shared.page import as_is, errors_shown
from critperiod.ui.shared.terms import METRIC_HELP
from critperiod.ui.workspace.columns import Picker, choices_for, read_and_ask
from critperiod.ui.workspace.opening import open_upload, within_memory
from critperiod.ui.workspace.storage import Upload, current_workspace
from critperiod.ui.workspace.uploads import upload_tables

ScoreSources = Mapping[str, ModelScores | Upload]  # by name

_TITLES = METRIC_TITLES | {EVERY_FOIL: "Beats every foil"}
_PICKERS = {
    "caption": Picker("Caption's score", ("c0_i0",)),
    "foil": Picker("Foil's score", ("c1_i0",)),
    "id": Picker("Id"),
    "image": Picker("Image"),
    "caption_id": Picker("Same for a caption's foils"),
    "hidden": HIDDEN_PICKER,
}
_ONE_IMAGE_HELP = "How often the image prefers its caption to the foil. Ties fail."


def upload_scores(label: str, slot: str) -> dict[str, Upload]:
    hint = f"c is the caption and i the image. {SCORES.advice} Add a second to compare."
    return {file.name: file for file in upload_tables(label, slot, hint, several=True)}


def pick_result(offers: ScoreSources) -> ModelScores:
    """The latest, until the visitor chooses another."""
    names, latest = list(offers), current_workspace().latest
    name = latest if latest in names else names[-1]
    if len(names) > 1:
        name = st.selectbox("Show the scores of", names, names.index(name), width=420)
    offer = offers[name]
    if isinstance(offer, Upload):
        choices = choices_for(offer, FoilChoices)
        return ModelScores(name, read_and_ask(offer, SCORES, choices, _PICKERS, scores_in))
    st.caption(as_is(" ".join([f"{offer.name}, revision {offer.revision[:7]}.", *offer.notes])))
    return replace(offer, name=name)  # two revisions of one model are two offers


def show_metrics(result: ModelScores) -> None:
    scores, units = result.scored.scores, result.scored.units
    summary, two_images = summarize_scores(scores, units), scores.shape[1] == 2
    unit = "groups" if two_images else "pairs"
    tiles = [(_TITLES[row[0]], *describe_metric(*row[:4])) for row in summary.to_numpy()]
    ties = f"{tied(scores).sum():,}"
    tiles.append((f"{unit.capitalize()} with a tie", ties, f"of {len(scores):,}; ties fail"))
    row = st.container(horizontal=True)
    hint = METRIC_HELP if two_images else _ONE_IMAGE_HELP
    for title, value, below in tiles:
        with row.container(gap=None, width=160):
            st.metric(title, value, help=hint if title == tiles[0][0] else None)
            st.caption(as_is(below))
    chance = "25% on text and image, 17% on group, and 50% on the rest" if two_images else "50%"
    about = f"Brackets are 95% intervals. Random scores get {chance}."
    if units:
        about += (
            f" The intervals rest on {counted(len(set(units)), 'caption')}, of which "
            f"{percent(summary['chance'].iloc[-1])} would beat every foil by chance."
        )
    offer_files(None, summary, "metrics", f"{result.name}, {len(scores):,} {unit}. {about}")


def show_parts(result: ModelScores) -> None:
    if not result.scored.labels:
        return
    summary = scores_summary(result.scored)
    names, macro = shown_metrics(summary), summary["macro"]
    rows = [
        [label, part["groups"]]
        + [" ".join(describe_metric(n, part[n], *part["intervals"][n])) for n in names]
        for label, part in summary["by"].items()
    ]
    rows.append(["Macro mean", "", *(describe_metric(n, macro[n], 0, 0)[0] for n in names)])
    show_table(pd.DataFrame(rows, columns=["Part", "Scored", *map(_TITLES.get, names)]))
    parts = pd.concat(
        summarize_scores(scores, units).assign(part=label, groups=len(scores))
        for label, (scores, units) in scores_by_part(result.scored).items()
    )
    about = (
        f"{result.name}, part by part. Brackets are 95% intervals. The macro mean weighs all "
        "parts alike."
    )
    offer_files(None, parts, "parts", about)


def show_comparison(
    result: ModelScores,
    offers: ScoreSources,
    shipped: Sequence[ModelScores] = (),
    join: Callable[[GroupScores, ModelScores | Upload], GroupScores] = lambda scored, offer: scored,
) -> None:
    """With the latest of the other `offers`, or with `shipped` scores if those are chosen.

    `join` does to those what was done to the result's.
    """
    others = [name for name in offers if name != result.name]
    rivals = {**offers, **{f"{each.name} (shipped)": each for each in shipped}}
    names = [*reversed(others), *list(rivals)[len(offers) :]]
    if not names:
        return
    st.subheader("Compare, one by one", anchor=False)
    name = st.selectbox("Compare with", names, width=420)
    with errors_shown():
        ours = _with_said_set(result.scored, offers.get(result.name))
        theirs = _with_said_set(join(_opened(rivals[name]), rivals[name]), rivals[name])
        try:
            found = compare(ours, theirs)
        except AmbiguousInput as question:
            asking = st.empty()
            digests = [getattr(rivals.get(each), "digest", each) for each in (result.name, name)]
            if not st.checkbox("They are for the same pairs", key=f"same_{sorted(digests)}"):
                asking.warning(as_is(question), icon=":material/help:")
                return
            found = compare(ours, theirs, same_pairs=True)
        rows = [
            (
                _TITLES[metric],
                *(percent(row[side], 1) for side in ("first", "second")),
                describe_difference(row),
            )
            for metric, row in found["metrics"].items()
        ]
        show_table(pd.DataFrame(rows, columns=["Metric", "These", "Those", "Difference"]))
        about = (
            f"These are the scores of {result.name}, and those of {name}, joined by id on "
            f"{describe_overlap(found)}. Brackets are 95% intervals, and p "
            "is a sign test's over the captions on which the two differ."
        )
        table = pd.DataFrame({"metric": metric} | row for metric, row in found["metrics"].items())
        offer_files(None, table, "comparison", about)


def show_table(table: pd.DataFrame) -> None:
    st.table(table.map(as_is).rename(columns=as_is), hide_index=True)


def _with_said_set(scored: GroupScores, offer: ModelScores | Upload | None) -> GroupScores:
    """Plain ids are of the set that the visitor has confirmed for them."""
    said = current_workspace().set_names.get(offer.digest, "") if isinstance(offer, Upload) else ""
    return replace(scored, set_name=scored.set_name or said)


def _opened(offer: ModelScores | Upload) -> GroupScores:
    if isinstance(offer, ModelScores):
        return offer.scored
    choices = choices_for(offer, FoilChoices)

    def read() -> GroupScores:
        with about(offer.name):
            source = within_memory("rival", open_upload(offer, SCORES, choices), SCORES)
            return scores_in(read_table(source, SCORES, choices), choices)[0]

    return cached_for_workspace("rival", (offer.digest, choices), read)
