"""Writes numbers and lists as text. A diverged run has no score, which is said in words."""

import math
from collections.abc import Iterable, Sequence


def signed(value: float, digits: int = 2) -> str:
    """Writes a value with its sign, and more digits where rounding would make it look like 0."""
    if not math.isfinite(value):
        return "no score"
    places = next((n for n in range(digits, max(7, digits + 1)) if round(value, n)), None)
    return f"{0:.{digits}f}" if places is None else f"{value:+.{places}f}".replace("-", "−")


def percent(share: float, digits: int = 0) -> str:
    """Writes a share in percent, with more digits where rounding would make it 0% or 100%."""
    if not math.isfinite(share):
        return "no score"
    places = next((n for n in range(digits, 5) if 0 < round(100 * share, n) < 100), digits)
    return f"{share:z.{places}%}"


def points(gap: float) -> str:
    """Writes the size of a gap between two shares, such as "41 points" or "2.3 points"."""
    size = 100 * abs(gap)
    return f"{size:.{1 if size < 10 else 0}f} points"


def share_with_interval(share: float, low: float, high: float) -> str:
    """Writes a share and its interval, such as "52.0% [48.1%, 55.9%]"."""
    return f"{percent(share, 1)} [{percent(low, 1)}, {percent(high, 1)}]"


def counted(count: int, thing: str) -> str:
    """Writes a count with its noun, such as "1 cell" or "12 cells"."""
    return f"1 {thing}" if count == 1 else f"{count:,} {thing}s"


def share_in_band(mean: float, low: float, high: float) -> str:
    """Writes a mean over seeds, such as "97% [92, 100]". The interval is cut at 0 and 100."""
    if math.isnan(low):
        return percent(mean)
    ends = (percent(end).removesuffix("%") for end in (max(low, 0), min(high, 1)))
    return f"{percent(mean)} [{', '.join(ends)}]"


def megabytes(size: int) -> str:
    """Writes a size in bytes as whole megabytes, at least 1."""
    return f"{max(1, round(size / 1e6)):,} MB"


def listed(items: Iterable[str], word: str = "and") -> str:
    """Joins one or more items as a sentence would: "a, b and c"."""
    *most, last = items
    return f"{', '.join(most)} {word} {last}" if most else last


def decimal(value: float, digits: int = 2) -> str:
    """Writes a value with so many decimals, and a true minus sign."""
    return f"{value:z.{digits}f}".replace("-", "−") if math.isfinite(value) else "no score"


_LONG = 7  # characters, beyond which an exponent may read better
_ALL_DIGITS = 16  # after the first, these tell any two floats apart


def tell_apart(values: Sequence[float], compared: Sequence[tuple[int, int]] = ()) -> list[str]:
    """Writes the values with the fewest digits, from two, that show each compared gap.

    `compared` has pairs of positions in `values`.
    """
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
    """Does that in one notation, "f" or "e". Returns None if no number of digits is enough."""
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
