"""Reads a run's arm and seed from its name or its path, by the usual forms or by a pattern."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from os.path import commonprefix
from typing import NamedTuple

from critperiod.curves.files import TABLE_SUFFIX
from critperiod.errors import AmbiguousInput
from critperiod.tables.table import quote

PATTERN_HELP = "A pattern has {arm}, {seed}, and * for whatever else, as in {arm}__{seed}__*."

_MAX_LENGTH = 300  # of a name or a pattern, as matching a longer one could be slow
# The usual forms of a name. Each matches what precedes the seed, the seed, and what follows it.
_SEED_INSIDE = re.compile(r"(.*?)(?<![a-z])seed[\s_=:-]*(\d+)(.*)", re.IGNORECASE)
_SEED_SHORT = re.compile(r"(.*)[_/-]s(\d+)([_/-].*)")
_SEED_LAST = re.compile(r"(.*\D)(?<![\d][.,])(\d+)()")
_SEED_WORD = re.compile(r"[\s_/-](s|run|rep|version)[\s_-]?$", re.IGNORECASE)
_SEPARATORS = " _-/:,;.#="
_PLACEHOLDERS = {"{arm}": r"(?P<arm>[^/]+?)", "{seed}": r"(?<!\d)(?P<seed>\d+)(?!\d)"}
# How TensorBoard names a downloaded curve.
_DOWNLOAD = re.compile(r"(?P<folder>.*/)?run-(?P<run>[^/]+?)-tag-(?P<tag>[^/]+)")
_LAST_WORDS = re.compile(r"[-_/. ](?!.*seed)(?!\d+$).*")  # whole words, with no seed in them
_TIME_STAMP = re.compile(r"\d{8,}|\d\d[-:_]\d\d[-:_]\d\d")


class RunName(NamedTuple):
    """The parts of a run's name."""

    arm: str
    seed: str
    rest: str = ""  # of the name, which in a column's name is the measure

    @property
    def whole_arm(self) -> str:
        """The arm with the rest of the name, for a name whose rest cannot be a measure."""
        return f"{self.arm} {self.rest}".strip()


def parse_name(name: str, pattern: str = "") -> RunName | None:
    """Reads a name like early-seed3, seed3_early, early/3 or early-3 - accuracy, if it can."""
    if len(name) > _MAX_LENGTH:
        return None
    run, metric = name.rsplit(" - ", 1) if " - " in name else (name, "")
    if pattern:
        if found := _compile_pattern(pattern).fullmatch(run):
            return RunName(found["arm"], found["seed"], metric or found["rest"] or "")
    elif found := (
        _SEED_INSIDE.fullmatch(run) or _SEED_SHORT.fullmatch(run) or _SEED_LAST.fullmatch(run)
    ):
        before = _SEED_WORD.sub("", found[1]).rstrip(f"{_SEPARATORS}([")
        after = found[3].lstrip(f"{_SEPARATORS})]")
        if metric or not before:
            before, after = f"{before} {after}".strip(), metric
        return RunName(before, found[2], after) if before else None
    if run == name:
        return None
    return parse_name(name.replace(" - ", " "), pattern)  # the dash set off no measure after all


@cache
def _compile_pattern(pattern: str) -> re.Pattern[str]:
    """Turns a user's pattern into a regex that allows more folders before and after it."""
    pattern = TABLE_SUFFIX.sub("", pattern.strip())
    if any(pattern.count(place) != 1 for place in _PLACEHOLDERS) or len(pattern) > _MAX_LENGTH:
        raise AmbiguousInput(f"{quote(pattern)} is no pattern. {PATTERN_HELP}", "pattern")

    def to_regex(piece: str) -> str:
        parts = re.split("({arm}|{seed})", piece)
        return "".join(_PLACEHOLDERS.get(part, re.escape(part)) for part in parts)

    first, *others = map(to_regex, re.split(r"\*+", pattern))
    pieces = [f"(?:.*?/)??{first}", *(f".*?{piece}" for piece in others)]
    # As in fnmatch, a piece keeps its first match, so that many stars cannot make it slow.
    atomic_pieces = "".join(f"(?>{piece})" for piece in pieces[:-1])
    return re.compile(f"{atomic_pieces}{pieces[-1]}(?:/(?P<rest>.*))?")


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
    """Returns each path without its suffix, nor the first folders and last words that all share."""
    stems = {path: _stem(path) for path in paths}
    start = len(commonprefix([*stems.values()]).rpartition("/")[0])  # noqa: RUF071
    stems = {path: stem[start:].lstrip("/") for path, stem in stems.items()}
    ending = commonprefix([stem[::-1] for stem in stems.values()])[::-1]  # noqa: RUF071
    shared_words = _LAST_WORDS.search(ending)
    if not shared_words or len(set(stems.values())) < 2:
        return stems
    return {path: stem.removesuffix(shared_words[0]) for path, stem in stems.items()}


def parse_paths(paths: Iterable[str], pattern: str) -> dict[str, RunName | None]:
    """Reads each file's arm and seed. A pattern may also spell out the parts that all share."""
    found = {path: parse_name(name, pattern) for path, name in distinct_parts(paths).items()}
    if not pattern:
        return found
    if not all(found.values()):
        found = {path: parse_name(TABLE_SUFFIX.sub("", path), pattern) for path in found}
    return {path: run._replace(rest="") if run else None for path, run in found.items()}


def ask_for_pattern(name: str, pattern: str, *other_options: str) -> AmbiguousInput:
    """Returns the question about a name from which no arm and seed could be read."""
    if pattern:
        message = f"{quote(name, 120)} does not fit the pattern {quote(pattern)}."
    else:
        message = f"which part of {quote(name, 120)} is the arm, and which the seed?"
    return AmbiguousInput(f"{message} {PATTERN_HELP}", "pattern", *other_options)


def check_time_stamps(runs: Mapping[str, tuple[str, str]]) -> None:
    """Asks for a pattern if a time stamp went into each run's arm or seed, so that none pair up."""
    arms, seeds = (set(each) for each in zip(*runs.values(), strict=True))
    stamped = [name for name in runs if _TIME_STAMP.search(name)]
    shares_nothing = len(set(runs.values())) in (len(arms), len(seeds))
    if stamped and shares_nothing and len(seeds) > 1:
        raise AmbiguousInput(
            f"{quote(stamped[0], 120)} seems to hold a time stamp. Which part is the arm, and "
            f"which the seed? {PATTERN_HELP}",
            "pattern",
        )


def describe_name(name: str, arm: str, seed: str) -> str:
    """Returns the note that shows a user how the first name was read."""
    return f"Read {quote(name)} as the arm {quote(arm)} with seed {seed}, and the others alike."
