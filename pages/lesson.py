"""The home page: a lesson of about ten minutes, one idea at a time."""

import streamlit as st

from critperiod.ui import url
from critperiod.ui.lesson import reveal, setting

# The name of each part is its address: /?part=tail
PARTS = {
    "puzzle": ("Does it matter when you learn something?", setting.puzzle),
    "scoring": ("How a model answers", setting.scoring),
    "practice": ("Two kinds of practice", setting.practice),
    "orders": ("Same practice, two orders", setting.orders),
    "predict": ("Your prediction", setting.predict),
    "blocks": ("Stop after the two blocks", reveal.after_blocks),
    "tail": ("Now add the tail", reveal.after_tail),
    "shortcut": ("What did it really learn?", reveal.shortcut),
    "gray": ("Covering one eye", setting.gray),
    "three": ("Three studies side by side", reveal.three_answers),
    "therapy": ("Can it be undone?", reveal.therapy),
    "moral": ("How to tell them apart", reveal.moral),
}

names = list(PARTS)
index = names.index(url.chosen("part", names))
title, show = PARTS[names[index]]

# The buttons stay in one place above the picture, so that a teacher never has to scroll to them.
with st.container(horizontal=True, vertical_alignment="center"):
    st.title(title, anchor=False, width="content")
    with st.container(horizontal=True, horizontal_alignment="right", vertical_alignment="center"):
        st.markdown(f"{index + 1} of {len(names)}", width="content")
        for label, to in (("Back", index - 1), ("Next", index + 1)):
            st.button(
                label,
                type="primary" if to > index else "secondary",
                disabled=to not in range(len(names)),
                on_click=url.write,
                kwargs={"part": names[to % len(names)]},
            )
st.progress((index + 1) / len(names))
show()
