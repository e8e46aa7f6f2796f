"""What the models are trained on: real batches of each stream."""

from collections import Counter

import pandas as pd
import streamlit as st

from critperiod.analysis.streams import conjunction_counts, trained_words
from critperiod.charts.heatmaps import contents_chart
from critperiod.charts.picture import Panels
from critperiod.charts.scenes import example_card
from critperiod.curriculum import BatchId, batch
from critperiod.findings.provenance import describe_stream, sourced
from critperiod.spec.study import StudySpec
from critperiod.training.user_deficits import recorded_images
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import show_figure
from critperiod.ui.shared.page import heading, say
from critperiod.ui.shared.pickers import pick_study
from critperiod.ui.shared.study_menu import ANYTHING
from critperiod.ui.shared.terms import define

COUNTED_BATCHES = 300


def batches_by_stream(spec: StudySpec) -> dict[str, int]:
    """Returns the most batches that an arm takes from each stream in use, up to a limit."""
    most = Counter[str]()
    for arm in spec.arms:
        most |= Counter(stream for span in spec.task_spans(arm) for stream in span.phase.turns)
    return {name: min(most[name], COUNTED_BATCHES) for name in spec.streams if most[name]}


heading(
    "Scenes",
    "What the blocks of training hold: each example is a drawing, the 32 × 32 pixels that the "
    "model sees, and the words that it trains on.",
)
study = pick_study(needs=ANYTHING)
spec = study.spec
held_out = spec.world.held_out
batch_counts = batches_by_stream(spec)
with st.sidebar:
    seed = url.select("Seed", "seed", study.seeds or [0], help=define("seed"))
    number = url.number("Batch", "batch", range(min(batch_counts.values())))
    example_count = url.segments("Examples", "examples", [3, 6, 12, 24], 6)

for name, count in batch_counts.items():
    st.subheader(f"The {name} block", anchor=False)
    say(describe_stream(spec, spec.streams[name]))
    gallery, contents = st.columns([3.1, 1], gap="medium")
    with gallery:
        # A user's own deficit is code that the app does not run, so its study recorded one batch.
        recorded = recorded_images(study.manifest, name)
        shown_seed, shown_batch = (0, 0) if recorded else (seed, number)
        examples = batch(spec, shown_seed, BatchId(name, shown_batch))
        indices = range(min(example_count, len(recorded or examples)))
        lines = [trained_words(spec.task, examples, index) for index in indices]
        cards = [
            example_card(examples, i, held_out, lines[i], *recorded[i : i + 1]) for i in indices
        ]
        words = pd.DataFrame(lines).map(str)
        underlined = "" if spec.task.talks else " The words that differ are underlined."
        caption = f"Study {study.name}, seed {shown_seed}, {name} stream, batch {shown_batch}"
        if recorded:
            caption += ", the only one recorded"
        caption += f".{underlined}"
        numbers = sourced(words, study, seed=shown_seed, stream=name, batch=shown_batch)
        show_figure(Panels(cards, 3, gap=8), numbers, f"scenes-{name}", caption)
    with contents:
        counts = cached(conjunction_counts, study, seed, name, count)
        stars = ", with held-out ones starred" if held_out else ""
        source = f"Study {study.name}, seed {seed}, {name} stream"
        caption = f"Objects in the first {count} batches{stars}. {source}."
        numbers = sourced(counts, study, seed=seed, stream=name, batches=count)
        show_figure(contents_chart(counts, held_out), numbers, f"contents-{name}", caption)
