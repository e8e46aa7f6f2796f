"""The pictures that a pretrained model is shown: photographs, their partners, and our groups."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageChops, ImageOps

from critperiod.errors import CritperiodError
from critperiod.pretrained.decoding import MAX_MEGAPIXELS, as_shown, decode
from critperiod.pretrained.sources import question_about
from critperiod.store.files import attempt_to
from critperiod.tables.table import quote
from critperiod.world.groups import Groups
from critperiod.world.render import paste

MAX_MEGABYTES = 100
DRAWN_SIZE = 384  # blip-vqa-base's own, so that nothing smooths a group's blocks
SHOWN_SIZE = 768

Given = str | Path | bytes | Image.Image  # a file, its content, or its pixels

PARTNERS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "colors": lambda image: Image.merge("RGB", image.split()[::-1]),  # red and blue exchanged
    "gray": lambda image: image.convert("L").convert("RGB"),
    "mirrored": ImageOps.mirror,
}


class Posed(NamedTuple):
    pictures: list[Image.Image]
    question: str
    answers: list[str]  # the true one for each picture


def pose(groups: Groups, number: int) -> Posed:
    """One of our groups, with a question about what differs between its images."""
    size, blocks = (DRAWN_SIZE, DRAWN_SIZE), Image.Resampling.NEAREST
    pixels = paste(groups.take([number]).tiles())[0]
    pictures = [Image.fromarray(each).resize(size, blocks) for each in pixels]
    for a, b in zip(groups.a[number], groups.b[number], strict=True):
        if a.shape == b.shape and a.color != b.color:
            return Posed(pictures, f"what color is the {a.shape}?", [a.color, b.color])
        if a.color == b.color and a.shape != b.shape:
            return Posed(pictures, f"what shape is the {a.color} object?", [a.shape, b.shape])
    return Posed(pictures, question_about(str(groups.captions(number)[0])), ["yes", "no"])


def pair(
    given: Given | Sequence[Given], partner: str | None = None, max_megapixels: int = MAX_MEGAPIXELS
) -> list[Image.Image]:
    """Two pictures, or one beside a partner that is made from it."""
    given = [given] if isinstance(given, str | Path | bytes | Image.Image) else list(given)
    if len(given) + (partner is not None) != 2 or partner not in (None, *PARTNERS):
        raise CritperiodError(
            f"give two pictures, or one and a partner to make from it: {', '.join(PARTNERS)}"
        )
    named = zip(given, ("Picture A", "Picture B"), strict=False)
    pictures = [_opened(each, name, max_megapixels) for each, name in named]
    if partner:
        pictures.append(PARTNERS[partner](pictures[0]))
        if ImageChops.difference(*pictures).getbbox() is None:
            raise CritperiodError(f"the partner {partner!r} is the same as this picture")
    return pictures


def shrunk(image: Image.Image) -> Image.Image:
    """Small enough to keep and to show."""
    longest = max(SHOWN_SIZE, *image.size)
    width, height = (max(1, round(side * SHOWN_SIZE / longest)) for side in image.size)
    return image.resize((width, height), reducing_gap=2)


def read_file(path: Path) -> bytes:
    with attempt_to(f"read {path}"):
        check_size(str(path), path.stat().st_size)
        return path.read_bytes()


def check_size(name: str, size: int) -> None:
    if size > MAX_MEGABYTES * 2**20:
        raise CritperiodError(f"{quote(name[-60:])} is over {MAX_MEGABYTES} MB.")


def _opened(given: Given, name: str, max_megapixels: int) -> Image.Image:
    match given:
        case Image.Image():
            return as_shown(given, name)
        case bytes():
            check_size(name, len(given))
            return decode(given, name, max_megapixels=max_megapixels)
        case str() | Path():
            return _opened(
                read_file(Path(given).expanduser()), quote(str(given)[-60:]), max_megapixels
            )
    raise CritperiodError(f"a picture is a path, bytes or a PIL image, not {type(given).__name__}")
