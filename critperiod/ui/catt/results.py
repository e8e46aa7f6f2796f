"""Whether causal attention resists a biased world, task by task."""

import pandas as pd
import streamlit as st

from critperiod.analysis.contrasts import bias_table
from critperiod.charts.arms import share_bars
from critperiod.charts.names import arm_label
from critperiod.charts.style import arm_styles
from critperiod.findings import talking
from critperiod.findings.figures import contrast_figure
from critperiod.findings.headlines import headline
from critperiod.findings.markdown import bias_text, records_text, table
from critperiod.findings.provenance import BANDS, provenance, sourced
from critperiod.store.study import Study
from critperiod.ui.figures import show_figure
from critperiod.ui.finding import intervals, lead_with
from critperiod.ui.loading import PASS_LIMIT, cached, load_study, load_sweep, use_one_thread
from critperiod.ui.page import link, say


def show_matching(study: Study) -> None:
    caveat = (
        "Shown a rare scene, a model must prefer its true caption to a false but common one. All "
        "are still learning, so this measures how soon they beat the bias. The other two tasks "
        "train for longer, and give CATT a better start."
    )
    found = cached(headline, study)
    lead_with(found._replace(notes=(*found.notes, caveat)))
    _rare_bars(study, "rare", "Rare scenes answered correctly")
    with intervals("The intervals, and that the bias is what misleads"):
        show_figure(*cached(contrast_figure, (study,), "one_sided"))
        st.markdown(bias_text(study))
        _rare_bars(
            load_study("confounded-dial"), "dial", "Plain models, by strength of bias in percent"
        )
    with st.expander("Does CATT change the order effect?"):
        say(str(cached(headline, load_study("paper-catt"))))
        link("trajectories", "See the paper's experiment with CATT", study="paper-catt")


def show_talking(study: Study) -> None:
    primary = study.spec.primary
    found, rare = (
        cached(headline, study),
        "In a rare scene, each shape has the other's usual color.",
    )
    lead_with(found._replace(notes=(*found.notes, rare)))
    show_figure(*cached(talking.accuracy_figure, study, primary.split, primary.foil))
    with intervals("Final accuracy, speed and errors, with intervals"):
        st.markdown(cached(records_text, study))
        show_figure(*cached(contrast_figure, (study,), "exact"))
        if st.toggle("Time an update on this machine"):
            st.markdown(cached(_costs, study))
    if study.spec.task == "caption":
        st.subheader("Is more biased data a cure?", anchor=False)
        sweep = load_sweep("confounded-examples")
        lead_with(cached(talking.sweep_headline, sweep))
        show_figure(*cached(talking.sweep_figure, sweep, study))


def _costs(study: Study) -> str:
    from critperiod.bench.arms import update_costs  # only now: torch loads slowly

    use_one_thread()
    with PASS_LIMIT:
        costs = update_costs(study.spec)
    first = next(iter(costs))
    rows = [(arm, f"{ms:.1f} ms", f"{ms / costs[first]:.1f}") for arm, ms in costs.items()]
    return table(
        pd.DataFrame(rows, columns=["arm", "one update, not compiled", f"against {first}"])
    )


def _rare_bars(study: Study, name: str, title: str) -> None:
    spec = study.spec
    cases, styles = cached(bias_table, study, spec.primary.foil), arm_styles(spec.arms)
    rare = cases[cases["case"] == "rare"]
    rows = rare.assign(
        label=rare["arm"].map(arm_label), color=[styles[a].color for a in rare["arm"]]
    )
    source = provenance(study, step=spec.steps, split="rare", foil=spec.primary.foil)
    numbers = sourced(cases, study, metric="one_sided", foil=spec.primary.foil)
    show_figure(share_bars(rows, title), numbers, name, f"One-sided accuracy. {source} {BANDS}")
