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
from critperiod.training.rate import describe_time
from critperiod.ui.server.hosting import is_hosted, is_shared_server
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import show_figure
from critperiod.ui.shared.loading import load_study
from critperiod.ui.shared.page import as_is, download, say
from critperiod.ui.train import actions

ONE, SIX = "0", format_numbers(range(MIN_PAIRS))


def unit_of(spec: StudySpec) -> str:
    return "pair" if len(spec.arms) == 2 else "seed"


def can_reach_verdict(spec: StudySpec) -> bool:
    return bool(spec.contrasts and stage_ends(spec))


def offer_training(spec: StudySpec, device: str) -> None:
    """A card for one seed, for six, and for the design's own seeds if they are others.

    A hosted visitor's buttons are off, and her cards tell nothing of what the owner has trained.
    """
    hosted = is_hosted()
    finished = set() if hosted else _finished_runs(spec)
    unit, own = unit_of(spec), format_numbers(parse_numbers(spec.seeds))
    fewest = f"The fewest that allow {'a verdict' if can_reach_verdict(spec) else 'intervals'}."
    offers = {
        ONE: (f"Train one {unit}", "Each row below, once."),
        SIX: (f"Train six {unit}s", f"{fewest} They often miss a small effect."),
    }
    count = len(parse_numbers(own))
    offers.setdefault(
        own, (f"Train seeds {own}", f"This design's own {count} {unit}{'s' * (count > 1)}.")
    )
    clicked = None
    with st.container(horizontal=True):
        for seeds, (label, purpose) in offers.items():
            runs = [RunId(arm, seed) for seed in parse_numbers(seeds) for arm in spec.arms]
            work = "" if hosted else _describe_work(spec, set(runs) - finished)
            with st.container(border=True):
                if st.button(
                    label,
                    key=f"train_{seeds}",
                    type="primary" if seeds == own else "secondary",
                    icon=":material/play_arrow:",
                    width="stretch",
                    disabled=hosted,
                ):
                    clicked = seeds
                st.caption(f"{purpose}  \n{work}")
    if clicked:
        actions.train(spec, clicked, device)


def _finished_runs(spec: StudySpec) -> set[RunId]:
    """Those that the study's folder has already. Refuses a design that cannot be trained there."""
    manifest = manifest_for(user_folder(spec.name), spec)
    if not manifest.stacks:
        refuse_ineffective_settings(spec)
    return set(manifest.finished)


def _describe_work(spec: StudySpec, runs: set[RunId]) -> str:
    if not runs:
        return "Already trained."
    before = updates_before(spec, {run.seed for run in runs})
    total = before + spec.updates * len(runs)
    whose = f", of which its parent first makes {before:,}" if before else ""
    return f"{total:,} updates{whose}.{describe_time(total)}"


def show_timeline(spec: StudySpec) -> None:
    sizes = sorted({parameter_count(spec.model_of(arm)) for arm in spec.arms})
    size = " to ".join(f"{count:,}" for count in dict.fromkeys((sizes[0], sizes[-1])))
    inherited = f" after its parent's {spec.start:,}" if spec.start else ""
    caption = (
        f"The curriculum of {spec.name}: each row is an arm, one order of training. "
        f"{spec.updates:,} updates a run{inherited}, {size} parameters."
    )
    named = {stream.clause_order: name for name, stream in reversed(spec.streams.items())}
    if len(named) == 2:
        caption += (
            f" {named['spatial'].capitalize()} captions are true of where the objects are; "
            f"{named['random']} captions name them in random order."
        )
    show_figure(timeline_chart(spec), phase_table(spec), "curriculum", caption)


def offer_spec(spec: StudySpec, command: str = "") -> None:
    """`command` trains the file, if `critperiod run` is not meant."""
    download("Spec as TOML", lambda: dump_spec(spec), f"{spec.name}.toml")
    where = "on your own computer" if is_shared_server() else "in a terminal"
    if command:
        st.caption(f"With that file, this starts the same {where}:")
        st.code(command, language=None, wrap_lines=True)
    else:
        run = f"`critperiod run {spec.name}.toml`"
        st.caption(f"The file holds every setting. Edit it freely; {run} trains it {where}.")


def introduce(spec: StudySpec) -> None:
    st.subheader(as_is(spec.title or spec.name), anchor=False)
    if spec.description:
        say(as_is(spec.description))


def quote_power_for(spec: StudySpec, preset: str) -> None:
    """Only from this very design: one with shorter phases may need many more."""
    for name in (user_folder(spec.name).name, preset):
        with suppress(CritperiodError):  # no such study, or a damaged one
            study = load_study(name)
            if not changed_fields(study.spec, spec) and cached(verdict, study).kind:
                quote_power(study)
                return
    st.markdown(
        "**How many pairs?** This design has no results to go by. Six pairs are often "
        "inconclusive; once they are trained, this page estimates how many it takes."
    )


def quote_power(study: Study) -> None:
    found = cached(power, study)
    st.markdown(f"**How many pairs?** {as_is(power_sentence(found))}")
    with st.expander("The other verdicts, and the limits of resampling"):
        st.markdown(power_table(found))
        st.markdown(bullets(found["limits"]))
