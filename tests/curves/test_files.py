"""Runs are read as they lie on disk, and a layout that cannot be read is named."""

import csv
import gzip
import io
import json
import tarfile
import zipfile

import pandas as pd
import pytest
from sample_curves import ASKED, asks, curves, deltas, mentions, refusal, run_files, wide
from typer.testing import CliRunner

import critperiod as cp
from critperiod.cli.main import app
from critperiod.curves.choices import CURVES, CurveChoices
from critperiod.curves.files import open_uploads

GAPS = [9, 4, 4]


def write(folder, files):
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize(
    "name",
    [
        "{}-seed{}.csv",
        "{}/{}.csv",
        "exp2/{}/seed_{}/lightning_logs/version_0/metrics.csv",
        "seed{1}/{0}.csv",
        "run-{}_s{}-tag-top1.csv",
    ],
)
def test_a_folder_a_zip_and_a_list_give_the_gaps_of_one_table(name, tmp_path):
    files = run_files(name) | {"notes.txt": "hi", "__MACOSX/._a.csv": "\0", ".cache/b.csv": ""}
    folder = write(tmp_path / "runs", files)
    archive = write(tmp_path, {"all.zip": zipped(files)}) / "all.zip"
    for runs in (folder, archive, [folder / path for path in run_files(name)]):
        found = cp.judge(runs, **ASKED)
        assert found["contrasts"] == cp.judge(curves(), **ASKED)["contrasts"]
        assert found["seeds"] == list(range(8))


def test_the_command_power_and_plot_take_several_files(tmp_path):
    folder = write(tmp_path, run_files("{}/{}.csv"))
    flags = ["--arms", "early,late", "--readings", "10,20,40", "--smallest-gap", "1", "--json"]
    paths = [str(folder / "early"), str(folder / "late")]
    assert deltas(json.loads(CliRunner().invoke(app, ["judge", *paths, *flags]).stdout)) == GAPS
    assert cp.power(folder, 6, **ASKED)["power"] == cp.power(curves(), 6, **ASKED)["power"]
    assert cp.plot(paths, "contrasts", **ASKED).numbers["delta"].tolist() == GAPS
    assert len(cp.plot(folder).numbers) == 10


@pytest.mark.parametrize(("split", "name"), [("arm", "{}_10.csv"), ("seed", "seed{}.csv")])
def test_a_name_supplies_what_the_columns_lack(split, name, tmp_path):
    parts = {
        name.format(key): its.drop(columns=split).to_csv(index=False)
        for key, its in curves().groupby(split)
    }
    arms = ["early_10", "late_10"] if split == "arm" else ASKED["arms"]
    assert deltas(cp.judge(write(tmp_path, parts), **ASKED | {"arms": arms})) == GAPS


def test_formats_may_be_mixed_and_gzipped(tmp_path):
    files = {}
    for (arm, seed), run in curves().groupby(["arm", "seed"]):
        run = run[["step", "accuracy"]].assign(top1=1, top5=2)
        suffix, content = [
            ("csv.gz", gzip.compress(run.to_csv(index=False).encode())),
            ("jsonl", run.to_json(orient="records", lines=True)),
            ("json", json.dumps(run.to_dict("list"))),
            ("parquet", run.to_parquet(index=False)),
        ][seed % 4]
        files[f"{arm}-{seed}.{suffix}"] = content
    assert deltas(cp.judge(write(tmp_path, files), **ASKED, metric="accuracy")) == GAPS


def test_other_files_of_a_run_are_left_out_and_named(tmp_path):
    files = run_files("{}/{}/eval.csv")
    for path in list(files):
        files[path.replace("eval", "train")] = "step,loss\n1,2\n2,1\n"
        files[path.replace("eval.csv", "args.json")] = '{"seed": 1, "epochs": 3}'
    files["summary.csv"] = "arm,seed,accuracy\nearly,0,3\n"
    found = cp.judge(write(tmp_path, files), **ASKED, metric="accuracy")
    assert deltas(found) == GAPS
    assert all(name in str(found["notes"]) for name in ("args.json", "summary.csv", "train.csv"))


def test_a_pattern_leaves_out_the_files_that_it_does_not_fit(tmp_path):
    files = run_files("{}-seed{}-acc.csv") | run_files("{}-seed{}-other.csv")
    folder = write(tmp_path, files | {"baseline.csv": "step,accuracy\n1,2\n"})
    assert asks(folder)[0] == "pattern"
    found = cp.judge(folder, **ASKED, pattern="{arm}-seed{seed}-acc.csv")
    assert deltas(found) == GAPS
    assert "baseline.csv" in found["notes"][0]


def test_neither_a_shared_setting_nor_capitals_keep_files_apart(tmp_path):
    files = {
        f"{arm}-{seed}.csv": run.assign(method="adam", name="resnet50")
        .iloc[:, 2:]
        .rename(columns=str.title if seed % 2 else str)
        .to_csv(index=False)
        for (arm, seed), run in curves().groupby(["arm", "seed"])
    }
    assert deltas(cp.judge(write(tmp_path, files), **ASKED)) == GAPS


def trainer_folders(nan_run=None):
    """As Hugging Face's Trainer leaves them. Only the odd seeds saved a state of their own."""
    files = {}
    for (arm, seed), run in curves().groupby(["arm", "seed"]):
        log = []
        for step, accuracy in zip(run["step"], run["accuracy"], strict=True):
            loss = float("nan") if (arm, seed) == nan_run and step > 10 else 0.5
            log += [
                {"epoch": step / 16, "loss": 1.0, "step": step},
                {"epoch": step / 16, "eval_accuracy": accuracy, "eval_loss": loss, "step": step},
            ]
            state = json.dumps({"epoch": step / 16, "global_step": step, "log_history": log})
            folder = f"{arm}-seed{seed}" + (
                "" if step == 40 and seed % 2 else f"/checkpoint-{step * 5}"
            )
            files[f"{folder}/trainer_state.json"] = state
            files[f"{folder}/config.json"] = '{"layers": [{"a": 1}]}'
            files[f"{folder}/all_results.json"] = '{"epoch": 2.5, "eval_accuracy": 1}'
            files[f"{folder}/model.safetensors"] = b"\0\1"
    return files


def test_each_trainers_latest_log_is_read(tmp_path):
    folder = write(tmp_path, trainer_folders())
    option, question = asks(folder)
    assert (option, question.split("'")[1::2]) == ("metric", ["loss", "eval_accuracy", "eval_loss"])
    for runs in (folder, folder.glob("**/trainer_state.json")):
        found = cp.judge(runs, **ASKED, metric="eval_accuracy")
        assert (deltas(found), found["seeds"]) == (GAPS, list(range(8)))
    assert "one run" in refusal(folder / "early-seed0")


def test_a_final_evaluation_does_not_replace_the_last_score(tmp_path):
    files = {}
    for (arm, seed), run in curves().groupby(["arm", "seed"]):
        log = run[["step", "accuracy"]].assign(eval_runtime=1.2).to_dict("records")
        log += [{"step": 40, "train_runtime": 9}, {"step": 40, "accuracy": 5, "eval_runtime": 1.3}]
        files[f"{arm}-seed{seed}/trainer_state.json"] = json.dumps({"log_history": log})
    found = cp.judge(write(tmp_path / "trainer", files), **ASKED, metric="accuracy")
    assert deltas(found) == GAPS
    assert "16 final evaluations" in str(found["notes"])
    other_logs = {name.replace("trainer_state", "log"): text for name, text in files.items()}
    assert "remove one" in refusal(write(tmp_path / "other", other_logs), metric="accuracy")


@pytest.mark.parametrize("settings", [("val", "test"), (0.1, 0.01)])
def test_rows_that_differ_in_a_setting_are_asked_about(settings):
    first = curves().assign(kind=settings[0])
    both = pd.concat([first, first.assign(kind=settings[1], accuracy=0)], ignore_index=True)
    assert asks(both, metric="accuracy")[0] == "where"
    assert deltas(cp.judge(both, **ASKED, metric="accuracy", where=f"kind={settings[0]}")) == GAPS


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_the_name_of_a_tensorboard_download_gives_its_run_and_its_measure(suffix, tmp_path):
    files = {}
    for (arm, seed), run in curves().groupby(["arm", "seed"]):
        for tag, sign in (("val_acc", 1), ("val_loss", -1)):
            curve = pd.DataFrame(
                {"Wall time": 1.9e9, "Step": run["step"], "Value": sign * run["accuracy"]}
            )
            text = curve.to_csv(index=False) if suffix == "csv" else curve.to_json(orient="values")
            files[f"run-{arm}_seed{seed}-tag-{tag}.{suffix}"] = text
    folder = write(tmp_path, files)
    assert asks(folder)[0] == "metric"
    for found in (
        cp.judge(folder, **ASKED, metric="val_acc"),
        cp.judge(folder, **ASKED, pattern="run-{arm}_seed{seed}-tag-val_acc"),
        cp.judge(folder.glob("*val_acc*"), **ASKED),
    ):
        assert (found["verdict"], found["metric"], deltas(found)) == (
            "critical-period",
            "val_acc",
            GAPS,
        )


def test_paths_that_only_count_the_runs_name_no_arm(tmp_path):
    texts = run_files("{}{}").values()
    files = {f"lightning_logs/version_{n}/metrics.csv": text for n, text in enumerate(texts)}
    assert "no arm" in refusal(write(tmp_path, files))


def test_a_loss_that_ends_in_nan_withholds_the_verdict_on_accuracy(tmp_path):
    found = cp.judge(write(tmp_path, trainer_folders(("late", 3))), **ASKED, metric="eval_accuracy")
    assert found["verdict"] is None
    assert mentions(found["reason"], 1, 8, "Late", "diverged")


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("Maze-v0__{0}__{1}__17100{1}{2}296", "*__{arm}__{seed}__*"),
        ("{0}-seed{1}-2031-01-0{1}_12-0{2}-00", "{arm}-seed{seed}-*"),
    ],
)
def test_a_time_stamp_is_not_taken_for_a_seed(name, pattern, tmp_path):
    frame = curves()
    frame["run"] = list(map(name.format, frame["arm"], frame["seed"], frame["arm"].str.len()))
    long = frame[["run", "step", "accuracy"]]
    columns = long.pivot(index="step", columns="run", values="accuracy").reset_index()
    files = {f"{run}/log.csv": its.iloc[:, 1:].to_csv() for run, its in long.groupby("run")}
    for runs in (long, columns, write(tmp_path, files)):
        assert asks(runs)[0] == asks(runs, pattern="{arm}+{seed}")[0] == "pattern"
        assert deltas(cp.judge(runs, **ASKED, pattern=pattern, higher_is_better=True)) == GAPS
    assert "is no pattern" in asks(long, pattern="(?P<arm>.*)")[1]


def test_a_run_whose_every_score_is_nan_has_diverged(tmp_path):
    files = run_files("{}-seed{}.csv")
    del files["late-seed2.csv"]
    files["late-seed2.json"] = '[{"step": 5, "accuracy": NaN}, {"step": 7, "accuracy": NaN}]'
    found = cp.judge(write(tmp_path, files), **ASKED, metric="accuracy")
    assert mentions(found["reason"], 1, 8, "Late", "diverged")
    files["late-seed3.csv"] = "step,accuracy\n10,\n20,\n40,\n"  # as pandas writes NaN
    found = cp.judge(write(tmp_path, files), **ASKED, metric="accuracy")
    assert mentions(found["reason"], 2, 8, "Late", "diverged")


CLEAN = curves().to_csv(index=False)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n").rstrip(),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("late,3,30,63.0", " late ,3,3e1, +63."),
        CLEAN + "early,Mean,10,70\n",
        CLEAN + "Total,,,70\n",
        CLEAN + CLEAN,
        CLEAN + "late,3\n",
        f"My runs\n\n{CLEAN}",
        curves().to_csv(quoting=csv.QUOTE_NONNUMERIC),  # as R writes it
        curves().assign(remark='a "b",\nc').to_csv(index=False),
    ],
    ids=range(11),
)
def test_an_untidy_csv_gives_the_gaps_of_the_clean_one(text, tmp_path):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert deltas(cp.judge(tmp_path / "a.csv", **ASKED)) == deltas(cp.judge(curves(), **ASKED))


def test_lists_of_steps_and_scores_are_read(tmp_path):
    runs = curves().groupby(["arm", "seed"], as_index=False).agg(list).to_dict("records")
    (path := tmp_path / "lists.json").write_text(json.dumps(runs))
    assert deltas(cp.judge(path, **ASKED)) == GAPS
    path.write_text(json.dumps({f"{r.pop('arm')}-seed{r.pop('seed')}": r for r in map(dict, runs)}))
    assert deltas(cp.judge(path, **ASKED)) == GAPS
    path.write_text(json.dumps([{"arm": "a", "seed": 0, "accuracy": [1, 3, 2]}]))
    assert "no steps" in refusal(path)
    runs[2]["accuracy"].pop()
    path.write_text(json.dumps(runs))
    assert mentions(refusal(path), "item 3", "accuracy", "step", "length")


def test_no_column_is_asked_for_that_cannot_exist():
    frame = curves()
    for lacking in (
        frame.drop(columns="seed"),
        frame.drop(columns="seed").rename(columns={"arm": "agent"}),
        frame.groupby(["arm", "step"], as_index=False)["accuracy"].mean(),
        wide("{}", frame[frame["seed"] == 0]),
    ):
        assert mentions(refusal(lacking), "seed", "pair")
    assert mentions(refusal(frame.query("step == 40").drop(columns="step")), "no column", "steps")
    across = frame.pivot(index=["arm", "seed"], columns="step", values="accuracy")
    assert "melt" in refusal(across)
    assert "only the arm 'early'" in refusal(frame.query("arm == 'early'"))
    assert asks(frame.rename(columns={"arm": "agent", "seed": "s"}))[0] == "arm_column"


def tarred():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("early-seed0.csv"))
    return file.getvalue()


EVENTS = b"\x18\0\0\0\0\0\0\0\xa3\x7fK\x22\t\0\0\0\0\0\0\0\0\x1a\rbrain.Event:2"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("log", EVENTS, "TensorBoard"),
        ("runs.zip", zipped({"a/events.out.tfevents.1.box": EVENTS}), "TensorBoard"),
        ("runs.zip", zipped({"model.pt": "x"}), "model.pt"),
        ("runs.zip", zipped(run_files("{}{}.csv"))[:99], "is damaged"),
        ("runs.tar.gz", tarred(), "tar archive"),
        ("a.csv.gz", gzip.compress(b"step,accuracy\n" * 99)[:30], "unfinished gzip"),
        ("a.csv.gz", gzip.compress(gzip.compress(b"a,b")), "gzipped twice"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_cannot_be_read_is_named(name, content, cause, tmp_path):
    assert cause in refusal(write(tmp_path, {name: content}) / name)


def test_a_bad_field_is_placed_in_its_file(tmp_path):
    files = run_files("{}-seed{}.csv") | {"late-seed3.csv": "step,accuracy\n0,1\n10,high\n"}
    message = refusal(write(tmp_path / "runs", files))
    assert mentions(message, "line 3", "runs/late-seed3.csv", "accuracy", "high")


LARGE = b"0" * 600_000


@pytest.mark.parametrize(
    "uploads",
    [
        [("a.csv.gz", gzip.compress(2 * LARGE))],
        [("a.zip", zipped({"a.csv": 2 * LARGE}))],
        [("a.zip", zipped({"a.csv": LARGE, "b.csv.gz": gzip.compress(LARGE)}))],
        [("a.csv", LARGE), ("b.csv", LARGE)],
    ],
)
def test_the_size_limit_holds_for_all_content_unpacked(uploads):
    with pytest.raises(cp.CritperiodError, match=r"\b1 MB"):
        open_uploads(uploads, CURVES, CurveChoices(), megabytes=1)
