"""The progress bar of a study or a sweep, with the button that stops or resumes it."""

import streamlit as st

from critperiod.store.catalog import folder_named
from critperiod.store.writer import is_being_written
from critperiod.training.jobs import Job, list_jobs
from critperiod.training.rate import time_for
from critperiod.ui.shared.page import as_is
from critperiod.ui.train import actions


def is_under_way(name: str, job: Job | None) -> bool:
    """Whether a study or a sweep is queued or training, as a job or in a terminal."""
    if job and job.active:
        return True
    folder = folder_named(name)
    return bool(folder and is_being_written(folder))


def show_status(
    name: str, job: Job | None, done: int, total: int, state: str, grow_label: str = ""
) -> bool:
    """Shows a progress bar with a button. Returns whether the visitor asked to train more.

    `state` is what the folder shows, and a job may know better. `grow_label` labels the button of
    something that has finished and could take more seeds.
    """
    if job and job.state != "finished":
        state = job.state
    text = f"**{state.capitalize()}**: {done:,} of {total:,} steps are saved."
    in_terminal = not (job and job.active) and is_under_way(name, None)
    clicked = False
    # The keys name the study, so that a click in a stale tab cannot land on another.
    with st.container(horizontal=True, vertical_alignment="center"):
        slot = st.empty()  # or the bar would move when the button goes, and show twice for a moment
        if in_terminal:
            text = (
                f"**Training in a terminal**: {done:,} of {total:,} steps. Ctrl+C there stops it."
            )
        elif job and job.active:
            text = _describe_active(job, done, total)
            if slot.button("Stop", key=f"stop_{name}", icon=":material/stop:"):
                actions.stop(name)
        elif state != "finished":
            clicked = slot.button(
                "Resume", key=f"resume_{name}", type="primary", icon=":material/resume:"
            )
        elif grow_label:
            clicked = slot.button(
                grow_label, key=f"grow_{name}", type="primary", icon=":material/add:"
            )
        st.progress(min(1.0, done / max(total, 1)), f"{as_is(name)} · {text}")
    note = st.empty()  # or the chart below would be drawn anew when a note appears
    if job and job.active and job.note:
        note.caption(as_is(job.note))
    if job and job.state == "failed" and not in_terminal:
        st.error(as_is(job.message), icon=":material/error:")
    return clicked


def _describe_active(job: Job, done: int, total: int) -> str:
    if job.state == "queued":
        ahead = [other.study for other in list_jobs() if other.active and other.number < job.number]
        return f"**Queued** behind {as_is(', '.join(ahead))}." if ahead else "**Starting** …"
    if done == total:
        return "**Finishing** …"
    progress = "**Starting** …"
    if done:
        duration = time_for(total - done)
        remaining = f", about {duration} left" if duration else ""
        progress = f"**Training**: {done:,} of {total:,} steps{remaining}."
    return f"{progress} It goes on if you close this tab."
