"""The matched order for a user's loop, and the worked example that is built on it."""

import gzip
import re
import runpy
import sys
from collections import Counter
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import ConcatDataset, DataLoader

from critperiod import CritperiodError, matched_order
from critperiod.findings.user_curves import example

EXAMPLE = Path(__file__).parents[2] / "examples/early_blur.py"
PHASES = st.lists(st.tuples(st.sampled_from(["a", "b", ["a", "b"]]), st.integers(0, 6)), max_size=5)


def batches(order):
    return Counter((stream, tuple(indices)) for stream, indices in order.updates())


@given(PHASES, st.integers(1, 30), st.integers(1, 9), st.randoms())
def test_phases_in_any_order_share_a_multiset(phases, size, batch, random):
    first, second = (
        matched_order(each, {"a": size, "b": 7}, batch=batch, seed=3)
        for each in (phases, random.sample(phases, len(phases)))
    )
    taken = batches(first)
    assert taken == batches(second)
    assert first.multiset == second.multiset
    assert len(first) == taken.total()


def test_the_proof_tells_other_batches_apart():
    def proof(phases=(("a", 3), ("b", 3)), size=10, batch=2, seed=0):
        return matched_order(phases, {"a": size, "b": 10}, batch=batch, seed=seed).multiset

    others = proof([("a", 4), ("b", 2)]), proof(size=11), proof(batch=3), proof(seed=1)
    assert len({proof(), *others}) == 5


def test_each_epoch_has_every_example_once_in_a_new_order():
    taken = np.ravel(list(matched_order([("a", 10)], {"a": 10}, batch=3, seed=0))).reshape(3, 10)
    assert (np.sort(taken) == np.arange(10)).all()
    assert len({tuple(epoch) for epoch in taken}) == 3


def test_a_view_goes_on_where_its_source_left_off():
    streams = {"sharp": 9, "blur": "sharp"}
    never, early = (
        matched_order([(first, 2), ("sharp", 3)], streams, batch=2, seed=0) for first in streams
    )
    updates = list(early.updates())
    assert [each.stream for each in updates] == ["blur"] * 2 + ["sharp"] * 3
    assert [each.indices for each in updates] == list(never)
    assert early.multiset == never.multiset


def test_it_is_a_batch_sampler_for_the_streams_laid_end_to_end():
    sets = {"a": list(range(5)), "b": list(range(100, 103))}
    order = partial(matched_order, [(["b", "a"], 4)], {"a": 5, "b": 3}, batch=2, seed=0)
    loader = DataLoader(ConcatDataset(sets.values()), batch_sampler=order())
    expected = [[sets[stream][index] for index in indices] for stream, indices in order().updates()]
    assert [batch.tolist() for batch in loader] == expected
    assert len(loader) == 4


two_blocks = partial(
    matched_order, [("ink", 10), ("paint", 10)], {"ink": 40, "paint": 40}, batch=4, seed=1
)


@pytest.mark.parametrize("taken", [1, 5, 20])
@pytest.mark.parametrize("read", [iter, lambda order: order.updates()])
def test_a_second_pass_is_refused_however_far_the_first_came(taken, read):
    order = two_blocks()
    iter(order)  # reads nothing; loaders do this
    assert len(list(islice(read(order), taken))) == taken
    with pytest.raises(CritperiodError, match="start="):
        next(read(order))


@pytest.mark.parametrize("start", [0, 13, 20])
def test_a_run_resumes_at_an_update(start):
    whole, resumed = two_blocks(), two_blocks(start=start)
    assert list(resumed) == list(whole)[start:]
    assert (len(resumed), resumed.multiset) == (20, whole.multiset)


@pytest.mark.parametrize("workers", [0, 1])
def test_short_epochs_go_on_where_training_stopped_though_workers_fetch_ahead(workers):
    seen = []
    order = two_blocks(start=lambda: len(seen))
    loader = DataLoader(range(80), batch_sampler=order, num_workers=workers)
    next(iter(loader))  # a peek trains nothing
    for _ in range(4):
        seen += [batch.tolist() for batch in islice(loader, 5)]
    assert seen == list(two_blocks())


@pytest.mark.parametrize("start", [-1, 21, 2.5])
def test_a_start_outside_the_run_is_refused(start):
    with pytest.raises(CritperiodError, match="start"):
        two_blocks(start=start)
    with pytest.raises(CritperiodError, match="start"):
        list(two_blocks(start=lambda: start))


@pytest.mark.parametrize(
    ("phases", "streams", "message"),
    [
        ([("c", 1)], {"a": 1}, "no stream 'c'; there are a"),
        (("a", 1), {"a": 1}, "a phase is a pair"),
        ([("a", 1.5)], {"a": 1}, "number of updates must be a whole number"),
        ([("a", 1)], {"a": 0}, "size of the stream 'a'"),
        ([("a", 1)], {"a": "b"}, "size of the stream 'a'"),
    ],
)
def test_a_wrong_design_is_named(phases, streams, message):
    with pytest.raises(CritperiodError, match=message):
        matched_order(phases, streams, batch=1, seed=0)


def test_the_example_runs_on_made_up_pictures(tmp_path, monkeypatch, capsys):
    random = np.random.default_rng(0)
    for part, count in (("train", 2048), ("t10k", 20)):
        labels = random.integers(10, size=count, dtype=np.uint8)
        images = np.repeat(25 * labels, 28 * 28)  # the label is the brightness
        for name, header, data in (("images-idx3", 16, images), ("labels-idx1", 8, labels)):
            content = gzip.compress(bytes(header) + data.tobytes())
            (tmp_path / f"{part}-{name}-ubyte.gz").write_bytes(content)
    out = tmp_path / "curves.csv"
    arguments = [tmp_path, "--out", out, "--seeds", 0, "--tenth", 2]
    monkeypatch.setattr(sys, "argv", ["early_blur.py", *map(str, arguments)])
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    curves = pd.read_csv(out).pivot(index="step", columns="arm", values="accuracy")
    assert curves.shape == (10, 6)
    assert curves["flip"].equals(curves["sharp"])  # such pictures have no top, and arms are twins
    assert len(re.findall(r"needs 6 .*?has 1\b", capsys.readouterr().out)) == 4


def test_the_shipped_curves_are_read_as_the_example_says():
    design, found = runpy.run_path(str(EXAMPLE)), example(("sharp", "blur"))
    tenth = 10 * design["EPOCH"]
    assert found.steps == [design[name] * tenth for name in ("DEFICIT", "TAIL", "END")]
    assert (found.smallest, found.seeds) == (design["SMALLEST_GAP"], list(range(8)))


def test_the_manuals_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    manual = (EXAMPLE.parents[1] / "docs/own-experiment.md").read_text("utf-8")
    for code in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(code, {})
    assert capsys.readouterr().out.startswith("Recency.")
    assert (tmp_path / "gap.pdf").exists()
