"""A user's images, loose, in ZIP files or in a folder, and which of them a table means."""

import io
import os
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, Self

from PIL import Image

from critperiod.errors import CritperiodError
from critperiod.foils.pixels import decode, thumbnail
from critperiod.store.access import attempt_to
from critperiod.tables.table import quote

SUFFIXES = ("png", "jpg", "jpeg", "webp")
MAX_MEGABYTES = 20

Parts = tuple[str, ...]  # of a path, from the file's name outwards


class _File(NamedTuple):
    path: str
    parts: Parts
    read: Callable[[], bytes]


@dataclass(frozen=True)
class JoinedImages:
    """Images by the names that a table gives them. Each is read only when it is needed."""

    files: dict[str, _File]
    missing: dict[str, str]  # with the reason
    elsewhere: list[str]  # found by their file name alone, in a folder of another name

    def read(self, name: str) -> bytes:
        if name not in self.files:
            raise CritperiodError(self.missing[name])
        return self.files[name].read()

    def open(self, name: str) -> Image.Image:
        return decode(self.read(name), quote(name))

    def thumbnail(self, name: str, size: int) -> bytes:
        return thumbnail(self.read(name), quote(name), size)


class ImageFiles:
    def __init__(self, files: Iterable[tuple[str, bytes]] = ()) -> None:
        self._by_name: dict[str, list[_File]] = defaultdict(list)
        for name, data in files:
            if name.lower().endswith(".zip"):
                self._add_archive(name, io.BytesIO(data))
            else:
                self._add(name, partial(bytes, data))

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        """Those in it and below it. A table cannot name any other file."""
        images = cls()
        with attempt_to(f"read the images in {folder}"):
            os.scandir(folder).close()
            for root, _, names in os.walk(folder):
                for path in (Path(root, name) for name in names):
                    images._add(str(path.absolute()), partial(_read, path))
        return images

    def join(self, names: Iterable[str]) -> JoinedImages:
        """The longest matching end of a path wins. A file name alone has to leave no doubt."""
        wanted = {name: _parts(name) for name in names}
        namesakes = defaultdict(set)
        for parts in wanted.values():
            namesakes[_stem(parts[0])].add(parts)
        named_folders = {parts[1:2] for parts in wanted.values()}
        folders = {file.parts[1:2] for files in self._by_name.values() for file in files}
        joined = JoinedImages({}, {}, [])
        for name, parts in wanted.items():
            best = _nearest(parts, self._by_name.get(parts[0], []))
            if len(best) != 1:
                joined.missing[name] = f"{len(best) or 'No'} images are named {quote(name)}."
                continue
            (file,) = best
            shared = _shared(parts, file.parts)
            rivals = (
                other
                for other in namesakes[_stem(parts[0])]
                if not _agree(parts, other) and _shared(other, file.parts) >= shared
            )
            is_elsewhere = shared == 1 and not _agree(parts, file.parts)
            misplaced = is_elsewhere and (parts[1:2] in folders or file.parts[1:2] in named_folders)
            if misplaced or any(rivals):
                joined.missing[name] = (
                    f"No image is named {quote(name)}, and {quote(file.path[-60:])} may be another."
                )
                continue
            joined.files[name] = file
            joined.elsewhere.extend([name] * is_elsewhere)
        return joined

    def _add(self, path: str, read: Callable[[], bytes]) -> None:
        parts = _parts(path)
        if _stem(parts[0]) != parts[0] and "__macosx" not in parts:
            for key in (parts[0], _stem(parts[0])):  # Winoground names its images without a suffix
                self._by_name[key].append(_File(path, parts, read))

    def _add_archive(self, name: str, file: IO[bytes]) -> None:
        try:
            archive = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise CritperiodError(f"{name} is damaged or is not a ZIP file") from None
        for member in archive.infolist():
            self._add(_member_name(member), partial(_unpack, archive, member))


def _parts(path: str) -> Parts:
    parts = unicodedata.normalize("NFC", path.casefold()).replace("\\", "/").split("/")
    return tuple(part for part in reversed(parts) if part not in ("", ".", "..")) or ("",)


def _stem(name: str) -> str:
    stem, _, suffix = name.rpartition(".")
    return stem if stem and suffix in SUFFIXES else name


def _shared(one: Parts, other: Parts) -> int:
    """How many parts two paths with the same file name share at their end."""
    same = [ours == theirs for ours, theirs in zip(one[1:], other[1:], strict=False)]
    return 1 + [*same, False].index(False)


def _agree(one: Parts, other: Parts) -> bool:
    return _shared(one, other) == min(len(one), len(other))


def _nearest(parts: Parts, files: list[_File]) -> list[_File]:
    def nearness(file: _File) -> tuple[int, bool]:
        return _shared(parts, file.parts), len(file.parts) == len(parts) and _agree(
            parts, file.parts
        )

    best = max(map(nearness, files), default=None)
    return [file for file in files if nearness(file) == best]


def _member_name(member: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 without setting the flag that says so."""
    says_utf8 = member.flag_bits & 0x800
    return (
        member.filename if says_utf8 else member.filename.encode("cp437").decode(errors="replace")
    )


def _read(path: Path) -> bytes:
    with attempt_to(f"read {path}"):
        _check_size(str(path), path.stat().st_size)
        return path.read_bytes()


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    _check_size(member.filename, member.file_size)
    try:
        with archive.open(member) as file:
            return file.read(member.file_size)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        raise CritperiodError(f"{quote(member.filename)} is damaged or encrypted.") from None


def _check_size(name: str, size: int) -> None:
    if size > MAX_MEGABYTES * 2**20:
        raise CritperiodError(f"{quote(name[-60:])} is over {MAX_MEGABYTES} MB.")
