"""Photographs as they come: each gives the pixels that a viewer shows, or is refused by name."""

import io
import random
import struct
import zlib
from contextlib import suppress

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms, ImageOps

from critperiod.errors import CritperiodError
from critperiod.pretrained.decoding import as_shown, decode

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)
KINDS = ["PNG", "JPEG", "WEBP", "AVIF", "HEIC"]


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    if kind == "HEIC":
        pillow_heif.from_pillow(image).save(file, **options)
    else:
        image.save(file, kind, **options)
    return file.getvalue()


def quarters(width=96, height=64):
    corners = np.array([[RED, GREEN], [BLUE, WHITE]], np.uint8)
    return Image.fromarray(corners).resize((width, height), Image.Resampling.NEAREST)


def corner_colors(image):
    """At the middle of each quarter, with every channel rounded to none or full."""
    places = [(x * image.width // 4, y * image.height // 4) for y in (1, 3) for x in (1, 3)]
    return [tuple(255 * round(value / 255) for value in image.getpixel(at)) for at in places]


def exif_with(*entries):
    """Each entry is a tag, a type and a value of four bytes."""
    packed = (struct.pack("<HHI4s", tag, kind, 1, value) for tag, kind, value in entries)
    return b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + b"".join(packed) + bytes(4)


def turned(orientation):
    return exif_with((274, 3, bytes([orientation])))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("orientation", [1, 6])
def test_each_format_is_read_upright(kind, orientation):
    image = decode(saved(quarters(), kind, exif=turned(orientation)), "a")
    expected = {1: ((96, 64), [RED, GREEN, BLUE, WHITE]), 6: ((64, 96), [BLUE, RED, WHITE, GREEN])}
    assert (image.size, corner_colors(image)) == expected[orientation]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_is_applied_once_and_as_pillow_does(orientation):
    data = saved(quarters(), exif=turned(orientation))
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(data))).tobytes()
    assert as_shown(decode(data, "a"), "a").tobytes() == expected
    assert as_shown(Image.open(io.BytesIO(data)), "a").tobytes() == expected


def test_a_mistyped_tag_or_malformed_exif_does_not_stop_the_reading():
    resolution_as_text = exif_with((274, 3, b"\6"), (282, 2, b"7"))
    assert decode(saved(quarters(), "JPEG", exif=resolution_as_text), "a").size == (64, 96)
    for kind in ("PNG", "JPEG", "WEBP"):
        assert decode(saved(quarters(), kind, exif=b"Exif\0\0nonsense"), "a").size == (96, 64)


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_file_is_read_or_named(kind):
    whole, draw = saved(quarters(), kind, exif=turned(6)), random.Random(0)
    with pytest.raises(CritperiodError, match=r"^a .*readable"):
        decode(whole[:-40], "a")
    for _ in range(40):
        data = bytearray(whole)
        data[draw.randrange(len(data))] ^= draw.randrange(1, 256)
        with suppress(CritperiodError):
            assert decode(bytes(data), "a", max_megapixels=1).mode == "RGB"


def test_a_phones_48_megapixels_are_shrunk_before_they_are_in_memory(monkeypatch):
    data, sizes, new = saved(quarters(8064, 6048), "JPEG"), [], Image.core.new
    monkeypatch.setattr(Image.core, "new", lambda mode, size: sizes.append(size) or new(mode, size))
    image = decode(data, "a")
    assert (image.size, corner_colors(image)) == ((2016, 1512), [RED, GREEN, BLUE, WHITE])
    assert max(sizes) == image.size


def test_the_limit_lies_above_200_megapixels():
    def claiming(width, height):  # what a JPEG lacks comes out gray
        size = struct.pack(">HH", 64, 96)
        return saved(quarters(), "JPEG").replace(size, struct.pack(">HH", height, width), 1)

    assert decode(claiming(16320, 12240), "a").size == (2040, 1530)
    with pytest.raises(CritperiodError, match=r"^a .*250 megapixels"):
        decode(claiming(20000, 13000), "a")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "HEIC"])
@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_a_box_counts_the_upright_files_own_pixels_however_it_is_shrunk(kind, orientation):
    upright = Image.new("RGB", (901, 603))
    upright.paste(quarters(320, 160), (560, 80))
    undo = {1: 0, 3: 180, 6: 90}[orientation]
    data = saved(upright.rotate(undo, expand=True), kind, exif=turned(orientation))
    for side, size in ((1024, (320, 160)), (40, (80, 40)), (10, (20, 10))):
        part = decode(data, "a", box=(560, 80, 880, 240), side=side)
        assert part.size == pytest.approx(size, abs=1)
        assert corner_colors(part) == [RED, GREEN, BLUE, WHITE]
        assert np.asarray(part).mean() == pytest.approx(255 / 2, abs=12)  # no black margin


def with_red_and_blue_exchanged():
    """sRGB's ICC profile, with the tags of those two primaries renamed."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")


@pytest.mark.parametrize("kind", KINDS)
def test_a_color_profile_is_applied_once(kind):
    image = decode(saved(quarters(), kind, icc_profile=with_red_and_blue_exchanged()), "a")
    assert corner_colors(as_shown(image, "a")) == [BLUE, GREEN, RED, WHITE]


def test_a_profile_keeps_transparency_and_a_damaged_one_is_ignored():
    image = Image.fromarray(np.array([[(*RED, 255), (*RED, 0)]], np.uint8))
    for profile, color in ((with_red_and_blue_exchanged(), BLUE), (b"nonsense", RED)):
        shown = decode(saved(image, icc_profile=profile), "a")
        assert [shown.getpixel((x, 0)) for x in (0, 1)] == [color, WHITE]


def named_by_numbers(kind, color, primaries, curve):
    data = saved(Image.new("RGB", (64, 64), color), kind, quality=100)
    at = data.index(b"nclx") + 4
    return data[:at] + struct.pack(">HH", primaries, curve) + data[at + 4 :]


@pytest.mark.parametrize("kind", ["AVIF", "HEIC"])
def test_display_p3_is_converted_and_hdr_is_refused(kind):
    # In linear light, P3 to sRGB has the rows (1.2249, -0.2249, 0), (-0.0421, 1.0421, 0) and
    # (-0.0196, -0.0786, 1.0983).
    shown = decode(named_by_numbers(kind, (200, 100, 50), 12, 13), "a")
    assert shown.getpixel((9, 9)) == pytest.approx((215, 93, 31), abs=3)
    with pytest.raises(CritperiodError, match=r"^a .*HDR"):
        decode(named_by_numbers(kind, RED, 9, 16), "a")


@pytest.mark.parametrize(
    ("kind", "white"),
    [(np.uint16, 65535), (np.int32, 65535), (np.int32, 255), (np.float32, 255), (np.float32, 1)],
)
def test_deep_gray_is_scaled_by_its_range(kind, white):
    image = Image.fromarray((np.array([[0, 0.2, 0.8]]) * white).round(1).astype(kind))
    assert np.asarray(as_shown(image, "a"))[0, :, 0].tolist() == [0, 51, 204]


@pytest.mark.parametrize("values", [[0, 4095], [-1, 1], [0, 1.5], [0, np.nan], [0, 1e6]])
def test_gray_of_an_unknown_range_is_refused(values):
    with pytest.raises(CritperiodError, match=r"values from.*white"):
        as_shown(Image.fromarray(np.array([values], np.float32)), "a")


def deep_png(*channels):
    """One gray or RGB pixel of 16 bits. Pillow cannot write the second."""

    def chunk(kind, content):
        checksum = struct.pack(">I", zlib.crc32(kind + content))
        return struct.pack(">I", len(content)) + kind + content + checksum

    header = struct.pack(">IIBBBBB", 1, 1, 16, len(channels) - 1, 0, 0, 0)
    row = zlib.compress(b"\0" + np.array(channels, ">u2").tobytes())
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", row) + chunk(b"IEND", b"")


def test_a_png_of_16_bits_is_read_and_one_that_uses_12_of_them_is_refused():
    assert decode(deep_png(0x8080), "a").getpixel((0, 0)) == (128, 128, 128)
    assert decode(deep_png(0xFFFF, 0x8080, 0), "a").getpixel((0, 0)) == (255, 128, 0)
    for channels in ([4095], [4095, 0, 0], [255, 0, 0]):
        with pytest.raises(CritperiodError, match=r"values from.*white"):
            decode(deep_png(*channels), "a")


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "PA", "RGBA", "CMYK", "YCbCr", "HSV"])
def test_each_mode_of_pillow_is_read(mode):
    stripes = Image.fromarray(np.array([[(0, 0, 0), WHITE]], np.uint8))
    assert as_shown(stripes.convert(mode), "a").tobytes() == stripes.tobytes()
