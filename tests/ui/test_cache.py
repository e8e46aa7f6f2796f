"""The one kind of cache that the interface has, and who shares which results."""

import os
import shutil
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import altair as alt
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from critperiod import open_study
from critperiod.store.records import MANIFEST
from critperiod.ui.shared import cache as cache_module
from critperiod.ui.shared.cache import Cache, memoized
from critperiod.ui.shared.figures import _page_spec, cached_parts
from critperiod.ui.shared.loading import load_study


def test_the_longest_unused_result_goes_first():
    computed = []
    remember = memoized(size=2)(computed.append)
    for key in "abacab":
        remember(key)
    assert computed == list("abcb")


def test_each_slot_has_its_own_room():
    cache = Cache()
    first = cache.get(1, object, slot="a")
    assert cache.get(1, object, slot="b") is not first
    assert cache.get(1, object, slot="a") is first


def test_a_replaced_result_is_freed_before_the_next_is_computed():
    cache = Cache()
    old = weakref.ref(cache.get("old", set))
    assert cache.get("new", old) is None


def test_a_result_expires(monkeypatch):
    cache = Cache(size=2, seconds=10)
    results = []
    for now in (0, 9, 10):
        monkeypatch.setattr(cache_module.time, "monotonic", lambda now=now: now)
        results.append(cache.get("key", lambda now=now: now))
    assert results == [0, 0, 10]


def test_a_failure_is_not_kept_and_takes_no_place():
    cache = Cache(size=2)
    good = cache.get("good", object)
    for key in ("bad", "worse", "bad"):
        with pytest.raises(ZeroDivisionError):
            cache.get(key, lambda: 1 / 0)
    assert cache.get("good", object) is good


def test_a_second_visitor_waits_for_the_same_result_but_not_for_another():
    cache = Cache(size=2)
    started, may_finish = threading.Event(), threading.Event()

    def slowly():
        started.set()
        may_finish.wait()
        return "first"

    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(cache.get, "same", slowly)
        started.wait()
        second = pool.submit(cache.get, "same", lambda: "second")
        other = cache.get("other", lambda: "other")
        may_finish.set()
    assert (first.result(), second.result(), other) == ("first", "first", "other")


def test_only_the_shared_cache_reaches_another_visitor():
    def page():
        import streamlit as st

        from critperiod.ui.shared.cache import cached, cached_for_tab, cached_for_workspace

        st.session_state["results"] = [
            cached(object),
            cached_for_tab("slot", "key", object),
            cached_for_workspace("slot", "key", object),
        ]

    ann, bob = (AppTest.from_function(page, default_timeout=60).run() for _ in range(2))
    hers, his = ann.session_state["results"], bob.session_state["results"]
    assert [a is b for a, b in zip(hers, his, strict=True)] == [True, False, False]
    assert ann.run().session_state["results"] == hers


def test_a_study_is_read_again_only_when_it_changes(home):
    folder = shutil.copytree(open_study("paper-cosine").folder, home / "studies" / "mine")
    study = load_study("mine")
    assert load_study("mine") is study
    os.utime(folder / MANIFEST, (1, 1))
    assert load_study("mine") is not study


def test_a_findings_parts_are_made_once_and_go_with_it():
    class Private:
        def details(self):
            return [{"of her file"}]

    finding = Private()
    part = weakref.ref(cached_parts(finding.details)[0])
    assert cached_parts(finding.details)[0] is part()
    del finding
    assert part() is None


def test_a_charts_numbers_are_converted_once_and_go_with_the_chart():
    for score in range(3):  # a new chart may lie where the last one did
        chart = alt.Chart(pd.DataFrame({"score": [score]})).mark_point()
        (table,) = map(weakref.ref, _page_spec(chart)["datasets"].values())
        assert table()["score"].tolist() == [score]
        assert _page_spec(chart) is _page_spec(chart)
        del chart
        assert table() is None


def test_results_beyond_the_bytes_go_oldest_first_but_the_latest_stays():
    cache, computed = Cache(size=8, most_bytes=5, bytes_of=len), []
    for text in ("aa", "bb", "aa", "cc", "aa", "bb", "too large", "too large", "bb"):
        cache.get(text, lambda text=text: computed.append(text) or text)
    assert computed == ["aa", "bb", "cc", "bb", "too large", "bb"]
