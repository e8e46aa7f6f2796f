"""What differs between SmolVLM, LLaVA and Qwen-VL: how a picture is given, and positions counted.

Each model sees the whole picture at once, neither cropped nor cut into tiles. So its tokens are a
grid of places over the picture.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import isqrt, sqrt
from statistics import geometric_mean
from typing import Any

import torch
from PIL import Image
from torch import Tensor

Grid = tuple[int, int]  # rows and columns

QWEN_PLACES = 256  # at most; left to itself it takes up to 16,384 of a photograph


class Family(ABC):
    """The habits of one family of models."""

    picture_frame = "{}"  # the tokens around the picture's own that the template leaves out

    def __init__(self, model: Any, image_processor: Any) -> None:
        self._model, self._config, self._processor = model, model.config, image_processor

    @abstractmethod
    def grid(self, pictures: Sequence[Image.Image]) -> Grid:
        """Returns the places of pictures that are to be compared, place by place."""

    @abstractmethod
    def pixels(self, picture: Image.Image, grid: Grid) -> Tensor:
        """Returns the model's `pixel_values`."""

    def layout(self, tokens: Tensor, grid: Grid) -> dict[str, Tensor]:
        """Returns `position_ids` for tokens that hold a picture, with any other input it needs."""
        return {"position_ids": torch.arange(tokens.shape[1], device=tokens.device)[None]}

    def text_positions(self, positions: Tensor) -> Tensor:
        """Returns `position_ids` for text tokens at these positions."""
        return positions[None]

    def _processed(self, picture: Image.Image, **options: bool) -> Tensor:
        pixels: Tensor = self._processor([picture], return_tensors="pt", **options)["pixel_values"]
        return pixels.float()

    def _stretched(self, picture: Image.Image, width: int, height: int) -> Image.Image:
        return picture.resize((width, height), self._processor.resample)


class SmolVLM(Family):
    """SmolVLM and Idefics3, whose processor stretches a picture to a square."""

    picture_frame = "<fake_token_around_image><global-img>{}<fake_token_around_image>"

    def grid(self, pictures: Sequence[Image.Image]) -> Grid:
        patches = (
            self._processor.max_image_size["longest_edge"] // self._config.vision_config.patch_size
        )
        return (patches // self._config.scale_factor,) * 2

    def pixels(self, picture: Image.Image, grid: Grid) -> Tensor:
        # The processor would shrink it too, but only after several copies at full size.
        scale = self._processor.size["longest_edge"] / max(picture.size)
        if scale < 1:
            width, height = (max(1, round(side * scale)) for side in picture.size)
            picture = self._stretched(picture, width, height)
        return self._processed(picture, do_image_splitting=False)


class Llava(Family):
    """LLaVA, whose processor would crop a picture to its central square."""

    def grid(self, pictures: Sequence[Image.Image]) -> Grid:
        vision = self._config.vision_config
        return (vision.image_size // vision.patch_size,) * 2

    def pixels(self, picture: Image.Image, grid: Grid) -> Tensor:
        side = self._config.vision_config.image_size
        return self._processed(self._stretched(picture, side, side))


class QwenVL(Family):
    """Qwen-VL, whose grid follows a picture's shape, and whose positions have three axes."""

    def grid(self, pictures: Sequence[Image.Image]) -> Grid:
        """Pictures of different shapes are stretched to one between them."""
        most = self._processor.size["longest_edge"] // self._place_side**2
        places = max(1, min(QWEN_PLACES, most))
        shape = geometric_mean(picture.height / picture.width for picture in pictures)
        shorter = min(isqrt(places), max(1, round(sqrt(places * min(shape, 1 / shape)))))
        return (places // shorter, shorter) if shape > 1 else (shorter, places // shorter)

    def pixels(self, picture: Image.Image, grid: Grid) -> Tensor:
        height, width = (count * self._place_side for count in grid)
        return self._processed(self._stretched(picture, width, height), do_resize=False)

    def layout(self, tokens: Tensor, grid: Grid) -> dict[str, Tensor]:
        patches = [count * self._processor.merge_size for count in grid]
        layout = {
            "image_grid_thw": torch.tensor([[1, *patches]], device=tokens.device),
            "mm_token_type_ids": (tokens == self._config.image_token_id).int(),
        }
        # Left to count them itself, the model would keep an offset that all threads share.
        positions, _ = self._model.model.get_rope_index(tokens, **layout)
        return layout | {"position_ids": positions}

    def text_positions(self, positions: Tensor) -> Tensor:
        return positions.expand(3, 1, -1)

    @property
    def _place_side(self) -> int:
        return int(self._processor.patch_size * self._processor.merge_size)


# The keys are the `model_type` of a model's settings.
FAMILIES: dict[str, type[Family]] = {
    "idefics3": SmolVLM,
    "smolvlm": SmolVLM,
    "llava": Llava,
    "qwen2_vl": QwenVL,
    "qwen2_5_vl": QwenVL,
    "qwen3_vl": QwenVL,
}
