"""The matched order of `curriculum.py`, for a training loop and data sets of the user's own.

Each stream goes through its examples in an order that depends only on the seed and the stream, and
a phase takes the stream's next batches. Arms that take equally many batches from each stream
therefore see the same multiset of batches, whatever the order of their phases.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, count, cycle, islice
from numbers import Integral
from typing import NamedTuple

from critperiod.errors import CritperiodError
from critperiod.world.randomness import generator

PhasePlan = tuple[str | Sequence[str], int]  # a stream, or several that take turns, and its updates

_SECOND_PASS = (
    "this order was read before, and a second pass would begin with the same batches again. An "
    "order is a whole run, with all its epochs, so loop over it once. To take it in several "
    "passes, count the batches that you train on, and give matched_order start=lambda: that count. "
    "To look at batches, or for another run, make another order."
)
_BEHIND = (
    "`start` says that {trained} batches are trained, but this pass began at {first} and has given "
    "only {given}. Restore a checkpoint's count before the loader is opened. Under Lightning, keep "
    "the count in a buffer of your module."
)


class Update(NamedTuple):
    """One batch: its stream, and the indices of its examples within that stream."""

    stream: str
    indices: list[int]


@dataclass
class Order:
    """The batches of one run. Iterating gives indices into the streams laid end to end, which is
    what a `DataLoader` over their `ConcatDataset` wants of a `batch_sampler`.

    Only the loop knows how far training has come, since a loader's workers fetch batches ahead of
    it. So a second pass asks `start` where to go on, and is refused if that is only a number.
    """

    phases: list[tuple[list[str], int]]
    sources: dict[str, str]  # whose examples each stream shows
    sizes: dict[str, int]
    batch: int
    seed: int
    start: int | Callable[[], int] = 0
    _was_read: bool = field(default=False, init=False, repr=False, compare=False)

    def updates(self) -> Iterator[Update]:
        """Yields each update's stream and its examples' indices in that stream, from `start` on."""
        if self._was_read and not callable(self.start):
            raise CritperiodError(_SECOND_PASS)
        self._was_read = True
        first = self._trained()
        for given, update in enumerate(islice(self._whole_run(), first, None)):
            if (trained := self._trained()) > first + given:
                raise CritperiodError(_BEHIND.format(trained=trained, first=first, given=given))
            yield update

    @property
    def multiset(self) -> str:
        """A hash of all planned batches that ignores their order. A view counts as its source."""
        batches = (repr((self.sources[stream], indices)) for stream, indices in self._whole_run())
        digests = sorted(hashlib.sha256(batch.encode()).digest() for batch in batches)
        return hashlib.sha256(b"".join(digests)).hexdigest()

    def __iter__(self) -> Iterator[list[int]]:
        offsets = dict(zip(self.sizes, accumulate(self.sizes.values(), initial=0), strict=False))
        for stream, indices in self.updates():
            yield [offsets[stream] + index for index in indices]

    def __len__(self) -> int:
        """Counts the whole run's updates, whatever `start` is, as a resumed trainer expects."""
        return sum(updates for _, updates in self.phases)

    def _trained(self) -> int:
        return _start_within(self.start() if callable(self.start) else self.start, len(self))

    def _whole_run(self) -> Iterator[Update]:
        examples = {source: self._examples(source) for source in self.sources.values()}
        for streams, updates in self.phases:
            for stream in islice(cycle(streams), updates):
                yield Update(stream, list(islice(examples[self.sources[stream]], self.batch)))

    def _examples(self, source: str) -> Iterator[int]:
        for epoch in count():
            shuffled = generator("epoch", self.seed, source, epoch).permutation(self.sizes[source])
            yield from map(int, shuffled)


def matched_order(
    phases: Sequence[PhasePlan],
    streams: Mapping[str, int | str],
    *,
    batch: int,
    seed: int,
    start: int | Callable[[], int] = 0,
) -> Order:
    """Plans the batches of one arm and seed, for a training loop of your own.

    Args:
        phases: Pairs of a stream and its number of updates. Several streams in a list take turns.
        streams: Each data set's number of examples. A stream that names another instead is a view
            of it, such as the same pictures blurred: it goes on where that one left off.
        batch: The number of examples in a batch.
        seed: Arms with the same seed draw the same batches from each stream.
        start: The number of batches trained already, to resume a run. If it is a function that
            counts them, each pass of a loop over epochs goes on where training stands.

    Returns:
        An order with `updates()` and `multiset`, which is also a PyTorch batch sampler.

    Raises:
        CritperiodError: If a phase names no stream, or a number is out of range. The order raises
            it on a second pass, unless `start` is a function.

    Example:
        >>> import critperiod as cp
        >>> order = cp.matched_order([("a", 2), ("b", 1)], {"a": 50, "b": 20}, batch=4, seed=0)
        >>> [stream for stream, indices in order.updates()]
        ['a', 'a', 'b']
    """
    sources = {name: size if isinstance(size, str) else name for name, size in streams.items()}
    sizes = {
        name: _whole(streams.get(source, source), f"the size of the stream {name!r}", 1)
        for name, source in sources.items()
    }
    turns = [_turns(phase, streams) for phase in phases]
    order = Order(turns, sources, sizes, _whole(batch, "batch", 1), _whole(seed, "seed", 0), start)
    if not callable(start):
        _start_within(start, len(order))
    return order


def _start_within(start: int, updates: int) -> int:
    if _whole(start, "start", 0) > updates:
        raise CritperiodError(f"start is {start}, but the whole run has only {updates} updates")
    return int(start)


def _turns(phase: PhasePlan, streams: Mapping[str, object]) -> tuple[list[str], int]:
    match phase:
        case (str(name), updates):
            names = [name]
        case ([_, *_] as several, updates):
            names = list(several)
        case _:
            raise CritperiodError(f"a phase is a pair like ('sharp', 200), not {phase!r}")
    if unknown := [name for name in names if name not in streams]:
        raise CritperiodError(f"no stream {unknown[0]!r}; there are {', '.join(streams)}")
    return names, _whole(updates, "a phase's number of updates", 0)


def _whole(value: object, what: str, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise CritperiodError(f"{what} must be a whole number from {least} up, not {value!r}")
    return int(value)
