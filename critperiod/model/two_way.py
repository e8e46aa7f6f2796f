"""Two-way attention: in each layer the image's tokens read the words, before the words read them.

    image = LayerNorm(image + Attention(LayerNorm(image), LayerNorm(words)))

So an image is no longer read once for all its captions, and each text gets a copy of its tokens. A
captioner gets a copy for each word, which reads no later word. In CATT, each branch of the image
reads its own branch of the words.

Axes: R runs, D width, S tokens of an image, T words, N texts (all prompts of all images).
"""

import torch
from torch import Tensor

from critperiod.model.image import ImageTokens
from critperiod.model.layers import attend, standardize
from critperiod.model.weights import Weights
from critperiod.spec.vocabulary import CAPTION_LENGTH


def read_words(
    weights: Weights, name: str, image: ImageTokens, words: Tensor, images: int, causal: bool
) -> ImageTokens:
    """Returns the tokens of `images` images once they have read `words` (R, D, T·N)."""
    texts = words.shape[2] // CAPTION_LENGTH
    copies = words.shape[2] if causal else texts
    tokens = image.tokens if image.copies else _copied(image, images, copies)  # (R, D, S·copies)
    queries = weights.queries(name, weights.layer_norm(f"{name}.norm", tokens))
    memory = weights.keys_and_values(name, standardize(words)).split_as((CAPTION_LENGTH, texts))
    values, _ = attend(queries.unflatten(3, (-1, texts)), per_example=memory, causal=causal)
    read = weights.linear(f"{name}.out", values.flatten(3).flatten(1, 2))
    return ImageTokens(standardize(tokens + read), shared=0, copies=copies)


def _copied(image: ImageTokens, images: int, copies: int) -> Tensor:
    """Repeats each image's tokens, or a dictionary's entries, until there are `copies` in all."""
    if image.is_dictionary:
        return image.tokens.unsqueeze(3).expand(-1, -1, -1, copies).flatten(2)
    cells = torch.unflatten(image.every_cell(), 2, (-1, 1, images))
    return cells.expand(-1, -1, -1, copies // images, -1).flatten(2)
