"""A small copy of a study or a sweep: all of its numbers, and only chosen weights."""

from collections.abc import Sequence
from pathlib import Path

from critperiod.errors import CritperiodError
from critperiod.spec.typed import parse_numbers
from critperiod.store import records
from critperiod.store.encoding import to_half
from critperiod.store.files import check_folder_name
from critperiod.store.outputs import Files, write_folder
from critperiod.store.study import Checkpoint, Study
from critperiod.store.sweeps import INDEX, Sweep, studies_in
from critperiod.store.writer import encode_document


def select_checkpoints(study: Study, rules: Sequence[str]) -> set[Checkpoint]:
    """Returns the checkpoints that match any rule.

    A rule is `SEEDS[@STEPS[@ARMS]]`, such as `0`, `1-5@600,800` or `0@800@early,late`.
    """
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


def prune(
    stored: Study | Sweep,
    out: Path,
    rules: Sequence[str],
    half: bool = False,
    overwrite: bool = False,
) -> None:
    """Copies a study or a sweep to `out`, with only the weights that `rules` select.

    The rules apply in each cell of a sweep. `half` stores the weights as float16.
    """
    check_folder_name(out.name, "a study")
    if out.resolve() == stored.folder.resolve():
        raise CritperiodError(f"{out} is being read, and would be lost; name another folder")
    kept = {study: select_checkpoints(study, rules) for study in studies_in(stored)}

    def files() -> Files:
        for study, keep in kept.items():
            flags = {"pruned": True, "half": half or study.manifest.half}
            manifest = study.manifest.model_copy(update=flags)
            for path, data in study_files(study, manifest, keep, half):
                yield study.folder.relative_to(stored.folder) / path, data
        if isinstance(stored, Sweep):
            yield Path(INDEX), encode_document(stored.index.model_copy(update={"pruned": True}))

    write_folder(out, files(), overwrite)


def study_files(
    study: Study, manifest: records.Manifest, keep: set[Checkpoint], half: bool = False
) -> Files:
    """Yields the files of a copy of the study, with `manifest` and only the weights in `keep`."""
    yield from run_files(study, keep, half)
    for name, document in (study.documents | {records.MANIFEST: manifest}).items():
        yield Path(name), encode_document(document)


def run_files(study: Study, keep: set[Checkpoint], half: bool = False) -> Files:
    """Yields the files of the finished runs, with only the weights in `keep`."""
    for run, record in study.runs.items():
        dropped = {s for s in record.steps_with_weights if Checkpoint(*run, s) not in keep}
        names = set(map(records.weights_file, dropped))
        files = {}
        for name in (name for name in record.files if name not in names):
            data = study.read(run, name)
            if half and name.endswith(".safetensors"):
                data = to_half(data, run.folder(study.folder) / name)
            yield run.folder(Path()) / name, data
            files[name] = records.checksum(data)
        smaller = record.model_copy(update={"files": files})
        yield run.folder(Path()) / records.RUN_RECORD, encode_document(smaller)
