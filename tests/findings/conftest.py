"""Many of these tests word findings on the same shipped studies, so their numbers are kept."""

import pytest

from critperiod.probe import zeroing
from critperiod.store.catalog import SHIPPED
from critperiod.store.study import Study


def once_if_shipped(compute):
    """Remembers `compute(study, ...)` for shipped studies. Each caller gets a copy to change."""
    results = {}

    def remembering(study, *given, **keywords):
        if not study.folder.is_relative_to(SHIPPED):
            return compute(study, *given, **keywords)
        key = repr((study.folder, study.spec, list(study.runs), given, keywords))
        if key not in results:
            results[key] = compute(study, *given, **keywords)
        return results[key].copy()

    return remembering


TABLE, ZEROING = map(once_if_shipped, (Study._table, zeroing.intact_and_zeroed))


@pytest.fixture(autouse=True)
def _shipped_numbers_are_computed_once(monkeypatch):
    monkeypatch.setattr(Study, "_table", TABLE)
    monkeypatch.setattr(zeroing, "intact_and_zeroed", ZEROING)
