"""A model like CLIP: it embeds images and texts apart, and scores a pair by their cosine."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel

from critperiod.model.device import exact_convolutions
from critperiod.pretrained.cache import ResultBatches, Vector
from critperiod.pretrained.linear import use_onednn
from critperiod.pretrained.loading import Loader, equally_long
from critperiod.pretrained.sources import ModelFiles


class Matcher:
    """A loaded CLIP-like model, with its tokenizer and image processor."""

    def __init__(self, source: ModelFiles, device: str) -> None:
        self._loader = loader = Loader(source, "a CLIP-like model")
        self._model = model = loader.model(AutoModel, device)
        if not (hasattr(model, "get_text_features") and hasattr(model, "get_image_features")):
            raise loader.refusal("it embeds no images and texts")
        use_onednn(model, device)
        self._tokenizer, self._processor = loader.tokenizer(), loader.image_processor()

    @torch.inference_mode()
    def scale_and_bias(self) -> Vector:
        """Returns the two numbers that turn a cosine into the model's logit."""
        model = self._model
        if hasattr(model, "logit_scale"):
            scale = float(model.logit_scale.exp())
        else:
            scale = 1 / float(getattr(model, "temperature", 1))
        return np.array([scale, float(getattr(model, "logit_bias", 0))], np.float32)

    def embed_images(self, images: Sequence[Image.Image]) -> Vector:
        """Returns an embedding of length 1 for each image."""
        with self._loader.explaining_errors():
            inputs = self._processor(images=list(images), return_tensors="pt")
        with exact_convolutions():
            return self._embed(self._model.get_image_features, inputs)

    def embed_texts(self, texts: Mapping[int, str]) -> ResultBatches:
        """Yields each text's embedding, followed by 1 if the text was cut, and else by 0."""
        config = self._model.config
        positions = config.text_config.max_position_embeddings
        options = {
            "truncation": True,
            "max_length": min(positions, self._tokenizer.model_max_length),
        }
        is_siglip = "siglip" in config.model_type
        if is_siglip:  # it reads the last position, and was trained padded
            options["padding"] = "max_length"
        # SigLIP 2's files ask for lower case, but name Gemma's tokenizer, which ignores that.
        if self._tokenizer.init_kwargs.get("do_lower_case", is_siglip):
            texts = {index: text.lower() for index, text in texts.items()}
        uncut = self._tokenizer(list(texts.values()))["input_ids"]
        lengths = dict(zip(texts, map(len, uncut), strict=True))
        fitted = self._tokenizer(list(texts.values()), **options)["input_ids"]
        for batch in equally_long(dict(zip(texts, fitted, strict=True))):
            inputs = self._tokenizer([texts[i] for i in batch], return_tensors="pt", **options)
            cut = np.array([lengths[i] > options["max_length"] for i in batch], np.float32)
            yield batch, np.column_stack([self._embed(self._model.get_text_features, inputs), cut])

    @torch.inference_mode()
    def _embed(self, tower: Any, inputs: Any) -> Vector:
        with self._loader.explaining_errors():
            features = tower(**inputs.to(self._model.device)).pooler_output
            return torch.nn.functional.normalize(features, dim=-1).cpu().numpy()
