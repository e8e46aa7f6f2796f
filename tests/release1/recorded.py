"""What release 1 wrote and printed, and how today's answers are held against it."""

import json
import math
import shutil
from pathlib import Path

DATA = Path(__file__).parent / "data"

ANY = "<any>"
# Later releases may word these or bound them better. The keys have to stay.
OPEN = {"low", "high", "p", "intervals", "reason", "reversibility", "conclusions", "note", "folder"}
OPEN |= {"patch_lead_low", "patch_lead_high", "patch_lead_p", "share"}  # a share needs a clear gap
ROWS = 4  # kept of a long table, beside its primary result


def recorded(name):
    return json.loads((DATA / f"{name}.json").read_text("utf-8"))


def restore(home):
    """Make `home` the data folder of a user of release 1. It is packed only to take less room.

    It holds the finished studies `gray` and `biased`, and `unfinished` with its stopped job.
    """
    shutil.unpack_archive(DATA / "home.zip", home)


def pin(value):
    """The part of an answer that later releases have to repeat."""
    if isinstance(value, dict):
        return {k: ANY if k in OPEN else pin(v) for k, v in value.items()}
    if isinstance(value, list | tuple):
        if _is_table(value) and len(value) > ROWS:
            spread = {index * len(value) // ROWS for index in range(ROWS)}
            value = [row for i, row in enumerate(value) if i in spread or row.get("primary")]
        return [pin(item) for item in value]
    return float(f"{value:.6g}") if isinstance(value, float) else value


def differences(found, pinned, tolerance=1e-3, path=""):
    """Where `found` departs from `pinned`. New keys and new rows of a table are no departure."""
    if pinned == ANY:
        return []
    if isinstance(pinned, dict) and isinstance(found, dict):
        missing = [f"{path}/{key} is missing" for key in pinned if key not in found]
        return missing or [
            difference
            for key in pinned
            for difference in differences(found[key], pinned[key], tolerance, f"{path}/{key}")
        ]
    if isinstance(pinned, list) and isinstance(found, list | tuple):
        if _is_table(pinned) and found:
            nearest = (
                min((differences(row, wanted, tolerance, f"{path}/{i}") for row in found), key=len)
                for i, wanted in enumerate(pinned)
            )
            return [difference for each in nearest for difference in each]
        if len(found) == len(pinned):
            return differences(dict(enumerate(found)), dict(enumerate(pinned)), tolerance, path)
    if isinstance(pinned, float) and isinstance(found, int | float):
        same = math.isclose(found, pinned, rel_tol=1e-5, abs_tol=tolerance)
    else:
        same = found == pinned
    return [] if same else [f"{path} is {found!r}, and was {pinned!r}"]


def _is_table(rows):
    return bool(rows) and all(isinstance(row, dict) for row in rows)
