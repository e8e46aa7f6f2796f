"""Printing scores so that the reader can check every comparison between them."""

import math
from collections.abc import Sequence

_LONG = 7  # characters, beyond which an exponent may read better
_ALL_DIGITS = 16  # after the first, these tell any two floats apart


def tell_apart(values: Sequence[float], compared: Sequence[tuple[int, int]] = ()) -> list[str]:
    """The values with the fewest digits, from two, that show the gap within each compared pair."""
    fixed = _fewest_digits(values, compared, "f")
    if fixed and max(map(len, fixed)) <= _LONG:
        texts = fixed
    else:
        powers = _fewest_digits(values, compared, "e") or [f"{v:.{_ALL_DIGITS}e}" for v in values]
        powers = [p.replace("e+0", "e").replace("e+", "e").replace("e-0", "e-") for p in powers]
        texts = min(fixed or powers, powers, key=lambda each: max(map(len, each)))
    return [text.replace("-", "−") for text in texts]


def _fewest_digits(
    values: Sequence[float], compared: Sequence[tuple[int, int]], notation: str
) -> list[str] | None:
    # The largest is also compared with 0, or tiny scores that tie would all read as nothing.
    largest = max(range(len(values)), key=lambda index: abs(values[index]))
    for digits in range(2, _ALL_DIGITS + 1):
        texts = [f"{value:z.{digits}{notation}}" for value in values]
        read = list(map(float, texts))
        gaps = [(values[a] - values[b], read[a] - read[b]) for a, b in compared]
        gaps.append((values[largest], read[largest]))
        if all(math.isclose(true, shown, rel_tol=1 / 3) for true, shown in gaps):
            return texts
    return None
