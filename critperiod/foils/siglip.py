"""SigLIP's scores on held-out groups. They ship with the package, so they need no extra."""

import json
from functools import cache
from pathlib import Path
from typing import get_args

import numpy as np

from critperiod.foils.pair_scores import Result
from critperiod.foils.score_files import Scored
from critperiod.foils.sets import GroupSet
from critperiod.spec.contents import Family
from critperiod.spec.study import World

MODEL = "google/siglip-base-patch16-224"
GROUPS, SIZE = 128, 224
SETS = {family: GroupSet(World(), "held-out", family) for family in get_args(Family)}
FILE = Path(__file__).with_suffix(".json")


@cache
def shipped_results() -> dict[str, Result]:
    """By the name of their set."""
    shipped, ids = json.loads(FILE.read_bytes()), [str(index) for index in range(GROUPS)]
    return {
        name: Result(shipped["model"], Scored(ids, np.array(scores), name), shipped["revision"])
        for name, scores in shipped["scores"].items()
    }
