"""The members of a user's ZIP file."""

import zipfile


def member_name(member: zipfile.ZipInfo) -> str:
    """A member's path. macOS writes it in UTF-8 without setting the flag that says so."""
    says_utf8 = member.flag_bits & 0x800
    return (
        member.filename if says_utf8 else member.filename.encode("cp437").decode(errors="replace")
    )
