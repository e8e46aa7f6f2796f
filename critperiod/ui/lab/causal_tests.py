"""The views of a study's causal tests, with links that open the same edit on one seed."""

import streamlit as st

from critperiod.charts.names import arm_label
from critperiod.findings.finding import Finding
from critperiod.findings.patching import ALIGNED_NOTE, Patching, Transplant, patchings
from critperiod.spec.edit import SOURCES, Edit
from critperiod.store.study import Study
from critperiod.ui.live.edits import encode
from critperiod.ui.shared import url
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import cached_parts, lead_with, show_details, show_figure
from critperiod.ui.shared.page import link, say
from critperiod.ui.shared.pickers import shared_moments

LENT = {"sight": "Lend what it sees", "weights": "Lend its weights"}


def show_causal_tests(study: Study) -> None:
    """Lets the visitor pick a causal test, and shows its patches or its transplant."""
    tests = cached(patchings, study)
    labels = {
        index: f"{arm_label(each.test.donor)} to {arm_label(each.test.recipient)}, {each.when}"
        for index, each in enumerate(tests)
    }
    with st.container(horizontal=True):
        patching = tests[url.view(labels, "test")]
        transplant = patching.transplant
        lends_weights = (
            transplant
            and url.segments("Lend", "lend", LENT, label_visibility="collapsed") == "weights"
        )
    finding: Finding = transplant if transplant and lends_weights else patching
    lead_with(finding.sentence, *finding.notes)
    if isinstance(finding, Transplant):
        _link_to_transplant(finding)
    else:
        _link_to_patch(patching)
    for figure in cached_parts(finding.figures):
        show_figure(*figure)
    show_details(finding)
    _explain_method()


def _models(finding: Patching | Transplant) -> dict[str, object]:
    """Returns the address of a finding's two models in one seed; empty if no seed has weights.

    A seed that the finding covers is preferred to one that chose the layer.
    """
    study, test = finding.study, finding.test
    moments = shared_moments(study, (test.donor, test.recipient))
    seeds = {each.seed for each in moments if each.step == finding.step}
    if not seeds:
        return {}
    return {
        "study": study.name,
        "arm": test.recipient,
        "seed": min(seeds & finding.seeds or seeds),
        "step": finding.step,
        "donor_arm": "" if test.donor == study.spec.other_arm(test.recipient) else test.donor,
    }


def _link_to_patch(finding: Patching) -> None:
    if not (models := _models(finding)):
        return
    featured = finding.featured
    every_layer = range(finding.study.spec.model_of(finding.test.recipient).layers)
    layers = every_layer if featured.layer is None else [featured.layer]
    # No slider copies one layer's cross-attention weights, so that transfer has a stand-in.
    is_patch = featured.condition in SOURCES
    source = featured.condition if is_patch else "donor"
    edits = encode([Edit.parse({"layer": layer, "source": source}) for layer in layers])
    what = "this patch" if is_patch else "a patch of that layer instead"
    link("interventions", f"Try {what}, on seed {models['seed']}", **models, edits=edits)


def _link_to_transplant(finding: Transplant) -> None:
    if models := _models(finding):
        label = f"Try this transplant, on seed {models['seed']}"
        link("inside", label, view="weights", **models, take=",".join(finding.parts))


def _explain_method() -> None:
    with st.expander("How the test works", icon=":material/help:"):
        say(
            "The test takes the layer that both twins need most: switching it off (ablation) costs "
            "them the most margin. That is judged on the first third of the seeds, and on puzzles "
            "of their own. A **donor patch** gives the other twin the donor's output of that "
            "layer's cross-attention. An **aligned patch** first maps it onto that twin's own "
            "directions; R² says how well the map fits unseen puzzles. A **transplant** copies "
            "the weights instead. The **controls** make similar changes that carry nothing "
            f"useful, or carry it elsewhere.\n\n{ALIGNED_NOTE}"
        )
