"""Reading a run's arm and seed from its name or its path, by the usual forms or by a pattern."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from os.path import commonprefix
from typing import NamedTuple

from critperiod.curves.files import TABLE_SUFFIX
from critperiod.errors import AmbiguousInput
from critperiod.tables.table import quote

PATTERN_HELP = "A pattern has {arm}, {seed}, and * for whatever else, as in {arm}__{seed}__*."

_LONGEST = 300  # of a name or a pattern, as matching a longer one could be slow
_SEED_INSIDE = re.compile(r"(.*?)(?<![a-z])seed[\s_=:-]*(\d+)(.*)", re.IGNORECASE)
_SEED_SHORT = re.compile(r"(.*)[_/-]s(\d+)([_/-].*)")
_SEED_LAST = re.compile(r"(.*\D)(?<![\d][.,])(\d+)()")
_SEED_WORD = re.compile(r"[\s_/-](s|run|rep|version)[\s_-]?$", re.IGNORECASE)
_BETWEEN = " _-/:,;.#="
_PLACES = {"{arm}": r"(?P<arm>[^/]+?)", "{seed}": r"(?<!\d)(?P<seed>\d+)(?!\d)"}
# How TensorBoard names a downloaded curve.
_DOWNLOAD = re.compile(r"(?P<folder>.*/)?run-(?P<run>[^/]+?)-tag-(?P<tag>[^/]+)")
_TIME_STAMP = re.compile(r"\d{8,}|\d\d[-:_]\d\d[-:_]\d\d")


class RunName(NamedTuple):
    arm: str
    seed: str
    rest: str = ""  # of the name, which in a column's name is the measure

    @property
    def whole_arm(self) -> str:
        """The arm, where the rest of the name cannot be a measure."""
        return f"{self.arm} {self.rest}".strip()


def parse_name(name: str, pattern: str = "") -> RunName | None:
    """Reads names like early-seed3, seed3_early, early/3 and early-3 - accuracy."""
    if len(name) > _LONGEST:
        return None
    run, _, metric = name.rpartition(" - ") if " - " in name else (name, "", "")
    if pattern:
        if found := _compiled(pattern).fullmatch(run):
            return RunName(found["arm"], found["seed"], metric or found["rest"] or "")
    elif found := (
        _SEED_INSIDE.fullmatch(run) or _SEED_SHORT.fullmatch(run) or _SEED_LAST.fullmatch(run)
    ):
        before = _SEED_WORD.sub("", found[1]).rstrip(f"{_BETWEEN}([")
        after = found[3].lstrip(f"{_BETWEEN})]")
        if metric or not before:
            before, after = f"{before} {after}".strip(), metric
        return RunName(before, found[2], after) if before else None
    return None if run == name else parse_name(name.replace(" - ", " "), pattern)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """A pattern as a regular expression. It may leave out a path's first and last folders."""
    pattern = TABLE_SUFFIX.sub("", pattern.strip())
    if any(pattern.count(place) != 1 for place in _PLACES) or len(pattern) > _LONGEST:
        raise AmbiguousInput(f"{quote(pattern)} is no pattern. {PATTERN_HELP}", "pattern")
    first, *others = (
        "".join(_PLACES.get(part, re.escape(part)) for part in re.split("({arm}|{seed})", piece))
        for piece in re.split(r"\*+", pattern)
    )
    pieces = [f"(?:.*?/)??{first}", *(f".*?{piece}" for piece in others)]
    # As in fnmatch, a piece keeps its first match, so that many stars cannot make it slow.
    held = "".join(f"(?>{piece})" for piece in pieces[:-1])
    return re.compile(f"{held}{pieces[-1]}(?:/(?P<rest>.*))?")


def tensorboard_tag(path: str) -> str:
    """Returns the measure in a name such as run-early_seed0-tag-val_acc.csv, or an empty text."""
    found = _DOWNLOAD.fullmatch(TABLE_SUFFIX.sub("", path))
    return found["tag"] if found else ""


def _stem(path: str) -> str:
    """Returns a path without its suffix, and without what TensorBoard adds to a run's name."""
    stem = TABLE_SUFFIX.sub("", path)
    found = _DOWNLOAD.fullmatch(stem)
    return found.expand(r"\g<folder>\g<run>") if found else stem


def distinct_parts(paths: Iterable[str]) -> dict[str, str]:
    """Each path without its suffix, and without the first folders and last words that all share."""
    stems = {path: _stem(path) for path in paths}
    start = len(commonprefix([*stems.values()]).rpartition("/")[0])  # noqa: RUF071
    stems = {path: stem[start:].lstrip("/") for path, stem in stems.items()}
    ending = commonprefix([stem[::-1] for stem in stems.values()])[::-1]  # noqa: RUF071
    shared = (
        re.search(r"[-_/. ](?!.*seed)(?!\d+$).*", ending) if len(set(stems.values())) > 1 else None
    )
    return {path: stem.removesuffix(shared[0] if shared else "") for path, stem in stems.items()}


def parse_paths(paths: Iterable[str], pattern: str) -> dict[str, RunName | None]:
    """Reads each file's arm and seed. A pattern may also spell out the parts that all share."""
    found = {path: parse_name(name, pattern) for path, name in distinct_parts(paths).items()}
    if not pattern:
        return found
    if not all(found.values()):
        found = {path: parse_name(TABLE_SUFFIX.sub("", path), pattern) for path in found}
    return {path: run and run._replace(rest="") for path, run in found.items()}


def ask_for_pattern(name: str, pattern: str, *other_options: str) -> AmbiguousInput:
    """The question about a name from which no arm and seed could be read."""
    if pattern:
        said = f"{quote(name, 120)} does not fit the pattern {quote(pattern)}."
    else:
        said = f"which part of {quote(name, 120)} is the arm, and which the seed?"
    return AmbiguousInput(f"{said} {PATTERN_HELP}", "pattern", *other_options)


def check_time_stamps(runs: Mapping[str, tuple[str, str]]) -> None:
    """Asks for a pattern if a time stamp went into each run's arm or seed, so that none pair up."""
    arms, seeds = (set(each) for each in zip(*runs.values(), strict=True))
    stamped = [name for name in runs if _TIME_STAMP.search(name)]
    if stamped and len(set(runs.values())) in (len(arms), len(seeds)) and len(seeds) > 1:
        raise AmbiguousInput(
            f"{quote(stamped[0], 120)} seems to hold a time stamp. Which part is the arm, and "
            f"which the seed? {PATTERN_HELP}",
            "pattern",
        )


def describe_name(name: str, arm: str, seed: str) -> str:
    return f"Read {quote(name)} as the arm {quote(arm)} with seed {seed}, and the others alike."
