"""Chooses heads on a third of a user's pairs, and tests them on the rest."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from hashlib import sha256
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image

from critperiod.analysis.notation import counted
from critperiod.errors import CritperiodError
from critperiod.foils.heads.reading import QuestionFile, QuestionRow
from critperiod.foils.pairs.images import JoinedImages
from critperiod.pretrained.pictures import open_pair
from critperiod.pretrained.sources import ModelFiles, Progress
from critperiod.tables.table import quote

if TYPE_CHECKING:
    from critperiod.probe.heads import Head, Leads

MOST_CHOOSING = 16  # pairs
SHORTLIST = 12  # heads that are patched on the pairs that choose
TESTED = 6  # heads that are patched alone on the other pairs
TOGETHER = 3  # heads that are also patched together there

_FIRST_HEAD = ("intact", "partner 1 chosen")  # the names of the leads before and after its patch


class PairOutcome(NamedTuple):
    """What became of one pair."""

    row: QuestionRow
    used_to: str  # choose or test
    leads: list[float]  # of each picture's true answer, unedited
    patched: list[float] | None  # the same with the first head patched, if the pair tested it

    @property
    def is_passed(self) -> bool:
        return min(self.leads) > 0


class SetResult(NamedTuple):
    """The numbers of a search. Each tested head's leads are labeled by its rank, from 1."""

    source: ModelFiles
    head_count: int
    intact: float  # the mean margin of the pairs that chose
    shortlist: "dict[Head, float]"  # their mean margin with each head patched
    chosen: "list[Head]"
    leads: "Leads"  # of the pairs that tested; those with the same pictures are one group
    pairs: list[PairOutcome]  # in the table's order
    unreadable: list[tuple[QuestionRow, str]]  # each with the reason


def search_set(
    source: ModelFiles,
    file: QuestionFile,
    images: JoinedImages,
    on_progress: Progress,
    device: str = "auto",
    turn: Callable[[], AbstractContextManager[object]] = nullcontext,
    kept: dict[object, np.ndarray] | None = None,
) -> SetResult:
    """Runs the search. The model works only inside `turn`, and `kept` is as in `HeadSearch`."""
    from critperiod.probe.heads import HeadSearch, QuestionPair, Trial  # torch loads slowly

    stages = _Stages(on_progress, turn)
    search = HeadSearch(source, device, stages.visit, kept)
    pairs: dict[int, QuestionPair] = {}  # by their rows' numbers
    by_pictures: dict[tuple[bytes, ...], list[int]] = {}
    unreadable = []
    for number, row in enumerate(file.rows):
        on_progress("Reading the pictures", number, len(file.rows))
        try:
            digests = _check_pictures(row, images, file.partner)
            identity = b"".join(digests) + repr(file.partner).encode()
            opener = _opener(row, images, file.partner)
            pair = QuestionPair(opener, identity, row.question, row.answers)
            search.tokens(pair)
        except CritperiodError as error:
            unreadable.append((row, str(error).rstrip(".")))
            continue
        pairs[number] = pair
        by_pictures.setdefault(tuple(sorted(digests)), []).append(number)
    _check_enough(len(by_pictures), unreadable)

    # Checksums shuffle the pairs, in a way that does not depend on the order of the rows.
    groups = [by_pictures[digests] for digests in sorted(by_pictures)]
    count = min(max(1, len(groups) // 3), MOST_CHOOSING)
    choosing, testing = list(chain(*groups[:count])), groups[count:]
    passes = 2 if len(search.all_heads) > SHORTLIST else 1
    stages.begin("Choosing heads", (passes + 1) * len(choosing))
    ranking = search.rank([pairs[number] for number in choosing], shortlist=SHORTLIST)
    outcomes = {
        number: PairOutcome(
            file.rows[number], "choose", search.leads(pairs[number], [[]])[0].tolist(), None
        )
        for number in choosing
    }

    chosen = ranking.heads[:TESTED]
    trials = [Trial("1", chosen[:1]), Trial("together", chosen[:TOGETHER])]
    trials += [Trial(f"{rank}", [head], controls=()) for rank, head in enumerate(chosen[1:], 2)]
    stages.begin("Testing them", len(pairs) - len(choosing))
    leads = search.test([[pairs[number] for number in group] for group in testing], trials, "set")
    before, after = (np.concatenate(leads[key]).reshape(-1, 2) for key in _FIRST_HEAD)
    for number, *both in zip(chain(*testing), before.tolist(), after.tolist(), strict=True):
        outcomes[number] = PairOutcome(file.rows[number], "test", *both)
    if not ranking.intact or not sum(map(np.mean, leads["intact"])):
        raise CritperiodError(
            f"{source.name} scores both pictures of the pairs alike, so no head has a share"
        )
    in_order = [outcomes[number] for number in sorted(outcomes)]
    return SetResult(source, len(search.all_heads), *ranking, chosen, leads, in_order, unreadable)


class _Stages:
    """Reports how many visits to pairs a stage has made, and takes a turn for each."""

    def __init__(self, show: Progress, turn: Callable[[], AbstractContextManager[object]]) -> None:
        self._show, self._turn = show, turn
        self._stage, self._done, self._total = "", 0, 0

    def begin(self, stage: str, total: int) -> None:
        self._stage, self._done, self._total = stage, 0, total
        self._show(stage, 0, total)

    @contextmanager
    def visit(self) -> Iterator[None]:
        with self._turn():
            yield
        self._done += 1
        self._show(self._stage, self._done, self._total)


def _opener(
    row: QuestionRow, images: JoinedImages, partner: str | None
) -> Callable[[], list[Image.Image]]:
    return lambda: open_pair([images.open(name) for name in row.images], partner)


def _check_pictures(row: QuestionRow, images: JoinedImages, partner: str | None) -> list[bytes]:
    """Returns a checksum of each of a row's files. Refuses any but two pictures that differ."""
    if not all(row.images):
        raise CritperiodError("a picture's name is empty")
    first, second = _opener(row, images, partner)()
    if (first.size, first.tobytes()) == (second.size, second.tobytes()):
        raise CritperiodError("its two pictures are the same")
    return [sha256(images.read(name)).digest() for name in row.images]


def _check_enough(count: int, unreadable: list[tuple[QuestionRow, str]]) -> None:
    if count >= 2:
        return
    message = (
        "it takes at least 2 different pairs of pictures, one to choose heads and one to test "
        f"them, and 8 for an interval; the table has {count}"
    )
    if unreadable:
        row, reason = unreadable[0]
        message += f", and {counted(len(unreadable), 'unreadable row')}. {quote(row.id)}: {reason}"
    raise CritperiodError(message)
