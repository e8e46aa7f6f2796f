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
from critperiod.training.user_deficits import recorded_images
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import show_figure
from critperiod.ui.shared.page import heading, say
from critperiod.ui.shared.pickers import pick_study
from critperiod.ui.shared.study_menu import ANYTHING
from critperiod.ui.shared.terms import define

COUNTED_BATCHES = 300

heading(
    "Scenes",
    "What the blocks of training hold: each example is a drawing, the 32 × 32 pixels that the "
    "model sees, and the words that it trains on.",
)
study = pick_study(needs=ANYTHING)
spec, held_out = study.spec, study.spec.world.held_out
drawn = [Counter(s for span in spec.task_spans(arm) for s in span.phase.turns) for arm in spec.arms]
taken = {name: max(counts[name] for counts in drawn) for name in spec.streams}
taken = {name: min(count, COUNTED_BATCHES) for name, count in taken.items() if count}
with st.sidebar:
    seed = url.select("Seed", "seed", study.seeds or [0], help=define("seed"))
    number = url.number("Batch", "batch", range(min(taken.values())))
    shown = url.segments("Examples", "examples", [3, 6, 12, 24], 6)

for name, count in taken.items():
    st.subheader(f"The {name} block", anchor=False)
    say(describe_stream(spec, spec.streams[name]))
    gallery, contents = st.columns([3.1, 1], gap="medium")
    with gallery:
        recorded = recorded_images(study.manifest, name)
        its_seed, its_number = (0, 0) if recorded else (seed, number)
        examples = batch(spec, its_seed, BatchId(name, its_number))
        indices = range(min(shown, len(recorded or examples)))
        lines = [trained_words(spec.task, examples, index) for index in indices]
        cards = [
            example_card(examples, i, held_out, lines[i], *recorded[i : i + 1]) for i in indices
        ]
        words = pd.DataFrame(lines).map(str)
        underlined = "" if spec.task.talks else " The words that differ are underlined."
        caption = f"Study {study.name}, seed {its_seed}, {name} stream, batch {its_number}"
        caption += f"{', the only one recorded' * bool(recorded)}.{underlined}"
        numbers = sourced(words, study, seed=its_seed, stream=name, batch=its_number)
        show_figure(Panels(cards, 3, gap=8), numbers, f"scenes-{name}", caption)
    with contents:
        counts = cached(conjunction_counts, study, seed, name, count)
        stars = ", with held-out ones starred" if held_out else ""
        source = f"Study {study.name}, seed {seed}, {name} stream"
        caption = f"Objects in the first {count} batches{stars}. {source}."
        numbers = sourced(counts, study, seed=seed, stream=name, batches=count)
        show_figure(contents_chart(counts, held_out), numbers, f"contents-{name}", caption)
