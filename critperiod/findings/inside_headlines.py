"""What probes, likeness and transplants found, each in one plain sentence."""

import pandas as pd

from critperiod.analysis.inside import last_layer, shortfall, transplant_table
from critperiod.analysis.notation import decimal, percent
from critperiod.analysis.paired import MIN_PAIRS, estimate
from critperiod.findings.comparison import Headline, listed, named
from critperiod.findings.inside import part_label
from critperiod.spec.layout import EVERY_PART
from critperiod.store.records import CausalResult, Likeness, Transplants
from critperiod.store.tables import LIKENESS_COLUMNS

_OPENINGS = {
    "hidden": "The skill is there, but hidden",
    "missing": "The skill is missing, not just hidden",
    "unclear": "Whether the skill is hidden or missing is unclear",
}


def probe_headline(probes: pd.DataFrame, arms: tuple[str, ...], step: int, foil: str) -> str:
    rows = last_layer(probes)
    rows = rows[rows["step"] == step]

    def scores(arm: str) -> tuple[str, str]:
        own, refit = rows[rows["arm"] == arm][["own", "refit"]].mean()
        return percent(own), percent(refit)

    if len(arms) == 2 and (found := shortfall(probes, (arms[0], arms[1]), step)):
        own, refit = scores(found.behind)
        return (
            f"{_OPENINGS[found.kind]}: on {foil} foils at step {step}, {named(found.behind)} "
            f"scores {own} by itself and {refit} with a refitted read-out, against "
            f"{scores(found.ahead)[0]} for {named(found.ahead)}."
        )
    own_scores, refits = zip(*map(scores, arms), strict=True)
    each = listed(f"{named(arm)} scores {own}" for arm, own in zip(arms, own_scores, strict=True))
    testable = len(arms) == 2 and rows["seed"].nunique() >= MIN_PAIRS
    opening = "Neither arm is clearly far behind: on" if testable else "On"
    return (
        f"{opening} {foil} foils at step {step}, {each}, or {listed(refits)} with a refitted "
        "read-out."
    )


def likeness_headline(likeness: Likeness) -> Headline:
    """At the last step and layer, with any layer that says the opposite."""
    rows = pd.DataFrame(likeness.rows, columns=LIKENESS_COLUMNS)
    if rows["stranger"].notna().any():  # later steps may have the weights of one seed only
        rows = rows[rows["stranger"].notna()]
    step, last = rows["step"].max(), rows["layer"].max()
    ends = dict(iter(rows[rows["step"] == step].groupby("layer")))
    leads = {layer: estimate(part["twin"] - part["stranger"]) for layer, part in ends.items()}
    sides = {layer: lead.clearly_above - lead.clearly_below for layer, lead in leads.items()}
    twin, stranger = (decimal(ends[last][pair].mean()) for pair in ("twin", "stranger"))
    words = {1: "more", -1: "less"}
    if not leads[last].pairs:
        return Headline(f"At step {step}, the last layers of the twins have a likeness of {twin}.")
    numbers = (
        f"step {step} their last layers have a likeness of {twin}, against {stranger} for two "
        "seeds of one arm."
    )
    if side := sides[last]:
        sentence = f"Twins end up {words[side]} alike than models with the same training: at "
    elif leads[last].pairs >= MIN_PAIRS:
        sentence = "Twins end up about as alike as models with the same training: at "
    else:
        sentence = "Too few seeds have weights to judge the twins: at "
    notes = (
        f"But in layer {layer} twins are clearly {words[other]} alike than two seeds are."
        for layer, other in sides.items()
        if other not in (0, side)
    )
    return Headline(sentence + numbers, tuple(notes))


def transplant_headline(result: CausalResult, found: Transplants) -> Headline:
    scores, test = transplant_table(found), result.test
    chosen, means = scores["+".join(found.parts)], scores.mean().map(percent)
    change, parts = estimate(chosen - scores["intact"]), listed(map(part_label, found.parts))
    sentence = (
        f"With the {parts} of {named(test.donor)}, {named(test.recipient)} goes from "
        f"{means['intact']} to {percent(chosen.mean())}{', no clear change' * (not change.clear)}; "
        f"the donor itself scores {means[EVERY_PART]}."
    )
    differs = estimate(chosen - scores["other-seed"]).clear
    control = (
        f"The same transplant from another seed gives {means['other-seed']}"
        f"{', which is not clearly different' * (not differs)}."
    )
    return Headline(sentence, (control,))


def blend_headline(arm: str, donor: str, taken: list[str], scores: list[float]) -> Headline:
    """`scores` are one model's text scores at even steps on its way to the donor."""
    other = named(donor) if donor != arm else "the other model"
    given = f"with the {listed(map(part_label, taken))} of {other}" if taken else "as it is"
    start, half, end = (percent(scores[at]) for at in (0, len(scores) // 2, -1))
    return Headline(
        f"In this seed {named(arm)} scores {start} {given}, {half} halfway to {other}, and {end} "
        "all the way."
    )
