"""A small copy of a study: all of its numbers, and only chosen weights."""

from collections.abc import Sequence
from pathlib import Path

from critperiod.errors import CritperiodError
from critperiod.spec.numbers import parse_numbers
from critperiod.store import records
from critperiod.store.access import attempt_to
from critperiod.store.atomic import write_atomically
from critperiod.store.names import check_folder_name
from critperiod.store.study import Checkpoint, Study
from critperiod.store.weights import to_half
from critperiod.store.writer import write_document


def select_checkpoints(study: Study, rules: Sequence[str]) -> set[Checkpoint]:
    """A rule is `SEEDS[@STEPS[@ARMS]]`, such as `0`, `1-5@600,800` or `0@800@early,late`."""
    chosen: set[Checkpoint] = set()
    for rule in rules:
        seeds, steps, arms = (*rule.split("@", 2), "", "")[:3]
        matches = {
            checkpoint
            for checkpoint in study.checkpoints
            if checkpoint.seed in parse_numbers(seeds)
            and (not steps or checkpoint.step in parse_numbers(steps, "steps"))
            and (not arms or checkpoint.arm in arms.split(","))
        }
        if not matches:
            raise CritperiodError(f"{study.name} has no weights that match {rule!r}")
        chosen |= matches
    return chosen


def prune(study: Study, out: Path, keep: set[Checkpoint], half: bool = False) -> None:
    """`half` stores the weights as float16."""
    check_folder_name(out.name, "a study")
    with attempt_to(f"write to {out}"):
        if out.exists() and (out.is_file() or any(out.iterdir())):
            raise CritperiodError(f"{out} exists already; choose a new folder")
    for checkpoint in keep if half else ():  # refuse before anything is written
        run, name = records.RunId(*checkpoint[:2]), records.weights_file(checkpoint.step)
        to_half(study.read(run, name), run.folder(study.folder) / name)
    copy_runs(study, out, keep, half)
    for name, document in study.documents.items():
        write_document(out / name, document)
    marks = {"pruned": True, "half": half or study.manifest.half}
    write_document(out / records.MANIFEST, study.manifest.model_copy(update=marks))


def copy_runs(study: Study, out: Path, keep: set[Checkpoint], half: bool = False) -> None:
    for run, record in study.runs.items():
        dropped = {s for s in record.steps_with_weights if Checkpoint(*run, s) not in keep}
        names = set(map(records.weights_file, dropped))
        files = {}
        for name in (name for name in record.files if name not in names):
            data = study.read(run, name)
            if half and name.endswith(".safetensors"):
                data = to_half(data, run.folder(study.folder) / name)
            write_atomically(run.folder(out) / name, data)
            files[name] = records.checksum(data)
        smaller = record.model_copy(update={"files": files})
        write_document(run.folder(out) / records.RUN_RECORD, smaller)
