"""A user's images, loose or in ZIP files, found by file name. Nothing is written to disk."""

import io
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import PureWindowsPath

from PIL import Image, ImageOps

from critperiod.errors import CritperiodError
from critperiod.foils.rows import quote

SUFFIXES = ("png", "jpg", "jpeg", "webp")
MAX_MEGABYTES = 20
MAX_MEGAPIXELS = 40


class ImageFiles:
    """Images are opened only when they are shown."""

    def __init__(self, files: Iterable[tuple[str, bytes]]) -> None:
        self._images: dict[str, list[Callable[[], bytes]]] = defaultdict(list)
        for name, data in files:
            if not name.lower().endswith(".zip"):
                self._add(name, partial(bytes, data))
                continue
            try:
                archive = zipfile.ZipFile(io.BytesIO(data))
            except (zipfile.BadZipFile, NotImplementedError, ValueError):
                raise CritperiodError(f"{name} is damaged or is not a ZIP file") from None
            for member in archive.infolist():
                self._add(member.filename, partial(_unpack, archive, member))

    def __contains__(self, name: str) -> bool:
        return _key(name) in self._images

    def thumbnail(self, name: str, size: int) -> bytes:
        """A PNG that fits in a square of this size."""
        readers = self._images.get(_key(name), [])
        if len(readers) != 1:
            raise CritperiodError(f"{len(readers) or 'No'} images are named {quote(name)}.")
        try:
            with Image.open(io.BytesIO(readers[0]()), formats=["PNG", "JPEG", "WEBP"]) as image:
                if image.width * image.height > MAX_MEGAPIXELS * 10**6:
                    raise Image.DecompressionBombError
                image.draft("RGB", (size, size))
                small = ImageOps.contain(
                    ImageOps.exif_transpose(image).convert("RGBA"), (size, size)
                )
        except Image.DecompressionBombError:
            raise CritperiodError(f"{quote(name)} is over {MAX_MEGAPIXELS} megapixels.") from None
        except CritperiodError:
            raise
        except (OSError, SyntaxError, ValueError):
            raise CritperiodError(f"{quote(name)} is not a readable PNG, JPEG or WebP.") from None
        file = io.BytesIO()
        small.save(file, "PNG")
        return file.getvalue()

    def _add(self, name: str, read: Callable[[], bytes]) -> None:
        path = PureWindowsPath(name)
        if path.suffix[1:].lower() in SUFFIXES:
            for key in (path.name, path.stem):  # Winoground names its images without a suffix
                self._images[key.casefold()].append(read)


def _key(name: str) -> str:
    return PureWindowsPath(name).name.casefold()  # it splits at both kinds of slash


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.file_size > MAX_MEGABYTES * 2**20:
        raise CritperiodError(f"{quote(member.filename)} is over {MAX_MEGABYTES} MB.")
    try:
        with archive.open(member) as file:
            return file.read(member.file_size)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        raise CritperiodError(f"{quote(member.filename)} is damaged or encrypted.") from None
