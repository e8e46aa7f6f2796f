"""Tiny random models of the families that read a picture as tokens, saved as real ones are."""

import string

import torch
import transformers
from tiny_pretrained import _save
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

LAYERS, HEADS, WIDTH = 3, 4, 32
MARKS = ["<unk>", "<s>", "</s>", "<image>", "<fake_token_around_image>", "<global-img>", "<|", "|>"]
_WORDS = "what color is the cup cat big red Red blue yes Yes no No does picture show in one word"
_PIECES = [
    *("▁", "\n", *string.ascii_letters, *string.digits, *"?.:,<>-"),
    *("User", "Assistant", "▁Assistant", "▁Answer"),
    *(space + word for word in _WORDS.split() for space in ("", "▁")),
]
_PARTS = "{% for part in messages[0].content %}{{ part.text or 'PICTURE' }}{% endfor %}"
# As the real templates do, they differ in the start token and in the space before an answer.
TEMPLATES = {
    "Idefics3": "<s>User:" + _PARTS.replace("PICTURE", "<image>") + "</s>\nAssistant:",
    "Llava": "User: " + _PARTS.replace("PICTURE", "<image>\\n") + " Assistant: ",
    "Qwen2VL": "<s>User\n" + _PARTS.replace("PICTURE", "<|<image>|>") + "</s>Assistant{{ '\\n' }}",
}
TEMPLATES |= {"SmolVLM": TEMPLATES["Idefics3"]}
TEMPLATES |= dict.fromkeys(["Qwen2_5_VL", "Qwen3VL"], TEMPLATES["Qwen2VL"])

_TEXT = {
    "vocab_size": len(MARKS) + len(_PIECES),
    "hidden_size": WIDTH,
    "intermediate_size": 16,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": HEADS,
    "num_key_value_heads": 2,
    "bos_token_id": 1,
    "eos_token_id": 2,
    "pad_token_id": None,
}
_VISION = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2, "patch_size": 4}


def _tokenizer(is_llama):
    """Llama's adds a start token, and a space before a text."""
    pieces = Tokenizer(models.Unigram([(piece, -1.0) for piece in (*MARKS, *_PIECES)], unk_id=0))
    scheme = "first" if is_llama else "never"
    pieces.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=scheme)
    pieces.decoder = decoders.Metaspace(prepend_scheme=scheme)
    if is_llama:
        pieces.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    pieces.add_special_tokens(MARKS)
    named = dict(zip(("unk_token", "bos_token", "eos_token"), MARKS, strict=False))
    return transformers.TokenizersBackend(tokenizer_object=pieces, **named)


def _settings(kind):
    """The configuration's fields, and the image processor."""
    if kind in ("Idefics3", "SmolVLM"):
        vision = _VISION | {"num_hidden_layers": 1, "image_size": 32}
        images = getattr(transformers, f"{kind}ImageProcessorPil")(
            size={"longest_edge": 64}, max_image_size={"longest_edge": 32}
        )
        text = _TEXT | {"model_type": "llama"}
        return {"text_config": text, "vision_config": vision, "pad_token_id": None}, images
    if kind == "Llava":
        vision = _VISION | {"num_hidden_layers": 2, "image_size": 16}
        images = transformers.CLIPImageProcessorPil(size={"shortest_edge": 16}, crop_size=16)
        return {
            "text_config": _TEXT | {"num_key_value_heads": HEADS},
            "vision_config": vision,
        }, images
    vision = {"depth": 2, "num_heads": 2, "patch_size": 4}
    if kind == "Qwen2VL":
        vision |= {"embed_dim": 16, "hidden_size": WIDTH}
    else:
        vision |= {"hidden_size": 16, "intermediate_size": 16, "out_hidden_size": WIDTH}
    text = _TEXT | {"rope_parameters": {"rope_theta": 20.0, "mrope_section": [2, 1, 1]}}
    if kind == "Qwen2_5_VL":
        vision |= {"window_size": 16, "fullatt_block_indexes": [1]}
    if kind == "Qwen3VL":
        vision |= {"deepstack_visual_indexes": [0], "num_position_embeddings": 16}
        text |= {"head_dim": 8}
    size = {"shortest_edge": 64, "longest_edge": 16 * 64}
    images = transformers.Qwen2VLImageProcessorPil(size=size, patch_size=4)
    marks = {"vision_start_token_id": 6, "vision_end_token_id": 7}
    return {"text_config": text, "vision_config": vision} | marks, images


def token_reader(folder, kind="Idefics3"):
    """A picture is 16 places, or about as many. Its weights are large, so that every edit shows."""
    fields, images = _settings(kind)
    config = getattr(transformers, f"{kind}Config")(**fields, image_token_id=3)

    def build():
        model = getattr(transformers, f"{kind}ForConditionalGeneration")(config)
        for name, weights in model.named_parameters():
            is_gain = weights.ndim == 1 and "weight" in name
            torch.nn.init.normal_(weights, float(is_gain), 0.3)
        return model

    _save(folder, build, _tokenizer(kind == "Llava"), images)
    (folder / "chat_template.jinja").write_text(TEMPLATES[kind])
    return folder
