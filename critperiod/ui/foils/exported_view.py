"""Your model on our groups: export them, bring scores back, and find the images they are for."""

from contextlib import suppress

import numpy as np
import streamlit as st

from critperiod.analysis.notation import counted, percent
from critperiod.analysis.scores import CHANCE
from critperiod.charts.groups import IMAGE, grid_picture, group_picture
from critperiod.charts.picture import Picture, text, titled
from critperiod.errors import CritperiodError
from critperiod.foils.families.sets import MAX_GROUPS, GroupSet, find_set
from critperiod.foils.families.shipped import SCORERS, shipped_results
from critperiod.foils.families.winoground import (
    METADATA,
    TEMPLATE,
    describe_unscored,
    exported_pairs,
    zip_groups,
)
from critperiod.foils.pairs.scoring import ModelScores, score_pairs
from critperiod.foils.scores.example import example_scores
from critperiod.foils.scores.metrics import has_tie, metrics_of, narrowest_lead
from critperiod.foils.scores.reading import GroupScores
from critperiod.foils.scores.report import describe_scores
from critperiod.pretrained.architectures import ANY_ANSWERER
from critperiod.pretrained.sources import check_scorer
from critperiod.spec.task import Metric
from critperiod.spec.world import World
from critperiod.tables.table import quote
from critperiod.ui.foils import results
from critperiod.ui.foils.families import FAMILY_NAMES, pick_family
from critperiod.ui.server.hosting import study_folders
from critperiod.ui.shared import url
from critperiod.ui.shared.figures import lead_with, offer_files, show_figure
from critperiod.ui.shared.loading import load_study
from critperiod.ui.shared.page import as_is, download
from critperiod.ui.shared.pickers import pick_place, pick_study
from critperiod.ui.shared.study_menu import ANYTHING
from critperiod.ui.workspace.models import run_models
from critperiod.ui.workspace.storage import Upload, current_workspace
from critperiod.ui.workspace.uploads import stop_if_lost

_SIZES = (32, 64, 128, 224, 256, 336, 384, 448, 512)
_ORDERS = {"worst": "Worst first", "ties": "Ties first", "file": "As in the file"}


def show_exported() -> None:
    """Shows the view Test your model: the share passed, one puzzle, and the steps to take."""
    spec = pick_study(needs=ANYTHING).spec
    with st.sidebar:
        chosen = GroupSet(spec.world, *pick_family(spec))
        count = url.number("Number of puzzles", "count", range(1, 1025), spec.evaluation.groups)
        size = url.select("Picture size", "size", _SIZES, 224, show=lambda n: f"{n} × {n} pixels")
    headline_place = st.container()
    puzzle_column, steps_column = st.columns([1.15, 1], gap="large")
    with steps_column:
        sources = _export_and_import(chosen, count, size)
    with puzzle_column:
        notice_place, puzzle_place = st.container(), st.container()
        if sources:
            name = results.pick_source(list(sources))
            result = results.read_source(name, sources[name])
            with notice_place:
                scored_set = _find_scored_set(result, sources[name], chosen, count)
        else:
            stop_if_lost("scores")
            result = ModelScores("Example", example_scores(chosen.groups(count)))
            scored_set = chosen
    scored = result.scored
    with headline_place:
        _show_headline(scored, is_example=not sources)
    with puzzle_place:
        figure_place = st.container()
        with st.container(horizontal=True, vertical_alignment="bottom"):
            order, place = pick_place("Show a puzzle", _ORDERS, len(scored.ids))
        with_images = scored_set is not None and url.toggle("With its pictures", "images", True)
        with figure_place:
            row, is_worst = _row_at(scored, order, place), (order, place) == ("worst", 0)
            _show_group(result, row, scored_set if with_images else None, is_worst)
    st.subheader("All the metrics", anchor=False)
    results.show_metrics(result)
    results.show_parts(result)
    shipped = []
    if sources and scored_set:
        by_model = (shipped_results(name).get(scored_set.name) for name in SCORERS)
        shipped = [scores for scores in by_model if scores]
    results.show_comparison(result, sources, shipped)


def _show_headline(scored: GroupScores, is_example: bool) -> None:
    """Says how many puzzles the model passes, or how many pairs if each has only one picture."""
    has_two_pictures = scored.scores.shape[1] == 2
    metric: Metric = "text" if has_two_pictures else "one_sided"
    share = float(np.mean(metrics_of(scored.scores)[metric]))
    sentence = (
        f"{'This made-up example of a model' if is_example else 'Your model'} passes "
        f"{percent(share)} of the {'puzzles' if has_two_pictures else 'pairs'}, where guessing "
        f"passes {percent(CHANCE[metric])}."
    )
    if has_two_pictures:
        rule = "To pass, it must prefer the right caption for both of a puzzle's pictures."
    else:
        rule = "To pass, it must prefer the caption to the foil."
    example = "The example goes by color and place, with random slips."
    lead_with(sentence, rule, *([example] if is_example else []))


def _export_and_import(chosen: GroupSet, count: int, size: int) -> results.ScoreSources:
    """Shows the download of the groups and the ways to score them. Returns the scores so far."""
    with st.container(border=True):
        st.markdown(
            f"**1. Download** {_describe_set(chosen, count)}. Have your model score each caption "
            "with each picture."
        )
        download(
            "Download ZIP",
            lambda: zip_groups(chosen, count, size),
            f"{chosen.split}-{chosen.family}.zip",
            key="export_groups",
            type="primary",
            help=f"It is laid out as Winoground is. Fill in its `{TEMPLATE}`, or use each `key` of "
            f"`{METADATA}` as the id. Then the scores find these pictures by themselves.",
        )
        label = f"**2. Upload its scores**: fill in the ZIP's {TEMPLATE}"
        columns = (
            "an `id` and a score for each caption with each picture: `c0_i0`, `c0_i1`, `c1_i0` and "
            "`c1_i1`, where `c1_i0` is caption 1 with picture 0"
        )
        files = results.upload_scores(label, "scores", columns)
    with st.container(border=True):
        model_scores = run_models(
            f"**Or run a model here:** one like CLIP, {ANY_ANSWERER}",
            SCORERS["SigLIP"].model,
            "Score",
            f"scores of {count} puzzles of “{chosen.name}” at {size} pixels",
            lambda model, show: score_pairs(
                model, exported_pairs(chosen, count, size), "auto", show
            ),
            check_scorer,
            several=True,
        )
    return {**files, **model_scores}


def _find_scored_set(
    result: ModelScores, source: object, chosen: GroupSet, count: int
) -> GroupSet | None:
    """Returns the set that the scores are for, or None if their images cannot be shown.

    If the scores name no set, the visitor is asked whether they are for the `chosen` one.
    """
    scored = result.scored
    confirmed = current_workspace().set_names
    digest = source.digest if isinstance(source, Upload) else ""
    name = scored.set_name or confirmed.get(digest, "")
    limit = MAX_GROUPS if name else count
    if unknown_ids := [key for key in scored.ids if not _is_index(key, limit)]:
        among = f"set {name}" if name else _describe_set(chosen, count)
        st.caption(
            as_is(f"Id {quote(unknown_ids[0])} is not among the {among}, so there are no pictures.")
        )
        return None
    if not name:
        st.warning(
            "These scores do not name their set, so they are shown with no pictures. Which puzzles "
            "did you export? Choose them in the sidebar, and confirm.",
            icon=":material/help:",
        )
        label = f"They are for the {_describe_set(chosen, count)}"
        st.button(label, type="primary", on_click=confirmed.update, args=[{digest: chosen.name}])
        return None
    group_set = find_set(name, [chosen.world]) or find_set(name, _known_worlds())
    if group_set is None:
        st.warning(as_is(f"No study here has the set {name}, so there are no pictures."))
        return None
    exported = max(count, 1 + max(map(int, scored.ids)))
    for unscored in describe_unscored(scored, count):
        st.warning(f"{unscored} If you exported fewer, set their number in the sidebar.")
    if not scored.set_name:
        label = f"These are not for {_describe_set(group_set, exported)}"
        st.button(
            label,
            on_click=confirmed.update,
            args=[{digest: ""}],
            icon=":material/undo:",
            size="small",
        )
    elif group_set != chosen:
        st.info(f"These scores name their own set: {_describe_set(group_set, exported)}.")
    return group_set


def _known_worlds() -> list[World]:
    """Returns the distinct worlds of the studies that can be opened here."""
    worlds = []
    for name in study_folders():
        with suppress(CritperiodError):
            worlds.append(load_study(name).spec.world)
    return list(dict.fromkeys(worlds))


def _is_index(text: str, count: int) -> bool:
    """Whether a text is a number below `count`, written with no leading zero."""
    return text.isdecimal() and len(text) < 9 and text == str(int(text)) and int(text) < count


def _describe_set(chosen: GroupSet, count: int) -> str:
    return f"{counted(count, f'{chosen.split} puzzle')} ({FAMILY_NAMES[chosen.family].lower()})"


def _row_at(scored: GroupScores, order: str, place: int) -> int:
    """Returns the row of the scores that comes at this place in one of the `_ORDERS`."""
    if order == "file":
        return place
    worst = metrics_of(scored.scores).get("margin", narrowest_lead(scored.scores))
    failures_first = np.lexsort((worst, narrowest_lead(scored.scores) > 0))
    ties_first = np.argsort(~has_tie(scored.scores), kind="stable")
    return int((ties_first if order == "ties" else failures_first)[place])


def _show_group(result: ModelScores, row: int, scored_set: GroupSet | None, is_worst: bool) -> None:
    """Shows one group's scores, beside its images if its set is known."""
    ids = result.scored.ids
    scores = result.scored.scores[row]
    if len(scores) == 1:
        st.markdown(as_is(f"Id {ids[row]}: {describe_scores(scores)}"))
        about = f"{result.name}. Your foils shows such scores beside your pictures."
        offer_files(None, result.table, "scores", about)
        return
    if scored_set:
        count = 1 + max(map(int, ids))
        grid = group_picture(scored_set.groups(count), int(ids[row]), scores, near_tie=0)
        about = f"scored on {_describe_set(scored_set, count)}"
    else:
        names = "Picture 0", "Picture 1"
        blank = [Picture(text(IMAGE / 2, 61, name, 15), IMAGE, IMAGE) for name in names]
        grid = grid_picture(blank, [["Caption 0"], ["Caption 1"]], scores, near_tie=0)
        about = "with no pictures"
    escaped_id = quote(ids[row])[1:-1]  # without the quotation marks
    figure = titled(f"{'Its worst: puzzle' if is_worst else 'Puzzle'} {escaped_id[:32]}", grid)
    show_figure(figure, result.table, "scores", f"{result.name}, {about}.")
