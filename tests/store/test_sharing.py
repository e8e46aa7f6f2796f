"""A study as one file, its import, and deletion."""

import io
import json
import random
import re
import shutil
import zipfile
from contextlib import suppress

import pandas as pd
import pytest
from workloads import results, small_spec

from critperiod.errors import CritperiodError
from critperiod.store import archive
from critperiod.store.archive import import_study, pack_study, share
from critperiod.store.catalog import SHIPPED, list_studies, open_study, open_sweep
from critperiod.store.progress import take_snapshot
from critperiod.store.records import checksum
from critperiod.store.writer import locked
from critperiod.training.removal import delete_study
from critperiod.training.runner import run
from critperiod.training.sweeps import sweep
from critperiod.training.trash import empty_trash

RUN = "runs/early/0"
ALONE = {"device": "cpu", "workers": 1}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    tests = [{"reading": "tail", "donor": "early", "recipient": "late"}]
    spec = small_spec(block=2, tail=2, seeds="0-2", causal_tests=tests)
    return run(spec, tmp_path_factory.mktemp("source") / "study", **ALONE)


@pytest.fixture
def imported(study):
    return import_study(io.BytesIO(pack_study(study)), "shared.zip")


def repacked(study, changes, method=zipfile.ZIP_DEFLATED):
    """The shared file with members added, replaced or, given None, removed."""
    with zipfile.ZipFile(io.BytesIO(pack_study(study))) as source:
        members = {name: source.read(name) for name in source.namelist()} | changes
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as target:
        for name, data in members.items():
            if data is not None:
                target.writestr(name, data)
    return packed


def assert_refused(file, message, home):
    with pytest.raises(CritperiodError, match=message):
        import_study(file, "shared.zip")
    assert [path for path in home.parent.rglob("*") if path.is_file()] == []


def test_a_shared_study_opens_elsewhere_and_can_grow(study, cli, tmp_path, home):
    file = tmp_path / "shared.zip"
    assert cli("share", study.folder, "--out", file)[0] == 0
    assert cli("import", file, "--name", "from-ana")[0] == 0
    copy = open_study("from-ana")
    assert copy.folder == home / "studies" / "from-ana"
    assert results(copy.folder) == results(study.folder)
    assert copy.mechanism.model_dump_json() == study.mechanism.model_dump_json()
    assert run("from-ana", seeds="3", **ALONE).seeds == [0, 1, 2, 3]


def test_only_finished_runs_are_shared(tmp_path):
    def interrupt(*_):
        raise InterruptedError

    spec, folder = small_spec(block=2, tail=2), tmp_path / "study"
    with pytest.raises(InterruptedError):
        run(spec, folder, on_progress=interrupt, **ALONE)
    with pytest.raises(CritperiodError, match="nothing to share"):
        pack_study(open_study(folder))
    packed = pack_study(run(spec, folder, seeds="5", **ALONE))
    assert take_snapshot(import_study(io.BytesIO(packed), "shared.zip").folder).seeds == [5]


def test_nothing_is_overwritten(study, imported, cli, tmp_path):
    before = results(imported.folder)
    with pytest.raises(CritperiodError, match="named tiny exists already"):
        import_study(io.BytesIO(pack_study(study)), "shared.zip")
    assert results(imported.folder) == before
    (tmp_path / "taken").write_text("mine")
    assert "exists already" in cli("share", "tiny", "--out", tmp_path / "taken")[2]
    assert (tmp_path / "taken").read_text() == "mine"


def test_an_import_takes_no_shipped_name_and_no_path_as_its_name(study):
    assert import_study(io.BytesIO(pack_study(study)), "shared.zip", "paper").name == "my-paper"
    with pytest.raises(CritperiodError, match="name: a name is"):
        import_study(io.BytesIO(pack_study(study)), "shared.zip", "../outside")


@pytest.mark.parametrize(
    "name", ["../outside.json", f"{RUN}/../../../../run.json", "/study.json", f"{RUN}/model.pkl"]
)
def test_a_member_that_is_no_part_of_a_study_is_refused(study, home, name):
    assert_refused(repacked(study, {name: b"x"}), "no part of", home)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"study.json": None}, r"shared\.zip/study\.json"),
        ({"study.json": b'{"format": 99}'}, "Upgrade"),
        ({"mechanism.json": b"{"}, r"mechanism\.json is damaged"),
        ({f"{RUN}/6.safetensors": None}, r"6\.safetensors"),
        ({f"{RUN}/metrics.csv": b"edited"}, "checksum"),
    ],
)
def test_a_damaged_study_is_refused_by_file(study, home, changes, message):
    assert_refused(repacked(study, changes), message, home)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("6.safetensors", b"not tensors"),
        ("metrics.csv", b"header\nsoon,held-out,color,0,0,0,0,0\n"),
        ("metrics.csv", b"header\n999,held-out,color,0,0,0,0,0\n"),
    ],
)
def test_nonsense_with_a_right_checksum_is_refused(study, home, name, data):
    record = json.loads((study.folder / RUN / "run.json").read_text())
    record["files"][name] = checksum(data)
    changes = {f"{RUN}/{name}": data, f"{RUN}/run.json": json.dumps(record)}
    assert_refused(repacked(study, changes), "damaged", home)


@pytest.mark.parametrize("name", ["metrics.csv", "layers.csv"])
def test_a_row_that_occurs_twice_is_refused_wherever_it_is_read(
    study, home, tmp_path_factory, cli, name
):
    data = (study.folder / RUN / name).read_bytes()
    data += data.splitlines(keepends=True)[-1]
    record = json.loads((study.folder / RUN / "run.json").read_text())
    record["files"][name] = checksum(data)
    packed = repacked(study, {f"{RUN}/{name}": data, f"{RUN}/run.json": json.dumps(record)})
    message = f"{RUN}/{name} is damaged.* step 6 twice"
    assert_refused(packed, message, home)
    zipfile.ZipFile(packed).extractall(folder := tmp_path_factory.mktemp("unpacked"))
    flags = ["--layers"] if name == "layers.csv" else []
    assert re.search(message, cli("export", folder, *flags)[2])


def test_a_likeness_that_occurs_twice_is_refused(tmp_path):
    copy = shutil.copytree(open_study("closed-window").folder, tmp_path / "copy")
    likeness = json.loads((copy / "likeness.json").read_text("utf-8"))
    likeness["rows"].append(likeness["rows"][0])
    (copy / "likeness.json").write_text(json.dumps(likeness), "utf-8")
    with pytest.raises(CritperiodError, match="a row twice"):
        open_study(copy).verify()


def test_a_measurement_that_occurs_twice_is_refused(study, home):
    mechanism = study.mechanism.model_dump(mode="json")
    mechanism["results"][0]["confirmation"] *= 2
    changes = {"mechanism.json": json.dumps(mechanism)}
    assert_refused(repacked(study, changes), "a measurement twice", home)


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    vary = {"model.width": [8, 12], "model.heads": [1, 3]}  # one cell does not fit together
    return sweep(small_spec(block=2, tail=2), vary, tmp_path_factory.mktemp("s") / "grid", **ALONE)


def test_a_sweep_is_shared_whole_and_can_grow(grid, cli, tmp_path, home):
    assert "Wrote 6 runs" in cli("share", grid.folder, "--out", tmp_path / "grid.zip")[1]
    assert "with 6 runs" in cli("import", tmp_path / "grid.zip", "--name", "copy")[1]
    copy = open_sweep("copy")
    assert [results(c.folder) for c in copy.cells] == [results(c.folder) for c in grid.cells]
    assert [cell.state for cell in copy.cells] == [cell.state for cell in grid.cells]
    assert "named copy exists already" in cli("import", tmp_path / "grid.zip", "--name", "copy")[2]
    assert [study.seeds for study in sweep("copy", seeds="0-1", **ALONE).studies] == [[0, 1]] * 3

    with share(grid, tmp_path, weights=False).open("rb") as file:
        small = import_study(file, "small.zip", "small")
    pd.testing.assert_frame_equal(small.metrics, grid.metrics)
    assert [study.checkpoints for study in small.studies] == [[]] * 3


def test_a_sweep_with_a_wrong_member_is_refused(grid, study, home):
    cell, manifest = grid.cells[0].name, (grid.cells[0].folder / "study.json").read_bytes()
    for changes, message in (
        ({"../study.json": manifest}, "no part of"),
        ({"study.json": manifest}, "no part of"),
        ({"stray/study.json": manifest}, "sweep.json .*cells"),
        ({f"{cell}/{RUN}/6.safetensors": b"x"}, "checksum"),
        ({f"{cell}/study.json": b"{"}, rf"shared\.zip/{cell}/study\.json is damaged"),
    ):
        assert_refused(repacked(grid, changes), message, home)


def test_a_deleted_study_comes_back_until_the_trash_is_emptied(study, imported, cli, home):
    assert "`critperiod restore tiny`" in cli("delete", "tiny", "--yes")[1]
    later = results(run(small_spec(block=3, tail=2), **ALONE).folder)
    assert "named tiny exists already" in cli("restore", "tiny")[2]
    assert cli("delete", home / "studies/tiny", "--yes")[0] == 0
    assert [line.split()[0] for line in cli("trash")[1].splitlines()] == ["tiny", "tiny"]
    assert "a name is" in cli("restore", "tiny", "--name", "../outside")[2]
    assert cli("restore", "tiny", "--name", "later")[0] == cli("restore", "tiny")[0] == 0
    assert results(open_study("later").folder) == later
    assert results(open_study("tiny").folder) == results(study.folder)

    delete_study("later")
    assert cli("trash", "--empty")[1] == "The trash is empty.\n"
    assert re.search("later is not .*trash", cli("restore", "later")[2])
    assert [path.name for path in (home / "studies").iterdir()] == ["tiny"]


def test_other_files_are_refused(study, home):
    whole = pack_study(study)
    for data in (b"", b"name = 'tiny'", whole[: len(whole) // 2], whole[:100] + whole[200:]):
        assert_refused(io.BytesIO(data), r"shared\.zip", home)
    assert_refused(repacked(study, {}, zipfile.ZIP_BZIP2), "other than Deflate", home)


def test_a_flipped_byte_is_refused_or_harmless(study):
    whole, draw = pack_study(study), random.Random(0)
    for attempt in range(60):
        data = bytearray(whole)
        # The index at the end is small, and holds most of the ways to go wrong.
        data[-draw.randrange(1, 3000 if attempt % 4 else len(data))] ^= draw.randrange(1, 256)
        with suppress(CritperiodError):
            copy = import_study(io.BytesIO(data), "shared.zip", f"copy-{attempt}")
            assert results(copy.folder) == results(study.folder)


def test_the_size_limit_counts_unpacked_bytes(study, home, monkeypatch):
    swollen = repacked(study, {f"{RUN}/7.safetensors": bytes(3_000_000)})
    monkeypatch.setattr(archive, "MAX_BYTES", 2_000_000)
    assert len(swollen.getvalue()) < 1_000_000
    assert_refused(swollen, "at most 2 MB", home)
    monkeypatch.setattr(archive, "MAX_FILES", 5)
    with pytest.raises(CritperiodError, match="critperiod prune"):
        pack_study(study)


def test_deleting_asks_first(imported, cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("n\ny\n"))
    assert cli("delete", "tiny")[0] == 1
    open_study("tiny").verify()
    assert cli("delete", "tiny")[0] == 0
    assert not imported.folder.exists()


def test_only_an_idle_study_of_the_users_can_be_deleted(study, imported, cli, monkeypatch):
    monkeypatch.setenv("CRITPERIOD_STUDIES", str(study.folder))
    for name in (study.name, study.folder, "..", "", "../studies/tiny"):
        assert "not among your" in cli("delete", name, "--yes")[2]
    with locked(imported.folder):
        assert "another process is writing" in cli("delete", "tiny", "--yes")[2]
    for kept in (study, imported):
        open_study(kept.folder).verify()


def test_a_shipped_study_cannot_be_deleted(study, tmp_path, monkeypatch):
    shipped = shutil.copytree(study.folder, tmp_path / SHIPPED.name / "sample")
    monkeypatch.setattr("critperiod.store.catalog.SHIPPED", shipped.parent)
    with pytest.raises(CritperiodError, match="is shipped"):
        delete_study("sample")
    open_study("sample").verify()


def test_a_damaged_study_can_be_deleted_and_a_link_is_not_followed(study, imported, home):
    (imported.folder / "study.json").write_text("{")
    (home / "studies" / "linked").symlink_to(study.folder)
    delete_study("tiny")
    delete_study("linked")
    empty_trash()
    assert not {"tiny", "linked"} & set(list_studies())
    open_study(study.folder).verify()
