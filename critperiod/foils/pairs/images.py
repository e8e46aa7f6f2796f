"""A user's images, loose, in ZIP files or in a folder, and which of them a table means."""

import io
import os
import re
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePath
from typing import IO, NamedTuple, Self

from PIL import Image

from critperiod.errors import CritperiodError
from critperiod.pretrained.decoding import FORMATS, KEPT_SIDE, MAX_MEGAPIXELS, decode
from critperiod.pretrained.pictures import SHOWN_SIZE, check_size, read_file
from critperiod.store.files import attempt_to
from critperiod.tables.table import quote
from critperiod.tables.zipped import member_name

SUFFIXES = ("png", "jpg", "jpeg", "webp", "avif", "heic", "heif")
_UNREAD_SUFFIXES = (".bmp", ".gif", ".tif", ".tiff", ".dng", ".jxl", ".svg")
_KEPT_THUMBNAILS = 32  # more than a page of the review shows

_BOX = re.compile(r"#xywh=(-?\d{1,7}),(-?\d{1,7}),(\d{1,7}),(\d{1,7})$")  # a media fragment

PathParts = tuple[str, ...]  # of a path, from the file's name outwards


class _File(NamedTuple):
    path: str
    parts: PathParts
    read: Callable[[], bytes]


def cropped_name(name: str, box: Sequence[float]) -> str:
    """Two parts of one photograph are two images, so the box becomes part of the name."""
    return f"{name}#xywh={','.join(str(round(number)) for number in box)}" if box else name


def file_name(name: str) -> str:
    return _BOX.sub("", name)


@dataclass(frozen=True)
class JoinedImages:
    """Images by the names that a table gives them. Each is read only when it is needed."""

    files: dict[str, Callable[[], bytes]]
    missing: dict[str, str]  # with the reason
    max_megapixels: int
    _thumbnails: dict[tuple[str, int], bytes] = field(default_factory=dict)

    def read(self, name: str) -> bytes:
        """All that decides its pixels: the file, and then its box."""
        return self._data(name) + name.removeprefix(file_name(name)).encode()

    def open(self, name: str, side: int = KEPT_SIDE) -> Image.Image:
        """Its pixels. A large image is shrunk, to a shorter side of `side` or more."""
        box = None
        if found := _BOX.search(name):
            x, y, width, height = map(int, found.groups())
            box = x, y, x + width, y + height
        data = self._data(name)
        return decode(data, quote(name), box=box, side=side, max_megapixels=self.max_megapixels)

    def thumbnail(self, name: str, size: int) -> bytes:
        """A PNG that fits in a square of this size. A page asks again with each click."""
        if (name, size) not in self._thumbnails:
            if len(self._thumbnails) == _KEPT_THUMBNAILS:
                del self._thumbnails[next(iter(self._thumbnails))]
            self._thumbnails[name, size] = self._as_png(name, size)
        return self._thumbnails[name, size]

    def as_file(self, name: str) -> bytes:
        """Its own, or a PNG of its box."""
        return self._as_png(name, SHOWN_SIZE) if _BOX.search(name) else self._data(name)

    def _as_png(self, name: str, size: int) -> bytes:
        image, file = self.open(name, size), io.BytesIO()
        width, height = (max(1, round(side * size / max(image.size))) for side in image.size)
        image.resize((width, height)).save(file, "PNG")
        return file.getvalue()

    def _data(self, name: str) -> bytes:
        if name not in self.files:
            raise CritperiodError(self.missing[name])
        return self.files[name]()


class ImageFiles:
    def __init__(
        self, files: Iterable[tuple[str, bytes]] = (), max_megapixels: int = MAX_MEGAPIXELS
    ) -> None:
        self._max_megapixels = max_megapixels
        self._whole: dict[PathParts, list[_File]] = defaultdict(
            list
        )  # by path in the folder or ZIP
        self._known: dict[PathParts, list[_File]] = defaultdict(list)  # with that folder's own name
        self._ending: dict[PathParts, list[_File]] = defaultdict(list)  # by each ending of that
        for name, data in files:
            if name.lower().endswith(".zip"):
                self._add_archive(name, io.BytesIO(data))
            else:
                self._add(name, partial(bytes, data))

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        """Those in it and below it. A table cannot name any other file."""
        images, own_name = cls(), Path(os.path.normpath(folder.absolute())).name
        with attempt_to(f"read the images in {folder}"):
            os.scandir(folder).close()
            for root, _, names in os.walk(folder):
                for path in (Path(root, name) for name in names):
                    images._add(str(path.relative_to(folder)), partial(read_file, path), own_name)
        return images

    def join(
        self, names: Iterable[str], table: Mapping[str, bytes | None] | None = None
    ) -> JoinedImages:
        """A name takes the file with its whole path, or the one whose path contradicts nothing.

        `table` has the images of all rows, even of those left out: a file that may as well be
        one of theirs is not taken. It also has those that the table holds itself.
        """
        wanted, table = {name: _parts(file_name(name)) for name in names}, table or {}
        found = {parts: self._find(parts) for parts in {*wanted.values(), *map(_parts, table)}}
        claims = defaultdict[_File, set[PathParts]](set)
        for parts, files in found.items():
            for file in files if len(files) == 1 else ():
                claims[file].add(parts[1:])
        joined = JoinedImages({}, {}, self._max_megapixels)
        for name, parts in wanted.items():
            files = found[parts]
            if inside := table.get(file_name(name)):
                joined.files[name] = partial(bytes, inside)
            elif len(files) == 1 and (parts in self._whole or _fits_best(parts, files[0], claims)):
                joined.files[name] = files[0].read
            elif len(files) > 1:
                joined.missing[name] = f"{len(files)} images are named {quote(file_name(name))}."
            elif parts[0].endswith(_UNREAD_SUFFIXES):
                joined.missing[name] = f"{quote(file_name(name))} is not a {FORMATS}."
            else:
                namesakes = self._ending.get(parts[:1], [])
                near = f", and {quote(namesakes[0].path[-60:])} may be another" if namesakes else ""
                joined.missing[name] = f"No image is named {quote(file_name(name))}{near}."
        return joined

    def _find(self, parts: PathParts) -> list[_File]:
        shorter = (self._known.get(parts[:count]) for count in range(len(parts), 0, -1))
        return self._whole.get(parts) or self._ending.get(parts) or next(filter(None, shorter), [])

    def _add(self, path: str, read: Callable[[], bytes], folder: str = "") -> None:
        whole, known = _parts(path), _parts(f"{folder}/{path}")
        stem, _, suffix = whole[0].rpartition(".")
        if not stem or suffix not in SUFFIXES or "__macosx" in whole:
            return
        file = _File(str(PurePath(folder, path)), known, read)
        for name in (whole[0], stem):  # Winoground names its images without a suffix
            self._whole[name, *whole[1:]].append(file)
            self._known[name, *known[1:]].append(file)
            for count in range(1, len(known) + 1):
                self._ending[name, *known[1:count]].append(file)

    def _add_archive(self, name: str, file: IO[bytes]) -> None:
        try:
            archive = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise CritperiodError(f"{name} is damaged or is not a ZIP file") from None
        for member in archive.infolist():
            self._add(member_name(member), partial(_unpack, archive, member))


def _parts(path: str) -> PathParts:
    parts = unicodedata.normalize("NFC", path.casefold()).replace("\\", "/").split("/")
    return tuple(part for part in reversed(parts) if part not in ("", ".", "..")) or ("",)


def _fits_best(parts: PathParts, file: _File, claims: Mapping[_File, set[PathParts]]) -> bool:
    """Whether it shares more folders with the file than any other name that could mean it."""
    folders = len(file.parts) - 1
    others = (min(len(other), folders) for other in claims[file] if other != parts[1:])
    return max(others, default=-1) < min(len(parts) - 1, folders)


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    check_size(member.filename, member.file_size)
    try:
        with archive.open(member) as file:
            return file.read(member.file_size)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        raise CritperiodError(f"{quote(member.filename)} is damaged or encrypted.") from None
