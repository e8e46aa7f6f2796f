"""Turning the values that a picture stores into the 8-bit sRGB that models were trained on.

An error's message here continues a sentence that begins with the picture's name.
"""

import io
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image, ImageCms

from critperiod.errors import CritperiodError

_WHITES = (1, 255, 65535)  # the usual ranges of values that are stored in more than 8 bits

# HEIC and AVIF may name their colors by numbers, in an "nclx" profile.
_HDR_CURVES = (16, 18)  # PQ and HLG
_WIDE_PRIMARIES = (9, 12)  # BT.2020 and Display P3; both have sRGB's white
_SRGB_CORNERS = [(0.64, 0.33), (0.30, 0.60), (0.15, 0.06), (0.3127, 0.3290)]
_CORNERS = ("red", "green", "blue", "white")


def in_eight_bits(image: Image.Image) -> Image.Image:
    """Returns the image as 8-bit gray or RGB, with or without alpha, or as CMYK."""
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        white = white_of(float(values.min()), float(values.max()))
        scaled = np.multiply(values, 255 / white, dtype=np.float32)
        return Image.fromarray(np.rint(scaled, out=scaled).astype(np.uint8))
    if image.has_transparency_data:
        mode = "LA" if image.mode in ("L", "LA", "La") else "RGBA"
    else:
        mode = image.mode if image.mode in ("L", "CMYK") else "RGB"
    return image if image.mode == mode else image.convert(mode)


def white_of(darkest: float, brightest: float, whites: tuple[int, ...] = _WHITES) -> int:
    """Returns the value that stands for white, which a picture of over 8 bits does not state.

    A range counts only if a quarter of it is in use. So 12-bit values in a 16-bit file, which
    would come out black, are refused.
    """
    for white in whites:
        if darkest >= 0 and (brightest == 0 or white / 4 <= brightest <= white):
            return white
    raise CritperiodError(
        f"has values from {darkest:g} to {brightest:g}, and does not say which is white. "
        "Scale it to 8 bits, from 0 to 255"
    )


def in_srgb(image: Image.Image, metadata: Mapping[Any, Any]) -> Image.Image:
    """Converts an image from `in_eight_bits` to sRGB by its color profile, and puts it on white."""
    shown = _with_profile(image.convert(image.mode.removesuffix("A")), metadata)
    if image.has_transparency_data:
        return Image.composite(shown, Image.new("RGB", shown.size, "white"), image.getchannel("A"))
    return shown


def _with_profile(image: Image.Image, metadata: Mapping[Any, Any]) -> Image.Image:
    """Converts an opaque image to sRGB by its ICC or nclx profile, and refuses HDR."""
    nclx = metadata.get("nclx_profile", {})
    if nclx.get("transfer_characteristics") in _HDR_CURVES:
        raise CritperiodError("is stored as HDR and would look washed out; save it as a JPEG")
    if icc := metadata.get("icc_profile"):
        with suppress(ImageCms.PyCMSError):  # a viewer too ignores a damaged or unfitting one
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.buildTransform(io.BytesIO(icc), srgb, image.mode, "RGB").apply(image)
    if nclx.get("color_primaries") in _WIDE_PRIMARIES:
        corners = [(nclx[f"color_primary_{c}_x"], nclx[f"color_primary_{c}_y"]) for c in _CORNERS]
        return _from_primaries(image.convert("RGB"), corners)
    return image.convert("RGB")


def _from_primaries(image: Image.Image, corners: list[tuple[float, float]]) -> Image.Image:
    """Changes the primaries, in linear light. The curve is taken to be sRGB's."""
    levels = np.linspace(0, 1, 256, dtype=np.float32)
    light = np.where(levels <= 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    change = np.linalg.solve(_to_xyz(_SRGB_CORNERS), _to_xyz(corners)).astype(np.float32)
    changed = light[np.asarray(image)] @ change.T
    halfway = (light[:-1] + light[1:]) / 2
    return Image.fromarray(np.searchsorted(halfway, changed).astype(np.uint8))


def _to_xyz(corners: list[tuple[float, float]]) -> np.ndarray:
    """Returns the matrix from linear RGB to XYZ, given x and y of red, green, blue and white."""
    xyz = np.array([(x / y, 1, (1 - x - y) / y) for x, y in corners]).T
    primaries, white = xyz[:, :3], xyz[:, 3]
    return np.asarray(primaries * np.linalg.solve(primaries, white))
