"""Everything that a visitor can change on the server. Hosted mode refuses each of these."""

from pathlib import Path
from typing import IO

import streamlit as st

from critperiod.spec.study import StudySpec
from critperiod.spec.sweep import SweepSpec
from critperiod.store import archive
from critperiod.training import jobs, removal, trash
from critperiod.ui.server.hosting import refuse_if_hosted
from critperiod.ui.shared import url

NEW, SWEEP, YOURS = "new", "sweep", "yours"  # the views of the Train page


def go_to_study(study: str | None) -> None:
    """Reruns the page on one of the user's studies, or on the first if `study` is None."""
    url.write(view=YOURS, study=study)
    st.rerun()


def train(spec: StudySpec, seeds: str, device: str, study: str | None = None) -> None:
    """Queues a study's training, and shows it. `study` names an existing one to add to."""
    refuse_if_hosted()
    go_to_study(jobs.submit(spec, seeds, device, study).study)


def train_sweep(spec: SweepSpec, device: str, sweep: str | None = None) -> None:
    """Queues a sweep's training, and shows it. `sweep` names an existing one to add to."""
    refuse_if_hosted()
    go_to_study(jobs.submit_sweep(spec, device, sweep).study)


def stop(study: str) -> None:
    """Stops the job of a study or a sweep, and shows it."""
    refuse_if_hosted()
    jobs.stop(study)
    go_to_study(study)


def import_study(file: IO[bytes], source: str, name: str) -> str:
    """Imports the file called `source`, and returns the name that its study has here."""
    refuse_if_hosted()
    return archive.import_study(file, source, name or None, claim=jobs.without_jobs).name


def delete(study: str) -> Path | None:
    """Moves a study to the trash, and returns its place there if it had a folder."""
    refuse_if_hosted()
    return removal.delete_study(study)


def restore(place: Path, name: str | None = None) -> str:
    """Takes a study out of the trash, and returns its name."""
    refuse_if_hosted()
    return removal.restore_study(place, name)


def empty_trash(places: list[Path]) -> None:
    """Deletes these studies in the trash for good."""
    refuse_if_hosted()
    trash.empty_trash(places)
