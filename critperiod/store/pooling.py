"""Several people's seeds of one design, joined into one study."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from critperiod.errors import CritperiodError
from critperiod.spec.files import changed_fields, design_digest
from critperiod.spec.overrides import with_fields
from critperiod.spec.typed import format_numbers
from critperiod.store import records
from critperiod.store.archive import SUFFIX, portable_manifest, unpack_study
from critperiod.store.catalog import (
    check_one_meaning,
    folder_named,
    open_study,
    possible_folders,
    user_folder,
    user_studies,
)
from critperiod.store.files import attempt_to, retry_if_denied
from critperiod.store.outputs import scratch_in, write_files
from critperiod.store.prune import run_files
from critperiod.store.records import Manifest
from critperiod.store.study import Study
from critperiod.store.writer import write_document

StudyReference = str | Path | Study


class _PoolMember(NamedTuple):
    source: str  # what messages call it
    study: Study
    manifest: Manifest


def pool(sources: StudyReference | Iterable[StudyReference]) -> Study:
    """Joins several people's seeds of one design into one study, which is added to yours.

    The result is named after its content, so pooling again replaces nothing.

    Args:
        sources: A shared file, a study (also by its name or folder), or a folder that holds such
            files and studies; or a list of these.

    Returns:
        A `Study` with every run's scores and probes. It has no weights, and so no causal tests.

    Raises:
        CritperiodError: If a seed occurs twice, the designs differ, a seed is unfinished, or a
            source is damaged or a sweep. The message names the source.

    Example:
        >>> import critperiod as cp
        >>> cp.pool(["ann.critperiod.zip", "bo.critperiod.zip"]).seeds  # doctest: +SKIP
        [101, 102]
    """
    given = sources if isinstance(sources, Iterable) and not isinstance(sources, str) else [sources]
    found = [each for source in given for each in _contents(source)]
    if not found:
        raise CritperiodError("give something to pool: shared files, studies, or a folder of them")
    with attempt_to(f"pool into {user_studies()}"), scratch_in(user_studies()) as scratch:
        parts = [_open(each, scratch / str(index)) for index, each in enumerate(found)]
        _check_designs(parts)
        _check_seeds(parts)
        manifest = _joined(parts)
        staged = scratch / "pool"
        folder = user_folder(manifest.spec.name)
        if not folder.exists():
            files = (file for part in parts for file in run_files(part.study, keep=set()))
            write_files((staged / path, data) for path, data in files)
            write_document(staged / records.MANIFEST, manifest)
            retry_if_denied(lambda: staged.rename(folder))
    return Study(folder)


def _contents(source: StudyReference) -> Sequence[Path | Study]:
    """Returns the studies in a source, and the paths of the shared files in it."""
    if not isinstance(source, str | Path):
        return [open_study(source)]
    path = Path(source)
    with attempt_to(f"read {path}"):
        if path.suffix.lower() == ".zip":
            return [path]
        if not (path.is_dir() or folder_named(str(source))):
            raise CritperiodError(f"{source} is not a folder, a shared file or a study's name")
        if not path.is_dir() or (path / records.MANIFEST).exists():
            return [open_study(source)]
        if isinstance(source, str):
            check_one_meaning(source, [*possible_folders(source), path])
        # Downloading may add " (1)" to a file's name, or unpack it into a folder.
        inside = [
            Study(each) if each.is_dir() else each
            for each in sorted(path.glob("[!.]*"))
            if each.suffix.lower() == ".zip" or (each / records.MANIFEST).exists()
        ]
    if not inside:
        raise CritperiodError(f"{path} holds no study, and no file that ends in {SUFFIX}")
    return inside


def _open(found: Path | Study, scratch: Path) -> _PoolMember:
    if isinstance(found, Study):
        return _PoolMember(str(found.folder), found, portable_manifest(found))
    with attempt_to(f"read {found}"), found.open("rb") as file:
        study = unpack_study(file, str(found), scratch)
    if not isinstance(study, Study):
        raise CritperiodError(f"{found} holds a sweep, and only studies can be pooled")
    return _PoolMember(str(found), study, portable_manifest(study))


def _check_designs(parts: Sequence[_PoolMember]) -> None:
    """Refuses a design that differs from the commonest, so as to blame the odd one out."""
    designs = [design_digest(part.manifest.spec) for part in parts]
    usual = parts[designs.index(Counter(designs).most_common(1)[0][0])]
    for part in parts:
        changed = changed_fields(usual.manifest.spec, part.manifest.spec)
        if part.manifest.deficits != usual.manifest.deficits:
            changed.append("deficit function")
        if part.manifest.fisher_streams != usual.manifest.fisher_streams:
            changed.append("the examples of their Fisher traces")
        if changed:
            raise CritperiodError(
                f"{part.source} has another design than {usual.source}: they differ in "
                f"{', '.join(changed)}. Only one design can be pooled, so take it out."
            )


def _check_seeds(parts: Sequence[_PoolMember]) -> None:
    holders: dict[int, _PoolMember] = {}
    for part in parts:
        study = part.study
        if not study.runs or len(study.runs) < len(study.seeds) * len(study.spec.arms):
            raise CritperiodError(
                f"{part.source} has not finished every arm of its seeds. Finish its training, or "
                "take it out."
            )
        for seed in study.seeds:
            if (holder := holders.setdefault(seed, part)) is not part:
                raise CritperiodError(
                    f"seed {seed} is in both {holder.source} and {part.source}. A seed may count "
                    "only once, so take one of them out."
                )


def _joined(parts: Sequence[_PoolMember]) -> Manifest:
    manifests = [part.manifest for part in parts]
    spec = manifests[0].spec
    runs = {run: record for part in parts for run, record in part.study.runs.items()}
    tables = [
        (run, name, digest)
        for run, record in runs.items()
        for name, digest in record.files.items()
        if name.endswith(".csv")
    ]
    content = records.checksum(f"{design_digest(spec)} {sorted(tables)}".encode())
    name = f"{spec.name[:34]}-pool-{content[:8]}"
    seeds = format_numbers(run.seed for run in runs)
    return Manifest(
        format=manifests[0].format,
        spec=with_fields(spec, {"name": name, "seeds": seeds}),
        stacks=[stack for manifest in manifests for stack in manifest.stacks],
        compiled=sorted(run for manifest in manifests for run in manifest.compiled),
        finished=sorted(runs),
        pruned=True,
        deficits=manifests[0].deficits,
        deficit_samples={k: v for each in manifests for k, v in each.deficit_samples.items()},
        fisher_streams=manifests[0].fisher_streams,
    )
