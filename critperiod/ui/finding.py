"""How a page gives a finding: one plain sentence, a picture, and the intervals one click away."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from critperiod.findings.comparison import Headline
from critperiod.ui.terms import marked


def lead_with(headline: Headline) -> None:
    sentence = f'<span class="finding">{marked(headline.sentence)}</span>'
    st.markdown(f"{sentence} {marked(' '.join(headline.notes))}", unsafe_allow_html=True)


def intervals(label: str = "The intervals behind this") -> DeltaGenerator:
    return st.expander(label, icon=":material/query_stats:")
