"""Time the verdict on curves in each usual shape, beside pandas' bare reading of the same files."""

import csv
import shutil
import statistics
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from critperiod import CritperiodError, judge
from critperiod.curves.choices import CURVES

MILLION = 1_000_000


def cpu_seconds(work, *arguments):
    """Returns the median of 3 times."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work(*arguments)
        times.append(time.process_time() - start)
    return statistics.median(times)


def curves(rows):
    row = np.arange(rows)
    scores = (0.6 - 0.1 * (row % 2) + np.random.default_rng(0).random(rows) / 100).round(6)
    runs = {"arm": np.where(row % 2, "late", "early"), "seed": row // 2 % 10, "step": row // 20}
    return pd.DataFrame(runs | {"accuracy": scores})


def verdict(path):
    return judge(path, arms="early,late", readings="50,100,199", smallest_gap=0.01)


def refusal(path):
    with suppress(CritperiodError):
        verdict(path)
        raise AssertionError("it was not refused")


def shapes(folder):
    """Writes the files, and yields a title, the path to judge, and how pandas reads the same."""

    def as_csv(table, read_options=None, **options):
        table.to_csv(path := folder / "curves.csv", **{"index": False} | options)
        return path, partial(pd.read_csv, path, **read_options or {})

    table = curves(MILLION)
    yield "A million clean rows", *as_csv(table)
    yield "Quoted, as R writes them", *as_csv(table, index=True, quoting=csv.QUOTE_NONNUMERIC)
    german = {"sep": ";", "decimal": ","}
    yield "With semicolons and decimal commas", *as_csv(table, german, **german)
    table["run"] = table["arm"] + "-seed" + table["seed"].astype(str)
    wide = table.pivot(index="step", columns="run", values="accuracy")
    yield "A column for each of 20 runs", *as_csv(wide, index=True)
    (runs := folder / "runs").mkdir()
    for name, run in table.groupby("run"):
        run[["step", "accuracy"]].to_csv(runs / f"{name}.csv", index=False)

    def read_each():
        return pd.concat(map(pd.read_csv, runs.iterdir()))

    yield "A file for each of 20 runs", runs, read_each
    yield "Those in a ZIP file", shutil.make_archive(runs, "zip", runs), read_each
    curves(MILLION // 4).to_json(path := folder / "curves.jsonl", orient="records", lines=True)
    yield "250,000 JSON lines", path, partial(pd.read_json, path, lines=True)
    yield "4,000 clean rows", *as_csv(curves(4000))


def compare(title, work, path, read):
    ours, peer = cpu_seconds(work, path), cpu_seconds(read)
    print(f"{title:36}{ours:5.2f} CPU s, {ours / peer:4.1f} times pandas' reading ({peer:.3f} s)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for title, path, read in shapes(Path(folder)):
            compare(title, verdict, path, read)
        path = Path(folder, "long.csv")
        path.write_text("arm,seed,step,accuracy\n" + "early,1,5,0.5\n" * (CURVES.max_rows + 1))
        compare("Refusing one row past the limit", refusal, path, partial(pd.read_csv, path))
