"""From one example to evidence: the same edit on every seed, and as Python."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import streamlit as st

from critperiod.analysis.notation import decimal
from critperiod.analysis.paired import estimate
from critperiod.foils.families.composing import Draft
from critperiod.probe.every_seed import intervene
from critperiod.probe.lab import Lab
from critperiod.spec.edit import Edit
from critperiod.ui.live.caption import describe_edits
from critperiod.ui.live.edits import kind_of
from critperiod.ui.live.lab_view import StudyLabView, following_donor, uses_donor
from critperiod.ui.shared.figures import offer_files
from critperiod.ui.shared.page import say
from critperiod.ui.shared.turns import model_turn

if TYPE_CHECKING:
    from critperiod.probe.picture_lab import PictureLab


def show_every_seed(lab_view: StudyLabView, edits: Sequence[Edit]) -> None:
    """Offers to repeat the edits on every seed, and shows the change with its interval."""
    lab = lab_view.lab
    say("One model may be a fluke. This repeats the sliders' edit on every seed with weights.")
    if not st.button("Run this edit on every seed", type="primary", disabled=not edits):
        st.caption(lab.study.how_to_get_weights() if edits else "Move a slider first.")
        return
    arm, _, step = lab.checkpoint
    donor = lab_view.donor
    groups = lab.groups if lab.has_user_groups else None
    with st.spinner("Scoring each seed"), model_turn():
        table = intervene(
            lab.study, arm, step, edits, split=lab.split, foil=lab.foil, donor=donor, groups=groups
        )
    change = estimate(table["after"] - table["before"])
    st.markdown(
        f"#### Change in margin: {change}\nOver seeds: {change.evidence}. Intervals are 95%."
    )
    st.table(table.set_index("seed").T.map(decimal))
    numbers = lab_view.sourced(table, edits).assign(metric="margin")
    caption = f"{lab_view.credit(edits, seeds=table['seed'])} {describe_edits(lab_view, edits)}"
    offer_files(None, numbers.assign(seed=table["seed"]), "every-seed", caption)


def python_for(lab: Lab, edits: Sequence[Edit], group: int, draft: Draft | None = None) -> str:
    """Returns a program that repeats the edits on this lab, and then on every seed."""
    arm, seed, step = lab.checkpoint
    options = f"split={lab.split!r}, foil={lab.foil!r}"
    names = {"Edit", "Lab", "estimate", "intervene"}
    composed = ""
    if draft:
        names.add("compose")
        texts = f"{str(draft.caption)!r}, {str(draft.foil)!r}"
        scene = [(thing.color, thing.shape, thing.row, thing.column) for thing in draft.scene]
        composed = f"scene = {scene}\ngroup = compose({texts}, scene=scene)\n"
        options += ", groups=group"
    if uses_donor(edits):
        names.add("Donor")
        donor = following_donor(lab.checkpoint, lab.donor).model_dump(exclude_none=True)
        options += f", donor=Donor({_arguments(donor)})"
    return (
        f"from critperiod import {', '.join(sorted(names))}\n\n{composed}"
        f"options = dict({options})\n"
        f"lab = Lab({lab.study.name!r}, {arm!r}, seed={seed}, step={step}, **options)\n"
        f"{_python_for_edits(edits)}"
        'print(lab.metrics()["margin"], lab.metrics(edits)["margin"])\n'
        f"scores, activations, attention = lab.inspect(edits, group={group})\n\n"
        f"{_python_for_maps(edits, group)}\n\n"
        "# The same edits on every seed with weights\n"
        f"table = intervene({lab.study.name!r}, {arm!r}, {step}, edits, **options)\n"
        'print(estimate(table["after"] - table["before"]))'
    )


def python_for_pictures(
    lab: "PictureLab", pictures: str, partner: str | None, edits: Sequence[Edit]
) -> str:
    """Returns a program that repeats the edits. `pictures` is a Python expression."""
    given = {"answers": lab.answers, "other_question": lab.other_question, "partner": partner}
    options = _arguments({name: value for name, value in given.items() if value})
    return (
        "from critperiod import Edit, PictureLab\n\n"
        f"pictures = {pictures}\n"
        f"lab = PictureLab({lab.source.name!r}, pictures, {lab.question!r}, {options})\n"
        f"{_python_for_edits(edits)}"
        'print(lab.metrics()["margin"], lab.metrics(edits)["margin"])\n'
        "scores, said, attention = lab.ask(edits)\n\n"
        f"{_python_for_maps(edits)}"
    )


def _python_for_edits(edits: Sequence[Edit]) -> str:
    """Returns lines that define `edits`. They share their region, so it is written once."""
    region = next((edit.region for edit in edits if edit.region), None)
    where = ", region=region" if region else ""

    def call(edit: Edit) -> str:
        named = {"layer": edit.layer, "source": edit.source}
        fields = edit.model_dump(exclude_defaults=True, exclude={"region"})
        return f"    Edit({_arguments(named | fields)}{where}),\n"

    painted = f"region = {list(region)}  # places, row by row in lab.grid\n" if region else ""
    return f"{painted}edits = [\n{''.join(map(call, edits))}]\n"


def _python_for_maps(edits: Sequence[Edit], group: int = 0) -> str:
    """Returns lines that compute the drawing's maps, for the source of the first patch."""
    source = next((edit.source for edit in edits if kind_of(edit) == "patch"), "partner")
    painted = ", region=region" if any(edit.region for edit in edits) else ""

    def in_every_layer(where: str) -> str:
        return f"[Edit(layer=layer, source={source!r}{where}) for layer in lab.layers]"

    return (
        "# The maps of the places, as an estimate, and of the heads, refined until it is exact\n"
        f"places = lab.estimate({in_every_layer('')}, groups=[{group}]).places\n"
        f"*estimates, heads = lab.effects({in_every_layer(painted)}, groups=[{group}])"
    )


def _arguments(values: dict[str, object]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in values.items())
