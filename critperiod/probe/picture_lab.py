"""A lab for a pretrained model: two pictures, one question and two answers."""

from collections.abc import Sequence, Set
from pathlib import Path

from critperiod.errors import CritperiodError
from critperiod.model.device import choose_device
from critperiod.pretrained import sources
from critperiod.pretrained.answerer import Reply, load_answerer
from critperiod.pretrained.pictures import PictureInput, open_pair, shrink_for_display
from critperiod.probe.base_lab import BaseLab, as_edits
from critperiod.probe.picture_adapter import PictureAdapter
from critperiod.spec.edit import Edit


class PictureLab(BaseLab[PictureAdapter]):
    """Edits a pretrained model while it answers one question about two pictures.

    The lab has a single group, in which the two answers stand for the captions. A score is the
    log-probability of an answer's tokens, without the end mark. `scores`, `metrics`, `sweep`,
    `inspect`, `activations`, `estimate` and `effects` work as in `Lab`. Only what the heads read
    from the picture can be edited, with the sources `zero`, `mean` (of the two pictures),
    `partner`, `question`, `self`, `noise` or an array.

    Args:
        model: A folder, or a name on the Hugging Face hub, which is downloaded if need be.
        pictures: Two pictures, or one with `partner`. Each is a path, bytes or a PIL image.
        question: What the model is asked of both pictures, in up to 40 tokens.
        answers: The answer for each picture. By default these are what the model says; if it says
            the same of both, the second is its runner-up.
        other_question: What the source `question` patches from. Tokens with which both questions
            begin are paired in order, and the rest from the end.
        partner: How to make the second picture from the first: `colors` exchanges red and blue,
            and the others are `gray` and `mirrored`.
        device: Where the model runs, such as `cpu`, `cuda` or `auto`.
        on_progress: Called during a download with the stage, the bytes done and their total.

    Attributes:
        answers: The two answers, as the model reads them.
        tokens: The question's tokens. An edit's `words` count these.
        layers: The numbers of the layers.
        grid: The rows and columns of a picture's places. An edit's `region` counts these.

    Raises:
        CritperiodError: If the model cannot be had or takes no questions, a picture cannot be
            read, or the question or an answer is empty, too long or unknown to the model.

    Example:
        >>> from critperiod import Edit, PictureLab
        >>> question = "what color is the cup?"
        >>> lab = PictureLab("my-model", "cup.jpg", question, partner="colors")  # doctest: +SKIP
        >>> lab.metrics([Edit(layer=10, source="partner")])["margin"]  # doctest: +SKIP
    """

    def __init__(
        self,
        model: str | Path | sources.ModelFiles,
        pictures: PictureInput | Sequence[PictureInput],
        question: str,
        answers: Sequence[str] | None = None,
        *,
        other_question: str | None = None,
        partner: str | None = None,
        device: str = "cpu",
        on_progress: sources.Progress = lambda stage, done, total: None,
    ) -> None:
        if answers is not None and (isinstance(answers, str | Set) or len(answers) != 2):
            raise CritperiodError("give two answers, one for each picture, or none for its own")
        opened = open_pair(pictures, partner)
        device = choose_device(device)
        if not isinstance(model, sources.ModelFiles):
            sources.check_answerer(str(model))
            model = sources.fetch(str(model), on_progress)
        answerer = load_answerer(model, device)
        super().__init__(PictureAdapter(answerer, opened, question, answers, other_question))
        self.source = model
        self.pictures = [shrink_for_display(picture) for picture in opened]
        self.question, self.other_question = question, other_question
        self.tokens = self.adapter.tokens
        self.answers = [answerer.decode(answer) for answer in self.adapter.answers]

    def ask(self, edits: Sequence[Edit] = ()) -> Reply:
        """Asks the question of both pictures, in one pass with these edits.

        Args:
            edits: The edits, which apply together.

        Returns:
            The named tuple of `scores` as (picture, answer), what the model `said` of each
            picture, and its `attention` as (picture, layer, token, head, row, column).

        Raises:
            CritperiodError: If the model lacks an edit's layer, head, word, place, part or source.

        Example:
            >>> from critperiod import Edit, PictureLab
            >>> lab = PictureLab("my-model", ["a.png", "b.png"], "what is it?")  # doctest: +SKIP
            >>> scores, said, attention = lab.ask([Edit(layer=0)])  # doctest: +SKIP
        """
        edits = as_edits(edits)
        self.check(edits)
        return self.adapter.reply(edits)
