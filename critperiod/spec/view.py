"""A view: what becomes of a stream's images before the model gets them."""

from typing import NamedTuple


class View(NamedTuple):
    """The deficits of a stream's images. They apply in this order, and leave blank cells blank."""

    color_loss: float = 0.0  # 1 is gray
    blur: float = 0.0  # the deviation of a Gaussian in pixels, within each cell
    noise: float = 0.0  # the deviation as a share of full brightness
    deficit: str | None = None  # names a function of the user's, which only the trainer has
    colors_permuted: bool = False  # it comes first, and loses nothing

    @property
    def shows_color(self) -> bool:
        return self.color_loss < 1

    @property
    def description(self) -> str:
        """A sentence for each deficit."""
        sentences = []
        if self.colors_permuted:
            sentences.append(
                "Colors are permuted: red shows as green, green as blue, and blue as red. Captions "
                "name the true ones."
            )
        if not self.shows_color:
            sentences.append("Images are gray, though captions still name colors.")
        elif self.color_loss:
            sentences.append(f"Images have lost {self.color_loss:.0%} of their color.")
        if self.blur:
            sentences.append(f"Each object is blurred within its cell, by {self.blur:g} pixels.")
        if self.noise:
            sentences.append(
                f"Filled cells get pixel noise of {self.noise:.0%} of full brightness."
            )
        if self.deficit:
            sentences.append(
                f"Training then applied the function {self.deficit}. The study does not hold its "
                "code, so its pixels are known only for examples that were recorded."
            )
        return " ".join(sentences)


CLEAR = View()
