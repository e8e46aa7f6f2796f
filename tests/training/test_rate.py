"""Estimates follow the rate that the last training reached."""

from itertools import count
from types import SimpleNamespace

from workloads import small_spec

from critperiod import run
from critperiod.training import rate
from critperiod.training.rate import describe_time, time_for


def test_training_leaves_its_rate_for_the_next_estimate(home, monkeypatch):
    assert describe_time(1200) == ""
    monkeypatch.setattr(rate, "time", SimpleNamespace(monotonic=count(step=10).__next__))
    run(small_spec(block=2, tail=4), device="cpu", workers=1)
    # Two runs pause after 2, 4 and 8 updates. The last 12 of their 16 took 20 s.
    assert [time_for(n) for n in (1, 15, 120, 4320)] == ["5 s", "25 s", "3 min", "2.0 h"]
    assert " 25 s" in describe_time(15)
    (home / "rate.json").write_text('{"per_second": 0}')
    assert time_for(15) is None
