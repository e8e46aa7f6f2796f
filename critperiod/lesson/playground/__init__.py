"""The lesson's playground: one pair of twins, small enough to run in the page.

playground.js runs it, on what `data()` gives.
"""

import base64
import zlib
from typing import Any

import numpy as np

from critperiod.analysis.scores import NEAR_TIE
from critperiod.charts.scenes import OUTLINES, PAINTS
from critperiod.spec.model import layout
from critperiod.spec.vocabulary import COLORS, GRID, RELATIONS, SHAPES
from critperiod.store.catalog import SHIPPED
from critperiod.store.study import Study
from critperiod.world.render import render_tiles
from critperiod.world.scenes import Scenes, Thing

STUDY = "paper-film"
TWINS = ("early", "late")
# The steps whose weights the page has. They show Early's rise and fall, Late's rise, the tail and
# the extension. More would not fit in the lesson's 3 MB.
STEPS = (10, 50, 100, 300, 302, 305, 310, 400, 500, 600, 625, 650, 800, 1400)
UNIT = 2**-11  # weights are rounded to multiples of this
MOST_CHANGED = 0.005  # the share of a twin's held-out picks that rounding may change, as tested


def data() -> dict[str, Any]:
    """Returns all that the playground needs of the world and of one pair of twins, for JSON."""
    study = Study(SHIPPED / STUDY)
    model = study.spec.model
    seed = study.checkpoints[0].seed
    curves = study.metrics.query(f"seed == {seed} and split == 'held-out' and foil == 'color'")
    passed = curves.set_index(["arm", "step"])["text"]
    things = [Thing(color, shape, 0, 0) for color in COLORS for shape in SHAPES]
    sprites = render_tiles(Scenes.of([tuple(things)])).pixels[0]
    weights = np.array([[study.weights(twin, seed, step) for step in STEPS] for twin in TWINS])
    return {
        "seed": seed,
        "world": {"grid": GRID, "colors": COLORS, "shapes": SHAPES, "relations": RELATIONS},
        "paints": PAINTS,
        "outlines": OUTLINES,
        "sprites": {thing.name: row.tolist() for thing, row in zip(things, sprites, strict=True)},
        "steps": STEPS,
        "twins": {
            twin: {
                "phases": [(span.phase.name, span.end) for span in study.spec.arms[twin].spans],
                "passed": [float(passed[twin, step]) for step in STEPS],
            }
            for twin in TWINS
        },
        "model": model.model_dump(include={"width", "layers", "heads"}),
        "sizes": [(name, weight.size) for name, weight in layout(model).items()],
        "nearTie": NEAR_TIE,
        "unit": UNIT,
        "mostChanged": MOST_CHANGED,
        "weights": _pack(weights),
    }


def _pack(weights: np.ndarray) -> str:
    """Compresses weights by twin and step into a text, which `Matcher.unpack` reads.

    Changes from step to step are small, so with the sign in the lowest bit and all low bytes
    before all high ones, they deflate to under half of their size.
    """
    changes = np.diff(np.rint(weights / UNIT).astype(np.int16), axis=1, prepend=np.int16(0))
    # 0, -1, 1, -2 and so on become 0, 1, 2, 3.
    folded = ((changes << 1) ^ (changes >> 15)).astype("<u2")
    planes = folded.view(np.uint8).reshape(-1, 2).T.tobytes()
    deflater = zlib.compressobj(strategy=zlib.Z_RLE)
    return base64.b64encode(deflater.compress(planes) + deflater.flush()).decode()
