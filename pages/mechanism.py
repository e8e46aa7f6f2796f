"""The causal tests stored with a study."""

import streamlit as st

from critperiod.report.causal import ALIGNED_NOTE, causal_text, causal_title
from critperiod.report.figures import causal_figure
from critperiod.report.inside import describe_transplants
from critperiod.report.inside_figures import transplant_figure
from critperiod.report.markdown import causal_table
from critperiod.ui import url
from critperiod.ui.figures import show_figure
from critperiod.ui.loading import cached
from critperiod.ui.page import as_is, heading, link
from critperiod.ui.pickers import pick_study

heading(
    "Causal test",
    "Can one arm's reading of the image rescue the other arm? Compare the transfers with the gap "
    "above them and with the controls below.",
)
study = pick_study()
results = study.causal_results
if not results:
    st.info(
        f"{as_is(study.name)} has no causal test. Training ends with one if the spec lists "
        "`causal_tests` and has three seeds or more; `paper` and `deprivation` do."
    )
    st.stop()

index = url.segments("Test", "test", range(len(results)), show=lambda i: causal_title(results[i]))
result = results[index]
st.markdown(causal_text(result))
show_figure(*cached(causal_figure, study, index))

test = result.test
link(
    "interventions",
    "Try this patch in the lab",
    study=study.name,
    arm=test.recipient,
    step=study.spec.readings[test.reading],
    donor_arm="" if test.donor == study.spec.other_arm(test.recipient) else test.donor,
    edits=f"{result.layer}:donor:1",
)
with st.expander("How the test works, and the patch against each control"):
    st.markdown(
        "The layer is the one whose removal costs both arms the most margin, judged on the first "
        "third of the seeds and on groups of their own. A **donor patch** gives the recipient the "
        "donor's output of that layer. An **aligned patch** first maps it onto the recipient's own "
        "directions; R² says how well that map fits unseen groups. A **transplant** copies the "
        "layer's cross-attention weights. The **controls** make similar changes that carry nothing "
        "useful, or carry it elsewhere."
    )
    st.markdown(causal_table(result))
    st.caption(ALIGNED_NOTE)

if result.transplants:
    st.subheader("Transplants of whole parts", anchor=False)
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
