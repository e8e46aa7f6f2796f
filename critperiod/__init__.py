"""Critical period or recency? Train and probe tiny vision–language transformers.

The names below are the public API; see docs/python.md. Each is imported on first use, so reading
a study needs no torch and training needs no Streamlit.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "4.0.0"

_MODULES = {
    "CritperiodError": "errors",
    "Donor": "spec.edit",
    "Edit": "spec.edit",
    "Lab": "probe.lab",
    "PictureLab": "probe.picture_lab",
    "Study": "store.study",
    "StudySpec": "spec.study",
    "audit": "foils.workbench",
    "compose": "notebook.groups",
    "estimate": "analysis.paired",
    "find_heads": "foils.heads.files",
    "fork": "training.forks",
    "group_metrics": "analysis.scores",
    "intervene": "probe.every_seed",
    "judge": "findings.user_curves",
    "list_studies": "store.catalog",
    "load_spec": "spec.files",
    "matched_order": "curves.order",
    "open_study": "store.catalog",
    "open_sweep": "store.catalog",
    "plot": "notebook.figures",
    "plot_group": "notebook.groups",
    "pool": "store.pooling",
    "power": "findings.power",
    "run": "training.runner",
    "score": "foils.workbench",
    "share": "store.archive",
    "summarize": "findings.report",
    "sweep": "training.sweeps",
}
__all__ = list(_MODULES)

if TYPE_CHECKING:
    from critperiod.analysis.paired import estimate as estimate
    from critperiod.analysis.scores import group_metrics as group_metrics
    from critperiod.curves.order import matched_order as matched_order
    from critperiod.errors import CritperiodError as CritperiodError
    from critperiod.findings.power import power as power
    from critperiod.findings.report import summarize as summarize
    from critperiod.findings.user_curves import judge as judge
    from critperiod.foils.heads.files import find_heads as find_heads
    from critperiod.foils.workbench import audit as audit
    from critperiod.foils.workbench import score as score
    from critperiod.notebook.figures import plot as plot
    from critperiod.notebook.groups import compose as compose
    from critperiod.notebook.groups import plot_group as plot_group
    from critperiod.probe.every_seed import intervene as intervene
    from critperiod.probe.lab import Lab as Lab
    from critperiod.probe.picture_lab import PictureLab as PictureLab
    from critperiod.spec.edit import Donor as Donor
    from critperiod.spec.edit import Edit as Edit
    from critperiod.spec.files import load_spec as load_spec
    from critperiod.spec.study import StudySpec as StudySpec
    from critperiod.store.archive import share as share
    from critperiod.store.catalog import list_studies as list_studies
    from critperiod.store.catalog import open_study as open_study
    from critperiod.store.catalog import open_sweep as open_sweep
    from critperiod.store.pooling import pool as pool
    from critperiod.store.study import Study as Study
    from critperiod.training.forks import fork as fork
    from critperiod.training.runner import run as run
    from critperiod.training.sweeps import sweep as sweep


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
