"""Named generators. There is no global random state anywhere in the package."""

import hashlib

import numpy as np


def generator(*key: str | int) -> np.random.Generator:
    """Returns a generator that depends on `key` alone, so that no draw can disturb another."""
    digest = hashlib.sha256("/".join(map(str, key)).encode()).digest()
    return np.random.Generator(np.random.PCG64(int.from_bytes(digest)))
