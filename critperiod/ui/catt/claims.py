"""The first view: the paper's claims beside our results, a scene that misleads, and the idea."""

import streamlit as st

from critperiod.charts.catt import front_door_diagram
from critperiod.findings.catt import RELATION, CattClaims, StudyLoader
from critperiod.findings.finding import table
from critperiod.ui.catt.inside import checkpoints_beside, show_misdescribed
from critperiod.ui.shared.cache import cached
from critperiod.ui.shared.figures import cached_parts, lead_with, show_details, show_figure
from critperiod.ui.shared.loading import load_lab, load_study, load_sweep
from critperiod.ui.shared.page import errors_shown, say
from critperiod.ui.shared.turns import model_turn


def show_claims() -> None:
    """Shows the view. A part whose study is damaged says so, and the rest still shows."""
    with errors_shown():
        claims = cached(_claims)
        lead_with(claims.sentence)
        notes = st.container()  # they take seconds the first time, so the figure is sent before
        for figure in cached_parts(claims.figures):
            show_figure(*figure)
        with notes, st.spinner("Trying the models without their dictionaries…"):
            say(cached(_notes, claims))
        show_details(claims)
        st.subheader("The paper's claims, one by one", anchor=False)
        say("Scores are the share right on rare scenes. “Not shown” means no clear gap.")
        say(table(claims.rows.drop(columns="Gap")))
    st.subheader("A relation that a model gets wrong", anchor=False)
    with errors_shown():
        _show_wrong_relation()
    st.subheader("The idea", anchor=False)
    _show_idea()


def _claims() -> CattClaims:
    return CattClaims(StudyLoader(load_study, load_sweep))


@model_turn()
def _notes(claims: CattClaims) -> str:
    return " ".join(claims.notes)


def _show_wrong_relation() -> None:
    study = load_study(RELATION)
    plain = min(each for each in study.checkpoints if each.arm == "plain")  # early in training
    lab = load_lab(study, plain, study.spec.primary.split, study.spec.primary.foil)
    show_misdescribed(lab, checkpoints_beside(study, plain))


def _show_idea() -> None:
    diagram, idea = st.columns([2, 3], gap="large")
    about = "A hidden bias reaches X and Y; X reaches Y through Z."
    with diagram:
        show_figure(front_door_diagram(), None, "front-door", about)
    idea.markdown(
        "A bias in the training set shapes both what is shown (X) and what is right to say (Y). So "
        "a model can be right without looking, through that **back door**. We want to know what "
        r"the picture itself says, written $P(Y \mid do(X))$. There are two ways to get at it."
    )
    back, front = st.columns(2, gap="large")
    with back.container(border=True, height="stretch"):
        st.markdown("**The back-door adjustment** needs a list of the bias's values *c*.")
        st.latex(r"P(Y \mid do(X)) = \sum_c P(Y \mid X, c)\, P(c)")
        st.markdown(
            "Each value counts by how common it is overall, not by how often it goes with this X. "
            "Here the bias is known, so training can do that: it counts a rare pairing of color "
            "and shape for more, until all pairings weigh alike. That is the captioner and "
            "answerer **Adjusted**, under Each study. For real data nobody has such a list."
        )
    with front.container(border=True, height="stretch"):
        st.markdown(
            "**The front-door adjustment** needs none. It judges what was attended to, *z*, "
            "against every example *x* of the training set."
        )
        st.latex(
            r"\begin{aligned} &P(Y \mid do(X)) \\"
            r"&= \sum_z P(z \mid X) \sum_x P(x)\, P(Y \mid z, x) \\"
            r"&\approx \mathrm{softmax}\; g(\hat Z, \hat X), \text{ where} \\[0.6em]"
            r"&\hat Z = \sum_z P(z \mid X)\, z \quad \text{(in-sample)} \\"
            r"&\hat X = \sum_x P(x)\, x \quad \text{(cross-sample)} \end{aligned}"
        )
        st.markdown(
            "The step marked ≈ moves both sums inside the network *g*, by taking a "
            "normalized geometric mean in place of the plain one. Each sum is then a weighted "
            "mean of vectors, which is what "
            "attention computes. The **in-sample** branch attends to this example. The "
            "**cross-sample** branch attends to a learned dictionary that stands for the training "
            "set. That is **CATT** (Yang and others, 2021)."
        )
