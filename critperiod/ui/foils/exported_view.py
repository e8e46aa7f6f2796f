"""Your model on our groups: export them, bring scores back, and find the images they are for."""

from contextlib import suppress

import numpy as np
import streamlit as st

from critperiod.analysis.notation import counted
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
from critperiod.foils.scores.metrics import metrics_of, narrowest_lead, tied
from critperiod.foils.scores.reading import GroupScores
from critperiod.foils.scores.report import describe_scores
from critperiod.pretrained.architectures import ANY_ANSWERER
from critperiod.spec.world import World
from critperiod.tables.table import quote
from critperiod.ui.foils import results
from critperiod.ui.foils.families import FAMILY_NAMES, pick_family
from critperiod.ui.server.hosting import study_folders
from critperiod.ui.shared import url
from critperiod.ui.shared.figures import offer_files, show_figure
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
    spec = pick_study(needs=ANYTHING).spec
    with st.sidebar:
        chosen = GroupSet(spec.world, *pick_family(spec))
        count = url.number("Groups", "count", range(1, 1025), spec.evaluation.groups)
        size = url.select("Image size", "size", _SIZES, 224, show=lambda n: f"{n} × {n} pixels")
    offers = _send_and_receive(chosen, count, size)
    if offers:
        result = results.pick_result(offers)
        its_set = _set_of(result, offers.get(result.name), chosen, count)
    else:
        stop_if_lost("scores")
        st.info(
            "**These are made-up example scores**, from a noisy shortcut that cannot see shape."
        )
        result, its_set = ModelScores("Example", example_scores(chosen.groups(count))), chosen

    scored = result.scored
    numbers, example = st.columns([1.35, 1], gap="large")
    with numbers:
        results.show_metrics(result)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            row = _in_order(scored, *pick_place("Show a group", _ORDERS, len(scored.ids)))
        pictured = its_set is not None and url.toggle("With the set's images", "images", True)
    with example:
        _show_group(result, row, its_set if pictured else None)
    results.show_parts(result)
    shipped = (shipped_results(name).get(its_set.name) for name in SCORERS if offers and its_set)
    results.show_comparison(result, offers, [each for each in shipped if each])


def _send_and_receive(chosen: GroupSet, count: int, size: int) -> results.ScoreSources:
    export, bring = st.columns(2, border=True)
    with export:
        st.markdown(f"**1. Export** {_in_words(chosen, count)}, laid out as in Winoground.")
        name = f"{chosen.split}-{chosen.family}.zip"
        download("Download ZIP", lambda: zip_groups(chosen, count, size), name, key="export_groups")
        st.caption(
            f"Fill in its `{TEMPLATE}`, or use each `key` of `{METADATA}` as the id. Then the "
            "scores find these images by themselves."
        )
    with bring:
        label = "**2. Bring the scores back**, as `id,c0_i0,c0_i1,c1_i0,c1_i1`"
        files = results.upload_scores(label, "scores")
        outcomes = run_models(
            f"Or score them here, with a CLIP-like model or {ANY_ANSWERER}",
            SCORERS["SigLIP"].model,
            "Score",
            f"scores of {count} groups of {chosen.name} at {size} pixels",
            lambda source, show: score_pairs(
                source, exported_pairs(chosen, count, size), "auto", show
            ),
            several=True,
        )
    return {**files, **outcomes}


def _set_of(result: ModelScores, offer: object, chosen: GroupSet, count: int) -> GroupSet | None:
    """The set that the scores name. If they name none, the visitor is asked."""
    scored, said = result.scored, current_workspace().set_names
    digest = offer.digest if isinstance(offer, Upload) else ""
    name = scored.set_name or said.get(digest, "")
    most = MAX_GROUPS if name else count
    if strange := [each for each in scored.ids if not _is_index(each, most)]:
        among = f"set {name}" if name else _in_words(chosen, count)
        st.caption(
            as_is(f"Id {quote(strange[0])} is not among the {among}, so there are no images.")
        )
        return None
    if not name:
        st.warning(
            "These scores do not name their set, so they are shown with no images. Which groups "
            "did you export? Choose them in the sidebar, and confirm.",
            icon=":material/help:",
        )
        label = f"They are for the {_in_words(chosen, count)}"
        st.button(label, type="primary", on_click=said.update, args=[{digest: chosen.name}])
        return None
    found = find_set(name, [chosen.world]) or find_set(name, _known_worlds())
    if found is None:
        st.warning(as_is(f"No study here has the set {name}, so there are no images."))
        return None
    exported = max(count, 1 + max(map(int, scored.ids)))
    for unscored in describe_unscored(scored, count):
        st.warning(f"{unscored} If you exported fewer, set Groups in the sidebar.")
    if not scored.set_name:
        label = f"These are not for {_in_words(found, exported)}"
        st.button(
            label, on_click=said.update, args=[{digest: ""}], icon=":material/undo:", size="small"
        )
    elif found != chosen:
        st.info(f"These scores name their own set: {_in_words(found, exported)}.")
    return found


def _known_worlds() -> list[World]:
    worlds = []
    for name in study_folders():
        with suppress(CritperiodError):
            worlds.append(load_study(name).spec.world)
    return list(dict.fromkeys(worlds))


def _is_index(text: str, count: int) -> bool:
    return text.isdecimal() and len(text) < 9 and text == str(int(text)) and int(text) < count


def _in_words(chosen: GroupSet, count: int) -> str:
    return f"{counted(count, f'{chosen.split} group')} ({FAMILY_NAMES[chosen.family].lower()})"


def _in_order(scored: GroupScores, order: str, place: int) -> int:
    if order == "file":
        return place
    worst = metrics_of(scored.scores).get("margin", narrowest_lead(scored.scores))
    failures_first = np.lexsort((worst, narrowest_lead(scored.scores) > 0))
    ties_first = np.argsort(~tied(scored.scores), kind="stable")
    return int((ties_first if order == "ties" else failures_first)[place])


def _show_group(result: ModelScores, row: int, its_set: GroupSet | None) -> None:
    ids, scores = result.scored.ids, result.scored.scores[row]
    if len(scores) == 1:
        st.markdown(as_is(f"Id {ids[row]}: {describe_scores(scores)}"))
        about = f"{result.name}. To see such scores beside your images, choose Your images above."
        offer_files(None, result.table, "scores", about)
        return
    if its_set:
        count = 1 + max(map(int, ids))
        grid = group_picture(its_set.groups(count), int(ids[row]), scores)
        about = f"joined to {_in_words(its_set, count)}"
    else:
        blank = [Picture(text(IMAGE / 2, 61, f"i{side}", 15), IMAGE, IMAGE) for side in range(2)]
        grid, about = grid_picture(blank, [["c0"], ["c1"]], scores), "with no images"
    figure = titled(f"Id {quote(ids[row])[1:-1][:32]}", grid)
    show_figure(figure, result.table, "scores", f"{result.name}, {about}.")
