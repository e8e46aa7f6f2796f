"""What a new folder may be called. Studies that exist open under any name."""

import re

from critperiod.errors import CritperiodError

_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com[1-9]|lpt[1-9])(\..*)?", re.IGNORECASE)


def check_folder_name(name: str, what: str) -> None:
    """On every system, because studies travel."""
    if _WINDOWS_DEVICE.fullmatch(name):
        raise CritperiodError(
            f"{what} cannot be named {name}: Windows allows no such folder; choose another name"
        )
