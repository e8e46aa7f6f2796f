"""Lists of whole numbers as people type them: `0-5,8`."""

import re
from collections.abc import Iterable
from itertools import groupby

from critperiod.errors import CritperiodError

MAX_SEEDS = 1000

Seeds = str | int | Iterable[int]


def parse_numbers(text: str, what: str = "seeds") -> tuple[int, ...]:
    """`0-2,7` gives (0, 1, 2, 7): ranges are inclusive."""
    numbers: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,9})\s*(?:[-–]\s*(\d{1,9})\s*)?", part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise CritperiodError(
                f"{what}: cannot read {part.strip()!r}; write numbers and rising ranges, as 0-5,8"
            )
        numbers.update(range(int(match[1]), int(match[2] or match[1]) + 1)[: MAX_SEEDS + 1])
        if len(numbers) > MAX_SEEDS:
            raise CritperiodError(f"{what}: at most {MAX_SEEDS} at a time")
    return tuple(sorted(numbers))


def as_seeds(seeds: Seeds) -> tuple[int, ...]:
    """From text such as `0-5,8`, one number, or several. Those keep their order, once each."""
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        return parse_numbers(str(seeds))
    numbers = dict.fromkeys(number for seed in seeds for number in parse_numbers(str(seed)))
    if not 1 <= len(numbers) <= MAX_SEEDS:
        raise CritperiodError(f"seeds: give at least one, and at most {MAX_SEEDS} at a time")
    return tuple(numbers)


def format_numbers(numbers: Iterable[int]) -> str:
    """The inverse of `parse_numbers`."""
    spans = []
    for _, run in groupby(enumerate(sorted(set(numbers))), lambda item: item[1] - item[0]):
        first, *rest = (number for _, number in run)
        spans.append(f"{first}-{rest[-1]}" if rest else str(first))
    return ",".join(spans)
