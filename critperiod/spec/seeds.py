"""Lists of whole numbers as people type them: `0-5,8`."""

import re
from collections.abc import Iterable
from itertools import groupby

from critperiod.errors import CritperiodError

MAX_SEEDS = 1000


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


def format_numbers(numbers: Iterable[int]) -> str:
    """The inverse of `parse_numbers`."""
    spans = []
    for _, run in groupby(enumerate(sorted(set(numbers))), lambda item: item[1] - item[0]):
        first, *rest = (number for _, number in run)
        spans.append(f"{first}-{rest[-1]}" if rest else str(first))
    return ",".join(spans)
