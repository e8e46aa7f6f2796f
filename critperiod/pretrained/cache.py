"""A cache of what models have computed, by content, so that a second run repeats nothing."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from critperiod.errors import CritperiodError
from critperiod.pretrained.sources import ModelFiles
from critperiod.store.catalog import home
from critperiod.store.files import attempt_to

Vector = NDArray[np.float32]
ResultBatches = Iterable[tuple[Sequence[int], Vector]]  # some items' indices, and a row for each
Compute = Callable[[list[int]], ResultBatches]

_METHOD = 3  # has to change whenever we compute or read a picture in another way
_LIBRARIES = ("transformers", "tokenizers", "torch", "pillow", "pillow-heif")


def cache_file() -> Path:
    return home() / "model-cache.sqlite"


def cached_rows(
    source: ModelFiles,
    device: str,
    kind: str,
    contents: Iterable[bytes],
    compute: Compute,
    on_count: Callable[[int, int], None] = lambda done, total: None,
) -> Vector:
    """Returns a row of numbers for each content, from the cache or else from `compute`.

    `compute` gets the indices of the contents that are new, each of them once. A row that it does
    not give is NaN. Only checksums and numbers are stored.
    """
    setting = [_METHOD, *_library_versions(), device, source.revision, kind]
    prefix = f"{setting}".encode()
    keys = [hashlib.sha256(prefix + content).digest() for content in contents]
    distinct = {key: index for index, key in enumerate(keys)}
    with _database() as database:
        rows: dict[bytes, bytes] = {}
        for key in distinct:
            stored = database.execute("SELECT numbers FROM results WHERE key = ?", [key]).fetchone()
            if stored:
                rows[key] = stored[0]
        if new := [index for key, index in distinct.items() if key not in rows]:
            on_count(len(rows), len(distinct))
            for indices, vectors in compute(new):
                if not np.isfinite(vectors).all():
                    raise CritperiodError(f"{source.name} gives scores that are not finite")
                batch = {keys[i]: row.tobytes() for i, row in zip(indices, vectors, strict=True)}
                with database:
                    database.executemany("REPLACE INTO results VALUES (?, ?)", batch.items())
                rows |= batch
                on_count(len(rows), len(distinct))
    width = max(map(len, rows.values()), default=4) // 4
    blank = np.full(width, np.nan, np.float32).tobytes()
    joined = b"".join(rows.get(key, blank) for key in keys)
    return np.frombuffer(joined, np.float32).reshape(len(keys), width)


@cache
def _library_versions() -> list[str]:
    return [version(library) for library in _LIBRARIES]


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    """Opens the cache, and creates it if need be."""
    path = cache_file()
    with attempt_to(f"write to {path.parent}"):
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, numbers)")
            yield database
    except sqlite3.Error as error:
        raise CritperiodError(f"cannot use {path}: {error}. It is safe to delete.") from None
