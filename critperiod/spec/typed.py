"""What people type for a field: numbers as `0-5,8`, and values as `0.001,0.003` or `cosine`."""

import json
import re
import tomllib
from collections.abc import Iterable
from itertools import groupby

from pydantic import JsonValue

from critperiod.errors import CritperiodError
from critperiod.spec.files import LABELS

MAX_SEEDS = 1000

Seeds = str | int | Iterable[int]


def parse_numbers(text: str, what: str = "seeds") -> tuple[int, ...]:
    """Reads numbers and inclusive ranges: `0-2,7` gives (0, 1, 2, 7). Errors name `what`."""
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
    """Reads seeds from text such as `0-5,8`, one number, or several, which keep their order."""
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        return parse_numbers(str(seeds))
    numbers = dict.fromkeys(number for seed in seeds for number in parse_numbers(str(seed)))
    if not 1 <= len(numbers) <= MAX_SEEDS:
        raise CritperiodError(f"seeds: give at least one, and at most {MAX_SEEDS} at a time")
    return tuple(numbers)


def format_numbers(numbers: Iterable[int]) -> str:
    """Writes numbers as ranges, such as `0-2,7`. It is the inverse of `parse_numbers`."""
    spans = []
    for _, run in groupby(enumerate(sorted(set(numbers))), lambda item: item[1] - item[0]):
        first, *rest = (number for _, number in run)
        spans.append(f"{first}-{rest[-1]}" if rest else str(first))
    return ",".join(spans)


MAX_TYPED = 2000

# Quoted text, or whatever stands between TOML's punctuation.
_WORD = re.compile(r""""[^"]*"|'[^']*'|[^\s,\[\]{}=][^,\[\]{}=]*""")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?", re.IGNORECASE | re.ASCII)


def parse_values(text: str, field: str) -> list[JsonValue]:
    """Reads the items of a TOML array. Words need no quotes, and `none` unsets a field."""

    def as_toml(match: re.Match[str]) -> str:
        word = match[0].strip()
        if word[0] in "\"'":
            return word
        if word.lower() in ("true", "false"):
            return word.lower()
        if re.fullmatch(r"0\d+", word):  # else 0,001 would be taken for two values
            raise CritperiodError(f"{field}: commas separate values, so write 0.001 and 1000")
        if re.fullmatch(r"\d+[-–]\d+", word):
            return ",".join(map(str, parse_numbers(word, field)))
        if _NUMBER.fullmatch(word):
            return word if word.isdigit() else repr(float(word))
        return json.dumps(word, ensure_ascii=False)

    if len(text) > MAX_TYPED:
        raise CritperiodError(f"{field}: the values take at most {MAX_TYPED:,} characters")
    try:
        values: list[JsonValue] = tomllib.loads(f"v = [{_WORD.sub(as_toml, text)}]")["v"]
    except (tomllib.TOMLDecodeError, RecursionError):
        raise CritperiodError(
            f"{field}: cannot read {text[:80]!r}; separate values by commas, as 0.001,0.003"
        ) from None
    return [None if value == "none" else value for value in values]


def parse_setting(text: str, field: str) -> JsonValue:
    """Reads one value for a field. Several make a list, and a label is taken as it is."""
    if field in LABELS:
        return text
    values = parse_values(text, field)
    return values[0] if len(values) == 1 else values


def format_value(value: JsonValue) -> str:
    """Writes a value as `parse_values` reads it. Both 1 and 1.0 are written as 1."""
    if isinstance(value, list):
        return f"[{','.join(map(format_value, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}={format_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, str):
        plain = re.fullmatch(r"[a-z][\w .-]*", value, re.IGNORECASE)
        return value if plain else json.dumps(value, ensure_ascii=False)
    return str(value).lower().removesuffix(".0")
