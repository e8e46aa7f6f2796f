"""Loading PyTorch and the other pages' code in the background, before they are needed."""

import gc
import threading
import time
from contextlib import suppress
from importlib import import_module

from critperiod.errors import CritperiodError

# Set once a visitor has another page than the lesson, or reaches for one. A class needs none of it.
warm_up_wanted = threading.Event()
_serving = threading.Event()  # not when a test runs a page without a server
_modules_loaded = threading.Event()

_DRAWING_SECONDS = 0.5  # left to the browser, which may share our cores
_MODULES = ("probe.lab", "findings.report", "foils.pairs.example")


def await_warm_up() -> None:
    """Waits until the modules have loaded.

    Call it before using SciPy, which looks into PyTorch's module even while that is half loaded.
    """
    if _serving.is_set() and warm_up_wanted.is_set():
        _modules_loaded.wait()


def warm_up_later() -> None:
    """Starts the thread that warms up once that is wanted."""
    _serving.set()
    threading.Thread(target=_warm_up, daemon=True).start()


def _warm_up() -> None:
    warm_up_wanted.wait()
    time.sleep(_DRAWING_SECONDS)
    try:
        for module in _MODULES:
            import_module(f"critperiod.{module}")
    finally:
        _modules_loaded.set()
    _prepare_evidence_page()
    gc.freeze()  # or each full collection would stop all visitors to walk through PyTorch


def _prepare_evidence_page() -> None:
    """Caches the likeliest second page's finding. Its first chart also loads Altair's schema."""
    from critperiod.findings.report import main_findings
    from critperiod.ui.shared.cache import cached
    from critperiod.ui.shared.figures import cached_parts, prepare_for_page
    from critperiod.ui.shared.loading import load_study
    from critperiod.ui.shared.study_menu import RUNS, first_with

    with suppress(CritperiodError):  # the page will say what is wrong
        study = load_study(first_with(RUNS))
        (finding,) = cached(main_findings, study, study.spec.primary.metric)
        cached_parts(finding.details)
        for figure in cached_parts(finding.figures) + cached_parts(finding.detail_figures):
            prepare_for_page(figure.chart)
