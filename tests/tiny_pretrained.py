"""Tiny models with random weights, saved as real ones are."""

import json

import torch
import transformers
from safetensors.torch import load_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WORDS = [
    *("<s>", "</s>", "<pad>", "<unk>", "a", "big", "red", "green", "blue"),
    *("cup", "mat", "dog", "cat", "on", ".", "left", "of", "above"),
]
QUESTION_WORDS = [
    *("what", "color", "shape", "is", "the", "object", "?", "does", "picture", "show", "yes", "no"),
    *("yellow", "purple", "cy", "##an", "circle", "square", "triangle", "cross", "in", "it"),
]
_TOWER = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_attention_heads": 2,
    "num_hidden_layers": 1,
}
_SPECIAL = {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 2, "vocab_size": len(WORDS)}


def _tokenizer(template):
    words = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.post_processor = processors.TemplateProcessing(
        template, special_tokens=[("<s>", 0), ("</s>", 1)]
    )
    special = dict(zip(("bos_token", "eos_token", "pad_token", "unk_token"), WORDS, strict=False))
    return transformers.TokenizersBackend(tokenizer_object=words, **special)


def _save(folder, build, *others, seed=0):
    transformers.logging.disable_progress_bar()
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        for part in (build(), *others):
            part.save_pretrained(folder)
    return folder


def language_model(folder):
    """Its tokenizer adds a start token by itself, as Llama's does and GPT-2's does not."""
    config = transformers.GPT2Config(n_embd=16, n_layer=1, n_head=2, n_positions=16, **_SPECIAL)
    return _save(folder, lambda: transformers.GPT2LMHeadModel(config), _tokenizer("<s> $A"))


def masked_model(folder):
    config = transformers.BertConfig(**_TOWER, **_SPECIAL, initializer_range=0.5)
    return _save(folder, lambda: transformers.BertForMaskedLM(config), _tokenizer("<s> $A </s>"))


def matcher(folder, kind="CLIP", seed=0):
    config = getattr(transformers, f"{kind}Config")(
        text_config=_TOWER | _SPECIAL | {"max_position_embeddings": 12},
        vision_config=_TOWER | {"image_size": 16, "patch_size": 8},
    )
    square = {"height": 16, "width": 16}
    images = getattr(transformers, f"{kind}ImageProcessorPil")(size=square, crop_size=square)
    model = getattr(transformers, f"{kind}Model")
    return _save(folder, lambda: model(config), _tokenizer("<s> $A </s>"), images, seed=seed)


def with_shard(folder, name):
    """Its weights become the one shard of an index."""
    shard = (folder / "model.safetensors").replace(folder / f"{name}.safetensors")
    index = {"metadata": {}, "weight_map": dict.fromkeys(load_file(shard), shard.name)}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    return folder


def answerer(folder, layers=3, heads=4):
    """A BLIP for questions. Its weights and biases are large, so that every edit shows."""
    marks = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[DEC]"]
    words = [*marks, *WORDS[4:], *QUESTION_WORDS]
    text = {"num_hidden_layers": layers, "num_attention_heads": heads, "vocab_size": len(words)}
    text |= {"pad_token_id": 0, "sep_token_id": 3, "bos_token_id": 5, "max_position_embeddings": 48}
    config = transformers.BlipConfig(
        text_config=_TOWER | text,
        vision_config=_TOWER | {"image_size": 16, "patch_size": 4},
    )

    def build():
        model = transformers.BlipForQuestionAnswering(config)
        for name, weights in model.named_parameters():
            is_gain = "norm" in name.lower() and "weight" in name
            is_reading = "crossattention" in name and "weight" in name and not is_gain
            torch.nn.init.normal_(weights, float(is_gain), 0.5 if is_reading else 0.15)
        model.text_decoder.cls.predictions.bias.data[3] = 1.2  # so that it sometimes stops talking
        return model

    images = transformers.BlipImageProcessorPil(size={"height": 16, "width": 16})
    tokenizer = transformers.BertTokenizer(vocab={word: n for n, word in enumerate(words)})
    return _save(folder, build, transformers.BlipProcessor(images, tokenizer))
