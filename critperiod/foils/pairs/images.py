"""A user's images, loose, in ZIP files or in a folder, and which of them a table means."""

import io
import os
import re
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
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

_BOX = re.compile(r"#xywh=(-?\d{1,7}),(-?\d{1,7}),(\d{1,7}),(\d{1,7})$")  # a media fragment

PathParts = tuple[str, ...]  # a path in reverse: the file's name, its folder, and so on


class _ImageFile(NamedTuple):
    path: str
    parts: PathParts
    read: Callable[[], bytes]


def cropped_name(name: str, box: Sequence[float]) -> str:
    """Appends a box to an image's name, since two parts of one photograph are two images."""
    return f"{name}#xywh={','.join(str(round(number)) for number in box)}" if box else name


def file_name(name: str) -> str:
    """Returns an image's name without its box."""
    return _BOX.sub("", name)


@dataclass(frozen=True)
class JoinedImages:
    """Images by the names that a table gives them. Each is read only when it is needed."""

    files: dict[str, Callable[[], bytes]]
    missing: dict[str, str]  # for each name that has no file, the reason
    max_megapixels: int

    def read(self, name: str) -> bytes:
        """Returns all that decides an image's pixels: its file's bytes, followed by its box."""
        return self._file_bytes(name) + name.removeprefix(file_name(name)).encode()

    def open(self, name: str, side: int = KEPT_SIDE) -> Image.Image:
        """Decodes and crops an image. A large one is shrunk to a shorter side of `side` or more."""
        box = None
        if match := _BOX.search(name):
            x, y, width, height = map(int, match.groups())
            box = x, y, x + width, y + height
        data = self._file_bytes(name)
        return decode(data, quote(name), box=box, side=side, max_megapixels=self.max_megapixels)

    def as_file(self, name: str) -> bytes:
        """Returns an image's own file or, if it has a box, a PNG of that part."""
        if not _BOX.search(name):
            return self._file_bytes(name)
        image = self.open(name, SHOWN_SIZE)
        file = io.BytesIO()
        width, height = (max(1, round(side * SHOWN_SIZE / max(image.size))) for side in image.size)
        image.resize((width, height)).save(file, "PNG")
        return file.getvalue()

    def _file_bytes(self, name: str) -> bytes:
        if name not in self.files:
            raise CritperiodError(self.missing[name])
        return self.files[name]()


class ImageFiles:
    """A user's image files, indexed by path. `files` are names and contents, and may be ZIPs."""

    def __init__(
        self, files: Iterable[tuple[str, bytes]] = (), max_megapixels: int = MAX_MEGAPIXELS
    ) -> None:
        self._max_megapixels = max_megapixels
        # The files by their path within the folder or ZIP file.
        self._by_path: dict[PathParts, list[_ImageFile]] = defaultdict(list)
        # By that path with the folder's own name before it.
        self._by_rooted_path: dict[PathParts, list[_ImageFile]] = defaultdict(list)
        # By each ending of the rooted path: c.png, b/c.png and a/b/c.png.
        self._by_ending: dict[PathParts, list[_ImageFile]] = defaultdict(list)
        for name, data in files:
            if name.lower().endswith(".zip"):
                self._add_archive(name, io.BytesIO(data))
            else:
                self._add(name, partial(bytes, data))

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        """Indexes the images in a folder and below it. A table cannot name any other file."""
        images = cls()
        folder_name = Path(os.path.normpath(folder.absolute())).name
        with attempt_to(f"read the images in {folder}"):
            os.scandir(folder).close()  # os.walk would pass over an unreadable folder in silence
            for root, _, names in os.walk(folder):
                for path in (Path(root, name) for name in names):
                    inside = str(path.relative_to(folder))  # a sheet passes its errors on
                    images._add(inside, partial(read_file, path, inside), folder_name)
        return images

    def join(
        self, names: Iterable[str], table_images: Mapping[str, bytes | None] | None = None
    ) -> JoinedImages:
        """Finds the file for each name: the one with its whole path, or the only one that fits it.

        `table_images` has the images of all rows, even of those left out, since a file that may as
        well be one of theirs is not taken. It also has the bytes of those that the table holds
        itself.
        """
        wanted = {name: _path_parts(file_name(name)) for name in names}
        table_images = table_images or {}
        candidates = {
            parts: self._find(parts)
            for parts in {*wanted.values(), *map(_path_parts, table_images)}
        }
        # For each file, the folders of the names that could mean only that file.
        claims = defaultdict[_ImageFile, set[PathParts]](set)
        for parts, files in candidates.items():
            if len(files) == 1:
                claims[files[0]].add(parts[1:])
        joined = JoinedImages({}, {}, self._max_megapixels)
        for name, parts in wanted.items():
            files = candidates[parts]
            if embedded := table_images.get(file_name(name)):
                joined.files[name] = partial(bytes, embedded)
            elif len(files) == 1 and (
                parts in self._by_path or _fits_best(parts, files[0], claims)
            ):
                joined.files[name] = files[0].read
            elif not name:
                joined.missing[name] = "Its row leaves a picture's name blank."
            elif len(files) > 1:
                joined.missing[name] = f"{len(files)} pictures are named {quote(file_name(name))}."
            elif parts[0].endswith(_UNREAD_SUFFIXES):
                joined.missing[name] = f"{quote(file_name(name))} is not a {FORMATS}."
            else:
                namesakes = self._by_ending.get(parts[:1], [])
                hint = f", and {quote(namesakes[0].path[-60:])} may be another" if namesakes else ""
                joined.missing[name] = f"No picture is named {quote(file_name(name))}{hint}."
        return joined

    def _find(self, parts: PathParts) -> list[_ImageFile]:
        """Returns the files whose path is this one, or ends with it, or is an ending of it."""
        if files := self._by_path.get(parts) or self._by_ending.get(parts):
            return files
        for count in range(len(parts), 0, -1):
            if files := self._by_rooted_path.get(parts[:count]):
                return files
        return []

    def _add(self, path: str, read: Callable[[], bytes], folder: str = "") -> None:
        parts, rooted = _path_parts(path), _path_parts(f"{folder}/{path}")
        stem, _, suffix = parts[0].rpartition(".")
        if not stem or suffix not in SUFFIXES or "__macosx" in parts:
            return
        file = _ImageFile(str(PurePath(folder, path)), rooted, read)
        for name in (parts[0], stem):  # Winoground names its images without a suffix
            self._by_path[name, *parts[1:]].append(file)
            self._by_rooted_path[name, *rooted[1:]].append(file)
            for count in range(1, len(rooted) + 1):
                self._by_ending[name, *rooted[1:count]].append(file)

    def _add_archive(self, name: str, file: IO[bytes]) -> None:
        try:
            archive = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            raise CritperiodError(f"{name} is damaged or is not a ZIP file") from None
        for member in archive.infolist():
            self._add(member_name(member), partial(_unpack, archive, member))


def _path_parts(path: str) -> PathParts:
    """Splits a path in reverse, ignoring case, the kind of slash and how accents are stored."""
    parts = unicodedata.normalize("NFC", path.casefold()).replace("\\", "/").split("/")
    return tuple(part for part in reversed(parts) if part not in ("", ".", "..")) or ("",)


def _fits_best(
    parts: PathParts, file: _ImageFile, claims: Mapping[_ImageFile, set[PathParts]]
) -> bool:
    """Whether a name shares more folders with the file than any other name that could mean it."""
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
