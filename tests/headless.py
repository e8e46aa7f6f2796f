"""Running a page without a browser."""

import json
import re
from pathlib import Path

from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest, local_script_runner

import critperiod
from critperiod.store.catalog import APP_FOLDER

ROUTER = Path(critperiod.__file__).parent / "ui" / "router.py"

# Each AppTest would search all installed packages for components, which takes longer than a page.
BidiComponentManager.discover_and_register_components = lambda *_, **__: None

_poll_for_end = local_script_runner.require_widgets_deltas


def _wait_for_end(runner, timeout):
    """AppTest would look a thousand times a second, and interrupt the page each time."""
    runner._script_thread.join(timeout)
    _poll_for_end(runner, timeout)


local_script_runner.require_widgets_deltas = _wait_for_end


def run_page(name, *, keyless=False, **query):
    app = AppTest.from_file(ROUTER, default_timeout=120)
    app.session_state["has_key"] = not keyless
    app.switch_page(str(APP_FOLDER / "pages" / f"{name}.py"))
    app.query_params.update({key: str(value) for key, value in query.items()})
    app.run()
    assert [error.value for error in app.exception] == []
    return app


def live_parts(app):
    """The HTML of each part that follows a page's controls, by name."""
    parts = {}
    for component in app.get("bidi_component"):
        data = json.loads(component.proto.json)
        parts |= {data["name"]: data["html"]} if "html" in data else data.get("parts", {})
    return parts


def without_terms(markdown):
    """Without the markup that explains a page's terms."""
    return re.sub(r"</?dfn[^>]*>", "", markdown)
