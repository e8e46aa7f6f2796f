"""A sweep before it trains: who will do the work, how much there is, and whether to compile."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import joblib

from critperiod.analysis.notation import counted
from critperiod.analysis.paired import MIN_PAIRS
from critperiod.spec.layout import parameter_count
from critperiod.spec.sweep import SweepSpec
from critperiod.store.sweeps import Cell, index_for, read_cell
from critperiod.training.compile_choice import Compile
from critperiod.training.duration import Work, describe_seconds, forecast_in_turn, will_compile
from critperiod.training.pools import cluster_pool
from critperiod.training.runner import check_options


class Workforce(NamedTuple):
    workers: int
    kind: str  # cpu, cluster, or a GPU's name


def find_workforce(
    device: str, workers: int | None = None, scheduler: str | None = None
) -> Workforce:
    """Also refuses, once, what every cell would refuse."""
    check_options(workers)
    if scheduler:
        with cluster_pool(scheduler) as pool:
            return Workforce(pool.workers, "cluster")
    if device != "cpu":
        from critperiod.model.device import choose_device  # importing torch takes a second or two

        device = choose_device(device)
    return Workforce(workers or joblib.cpu_count(only_physical_cores=True), device)


def describe_plan(
    spec: SweepSpec,
    folder: Path,
    force: Workforce,
    compile: Compile = "auto",
    watched: bool = False,
) -> str:
    """Its size, and the time and disk space that it still needs. Refuses a folder that is taken."""
    spec = index_for(folder, spec).spec
    cells = [read_cell(folder, cell) for cell in spec.cells()]
    runs, updates = sum(len(c.spec.runs) for c in cells), sum(c.spec.updates for c in cells)
    size = f"{counted(len(cells), 'cell')}, {counted(runs, 'run')}, {updates:,} updates."
    if misfits := sum(not cell.spec.study for cell in cells):
        size += f" The values of {counted(misfits, 'cell')} do not fit together."
    if len(spec.seeds) < MIN_PAIRS:
        size += f" With under {MIN_PAIRS} seeds, no cell gets a verdict."
    work = list(_work(cells).values())
    if not (left := sum(len(missing) for _, missing in work)):
        return f"{size} Every run is trained already."
    time = describe_seconds(forecast_in_turn(work, force.workers, None, compile, watched))
    cores = f"on {counted(force.workers, 'core')}"
    places = {"cpu": cores, "cluster": f"{cores} like this machine's"}
    place = places.get(force.kind, f"{cores}, and not known for a GPU")
    megabytes = max(1, round(sum(map(_weight_bytes, work)) / 1e6))
    rest = f" for the {counted(left, 'run')} left" if left < runs else ""
    return f"{size} Estimate{rest}: {time} {place}; {megabytes:,} MB of weights."


def repay_compiling_together(cells: list[Cell], force: Workforce) -> set[str]:
    """The new cells that repay compiling only together. A run weighs just its own updates."""
    work = _work([cell for cell in cells if not cell.study])
    together = will_compile(list(work.values()), force.workers, "auto")
    return {
        name
        for name, compiles in zip(work, together, strict=True)
        if compiles and not will_compile([work[name]], force.workers, "auto")[0]
    }


def _work(cells: list[Cell]) -> dict[str, Work]:
    return {
        cell.name: (cell.spec.study, missing)
        for cell in cells
        if cell.spec.study and (missing := cell.missing_runs())
    }


def _weight_bytes(work: Work) -> int:
    spec, runs = work
    return sum(
        4 * parameter_count(spec.model_of(arm)) * len(spec.kept_steps(arm)) * count
        for arm, count in Counter(run.arm for run in runs).items()
    )
