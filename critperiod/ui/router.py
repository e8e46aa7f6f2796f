"""The script that Streamlit runs: navigation, grouped by what people come to do."""

from pathlib import Path

import streamlit as st

from critperiod.store.catalog import APP_FOLDER
from critperiod.ui.server.hosting import is_shared_server, note_owners_session
from critperiod.ui.server.warm_up import await_warm_up, warm_up_wanted
from critperiod.ui.shared.page import errors_shown
from critperiod.ui.shared.terms import start_page
from critperiod.ui.shared.unlocking import identify_browser, unlock_linked_study
from critperiod.ui.shared.url import current_address

# (script and URL path, label, icon). A label gives the page's name, and then what it is for.
SECTIONS = {
    "": [("lesson", "Lesson", "school")],
    "Explore a model": [
        ("scenes", "Scenes: what it trains on", "category"),
        ("groups", "Puzzles: how it is tested", "grid_view"),
        ("trajectories", "Trajectories: how it learns", "show_chart"),
        ("interventions", "Interventions: switch off its layers", "tune"),
    ],
    "Check foils": [
        ("foils", "Your foils: find the bad ones", "upload_file"),
        ("score", "Your model: score it on foils", "scoreboard"),
        ("compose", "Compose: write one foil", "edit"),
    ],
    "Experiment": [
        ("train", "Train: run your own study", "play_circle"),
        ("evidence", "Evidence: our findings, and yours", "balance"),
    ],
    "For specialists": [
        ("inside", "Inside: what each layer knows", "search_insights"),
        ("mechanism", "Causal test: which layer makes the gap", "biotech"),
        ("catt", "Causal attention: does it resist bias?", "door_front"),
        ("audit", "Audit: shortcuts in our own foils", "rule"),
    ],
}
PAGES_WITH_SCIPY = {"compose", "audit", "foils", "score"}


@st.fragment(run_every="12h")
def _rerun_on_reconnect() -> None:
    """Makes the browser rerun the page on reconnecting, which it does only if it has a timer.

    Otherwise it goes on showing the dropped session: downloads fail, and the first click is lost.
    """


assets = Path(__file__).parent / "assets"
# A file of our own: a Material icon in this place would be fetched from the internet.
st.set_page_config(page_icon=assets / "icon.svg", layout="wide")
st.logo(assets / "logo.svg")
st.html(assets / "style.css")
page = st.navigation(
    {
        section: [
            st.Page(
                APP_FOLDER / "pages" / f"{name}.py",
                title=title,
                icon=f":material/{icon}:",
                default=name == "lesson",
                visibility="hidden" if name == "train" and is_shared_server() else "visible",
            )
            for name, title, icon in pages
        ]
        for section, pages in SECTIONS.items()
    },
    position="top",
    expanded=True,  # on a phone, where the menu moves into the sidebar
)
with st.container(key="unseen"):
    drawer = (assets / "drawer.js").read_text("utf-8")
    st.html(f"<script>{drawer}</script>", unsafe_allow_javascript=True)
    _rerun_on_reconnect()
is_lesson = not page.url_path  # it is the same for everyone, so it need not wait for the key
if not (is_lesson or identify_browser()):
    st.stop()
note_owners_session()
start_page()
current_address().start_run(page.url_path)
if not is_lesson and page.url_path != "train":  # which has a field for the key anyway
    unlock_linked_study()
if page.url_path in PAGES_WITH_SCIPY:
    await_warm_up()
try:
    with errors_shown():
        page.run()
finally:
    if not is_lesson:
        warm_up_wanted.set()
