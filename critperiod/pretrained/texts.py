"""Questions and answers as people type them, and their tokens."""

from typing import Any

from critperiod.errors import CritperiodError

MAX_ANSWER = 10  # tokens


def plain_answer(text: str) -> str:
    """Returns an answer in lower case, with single spaces and no full stop at its end."""
    spaced = " ".join(text.lower().split())
    return spaced.rstrip(". ") or spaced


def check_text(what: str, text: object) -> None:
    """Refuses what no tokenizer takes. `what` names the text in the error."""
    if not isinstance(text, str) or text.encode(errors="replace").decode() != text:
        raise CritperiodError(f"{what} {text!a:.60} is not valid text")


def known_tokens(
    tokenizer: Any, model: str, what: str, text: str, limit: float, **options: bool
) -> tuple[int, ...]:
    """Returns 1 to `limit` known tokens. `model` and `what` name the model and text in an error."""
    check_text(what, text)
    encoding = tokenizer(text, add_special_tokens=False, **options)
    tokens = tuple(encoding["input_ids"])
    count = len(tokens)
    if not 0 < count <= limit:
        raise CritperiodError(f"{what} {text[:60]!r} has {count:,} tokens, not 1 to {limit}")
    unknown = tokenizer.unk_token_id
    if unknown in tokens:  # all unknown words read alike, so a score would mislead
        start, end = encoding.token_to_chars(tokens.index(unknown))
        raise CritperiodError(
            f"{model} has no tokens for {text[start:end][:30]!r} in {what} "
            f"{text[:60]!r}; put it in words that the model knows"
        )
    return tokens
