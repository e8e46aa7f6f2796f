"""The pictures that a pretrained model is shown: photographs, their partners, and our groups."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageChops, ImageOps

from critperiod.errors import CritperiodError
from critperiod.pretrained.architectures import BLIP, Architecture
from critperiod.pretrained.decoding import MAX_MEGAPIXELS, as_shown, decode
from critperiod.pretrained.sources import question_about
from critperiod.store.files import attempt_to
from critperiod.tables.table import quote
from critperiod.world.groups import Groups
from critperiod.world.render import paste

MAX_MEGABYTES = 100
DRAWN_SIZE = 384  # the default answerer's input size, so that nothing smooths a group's blocks
SHOWN_SIZE = 768

QUESTIONS = {"color": "what color is the {shape}?", "shape": "what shape is the {color} object?"}

PictureInput = str | Path | bytes | Image.Image  # a file, its content, or its pixels

PARTNERS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "colors": lambda image: Image.merge("RGB", image.split()[::-1]),  # red and blue exchanged
    "gray": lambda image: image.convert("L").convert("RGB"),
    "mirrored": ImageOps.mirror,
}


class PictureQuestion(NamedTuple):
    """A question about two pictures, with its answers."""

    pictures: list[Image.Image]
    question: str
    answers: list[str]  # the true one for each picture


def question_for_group(groups: Groups, number: int, asked: Architecture = BLIP) -> PictureQuestion:
    """Draws one of our groups, and asks a kind of model about what differs between its images."""
    size = DRAWN_SIZE, DRAWN_SIZE
    pixels = paste(groups.take([number]).tiles())[0]
    pictures = [Image.fromarray(each).resize(size, Image.Resampling.NEAREST) for each in pixels]
    about_caption = question_about(str(groups.captions(number)[0]), asked), ["yes", "no"]
    return PictureQuestion(pictures, *next(picture_questions(groups, number), about_caption))


def picture_questions(groups: Groups, number: int) -> Iterator[tuple[str, list[str]]]:
    """Yields a question with its two answers for each object whose color or shape differs."""
    for a, b in zip(groups.a[number], groups.b[number], strict=True):
        if a.shape == b.shape and a.color != b.color:
            yield QUESTIONS["color"].format(shape=a.shape), [a.color, b.color]
        if a.color == b.color and a.shape != b.shape:
            yield QUESTIONS["shape"].format(color=a.color), [a.shape, b.shape]


def open_pair(
    given: PictureInput | Sequence[PictureInput],
    partner: str | None = None,
    max_megapixels: int = MAX_MEGAPIXELS,
) -> list[Image.Image]:
    """Opens two pictures, or one and makes its `partner` from it."""
    given = [given] if isinstance(given, str | Path | bytes | Image.Image) else list(given)
    needed = 2 if partner is None else 1
    if len(given) != needed or partner not in (None, *PARTNERS):
        raise CritperiodError(
            f"give two pictures, or one and a partner to make from it: {', '.join(PARTNERS)}"
        )
    named = zip(given, ("Picture A", "Picture B"), strict=False)
    pictures = [_open_picture(each, name, max_megapixels) for each, name in named]
    if partner:
        pictures.append(PARTNERS[partner](pictures[0]))
        if ImageChops.difference(*pictures).getbbox() is None:
            raise CritperiodError(f"the partner {partner!r} is the same as this picture")
    return pictures


def shrink_for_display(image: Image.Image) -> Image.Image:
    """Returns a copy whose longer side is at most `SHOWN_SIZE`."""
    longest = max(SHOWN_SIZE, *image.size)
    width, height = (max(1, round(side * SHOWN_SIZE / longest)) for side in image.size)
    return image.resize((width, height), reducing_gap=2)


def read_file(path: Path, name: str = "") -> bytes:
    """Reads a picture's file, unless it is too large.

    An error calls it by this `name`, if that is given, and tells nothing of where it lies.
    """
    with attempt_to(f"read {name or path}"):
        check_size(name or str(path), path.stat().st_size)
        return path.read_bytes()


def check_size(name: str, size: int) -> None:
    """Refuses a file of more than `MAX_MEGABYTES`; `size` is in bytes."""
    if size > MAX_MEGABYTES * 2**20:
        raise CritperiodError(f"{quote(name[-60:])} is over {MAX_MEGABYTES} MB.")


def _open_picture(given: PictureInput, name: str, max_megapixels: int) -> Image.Image:
    match given:
        case Image.Image():
            return as_shown(given, name)
        case bytes():
            check_size(name, len(given))
            return decode(given, name, max_megapixels=max_megapixels)
        case str() | Path():
            return _open_picture(
                read_file(Path(given).expanduser()), quote(str(given)[-60:]), max_megapixels
            )
    raise CritperiodError(f"a picture is a path, bytes or a PIL image, not {type(given).__name__}")
