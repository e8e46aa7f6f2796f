"""A study as a notebook shows it: what it holds, in HTML."""

from html import escape
from typing import TYPE_CHECKING

from critperiod.spec.numbers import format_numbers

if TYPE_CHECKING:
    from critperiod.store.study import Study

# Without these classes, Jupyter would typeset a title's dollar signs as mathematics.
_AS_TEXT = "tex2jax_ignore mathjax_ignore"
_LEFT = 'style="text-align: left"'


def study_card(study: "Study") -> str:
    """It reads no table, so it is quick, and gives no result away."""
    spec = study.spec
    rows = {"Seeds": format_numbers(study.seeds) or "no run has finished"}
    for name, arm in spec.arms.items():
        rows[f"Arm {name}"] = " → ".join(f"{phase.name} ({phase.steps:,})" for phase in arm.phases)
    rows["Readings"] = ", ".join(f"{name} at step {at:,}" for name, at in spec.readings.items())
    if flagged := study.flagged:
        rows["Flagged"] = "; ".join(f"{r.arm}, seed {r.seed}: {why}" for r, why in flagged.items())
    table = "".join(
        f"<tr><th {_LEFT}>{escape(label)}</th><td {_LEFT}>{escape(value)}</td></tr>"
        for label, value in rows.items()
    )
    title = f"Study {study.name}" + f": {spec.title}" * bool(spec.title)
    return (
        f'<div class="{_AS_TEXT}"><p><b>{escape(title)}</b><br>{escape(spec.description)}</p>'
        f'<table style="margin-left: 0">{table}</table></div>'
    )
