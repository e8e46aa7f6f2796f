"""The causal tests stored with a study."""

import streamlit as st

from critperiod.findings.bars import rescue_figure, transplant_bars
from critperiod.findings.causal import ALIGNED_NOTE, causal_headline, causal_text, causal_title
from critperiod.findings.figures import causal_figure
from critperiod.findings.inside import describe_transplants
from critperiod.findings.inside_figures import transplant_figure
from critperiod.findings.inside_headlines import transplant_headline
from critperiod.findings.markdown import causal_table
from critperiod.ui import url
from critperiod.ui.figures import show_figure
from critperiod.ui.finding import intervals, lead_with
from critperiod.ui.loading import cached
from critperiod.ui.page import heading, link, say
from critperiod.ui.pickers import pick_study
from critperiod.ui.shelf import CAUSAL_TEST

heading("Causal test", "Can one arm, the donor, rescue the other by lending it what it sees?")
study = pick_study(needs=CAUSAL_TEST)
results = study.causal_results
index = url.view(dict(enumerate(map(causal_title, results))), "test")
result = results[index]

lead_with(causal_headline(result))
show_figure(*cached(rescue_figure, study, index))
with intervals():
    st.markdown(causal_text(result))
    show_figure(*cached(causal_figure, study, index))
    st.markdown(causal_table(result))

test = result.test
link(
    "interventions",
    "Try this patch in Interventions",
    study=study.name,
    arm=test.recipient,
    step=study.spec.readings[test.reading],
    donor_arm="" if test.donor == study.spec.other_arm(test.recipient) else test.donor,
    edits=f"{result.layer}:donor:1",
)

if result.transplants:
    st.subheader("Transplants of whole parts", anchor=False)
    lead_with(transplant_headline(result, result.transplants))
    show_figure(*transplant_bars(study, result, result.transplants))
    with intervals():
        st.markdown(describe_transplants(result))
        show_figure(*transplant_figure(study, result, result.transplants))
    link(
        "inside",
        "Try this transplant",
        study=study.name,
        view="weights",
        arm=test.recipient,
        step=study.spec.readings[test.reading],
        donor_arm=test.donor,
        take=",".join(result.transplants.parts),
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
