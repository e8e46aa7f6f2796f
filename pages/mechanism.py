"""The causal tests stored with a study."""

import streamlit as st

from critperiod.findings.patching import ALIGNED_NOTE, patchings
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import show_finding
from critperiod.ui.shared.page import heading, link, say
from critperiod.ui.shared.pickers import pick_study
from critperiod.ui.shared.study_menu import CAUSAL_TEST

heading("Causal test", "Can one arm, the donor, rescue the other by lending it what it sees?")
study = pick_study(needs=CAUSAL_TEST)
tests = cached(patchings, study)
finding = tests[url.view({index: each.title for index, each in enumerate(tests)}, "test")]
result, test = finding.result, finding.test
show_finding(finding)
link(
    "interventions",
    "Try this patch in Interventions",
    study=study.name,
    arm=test.recipient,
    step=finding.step,
    donor_arm="" if test.donor == study.spec.other_arm(test.recipient) else test.donor,
    edits=f"{result.layer}:donor:1",
)

if finding.transplant:
    st.subheader("Transplants of whole parts", anchor=False)
    show_finding(finding.transplant)
    link(
        "inside",
        "Try this transplant",
        study=study.name,
        view="weights",
        arm=test.recipient,
        step=finding.step,
        donor_arm=test.donor,
        take=",".join(finding.transplant.parts),
    )

with st.expander("How the test works", icon=":material/help:"):
    say(
        "The layer is the one whose ablation costs both arms the most margin, judged on the first "
        "third of the seeds and on groups of their own. A **donor patch** gives the other arm the "
        "donor's output of that layer's cross-attention. An **aligned patch** first maps it onto "
        "that arm's own directions; R² says how well the map fits unseen groups. A **transplant** "
        "copies the weights instead. The **controls** make similar changes that carry nothing "
        f"useful, or carry it elsewhere.\n\n{ALIGNED_NOTE}"
    )
