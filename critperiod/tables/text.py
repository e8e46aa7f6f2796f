"""Turns a file's bytes into the text of a table."""

import re
from codecs import BOM_UTF8
from contextlib import suppress
from itertools import islice

from charset_normalizer import from_bytes

from critperiod.errors import AmbiguousInput, CritperiodError
from critperiod.tables.table import (
    quote,
)

FORMATS = "CSV, JSON, JSON Lines, .xlsx or Parquet"
_USUAL_ENCODINGS = ["utf_16", "cp1252"]  # those that Excel writes in the West, besides UTF-8
_FOREIGN_WORD = re.compile("[À-ÿ]{4}")  # as cp1252 shows Cyrillic, Greek, Hebrew or Arabic letters
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)\w*[ \t]*(?=\r|$)", re.MULTILINE)


def decode(data: bytes, encoding: str) -> tuple[str, str]:
    """Returns a file's text and its encoding. Without a chosen one, it takes a usual one."""
    encoding = encoding or _usual_encoding(data)
    try:
        text = data.decode(encoding)
        if not text.isascii():
            text.encode()  # UTF-7 can spell half of a character
    except (LookupError, UnicodeError):
        raise AmbiguousInput(f"it cannot be read as {quote(encoding)} text.", "encoding") from None
    return _unfenced(text.removeprefix("\ufeff")), encoding


def _usual_encoding(data: bytes) -> str:
    """Returns the first usual encoding that fits."""
    with suppress(UnicodeError):  # the library would turn down UTF-8 that has rare characters
        if "\0" not in data.decode()[:9]:
            return "utf_8_sig" if data.startswith(BOM_UTF8) else "utf_8"
    fitting = from_bytes(data, cp_isolation=_USUAL_ENCODINGS, preemptive_behaviour=False)
    found = min(fitting, key=lambda each: _USUAL_ENCODINGS.index(each.encoding), default=None)
    is_foreign = found and found.encoding == "cp1252" and _FOREIGN_WORD.search(str(found))
    if not found or is_foreign or "\0" in str(found)[:9]:  # no table starts with a NUL
        raise AmbiguousInput(
            f"it is not {FORMATS}, or its encoding is not clear. Western text is often cp1252, "
            "Russian cp1251 and Chinese gb18030.",
            "encoding",
        )
    return found.encoding


def _unfenced(text: str) -> str:
    """Returns what is inside a Markdown code fence, if any, on the same lines as before."""
    if "`" not in text and "~" not in text:  # far quicker than the search
        return text
    fences = list(islice(_FENCE.finditer(text), 3))
    before = text[: fences[0].start()] if fences else ""
    if not fences or '"' in before:  # then it may be inside a quoted field
        return text
    if len(fences) > 2:
        raise CritperiodError("it has several Markdown code blocks; keep only the table")
    end = fences[1].start() if len(fences) == 2 else None
    return "\n" * before.count("\n") + text[fences[0].end() : end]
