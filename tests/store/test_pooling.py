"""Handing in a pair, and pooling a class."""

import re
import shutil

import pandas as pd
import pytest
from tiny import tiny_spec

import critperiod as cp
from critperiod.store import records
from critperiod.store.outputs import write_folder
from critperiod.store.prune import run_files
from critperiod.store.writer import write_document


def cut(name, folder, keep):
    """Some runs of a shipped study, as if one student had trained them."""
    study = cp.open_study(name)
    study.runs = {run: record for run, record in study.runs.items() if keep(run)}
    write_folder(folder, run_files(study, set()))
    runs = list(study.runs)
    marks = {"finished": runs, "stacks": [[run] for run in runs]}
    write_document(folder / records.MANIFEST, study.manifest.model_copy(update=marks))
    return cp.open_study(folder)


def hand_in(tmp_path, seed, student=None, name="deprivation"):
    study = cut(name, tmp_path / (student or f"pair-{seed}"), lambda run: run.seed == seed)
    return cp.share(study, tmp_path / "class", weights=False)


def test_a_class_of_single_seeds_gives_the_whole_studys_numbers_and_verdict(tmp_path):
    files = [hand_in(tmp_path, seed) for seed in range(12)]
    files[0] = files[0].rename(files[0].with_name("pair-0.critperiod (1).zip"))
    files[1].unlink()
    shutil.copytree(tmp_path / "pair-1", tmp_path / "class/unpacked")
    (tmp_path / "class/._pair-2.critperiod.zip").write_text("left by a Mac")
    (tmp_path / "class/notes.txt").write_text("no study")

    few, everyone, whole = cp.pool(files[2:5]), cp.pool(tmp_path / "class"), "deprivation"
    pd.testing.assert_frame_equal(everyone.metrics, cp.open_study(whole).metrics)
    assert cp.summarize(everyone)["verdict"] == "critical-period"
    assert re.findall(r"\d+", cp.summarize(few)["reason"]) == ["6", "3"]
    assert cp.pool(reversed(files[2:5])).folder == few.folder != everyone.folder
    assert everyone.name in cp.list_studies()


def test_a_hand_in_is_small_and_leaves_the_weights_at_home(tmp_path):
    study = cp.run(tiny_spec(), seeds=1000, workers=1)
    whole = cp.share(study, tmp_path).stat().st_size
    assert cp.share(study, tmp_path / "small", weights=False).stat().st_size < whole / 3
    assert cp.pool(study).checkpoints == []
    assert cp.open_study("tiny").checkpoints


def test_what_cannot_be_pooled_is_named(tmp_path, home):
    ann, bo = hand_in(tmp_path, 0, "ann"), hand_in(tmp_path, 1, "bo")
    half = cut("deprivation", tmp_path / "half", lambda run: run == ("late", 2))
    (tmp_path / "torn.zip").write_bytes(ann.read_bytes()[:500])
    (tmp_path / "empty").mkdir()
    refusals = {
        r"seed 0 .*ann.*cy": [ann, bo, hand_in(tmp_path, 0, "cy")],
        r"di\.critperiod\.zip .*design.*ann.*streams": [
            hand_in(tmp_path, 3, "di", "paper"),
            ann,
            bo,
        ],
        "half .*not finished": [ann, half],
        r"torn\.zip .*damaged": [ann, tmp_path / "torn.zip"],
        r"cannot read .*gone\.zip": tmp_path / "gone.zip",
        "empty holds no study": tmp_path / "empty",
        "nowhere is not": "nowhere",
        "give something to pool": [],
    }
    for message, sources in refusals.items():
        with pytest.raises(cp.CritperiodError, match=message):
            cp.pool(sources)
    assert list((home / "studies").iterdir()) == []


def test_a_pool_keeps_the_samples_of_a_users_deficit(tmp_path):
    spec = tiny_spec(streams__control__deficit="dim")
    deficits = {"dim": lambda cells: cells.clip(0, 7)}
    parts = [
        cp.run(spec, tmp_path / str(seed), seeds=seed, deficits=deficits, workers=1)
        for seed in (1000, 1001)
    ]
    assert list(samples := parts[0].manifest.deficit_samples) == ["control"]
    assert cp.pool(parts).manifest.deficit_samples == samples
