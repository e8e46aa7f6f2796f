"""Running a page without a browser."""

import re
from pathlib import Path

from streamlit.testing.v1 import AppTest

import critperiod
from critperiod.store.catalog import APP_FOLDER

ROUTER = Path(critperiod.__file__).parent / "ui" / "router.py"


def run_page(name, **query):
    app = AppTest.from_file(ROUTER, default_timeout=120).run()
    app.switch_page(str(APP_FOLDER / "pages" / f"{name}.py"))
    app.query_params.update({key: str(value) for key, value in query.items()})
    app.run()
    assert [error.value for error in app.exception] == []
    return app


def without_terms(markdown):
    """Without the markup that explains a page's terms."""
    return re.sub(r"</?dfn[^>]*>", "", markdown)
