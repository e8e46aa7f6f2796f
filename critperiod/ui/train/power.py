"""How many pairs a design is likely to need, going by a study that has been trained."""

from contextlib import suppress

import streamlit as st

from critperiod.errors import CritperiodError
from critperiod.findings.power import power, power_limits, power_table, quote
from critperiod.findings.verdicts import verdict
from critperiod.spec.files import changed_fields
from critperiod.spec.study import StudySpec
from critperiod.store.catalog import user_folder
from critperiod.store.study import Study
from critperiod.ui.loading import cached, load_study
from critperiod.ui.page import as_is


def quote_power_for(spec: StudySpec, preset: str) -> None:
    """From this design's own results, or else from the shipped study that is nearest to it."""
    for name in (user_folder(spec.name).name, preset, "paper"):
        with suppress(CritperiodError):  # no such study, or a damaged one
            study = load_study(name)
            if cached(verdict, study).kind:
                quote_power(study, same_design=not changed_fields(study.spec, spec))
                return


def quote_power(study: Study, same_design: bool = True) -> None:
    found = cached(power, study)
    guide = "This design has no results to go by, and may need many more than another. "
    st.markdown(f"**How many pairs?** {'' if same_design else guide}{as_is(quote(found))}")
    with st.expander("The other verdicts, and the limits of resampling"):
        st.markdown(power_table(found))
        st.markdown(power_limits(found))
