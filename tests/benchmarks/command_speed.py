"""Time the commands that train nothing, each in a new process, beside an import of pandas.

The baseline is the least that any program takes which makes a data frame. The commands see only the
shipped studies.
"""

import csv
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import permutations, product
from pathlib import Path

from critperiod.findings.user_curves import EXAMPLE

COMMANDS = (
    "--help",
    "studies",
    "export paper",
    "power paper",
    "audit pairs.csv",
    "report paper --out paper-report",
    "report deprivation --out deprivation-report",
    "report confounded --out catt-report",
    "report paper-map --out sweep-report",
    "judge curves.csv --arms sharp,blur --readings 1280,2240,3200 --smallest-gap 0.01 --out judged",
    "lesson --out lesson.html",
)


def seconds(folder, *arguments):
    """Runs Python, and returns the time on the clock and the processor's time."""
    environment = os.environ | {"CRITPERIOD_HOME": str(folder / "home")}
    command = [sys.executable, *arguments]
    before, start = os.times(), time.perf_counter()
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    clock, after = time.perf_counter() - start, os.times()
    user = after.children_user - before.children_user
    return clock, user + after.children_system - before.children_system


def write_pairs(path):
    """Writes 240 captions, each with a foil that swaps its colors."""
    colors = permutations(("red", "blue", "green", "black", "white"), 2)
    things = permutations(("dog", "cat", "car", "cup"), 2)
    rows = [
        (f"a {color} {thing} and a {other} {rest}", f"a {other} {thing} and a {color} {rest}")
        for (color, other), (thing, rest) in product(colors, things)
    ]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("caption", "foil"), *rows])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_pairs(folder / "pairs.csv")
        shutil.copy(EXAMPLE, folder / "curves.csv")
        _, baseline, _ = sorted(seconds(folder, "-c", "import pandas") for _ in range(3))
        times = {"import pandas": baseline}
        times["import critperiod"] = seconds(folder, "-c", "import critperiod")
        for command in COMMANDS:
            times[command] = seconds(folder, "-m", "critperiod", *command.split())
    for command, (clock, cpu) in times.items():
        ratio = clock / baseline[0]
        print(f"{command[:44]:44}{clock:5.2f} s ({cpu:.2f} CPU s), {ratio:4.1f} times the import")
