"""From one example to evidence: the same edit on every seed, and as Python."""

from collections.abc import Sequence

import streamlit as st

from critperiod.analysis.paired import estimate
from critperiod.probe.lab import Lab
from critperiod.probe.seeds import intervene
from critperiod.report.captions import provenance
from critperiod.spec.edit import DONOR_SOURCES, Donor, Edit
from critperiod.ui.figures import offer_files


def show_every_seed(lab: Lab, edits: Sequence[Edit], donor: Donor) -> None:
    st.markdown(
        "One model may be a fluke. This repeats the sliders' edit on every seed with weights."
    )
    if not st.button("Run this edit on every seed", type="primary", disabled=not edits):
        st.caption(lab.study.how_to_get_weights() if edits else "Move a slider first.")
        return
    arm, _, step = lab.checkpoint
    with st.spinner("Scoring each seed"):
        table = intervene(lab.study, arm, step, edits, split=lab.split, foil=lab.foil, donor=donor)
    change = estimate(table["after"] - table["before"])
    st.markdown(f"#### Change in margin: {change}\n95% interval over seeds; {change.evidence}.")
    st.table(table.set_index("seed").T.map("{:z.2f}".format))
    source = provenance(lab.study, table["seed"], step, arm=arm, split=lab.split, foil=lab.foil)
    if any(edit.source in DONOR_SOURCES for edit in edits):
        whose = "the same seed" if donor.seed is None else f"seed {donor.seed}"
        source += f" Donor: {lab.donor.arm}, {whose}, step {lab.donor.step}."
    offer_files(None, table, "every-seed", source)


def python_for(lab: Lab, edits: Sequence[Edit], group: int) -> str:
    def call(edit: Edit) -> str:
        given = {"layer": edit.layer, "source": edit.source} | edit.model_dump(
            exclude_defaults=True
        )
        return f"    Edit({', '.join(f'{name}={value!r}' for name, value in given.items())}),\n"

    arm, seed, step = lab.checkpoint
    options = f"split={lab.split!r}, foil={lab.foil!r}"
    has_donor = any(edit.source in DONOR_SOURCES for edit in edits)
    if has_donor:
        options += ", donor=Donor(arm={!r}, seed={}, step={})".format(*lab.donor)
    return (
        f"from critperiod import {'Donor, ' * has_donor}Edit, Lab\n\n"
        f"lab = Lab({lab.study.name!r}, {arm!r}, seed={seed}, step={step}, {options})\n"
        f"edits = [\n{''.join(map(call, edits))}]\n"
        'print(lab.metrics()["margin"], lab.metrics(edits)["margin"])\n'
        f"scores, activations, attention = lab.inspect(edits, group={group})"
    )
