"""Reads the names of the files in a user's ZIP file."""

import zipfile

_UTF8_FLAG = 0x800


def member_name(member: zipfile.ZipInfo) -> str:
    """Returns a member's path. macOS writes it in UTF-8 without setting the flag that says so."""
    if member.flag_bits & _UTF8_FLAG:
        return member.filename
    return member.filename.encode("cp437").decode(errors="replace")
