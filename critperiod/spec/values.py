"""Values of spec fields as people type them: `0.001,0.003`, `1-4`, `cosine`, `[color,shape]`."""

import json
import re
import tomllib

from pydantic import JsonValue

from critperiod.errors import CritperiodError
from critperiod.spec.files import LABELS
from critperiod.spec.numbers import parse_numbers

MAX_TYPED = 2000

# Quoted text, or whatever stands between TOML's punctuation.
_WORD = re.compile(r""""[^"]*"|'[^']*'|[^\s,\[\]{}=][^,\[\]{}=]*""")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?", re.IGNORECASE | re.ASCII)


def parse_values(text: str, field: str) -> list[JsonValue]:
    """The items of a TOML array, in which words need no quotes and `none` leaves a field unset."""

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
    """One value for a field. Several make a list, and a label is taken as it is."""
    if field in LABELS:
        return text
    values = parse_values(text, field)
    return values[0] if len(values) == 1 else values


def format_value(value: JsonValue) -> str:
    """As `parse_values` reads it. A number is written one way, whether it came as 1 or as 1.0."""
    if isinstance(value, list):
        return f"[{','.join(map(format_value, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}={format_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, str):
        plain = re.fullmatch(r"[a-z][\w .-]*", value, re.IGNORECASE)
        return value if plain else json.dumps(value, ensure_ascii=False)
    return str(value).lower().removesuffix(".0")
