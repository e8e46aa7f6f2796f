"""The studies that a page can show, grouped by the question that they answer."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from critperiod.errors import CritperiodError
from critperiod.spec.study import QUESTIONS, StudySpec
from critperiod.spec.task import Task
from critperiod.store.catalog import is_shipped
from critperiod.store.study import Study
from critperiod.store.sweeps import CELL_SIGN, is_sweep, read_index
from critperiod.training.jobs import current_job
from critperiod.ui.server.hosting import folder_named, study_folders, sweep_folders
from critperiod.ui.shared.cache import memoized
from critperiod.ui.shared.loading import load_folder, study_version

YOURS = "Your own studies"
MENU = (*QUESTIONS.values(), YOURS)
_UNNAMED_FORK = re.compile(r".*-fork-[0-9a-f]{6}")


class Requirement(NamedTuple):
    """What a page needs of a study."""

    what: str  # as in "It has no …"
    met_by: Callable[[Study], object]


ANYTHING = Requirement("", lambda _: True)
RUNS = Requirement("finished run", lambda study: study.runs)
WEIGHTS = Requirement("stored weights", lambda study: study.checkpoints)
TALKERS = Requirement(
    "stored model that talks", lambda study: study.spec.task.talks and study.checkpoints
)
CAUSAL_TEST = Requirement("causal test", lambda study: study.causal_results)


@memoized(size=len(Task))  # equal requirements must be one object, as they are keys of a cache
def talkers_of(task: Task) -> Requirement:
    return Requirement(TALKERS.what, lambda study: study.spec.task == task and study.checkpoints)


@memoized(size=1)
def shipped() -> dict[str, str]:
    """The question of each shipped study and sweep, in the order of menus.

    A question starts with the study that names the most related ones, and they follow it.
    """
    specs: dict[str, StudySpec] = {}
    for name, folder in (study_folders() | sweep_folders()).items():
        with suppress(CritperiodError):  # whoever opens it is told
            if is_shipped(folder):
                sweep = is_sweep(folder)
                specs[name] = read_index(folder).spec.study if sweep else load_folder(folder).spec
    leading = sorted(specs, key=lambda name: -len(specs[name].related))
    order = [each for name in leading for each in (name, *specs[name].related) if each in specs]
    return {n: text for key, text in QUESTIONS.items() for n in order if specs[n].question == key}


def question_of(name: str) -> str:
    """A sweep's cell belongs where its sweep does."""
    return shipped().get(name.partition(CELL_SIGN)[0], YOURS)


def label_of(name: str, title: str) -> str:
    """Users' studies often share a title, and a menu's labels must differ."""
    if _UNNAMED_FORK.fullmatch(name) and title:
        return f"{title} · {name}"
    return " · ".join(filter(None, [title or name] if name in shipped() else [name, title]))


def label_of_user_study(name: str) -> str:
    """Its name, after what was done if it is a fork. It may be no more than a job so far."""
    if not _UNNAMED_FORK.fullmatch(name):
        return name
    if folder := folder_named(name):
        return label_of(name, _title(folder, study_version(folder), ANYTHING) or "")
    job = current_job(name)
    return label_of(name, job.spec.title if job and not job.sweep else "")


def study_menu(need: Requirement, asked: str = "") -> dict[str, dict[str, str]]:
    """By question, the label of each study. A sweep's many cells are left out, but for `asked`."""
    folders = study_folders()
    if asked not in folders and asked not in sweep_folders() and (cell := folder_named(asked)):
        folders[asked] = cell
    found: dict[str, dict[str, str]] = {question: {} for question in MENU}
    for name, title in _offers(folders, need):
        found[question_of(name)][name] = label_of(name, title)
    return {question: labels for question, labels in found.items() if labels}


def first_with(need: Requirement) -> str:
    """The name of the first study on the shelf that meets the need, if there is one."""
    return next((name for name, _ in _offers(study_folders(), need)), "")


def _offers(folders: dict[str, Path], need: Requirement) -> Iterator[tuple[str, str]]:
    """Names and titles."""
    for name in dict.fromkeys((*shipped(), *folders)):
        folder = folders.get(name)
        if folder and (title := _title(folder, study_version(folder), need)) is not None:
            yield name, title


@memoized(size=2048)  # each run asks for every study
def _title(folder: Path, _version: tuple[int, ...], need: Requirement) -> str | None:
    """None if the need is not met. A damaged study stays on offer, to say what is wrong with it."""
    try:
        study = load_folder(folder)
        return study.spec.title if need.met_by(study) else None
    except CritperiodError:
        return ""
