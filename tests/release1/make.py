"""Makes `data/` with release 1, which is commit 25f3cbd. From the repository's root:

    old=$(mktemp -d) && git archive 25f3cbd | tar -x -C "$old"
    PYTHONPATH="$old:$old/tests:tests" .venv/bin/python tests/release1/make.py [PART ...]

A PART is one of `PARTS` below; the default is all of them. Run it to record something more, never
to make a test pass: users have what release 1 wrote. Floats round differently on another
processor, and `starts` only runs on one that rounds like the one that trained the shipped studies.
"""

import contextlib
import io
import json
import os
import shutil
import sys
import tempfile
import tomllib
from hashlib import sha256
from pathlib import Path
from urllib.parse import parse_qsl
from zipfile import ZIP_DEFLATED, ZipFile

from release1.calls import CALLS
from release1.designs import designed_name, shown_name
from release1.recorded import DATA, pin, restore

import critperiod as cp
from critperiod.cli.main import app
from critperiod.spec.files import dump_spec, preset_names
from critperiod.training import jobs

# Release 1 gave a meaning to the names `therapy`, `blocks`, `tail` and `extension`.
GRAY = """
name = "gray"
title = "A tiny deprivation"
seeds = "0-2"
contrasts = [["early", "late"], ["therapy", "late"]]
matched = [["early", "late"]]
readings = { blocks = 4, tail = 6, extension = 8 }
model = { width = 4, layers = 1, heads = 2, mlp = 4 }
training = { batch = 8, rate = 0.03 }
evaluation.splits = ["held-out"]
evaluation.foils = ["color", "order-free"]
evaluation.groups = 8
evaluation.curve_groups = 4
causal_tests = [{ reading = "tail", donor = "early", recipient = "late" }]

[streams]
color = { foils = ["role"] }
grayscale = { foils = ["role"], grayscale = true }
therapy = { foils = ["color"] }

[arms]
early.phases = [
  { name = "color", streams = ["color"], steps = 2 },
  { name = "grayscale", streams = ["grayscale"], steps = 2 },
  { name = "tail", streams = ["color"], steps = 2 },
  { name = "extension", streams = ["color"], steps = 2 },
]
late.phases = [
  { name = "grayscale", streams = ["grayscale"], steps = 2 },
  { name = "color", streams = ["color"], steps = 2 },
  { name = "tail", streams = ["color"], steps = 2 },
  { name = "extension", streams = ["color"], steps = 2 },
]
therapy.phases = [
  { name = "grayscale", streams = ["grayscale"], steps = 2 },
  { name = "color", streams = ["color"], steps = 2, reverse = true },
  { name = "tail", streams = ["color"], steps = 2 },
  { name = "therapy", streams = ["therapy"], steps = 2 },
]
"""
# It also gave one to any override of `mlp`.
BIASED = """
name = "biased"
seeds = "0"
contrasts = [["catt", "wide"]]
matched = [["wide", "catt"]]
readings = { training = 3 }
primary = { reading = "training", metric = "one_sided", split = "rare" }
model = { width = 4, layers = 2, heads = 2, mlp = 4 }
training = { batch = 8, rate = 0.03, schedule = "cosine" }
evaluation = { splits = ["common", "rare"], foils = ["color"], groups = 8, curve_groups = 4 }
streams.biased = { foils = ["color", "shape"], bias = 0.7 }

[world]
held_out = []
common = ["red circle", "green square", "blue triangle", "yellow cross"]

[arms.wide]
model = { mlp = 7 }
phases = [{ name = "biased", streams = ["biased"], steps = 3 }]

[arms.catt]
model = { catt = { dictionary = 4 } }
phases = [{ name = "biased", streams = ["biased"], steps = 3 }]
"""

# Run in `data/` with `home.zip` restored, with `--json`.
JSON_COMMANDS = [
    "report gray",
    "report biased",
    "report paper",
    "report deprivation",
    "report head-start",
    "report paper-onset",
    "intervene paper --arm late --seed 0 --step 600 --layers 0,1,2 --source zero --strength 1",
    "intervene paper --arm early --seeds 0-1 --step 800 --layers 0 --source donor --strength 0.5"
    " --heads 0,3 --words 0,3 --split seen --foil role --donor-arm early --donor-seed 4"
    " --donor-step 600 --device cpu",
    "intervene gray --seeds all --step 8 --source partner",
    "intervene gray --arm therapy --seed 2 --step 6",
    "audit pairs.json",
    "score scores.csv",
    "score scores.jsonl",
]

CHOICES = [
    "",
    "block=50",
    "block=10000",
    "other=70",
    "tail=30",
    "extension=0",
    "extension=1",
    "extension=75",
    "block=1&other=1&tail=1&extension=2",
    "block=10000&other=10000",
    "onsets=0,100",
    "onsets=40,130",
    "onsets=0,50,200",
    "onsets=0-11",
    "onsets=0-12",
    "onsets=7",
    "onsets=0,9000",
    "deprived=block",
    "deprived=other",
    "deprived=block&onsets=0,20,90&foils=shape",
    "foils=shape",
    "foils=color,shape",
    "foils=role",
    "foils=none",
    "held_out=none",
    "held_out=red square,blue cross",
    "held_out=red circle,red square,red triangle,red cross",
    "rate=0.003",
    "schedule=cosine",
    "schedule=constant",
    "layers=1",
    "width=16&heads=2",
    "mlp=128",
    "width=192&layers=8&heads=8&mlp=512",
    "catt=1",
    "catt=0",
    "catt=1&width=24&layers=2&mlp=32",
    "block=90&held_out=none&foils=color,shape&rate=0.01&schedule=cosine&width=32&layers=2",
    "block=120&other=80&tail=40&extension=61&onsets=10,80&rate=0.0003&heads=1&catt=1",
]


def command(line):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        app(line.split(), standalone_mode=False)
    return out.getvalue()


def save(name, answers):
    """One line for each answer."""
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in answers.items())
    (DATA / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def studies():
    gray, biased = (cp.StudySpec.parse(tomllib.loads(text)) for text in (GRAY, BIASED))
    finished = [cp.run(spec, device="cpu", workers=1) for spec in (gray, biased)]

    def interrupt(done, _):
        if done:
            raise KeyboardInterrupt

    unfinished = cp.StudySpec.parse(gray.model_dump() | {"name": "unfinished", "seeds": "0"})
    with contextlib.suppress(KeyboardInterrupt):
        cp.run(unfinished, device="cpu", workers=1, on_progress=interrupt)
    jobs.submit(unfinished, "0", "cpu")
    jobs.stop("unfinished")  # long before its process has loaded torch
    assert not cp.open_study("unfinished").seeds

    with ZipFile(DATA / "home.zip", "w", ZIP_DEFLATED) as packed:
        for path in sorted(filter(Path.is_file, Path("home").rglob("*"))):
            packed.write(path, path.relative_to("home"))
    (DATA / "gray.toml").write_text(dump_spec(gray))
    command("prune gray --out pruned/gray --keep 1@8@therapy")
    command("share pruned/gray")
    shutil.copy("gray.critperiod.zip", DATA)

    scores = {}
    for study in finished:
        (DATA / f"{study.name}-metrics.csv").write_text(command(f"export {study.name} --one-sided"))
        (DATA / f"{study.name}-layers.csv").write_text(command(f"export {study.name} --layers"))
        scores[study.name] = [
            [*checkpoint, cp.Lab(study, *checkpoint).scores()[0].ravel().tolist()]
            for checkpoint in study.checkpoints
        ]
    save("checkpoints", pin(scores))


def commands():
    restore("home")
    with contextlib.chdir(DATA):
        answers = {line: json.loads(command(f"{line} --json")) for line in JSON_COMMANDS}
        (DATA / "pairs-rows.csv").write_text(command("audit pairs.json --rows"))
    save("commands", {line: pin(answer) for line, answer in answers.items()})
    command("export-groups paper --split seen --foil role --count 3 --size 32 --out groups")
    shutil.copy("groups/examples.jsonl", DATA)
    shutil.copy("groups/images/ex_2_img_1.png", DATA)


def calls():
    save("calls", {name: pin(call()) for name, call in CALLS.items()})


def designs():
    """Each name is read off the page, for each preset that has the controls."""
    table = {query: {} for query in CHOICES}
    for preset in preset_names():
        spec, absent = cp.load_spec(preset), set()
        if "blocks" not in spec.readings:
            absent |= {"other", "tail", "extension", "onsets", "deprived"}
        if any(stream.grayscale for stream in spec.streams.values()):
            absent.add("deprived")
        if any("catt" in arm.model for arm in spec.arms.values()):
            absent.add("catt")
        for query in CHOICES:
            if absent.isdisjoint(dict(parse_qsl(query))):
                table[query][preset] = shown_name(preset, query)
                assert table[query][preset] == designed_name(preset, query), (preset, query)
    save("designs", table)


def starts():
    """A digest of each shipped study's hashes, but for the two that were trained again."""
    digests = {}
    for name in sorted({*cp.list_studies()} - {"confounded", "paper-catt"}):
        study = cp.open_study(name)
        hashes = (
            run.initial_hash + run.multiset_hash + run.order_hash
            for _, run in sorted(study.runs.items())
        )
        digests[name] = sha256("".join(hashes).encode()).hexdigest()
    save("shipped", digests)


PARTS = {part.__name__: part for part in (studies, commands, calls, designs, starts)}

if __name__ == "__main__":
    if (Path(cp.__file__).parents[1] / "tests" / "release1").exists():
        sys.exit(f"{cp.__file__} is not release 1; see the top of this file")
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            os.environ["CRITPERIOD_HOME"] = str(Path(scratch, "home"))
            PARTS[part]()
