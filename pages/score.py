"""Export groups, score them with any model, and bring the scores back."""

import streamlit as st

from critperiod.analysis.scores import group_metrics
from critperiod.charts.groups import IMAGE, grid_picture, group_picture
from critperiod.charts.picture import Picture, text, titled
from critperiod.charts.style import METRIC_TITLES
from critperiod.foils.examples import example_scores
from critperiod.foils.families import family_groups
from critperiod.foils.rows import MAX_MEGABYTES, quote
from critperiod.foils.score_files import SCORES, read_scores
from critperiod.foils.score_summary import summarize_scores, tied
from critperiod.foils.winoground import METADATA, zip_groups
from critperiod.report.foils import describe_metric
from critperiod.ui import url
from critperiod.ui.figures import offer_files, show_figure
from critperiod.ui.foils.families import FAMILY_NAMES, pick_family
from critperiod.ui.foils.uploads import read_once, upload
from critperiod.ui.page import as_is, heading
from critperiod.ui.pickers import pick_place, pick_study
from critperiod.ui.terms import METRIC_HELP

SIZES = (32, 64, 128, 224, 256, 336, 384, 448, 512)
ORDERS = {"worst": "Worst first", "ties": "Ties first", "file": "As in the file"}

heading("Your model", "Give these groups to any model, and see where its scores go wrong.")
spec = pick_study(needs_runs=False).spec
with st.sidebar:
    split, family = pick_family(spec)
    count = url.number("Groups", "count", range(1, 1025), spec.evaluation.groups)
    size = url.select("Image size", "size", SIZES, 224, show=lambda side: f"{side} × {side} pixels")
groups = family_groups(spec.world, split, family, count)
chosen = f"{count:,} {split} groups ({FAMILY_NAMES[family].lower()})"

export, bring = st.columns(2, border=True)
with export:
    st.markdown(f"**1. Export** {chosen} as PNG files, listed in `{METADATA}` as in Winoground.")
    st.download_button(
        "Download ZIP",
        lambda: zip_groups(groups, size, f"{split} {family}"),
        f"{split}-{family}.zip",
        "application/zip",
        on_click="ignore",
        icon=":material/download:",
    )
with bring:
    hint = f"CSV, JSON or JSON Lines; c is the caption and i the image. {SCORES.advice}"
    label = "**2. Bring the scores back**, as `id,c0_i0,c0_i1,c1_i0,c1_i1`"
    files = upload(label, "scores", max_upload_size=MAX_MEGABYTES, help=hint)
name, data = files[0] if files else ("Example", b"")
scored = read_once("scores", lambda: read_scores(data, name)) if files else example_scores(groups)
ids, scores = scored

if not files:
    st.info("**These are made-up example scores**, from a noisy shortcut that cannot see shape.")
summary, ties = summarize_scores(scores), tied(scores)
tiles = [(METRIC_TITLES[row[0]], *describe_metric(*row[:4])) for row in summary.to_numpy()]
tiles.append(("Groups with a tie", f"{ties.sum():,}", f"of {len(ids):,}; ties fail"))
numbers, example = st.columns([1.35, 1], gap="large")
with numbers:
    for column, (title, value, below) in zip([*st.columns(3), *st.columns(3)], tiles, strict=True):
        with column.container(gap=None):
            st.metric(title, value, help=METRIC_HELP if title == tiles[0][0] else None)
            st.caption(as_is(below))
    about = "Brackets are 95% intervals. Random scores get 25% on text and image, 17% on group."
    offer_files(None, summary, "metrics", f"{name}, {len(ids):,} groups. {about}")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        order, row = pick_place("Show a group", ORDERS, len(ids))

    exported = {str(index): index for index in range(count)}
    stranger = next((group for group in ids if group not in exported), None)
    hint = "Turn this off if the scores are for other images: an id alone cannot tell."
    pictured = stranger is None and url.toggle("With the set's images", "images", True, help=hint)
    if stranger is not None:
        st.caption(
            as_is(f"Id {quote(stranger)} is not among the {chosen}, so there are no images.")
        )
    elif pictured and (unscored := sorted(exported.keys() - set(ids), key=int)):
        st.warning(f"Unscored: {len(unscored):,} of the {chosen}, starting with id {unscored[0]}.")

if order != "file":
    ranks = ~ties if order == "ties" else group_metrics(scores)["margin"]
    row = int(ranks.argsort(kind="stable")[row])
if pictured:
    grid, about = group_picture(groups, exported[ids[row]], scores[row]), f"joined to {chosen}"
else:
    blank = [Picture(text(IMAGE / 2, 61, f"i{side}", 15), IMAGE, IMAGE) for side in range(2)]
    grid, about = grid_picture(blank, [["c0"], ["c1"]], scores[row]), "with no images"
with example:
    figure = titled(f"Id {quote(ids[row])[1:-1][:32]}", grid)
    show_figure(figure, scored.table, "scores", f"{name}, {about}.")
