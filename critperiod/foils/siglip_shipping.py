"""`make siglip`: score the groups whose scores ship with the package. A second run resumes."""

import json

from critperiod.foils.model_scores import score_pairs
from critperiod.foils.siglip import FILE, GROUPS, MODEL, SETS, SIZE
from critperiod.foils.winoground import exported_pairs
from critperiod.pretrained.sources import fetch
from critperiod.store.atomic import write_atomically


def main() -> None:
    def show(stage: str, done: int, total: int) -> None:
        print(f"{stage}: {done:,} of {total:,}".ljust(79), end="\r")

    source, scores = fetch(MODEL, show), {}
    for chosen in SETS.values():
        result = score_pairs(source, exported_pairs(chosen, GROUPS, SIZE), "auto", show)
        scores[chosen.name] = result.scored.scores.tolist()
        print(f"Scored {chosen.name}".ljust(79))
    shipped = {"model": source.name, "revision": source.revision, "scores": scores}
    write_atomically(FILE, json.dumps(shipped, separators=(",", ":")).encode() + b"\n")


if __name__ == "__main__":
    main()
