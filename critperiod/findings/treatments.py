"""Forks and treatments, in words."""

from pathlib import PurePath

import pandas as pd

from critperiod.analysis.contrasts import by_seed, select
from critperiod.analysis.notation import percent
from critperiod.analysis.recovery import RECOVERED, STALLED, recovery_table, therapy_response
from critperiod.analysis.verdict import therapy_gain
from critperiod.charts.names import SHARES
from critperiod.spec.formats import roles_of
from critperiod.spec.study import StudySpec
from critperiod.store.study import Study


def describe_parent(spec: StudySpec) -> str:
    """As plain text, and empty unless the study is a fork."""
    if not (parent := spec.parent):
        return ""
    arms = ", ".join(dict.fromkeys(parent.arms.values()))
    return (
        f"Forked from {PurePath(parent.study).name} ({arms}) at step {parent.step}; the curves "
        "before that are the parent's. Stored weights have no optimizer state, so every arm "
        "restarts its optimizer there."
    )


def reversibility(study: Study) -> str:
    """Whether a lasting gap can be undone. Show it wherever such a verdict is shown."""
    spec, response, gain = study.spec, therapy_response(study), therapy_gain(study)
    if gain:
        course = (
            f"changes the {spec.other_arm(roles_of(spec).therapy or '')} arm's final text score on "
            f"{spec.primary.foil} foils by {gain.with_p}"
        )
    elif response:
        course = f"takes the gap from {response.before} to {response.after}"
    else:
        return "Lasting need not mean irreversible, and this study has no therapy arm to tell."
    if response and response.irreversible:
        return (
            f"It is irreversible under this treatment: therapy {course}, but the gap was "
            f"{response.halfway} halfway through, and the second half removed clearly less than "
            f"{STALLED} ({response.stuck.p_text}). Another treatment may do more."
        )
    if response and response.irreversible is False:
        return (
            "It is lasting, not irreversible: ordinary experience does not repair it, but therapy "
            f"{course}."
        )
    return f"Therapy is not shown to undo it, nor to have stalled: it {course}."


def recovery_note(spec: StudySpec) -> str:
    primary, share = spec.primary, SHARES[spec.share]
    return (
        f"Updates until the {share} on {primary.split} groups with {primary.foil} foils is "
        f"first {RECOVERED:.0%}, as the median over seeds. Scores are taken every "
        f"{spec.evaluation.every} updates. The final {share} on each foil stands beside it."
    )


def recovery_rows(study: Study) -> pd.DataFrame:
    spec, rows = study.spec, recovery_table(study)
    table = pd.DataFrame(
        {
            "arm": rows["arm"],
            "from step": rows["start"],
            "seeds that get there": rows["reached"].astype(str)
            + " of "
            + rows["seeds"].astype(str),
            f"updates to {RECOVERED:.0%}": [
                "–" if pd.isna(updates) else f"{updates:,.0f}" for updates in rows["updates"]
            ],
        }
    )
    for foil in spec.evaluation.foils:
        values = select(study, spec.share, spec.primary.split, foil)
        table[foil] = [percent(by_seed(values, arm, spec.steps).mean()) for arm in rows["arm"]]
    return table
