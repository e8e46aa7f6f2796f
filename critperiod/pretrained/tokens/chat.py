"""The conversation in which a model is shown a picture and asked a question, as tokens."""

import re
from collections.abc import Iterable
from typing import Any

from critperiod.errors import CritperiodError
from critperiod.pretrained.answerer import Tokens
from critperiod.pretrained.loading import Loader
from critperiod.pretrained.texts import MAX_ANSWER, check_text, known_tokens, plain_answer

# Without an instruction a model begins a sentence, and no answer is likely as its first word.
INSTRUCTION = "Answer in one word."

_OWN_INSTRUCTION = re.compile(r"[?.!]\s+answer\b", re.IGNORECASE)
_SAMPLE = "what is it?"


class Chat:
    """A model's own chat template, divided at the picture's tokens.

    Attributes:
        opening: The tokens before the picture, which are the same for every question.
        picture_token: The token that stands for each place of the picture.
        marks: The tokens that are no text. Each of them ends an answer.
    """

    def __init__(self, loader: Loader, picture_token: int, picture_frame: str) -> None:
        """`picture_frame` is what the family writes around the picture, which it holds as `{}`."""
        self._name = loader.source.name
        self._tokenizer = tokenizer = loader.tokenizer()
        self._template = loader.chat_template() or tokenizer.chat_template
        if not self._template:
            raise loader.refusal("it has no chat template")
        self.picture_token = picture_token
        special = (
            token for token, added in tokenizer.added_tokens_decoder.items() if added.special
        )
        self.marks = sorted({picture_token, *special})
        with loader.explaining_errors():
            self._reserved: list[str] = tokenizer.convert_ids_to_tokens(self.marks)
            self._picture = tokenizer.convert_ids_to_tokens(picture_token)
            self._frame = picture_frame
            sample = self._conversation(_SAMPLE)
        if sample.count(self._picture) != 1 or _SAMPLE not in sample.partition(self._picture)[2]:
            raise loader.refusal("its chat template does not put the picture before the question")
        self.opening, _ = self._divided(sample)
        self._closing = sample.rpartition(_SAMPLE)[2]
        self._gap = "" if sample[-1].isspace() else " "

    def question_tokens(self, text: str, limit: float) -> Tokens:
        """Returns all that follows the picture, up to the answer. `limit` is for the text alone.

        `INSTRUCTION` follows the text, unless a later sentence of that begins with "Answer".
        """
        check_text("the question", text)
        text = text.strip()
        self._check("the question", text, limit)
        if not _OWN_INSTRUCTION.search(text):
            text = f"{text} {INSTRUCTION}"
        return self._divided(self._conversation(text))[1]

    def answer_tokens(self, text: str) -> Tokens:
        """Returns the tokens of the answer's plain form."""
        check_text("the answer", text)
        self._check("the answer", plain_answer(text), MAX_ANSWER)
        return self._continuation(self._gap + plain_answer(text))

    def spellings(
        self, answer: Tokens, gap: str | None = None, spoken: Iterable[Tokens] = ()
    ) -> list[Tokens]:
        """Returns the ways in which a model may write an answer: red, Red and RED.

        They begin with `gap`, which by default is the space that the template calls for. If one of
        the `spoken` texts is the answer, then its spelling counts too, as iPhone does for iphone.
        """
        text = self.decode(answer)
        if not text:
            return [answer]
        cases = text, text.capitalize(), text.title(), text.upper()
        gap = self._gap if gap is None else gap
        found = [self._continuation(gap + case) for case in cases]
        for said in spoken:
            if self.decode(said) == text:
                # Up to its full stop, or a spelling that it begins with would count twice.
                beginnings = (said[: n + 1] for n in range(len(said)))
                found.append(next(each for each in beginnings if self.decode(each) == text))
        return list(dict.fromkeys(found))

    def decode(self, tokens: Tokens) -> str:
        """Returns the plain form of an answer."""
        return plain_answer(self._tokenizer.decode(list(tokens)))

    def full_stop(self, answer: Tokens) -> Tokens:
        """Returns an answer's tokens, followed by those of a full stop."""
        return answer + self._encode(self._gap + "it.")[len(self._encode(self._gap + "it")) :]

    def token_names(self, tokens: Tokens) -> list[str]:
        """Returns each token as text that can be seen."""
        texts = (self._tokenizer.decode([token]).replace("\n", "↵") for token in tokens)
        return [text.strip() or "␣" for text in texts]

    def _check(self, what: str, text: str, limit: float) -> None:
        """Refuses a text that is too long or unknown, or that would be read as the template's."""
        if mark := next((mark for mark in self._reserved if mark in text), None):
            raise CritperiodError(
                f"{what} {text[:60]!r} has {mark!r}, which {self._name} keeps for its own use"
            )
        known_tokens(self._tokenizer, self._name, what, text, limit)

    def _conversation(self, question: str) -> str:
        content: list[dict[str, Any]] = [{"type": "image"}, {"type": "text", "text": question}]
        text: str = self._tokenizer.apply_chat_template(
            [{"role": "user", "content": content}],
            chat_template=self._template,
            add_generation_prompt=True,
            tokenize=False,
        )
        # A last space belongs to the answer's first token.
        return text.replace(self._picture, self._frame.format(self._picture)).rstrip(" ")

    def _divided(self, conversation: str) -> tuple[Tokens, Tokens]:
        """Returns the tokens before the picture, and those after it."""
        start = self._tokenizer.bos_token
        has_start = bool(start) and conversation.startswith(start)
        tokens = tuple(self._tokenizer.encode(conversation, add_special_tokens=not has_start))
        place = tokens.index(self.picture_token)
        return tokens[:place], tokens[place + 1 :]

    def _continuation(self, text: str) -> Tokens:
        """Returns a text's tokens after the template's last words; alone it could have others."""
        return self._encode(self._closing + text)[len(self._encode(self._closing)) :]

    def _encode(self, text: str) -> Tokens:
        return tuple(self._tokenizer.encode(text, add_special_tokens=False))
