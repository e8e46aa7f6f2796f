"""How many pairs a design is likely to need, going by a study that has been trained."""

from contextlib import suppress

import streamlit as st

from critperiod.errors import CritperiodError
from critperiod.findings.finding import bullets
from critperiod.findings.power import power, power_table, quote
from critperiod.findings.verdict import verdict
from critperiod.spec.files import changed_fields
from critperiod.spec.study import StudySpec
from critperiod.store.catalog import user_folder
from critperiod.store.study import Study
from critperiod.ui.loading import cached, load_study
from critperiod.ui.page import as_is


def quote_power_for(spec: StudySpec, preset: str) -> None:
    """Only from this very design: one with shorter phases may need many more."""
    for name in (user_folder(spec.name).name, preset):
        with suppress(CritperiodError):  # no such study, or a damaged one
            study = load_study(name)
            if not changed_fields(study.spec, spec) and cached(verdict, study).kind:
                quote_power(study)
                return
    st.markdown(
        "**How many pairs?** This design has no results to go by. Six pairs are often "
        "inconclusive; once they are trained, this page estimates how many it takes."
    )


def quote_power(study: Study) -> None:
    found = cached(power, study)
    st.markdown(f"**How many pairs?** {as_is(quote(found))}")
    with st.expander("The other verdicts, and the limits of resampling"):
        st.markdown(power_table(found))
        st.markdown(bullets(found["limits"]))
