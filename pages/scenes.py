"""What the models are trained on: how their training differs, and real batches of each stream."""

from collections import Counter

import pandas as pd
import streamlit as st

from critperiod.analysis.notation import listed
from critperiod.analysis.streams import conjunction_counts, trained_words
from critperiod.charts.heatmaps import contents_chart
from critperiod.charts.names import arm_label
from critperiod.charts.picture import Panels
from critperiod.charts.scenes import example_card
from critperiod.charts.trajectories import phase_table, timeline_chart
from critperiod.curriculum import BatchId, batch
from critperiod.findings.design import (
    arm_traits,
    describe_difference,
    describe_mixed_phases,
    stream_titles,
)
from critperiod.findings.finding import bullets, escape_markup
from critperiod.findings.provenance import describe_stream, sourced
from critperiod.spec.study import StudySpec
from critperiod.store.study import Study
from critperiod.training.user_deficits import recorded_images
from critperiod.ui.server.hosting import study_folders
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import lead_with, show_figure
from critperiod.ui.shared.loading import load_study
from critperiod.ui.shared.page import as_is, heading, link, say
from critperiod.ui.shared.pickers import more_settings, pick_pair, pick_study
from critperiod.ui.shared.study_menu import ANYTHING
from critperiod.ui.shared.terms import define

COUNTED_BATCHES = 300


def batches_by_stream(spec: StudySpec) -> dict[str, int]:
    """Returns the most batches that an arm takes from each stream in use, up to a limit."""
    most = Counter[str]()
    for arm in spec.arms:
        most |= Counter(stream for span in spec.task_spans(arm) for stream in span.phase.turns)
    return {name: min(most[name], COUNTED_BATCHES) for name in spec.streams if most[name]}


def streams_of(study: Study) -> list[tuple[Study, str, int]]:
    """Lists the streams to show, each with the study that drew it and its number of batches.

    A model that was pre-trained on another task got those batches in its parent study.
    """
    spec, parent = study.spec, study.spec.parent
    own = batches_by_stream(spec)
    earlier = []
    if parent and parent.task and parent.study in study_folders():
        taken = {name for arm in parent.arms for name in spec.arms[arm].batch_counts} - own.keys()
        source = load_study(parent.study)
        earlier = [
            (source, name, count)
            for name, count in batches_by_stream(source.spec).items()
            if name in taken and source.spec.streams[name] == spec.streams[name]
        ]
    return [*earlier, *((study, name, count) for name, count in own.items())]


def show_examples(study: Study, name: str, seed: int, number: int, most: int, columns: int) -> None:
    """Shows up to `most` examples from one batch of a stream."""
    spec = study.spec
    # A user's own deficit is code that the app does not run, so its study recorded one batch.
    recorded = recorded_images(study.manifest, name)
    if recorded:
        seed = number = 0
    examples = batch(spec, seed, BatchId(name, number))
    indices = range(min(most, len(recorded or examples)))
    lines = [trained_words(spec.task, examples, index) for index in indices]
    held_out = spec.world.held_out
    cards = [example_card(examples, i, held_out, lines[i], *recorded[i : i + 1]) for i in indices]
    caption = f"Study “{study.name}”, seed {seed}, stream “{name}”, batch {number}"
    caption += ", the only one recorded." if recorded else "."
    if not spec.task.talks:
        caption += " The words that differ are underlined."
    numbers = sourced(pd.DataFrame(lines).map(str), study, seed=seed, stream=name, batch=number)
    show_figure(Panels(cards, columns, gap=8), numbers, f"scenes-{name}", caption, zoom=1.1)


def show_contents(study: Study, name: str, seed: int, batches: int) -> None:
    """Shows how often each color and shape occur together in a stream."""
    held_out = study.spec.world.held_out
    counts = cached(conjunction_counts, study, seed, name, batches)
    stars = ", with held-out ones starred" if held_out else ""
    source = f"Study “{study.name}”, seed {seed}, stream “{name}”"
    caption = f"How often each object occurs in the first {batches} batches{stars}. {source}."
    numbers = sourced(counts, study, seed=seed, stream=name, batches=batches)
    show_figure(contents_chart(counts, held_out), numbers, f"contents-{name}", caption)


heading(
    "Scenes",
    "What the twins (arms) of a study train on. Choose another study or batch to see more.",
)
study = pick_study(needs=ANYTHING)
spec = study.spec
streams = streams_of(study)
with st.sidebar:
    arms = pick_pair(spec)
    batches = range(min(count for _, _, count in streams))
    number = url.number("Batch of examples", "batch", batches)
    with more_settings():
        seed = url.select("Seed", "seed", study.seeds or [0], help=define("seed"))
        # A batch asks its questions in turn, and those through a relation come after the sixth.
        usual_count = 6 if spec.task.least_batch(spec.world.objects) <= 6 else 12
        example_count = url.segments("Examples to show", "examples", [3, 6, 12, 24], usual_count)

lead_with(describe_difference(spec, arms))
phases = phase_table(spec)
# Where all arms have one and the same phase, their bars would show nothing.
if len(phases.drop(columns="arm").drop_duplicates()) > 1:
    about = ["Who trains on what, and when.", describe_mixed_phases(spec), f"Study “{study.name}”."]
    show_figure(timeline_chart(spec), sourced(phases, study), "plan", " ".join(filter(None, about)))
if traits := arm_traits(spec):
    say(
        bullets(
            f"**{as_is(listed(map(arm_label, alike)))}**: {as_is(words)}"
            for alike, words in traits.items()
        )
    )

titles = stream_titles(spec, [name for _, name, _ in streams])
for start in range(0, len(streams), 2):
    row = streams[start : start + 2]
    for column, (source, name, count) in zip(st.columns(len(row), gap="medium"), row, strict=True):
        with column:
            st.subheader(as_is(titles[name]), anchor=False)
            show_examples(source, name, seed, number, example_count, 3 if len(row) == 1 else 2)
            say(escape_markup(describe_stream(source.spec, source.spec.streams[name])))
            with st.expander("Which objects occur how often"):
                show_contents(source, name, seed, count)

if study.runs:
    link("trajectories", "See how they learn", study=study.name, contrast=url.read("contrast"))
