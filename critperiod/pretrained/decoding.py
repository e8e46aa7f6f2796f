"""Reading a picture as a viewer shows it: upright, in 8-bit sRGB, and on white.

Every picture that a user gives comes through here. A large one is shrunk, since no model reads a
photograph at a camera's size. When a change here gives other pixels, raise `_METHOD` in `cache.py`,
or scores of the old pixels would be used again.
"""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

import numpy as np
from PIL import ExifTags, Image, ImageFile
from PIL.AvifImagePlugin import AvifImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.WebPImagePlugin import WebPImageFile
from pillow_heif import HeifImageFile, open_heif

from critperiod.errors import CritperiodError
from critperiod.pretrained.colors import in_eight_bits, in_srgb, white_of

FORMATS = "PNG, JPEG, WebP, AVIF or HEIC"
MAX_MEGAPIXELS = 250  # phones make up to 200
HOSTED_MEGAPIXELS = 55  # lets a phone's usual 48 or 50 pass, within a shared server's memory
KEPT_SIDE = 1024  # shrinking leaves the shorter side at least this long

Box = tuple[int, int, int, int]  # left, top, right, bottom

# Called directly, as `Image.open` has a lower size limit, which only a global setting lifts.
_READERS = (PngImageFile, JpegImageFile, WebPImageFile, AvifImageFile, HeifImageFile)
_TURNS = {  # by the EXIF tag Orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)
_LARGE_PIXELS = 16 * 10**6
_ONE_LARGE_PICTURE = threading.Lock()  # visitors' pictures take turns, so memory does not add up


def decode(
    data: bytes,
    name: str,
    *,
    box: Box | None = None,
    side: int = KEPT_SIDE,
    max_megapixels: int = MAX_MEGAPIXELS,
) -> Image.Image:
    """Decodes the picture in a file, or its part in `box`, in the upright file's pixels.

    It is shrunk by a whole factor, as far as leaves its shorter side `side` long.
    """
    with _errors_named(name, f"is not a readable {FORMATS}"):
        image = _open(data)
        pixels = image.width * image.height
        if pixels > max_megapixels * 10**6:
            raise CritperiodError(f"is over {max_megapixels} megapixels")
        with _ONE_LARGE_PICTURE if pixels > _LARGE_PIXELS else nullcontext():
            if isinstance(image, PngImageFile):
                _load_png(image)
            if isinstance(image, AvifImageFile):
                image.info["nclx_profile"] = _nclx_profile(data)
            orientation = _orientation(image)
            width, height = image.size[::-1] if orientation in _SIDEWAYS else image.size
            box = _clipped(box or (0, 0, width, height), width, height)
            scale = _shrink_while_decoding(image, _shrink_factor(box, side))
            return _as_shown(image, orientation, _scaled(box, scale), side)


def as_shown(image: Image.Image, name: str) -> Image.Image:
    """Does what `decode` does to a copy of a picture that the caller has opened."""
    with _errors_named(name, "cannot be read"):
        image.load()
        return _as_shown(image, _orientation(image), None, KEPT_SIDE)


@contextmanager
def _errors_named(name: str, otherwise: str) -> Iterator[None]:
    """Turns any error into a sentence about `name`; `otherwise` ends it if the cause is unknown."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Pillow warns of flaws that it reads past
            yield
    except CritperiodError as error:
        raise CritperiodError(f"{name} {error}.") from None
    except MemoryError:
        raise CritperiodError(f"{name} is too large for the memory that is free.") from None
    except Exception as error:  # the decoders raise errors of every type for a damaged file
        raise CritperiodError(f"{name} {otherwise}.") from error


def _open(data: bytes) -> ImageFile.ImageFile:
    """Reads the header alone. The content decides the format, whatever the file is named."""
    for reader in _READERS:
        with suppress(SyntaxError, OSError, ValueError, RuntimeError):
            return reader(io.BytesIO(data))
    raise ValueError("no reader takes it")


def _load_png(image: PngImageFile) -> None:
    """Loads it now, since its EXIF may follow its pixels, and checks the range of 16-bit color."""
    is_deep_color = image.mode != "I;16" and str(image.tile[0].args).endswith(";16B")
    image.load()
    if is_deep_color:  # Pillow has kept the upper 8 bits of each value
        extremes = np.array(image.getextrema()[:3])
        white_of(256 * extremes.min(), 256 * extremes.max() + 255, whites=(65535,))


def _nclx_profile(avif: bytes) -> dict[str, float]:
    """Returns how an AVIF names its colors. Pillow omits that, but the HEIC reader finds it."""
    with suppress(ValueError, EOFError, SyntaxError, RuntimeError):
        return dict(open_heif(avif).info.get("nclx_profile", {}))
    return {}


def _orientation(image: Image.Image) -> int:
    """Returns the EXIF orientation, or 1 (upright) if that is malformed or absent."""
    with suppress(Exception):  # `exif_transpose` would also fail on any other mistyped tag
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    return 1


def _clipped(box: Box, width: int, height: int) -> Box:
    """Returns the part of the box that lies inside the image, and refuses an empty one."""
    left, top, right, bottom = box
    left, top, right, bottom = max(left, 0), max(top, 0), min(right, width), min(bottom, height)
    if left >= right or top >= bottom:
        raise CritperiodError("has a box that lies outside the image")
    return left, top, right, bottom


def _shrink_factor(box: Box, side: int) -> int:
    """Returns the largest whole factor that leaves the box's shorter side `side` long."""
    left, top, right, bottom = box
    return max(1, min(right - left, bottom - top) // side)


def _shrink_while_decoding(image: ImageFile.ImageFile, factor: int) -> float:
    """Asks for a size up to `factor` times smaller, and returns the scale that it got.

    A JPEG can be decoded at a half, a quarter or an eighth. A HEIC may hold a small copy of itself.
    """
    width = image.width
    image.draft(None, (image.width // factor, image.height // factor))
    return image.width / width


def _scaled(box: Box, scale: float) -> Box:
    left, top, right, bottom = (round(edge * scale) for edge in box)
    return left, top, right, bottom


def _as_shown(image: Image.Image, orientation: int, box: Box | None, side: int) -> Image.Image:
    """Returns a new image that is upright, cropped, shrunk and in sRGB, and has no metadata."""
    metadata = image.info
    image = in_eight_bits(image)
    if orientation in _TURNS:
        image = image.transpose(_TURNS[orientation])
    box = _clipped(box or (0, 0, *image.size), *image.size)
    shown = in_srgb(image.reduce(_shrink_factor(box, side), box), metadata)
    shown.info = {}
    return shown
