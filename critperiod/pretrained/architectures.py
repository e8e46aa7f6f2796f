"""The table of the architectures that take questions and edits.

To support another, write its `Answerer` (see `answerer.py`) and add a row. Pages and commands take
a model's name from here. This module imports nothing heavy, so a command's help may use it.
"""

from collections.abc import Mapping
from typing import NamedTuple


class Architecture(NamedTuple):
    """One kind of model, with the words that pages use for it."""

    label: str  # its name on a page
    address: str  # the value of `model` in the address of Interventions
    description: str  # completes the sentence "LABEL is …"
    hub_name: str  # of the checkpoint that is offered first
    answerer: str  # "module:class", imported only when a model is loaded
    caption_instruction: str = ""  # follows the question by which it scores a caption
    has_run_with_real_weights: bool = False  # in our tests; only then does a page offer it unasked


YES_OR_NO = "Answer yes or no."  # SmolVLM then tells captions from foils better
_TOKEN_READER = "critperiod.pretrained.tokens.reader:TokenReader"

BLIP = Architecture(
    label="BLIP",
    address="blip",
    description="a pretrained model of the same design at full size, and takes photographs",
    hub_name="Salesforce/blip-vqa-base",
    answerer="critperiod.pretrained.blip:Blip",
    has_run_with_real_weights=True,
)
SMOLVLM = Architecture(
    label="SmolVLM",
    address="smolvlm",
    description="a small chat model that reads a picture as tokens, as most of today's models do",
    hub_name="HuggingFaceTB/SmolVLM-256M-Instruct",
    answerer=_TOKEN_READER,
    caption_instruction=YES_OR_NO,
    has_run_with_real_weights=True,
)
LLAVA = Architecture(
    label="LLaVA",
    address="llava",
    description="a family of larger chat models that read a picture as tokens",
    hub_name="llava-hf/llava-interleave-qwen-0.5b-hf",
    answerer=_TOKEN_READER,
    caption_instruction=YES_OR_NO,
)
QWEN_VL = Architecture(
    label="Qwen-VL",
    address="qwen",
    description="a family of larger chat models that keep a picture's shape",
    hub_name="Qwen/Qwen2-VL-2B-Instruct",
    answerer=_TOKEN_READER,
    caption_instruction=YES_OR_NO,
)

# The keys are the classes of transformers, as a model's config.json names them.
ARCHITECTURES = {
    "BlipForQuestionAnswering": BLIP,
    "Idefics3ForConditionalGeneration": SMOLVLM,
    "SmolVLMForConditionalGeneration": SMOLVLM,
    "LlavaForConditionalGeneration": LLAVA,
    "Qwen2VLForConditionalGeneration": QWEN_VL,
    "Qwen2_5_VLForConditionalGeneration": QWEN_VL,
    "Qwen3VLForConditionalGeneration": QWEN_VL,
}

# These classes can be built of other parts too. A setting that is left out means a supported one.
SUPPORTED_SETTINGS: Mapping[Architecture, Mapping[str, tuple[str, ...]]] = {
    SMOLVLM: {"text_config.model_type": ("llama",)},
    LLAVA: {
        "text_config.model_type": ("llama", "mistral", "qwen2", "qwen3"),
        "vision_config.model_type": ("clip_vision_model", "siglip_vision_model"),
    },
}

DEFAULT_ANSWERER = BLIP  # the shipped scores of foils are of this one
*_OTHERS, _LAST = dict.fromkeys(each.label for each in ARCHITECTURES.values())
ANY_ANSWERER = f"{', '.join(_OTHERS)} or {_LAST}"
