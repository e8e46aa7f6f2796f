"""The studies that a page can show, each listed under its main study."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, get_args

from critperiod.errors import CritperiodError
from critperiod.spec.study import ResearchQuestion, StudySpec
from critperiod.spec.task import Task
from critperiod.store.catalog import is_shipped
from critperiod.store.study import Study
from critperiod.store.sweeps import CELL_SIGN, is_sweep, read_index
from critperiod.training.jobs import current_job
from critperiod.ui.server.hosting import folder_named, study_folders, sweep_folders
from critperiod.ui.shared.cache import memoized
from critperiod.ui.shared.loading import load_folder, study_version

USER_STUDIES = "Your own studies"
_UNNAMED_FORK = re.compile(r".*-fork-[0-9a-f]{6}")


class Requirement(NamedTuple):
    """What a study must have for a page to show it."""

    name: str  # as in "It has no …"
    is_met_by: Callable[[Study], object]


ANYTHING = Requirement("", lambda _: True)
RUNS = Requirement("finished run", lambda study: study.runs)
WEIGHTS = Requirement("stored weights", lambda study: study.checkpoints)
TALKERS = Requirement(
    "stored model that talks", lambda study: study.spec.task.talks and study.checkpoints
)
CAUSAL_TEST = Requirement("causal test", lambda study: study.causal_results)


@memoized(size=len(Task))  # equal requirements must be one object, as they are keys of a cache
def talkers_of(task: Task) -> Requirement:
    """Returns the requirement of a stored model that has this task, among two objects."""

    def is_met_by(study: Study) -> object:
        return study.spec.task == task and study.spec.world.objects == 2 and study.checkpoints

    return Requirement(TALKERS.name, is_met_by)


class Listing(NamedTuple):
    """Where menus list a shipped study or sweep."""

    main: str  # the main study that it is a variant of, or its own name
    label: str  # among the variants of that study


@memoized(size=1)
def shipped() -> dict[str, Listing]:
    """Returns the listing of each shipped study and sweep, in the order of menus.

    A main study is one that no other names as `related`. Those that it names are its variants, and
    so are those that they name.
    """
    specs: dict[str, StudySpec] = {}
    for name, folder in (study_folders() | sweep_folders()).items():
        with suppress(CritperiodError):  # whoever opens it is told
            if is_shipped(folder):
                specs[name] = (
                    read_index(folder).spec.study if is_sweep(folder) else load_folder(folder).spec
                )
    studies = {name: spec for name, spec in specs.items() if name not in sweep_folders()}
    variants = {name for spec in studies.values() for name in spec.related}
    mains = [
        name
        for question in get_args(ResearchQuestion)
        for name in sorted(studies, key=lambda name: -len(specs[name].related))
        if name not in variants and specs[name].question == question
    ]
    listings: dict[str, Listing] = {}
    for main in mains:
        listings[main] = Listing(main, "The main study")
        family = [main]
        for member in family:  # it grows as variants are found
            for name, remark in studies[member].related.items() if member in studies else ():
                if name in specs and name not in listings:
                    listings[name] = Listing(main, remark if member == main else specs[name].title)
                    family.append(name)
    return listings


def main_studies() -> list[str]:
    """Returns the names of the few shipped studies that menus offer first."""
    return [name for name, listing in shipped().items() if listing.main == name]


def main_study_of(name: str) -> str:
    """Returns the main study under which a study or a sweep's cell is listed, or `USER_STUDIES`."""
    listing = shipped().get(name.partition(CELL_SIGN)[0])
    return listing.main if listing else USER_STUDIES


def heading_of(main: str) -> str:
    """Returns the words for one of `main_studies()`, or for `USER_STUDIES`."""
    return main if main == USER_STUDIES else load_folder(study_folders()[main]).spec.title


def label_of(name: str, title: str) -> str:
    """Returns a study's label in menus. A user's includes its name, as titles often repeat."""
    if _UNNAMED_FORK.fullmatch(name) and title:
        return f"{title} · {name}"
    if name in shipped():
        return title or name
    return f"{name} · {title}" if title else name


def label_of_user_study(name: str) -> str:
    """Returns a user's study's name, after its title if it is an unnamed fork.

    The study may be no more than a queued job so far.
    """
    if not _UNNAMED_FORK.fullmatch(name):
        return name
    if folder := folder_named(name):
        return label_of(name, _title(folder, study_version(folder), ANYTHING) or "")
    job = current_job(name)
    return label_of(name, job.spec.title if job and not job.sweep else "")


def study_menu(requirement: Requirement, linked: str = "") -> dict[str, dict[str, str]]:
    """Returns the label of each study that meets the requirement, by main study and then name.

    A sweep's many cells are left out, except the one that the address has `linked`.
    """
    folders = study_folders()
    if linked not in folders and linked not in sweep_folders() and (cell := folder_named(linked)):
        folders[linked] = cell
    menu: dict[str, dict[str, str]] = {main: {} for main in (*main_studies(), USER_STUDIES)}
    for name, title in _titles(folders, requirement):
        menu[main_study_of(name)][name] = label_of(name, title)
    return {main: labels for main, labels in menu.items() if labels}


def first_with(requirement: Requirement) -> str:
    """Returns the name of the first study in the menu that meets the requirement, if any."""
    return next((name for name, _ in _titles(study_folders(), requirement)), "")


def _titles(folders: dict[str, Path], requirement: Requirement) -> Iterator[tuple[str, str]]:
    """Yields the name and title of each study that meets the requirement, shipped ones first."""
    for name in dict.fromkeys((*shipped(), *folders)):
        folder = folders.get(name)
        if folder and (title := _title(folder, study_version(folder), requirement)) is not None:
            yield name, title


@memoized(size=2048)  # each run asks for every study
def _title(folder: Path, _version: tuple[int, ...], requirement: Requirement) -> str | None:
    """Returns a study's title, or None if it does not meet the requirement.

    A damaged study gets an empty title and stays in the menu, to say what is wrong with it.
    """
    try:
        study = load_folder(folder)
        return study.spec.title if requirement.is_met_by(study) else None
    except CritperiodError:
        return ""
