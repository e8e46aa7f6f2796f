"""Resampling a study's pairs."""

import inspect
import json
import re

import numpy as np
import pytest
from planted import settled

from critperiod import CritperiodError, judge
from critperiod.analysis.verdict import GapHistory, gap_histories, verdict_shares
from critperiod.findings.power import power


@pytest.mark.parametrize("pairs", [6, 12, 20])
@pytest.mark.parametrize("groups", [10, 256])  # few groups make many ties
def test_draws_are_judged_as_a_study_is(pairs, groups):
    random = np.random.default_rng(pairs)
    centers = random.choice([-0.8, 0, 0.1, 0.4], (40, 1, 3))
    drawn = settled(np.round(groups * random.normal(centers, 0.15, (40, pairs, 3))) / groups)
    slow = [GapHistory.of(sample, 0.1) for sample in drawn]
    assert len({each.kind for each in slow}) > 2
    for ours, theirs in zip(gap_histories(drawn, 0.1), slow, strict=True):
        assert ours.kind == theirs.kind
        ends = [(each.beyond_half.low, each.tail.high) for each in (ours, theirs)]
        assert ends[0] == pytest.approx(ends[1], abs=2e-6)


def test_power_takes_every_keyword_of_judge():
    keywords = set(inspect.signature(judge).parameters) - {"curves"}
    assert keywords == set(inspect.signature(power).parameters) - {"study", "pairs"}


def test_a_share_that_can_be_worked_out_by_hand():
    # Half of the seeds have a lasting gap and half have none. Six pairs are clear only if all six
    # have it, and twelve if at least six do.
    observed = settled([[0.9, 0.9, 0.9], [0, 0, 0]])
    six, twelve = (verdict_shares(observed, pairs, 0.1, draws=2000) for pairs in (6, 12))
    assert six["critical-period"] == pytest.approx(1 / 64, abs=0.008)
    assert twelve["critical-period"] == pytest.approx(2510 / 4096, abs=0.03)
    assert twelve["critical-period"] + twelve["inconclusive"] + twelve["no-gap"] == 1


def test_the_command_gives_the_four_sizes_and_its_limits(cli):
    status, out, error = cli("power", "head-start", "--json")
    found = json.loads(out)
    assert (status, error, found["verdict"], found["observed_pairs"]) == (0, "", "head-start", 20)
    assert [row["pairs"] for row in found["power"]] == [6, 12, 20, 40]
    shares = [row["share"] for row in found["power"]]
    assert shares[0] < 0.5 < shares[1] < shares[2] <= shares[3]
    assert found["power"][0] == power("head-start", [6])["power"][0]
    text = cli("power", "head-start", "--pairs", "6")[1]
    assert re.search(rf"6 seed pairs\D* {shares[0]:.0%}\D* head start", text)
    assert all(limit in text for limit in found["limits"])


@pytest.mark.parametrize(
    ("study", "pairs", "cause"),
    [
        ("paper-cosine", [6], "no verdict.* extension"),
        *(("paper", pairs, "^pairs: ") for pairs in ([5], [201], [], [6.5], range(6, 30))),
    ],
)
def test_what_cannot_be_resampled_is_refused(study, pairs, cause):
    with pytest.raises(CritperiodError, match=cause):
        power(study, pairs)
