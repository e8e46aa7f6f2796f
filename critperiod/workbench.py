"""The foil workbench for programs: a file in, and a dictionary of results out."""

from pathlib import Path
from typing import Any

from critperiod.foils.pair_audit import audit_pairs
from critperiod.foils.pair_files import read_pairs
from critperiod.foils.rows import read_bytes
from critperiod.foils.score_files import read_scores
from critperiod.foils.score_summary import summarize_scores


def audit(file: str | Path) -> dict[str, Any]:
    """What the text alone gives away in a file of captions and foils."""
    found = audit_pairs(read_pairs(read_bytes(Path(file)), str(file)))
    return found.counts | {"blind": {rule: result.value for rule, result in found.blind.items()}}


def score(file: str | Path) -> dict[str, Any]:
    """The metrics of a file of scores."""
    ids, scores = read_scores(read_bytes(Path(file)), str(file))
    summary = summarize_scores(scores)
    return {"groups": len(ids), **dict(zip(summary["metric"], summary["value"], strict=True))}
