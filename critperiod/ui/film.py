"""One group through the kept steps of a run, for a scrubber to show."""

from functools import lru_cache
from typing import TYPE_CHECKING

from critperiod.store.study import Checkpoint, Study
from critperiod.ui.loading import PASS_LIMIT, use_one_thread
from critperiod.world.groups import Groups

if TYPE_CHECKING:
    from critperiod.model.model import Model
    from critperiod.probe.frames import Frames


def run_film(study: Study, arm: str, seed: int, steps: tuple[int, ...], group: Groups) -> "Frames":
    from critperiod.probe.frames import run_frames  # only now, so that the curves come first

    with PASS_LIMIT:
        return run_frames(_stack(study, arm, seed, steps), group)


@lru_cache(maxsize=6)
def _stack(study: Study, arm: str, seed: int, steps: tuple[int, ...]) -> "Model":
    from critperiod.probe.checkpoints import load_stack

    use_one_thread()
    return load_stack(study, [Checkpoint(arm, seed, step) for step in steps])
