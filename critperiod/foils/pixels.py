"""An image file's pixels, as a viewer would show them."""

import io
import warnings

import numpy as np
from PIL import Image, ImageOps

from critperiod.errors import CritperiodError

MAX_MEGAPIXELS = 40


def decode(data: bytes, name: str, draft: int | None = None) -> Image.Image:
    """Upright, in 8-bit RGB, and on white. With `draft`, a JPEG may shrink towards that size."""
    try:
        with warnings.catch_warnings(action="ignore"):
            opened = Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "WEBP"])
        if opened.width * opened.height > MAX_MEGAPIXELS * 10**6:
            raise Image.DecompressionBombError
        if draft:
            opened.draft("RGB", (draft, draft))
        image = ImageOps.exif_transpose(opened)
        if image.mode.startswith("I"):  # converting 16-bit gray would clip it to white
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        white = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    except Image.DecompressionBombError:
        raise CritperiodError(f"{name} is over {MAX_MEGAPIXELS} megapixels.") from None
    except (OSError, SyntaxError, ValueError):
        raise CritperiodError(f"{name} is not a readable PNG, JPEG or WebP.") from None


def thumbnail(image: Image.Image, size: int) -> bytes:
    """A PNG that fits in a square of this size."""
    file = io.BytesIO()
    width, height = (max(1, round(side * size / max(image.size))) for side in image.size)
    image.resize((width, height)).save(file, "PNG")
    return file.getvalue()
