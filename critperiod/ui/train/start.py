"""A design before it trains: what it will do, what it will take, and the buttons to start."""

from contextlib import suppress

import streamlit as st

from critperiod.analysis.paired import MIN_PAIRS
from critperiod.charts.trajectories import phase_table, timeline_chart
from critperiod.errors import CritperiodError
from critperiod.findings.finding import bullets
from critperiod.findings.power import power, power_sentence, power_table
from critperiod.findings.verdict import verdict
from critperiod.spec.files import changed_fields, dump_spec
from critperiod.spec.ineffective import refuse_ineffective_settings
from critperiod.spec.model import parameter_count
from critperiod.spec.roles import stage_ends
from critperiod.spec.study import StudySpec
from critperiod.spec.typed import format_numbers, parse_numbers
from critperiod.store.catalog import user_folder
from critperiod.store.records import RunId
from critperiod.store.study import Study
from critperiod.store.writer import manifest_for
from critperiod.training.parents import updates_before
from critperiod.training.rate import describe_time, time_for
from critperiod.ui.server.hosting import is_hosted, is_shared_server
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import show_figure
from critperiod.ui.shared.loading import load_study
from critperiod.ui.shared.page import as_is, download, say
from critperiod.ui.train import actions

ONE_SEED = "0"
SIX_SEEDS = format_numbers(range(MIN_PAIRS))


def seed_noun(spec: StudySpec) -> str:
    """Returns what one seed's runs are called on the page: a pair if there are two arms."""
    return "pair" if len(spec.arms) == 2 else "seed"


def can_reach_verdict(spec: StudySpec) -> bool:
    """Whether the design has the contrast, tail and extension that a verdict needs."""
    return bool(spec.contrasts and stage_ends(spec))


def offer_training(spec: StudySpec, device: str) -> None:
    """Shows a card with a button for one seed, for six, and for the design's own seeds.

    A hosted visitor's buttons are off, and her cards tell nothing of what the owner has trained.
    """
    hosted = is_hosted()
    finished = set() if hosted else _finished_runs(spec)
    unit = seed_noun(spec)
    spec_seeds = format_numbers(parse_numbers(spec.seeds))
    allowed = "a verdict" if can_reach_verdict(spec) else "intervals"
    repeats = f"Six repeats, the fewest that allow {allowed}."
    cards = {
        ONE_SEED: (f"Train one {unit}", "A quick look: trains each row of the chart once."),
        SIX_SEEDS: (f"Train six {unit}s", f"{repeats} They can miss a small gap."),
    }
    if spec_seeds not in cards:
        count = len(parse_numbers(spec_seeds))
        units = f"{unit}s" if count > 1 else unit
        cards[spec_seeds] = f"Train seeds {spec_seeds}", f"All {count} {units} of this design."
    clicked = None
    with st.container(horizontal=True):
        for seeds, (label, purpose) in cards.items():
            runs = [RunId(arm, seed) for seed in parse_numbers(seeds) for arm in spec.arms]
            work = "" if hosted else _describe_work(spec, set(runs) - finished)
            with st.container(border=True, height="stretch"):
                if st.button(
                    label,
                    key=f"train_{seeds}",
                    type="primary" if seeds == spec_seeds else "secondary",
                    icon=":material/play_arrow:",
                    width="stretch",
                    disabled=hosted,
                ):
                    clicked = seeds
                st.caption(f"{purpose}  \n{work}")
    if not (hosted or time_for(spec.updates)):
        st.caption("Once you have trained on this computer, each card says how long it takes.")
    if clicked:
        actions.train(spec, clicked, device)


def _finished_runs(spec: StudySpec) -> set[RunId]:
    """Returns the runs that the study's folder has. Refuses a design that cannot train there."""
    manifest = manifest_for(user_folder(spec.name), spec)
    if not manifest.stacks:
        refuse_ineffective_settings(spec)
    return set(manifest.finished)


def _describe_work(spec: StudySpec, runs: set[RunId]) -> str:
    """Says how many steps these runs take, and about how long."""
    if not runs:
        return "Already trained."
    before = updates_before(spec, {run.seed for run in runs})
    total = before + spec.updates * len(runs)
    parents_share = (
        f", of which {before:,} first train the study that it builds on" if before else ""
    )
    return f"{total:,} steps in all{parents_share}.{describe_time(total)}"


def show_curriculum(spec: StudySpec) -> None:
    """Shows each arm's phases along the steps of training."""
    sizes = sorted({parameter_count(spec.model_of(arm)) for arm in spec.arms})
    size = f"{sizes[0]:,} to {sizes[-1]:,}" if len(sizes) > 1 else f"{sizes[0]:,}"
    inherited = f", after {spec.start:,} in the study that it builds on" if spec.start else ""
    caption = (
        f"What each twin trains on, and when, in the design “{spec.name}”. Each has {size} "
        f"weights and trains for {spec.updates:,} steps{inherited}."
    )
    stream_names = {stream.clause_order: name for name, stream in reversed(spec.streams.items())}
    if len(stream_names) == 2:
        caption += (
            f" {stream_names['spatial'].capitalize()} captions say what is where; "
            f"{stream_names['random']} captions name the objects in random order."
        )
    show_figure(timeline_chart(spec), phase_table(spec), "curriculum", caption)


def offer_spec(spec: StudySpec, command: str = "") -> None:
    """Offers the design as a TOML file. `command` trains it, by default `critperiod run`."""
    download("Save the design as a file", lambda: dump_spec(spec), f"{spec.name}.toml")
    where = "on your own computer" if is_shared_server() else "in a terminal"
    if command:
        st.caption(f"With that file, this starts the same {where}:")
        st.code(command, language=None, wrap_lines=True)
    else:
        run = f"`critperiod run {spec.name}.toml`"
        st.caption(f"This text file holds every setting. Edit it freely; {run} trains it {where}.")


def show_title(spec: StudySpec) -> None:
    """Shows a design's title and description."""
    st.subheader(as_is(spec.title or spec.name), anchor=False)
    if spec.description:
        say(as_is(spec.description))


def quote_power_for(spec: StudySpec, preset: str) -> None:
    """Says how many pairs a design needs, if a study of this very design has results.

    A similar study is no guide: one with shorter phases may need many more.
    """
    for name in (user_folder(spec.name).name, preset):
        with suppress(CritperiodError):  # no such study, or a damaged one
            study = load_study(name)
            if not changed_fields(study.spec, spec) and cached(verdict, study).kind:
                quote_power(study)
                return
    st.markdown(
        "**How many pairs of twins?** Six are often too few to be sure. This design has no "
        "results to go by yet: train six, and this page estimates how many a verdict takes."
    )


def quote_power(study: Study) -> None:
    """Says how many pairs a verdict needs, by resampling the study's seeds."""
    estimate = cached(power, study)
    st.markdown(f"**How many pairs of twins?** {as_is(power_sentence(estimate))}")
    with st.expander("How this is estimated"):
        st.markdown(power_table(estimate))
        st.markdown(bullets(estimate["limits"]))
