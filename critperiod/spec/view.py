"""A view: what becomes of a stream's images before the model gets them."""

from typing import NamedTuple


class View(NamedTuple):
    grayscale: bool = False

    @property
    def shows_color(self) -> bool:
        return not self.grayscale

    @property
    def description(self) -> str:
        return "Images are gray, though captions still name colors." * self.grayscale


CLEAR = View()
