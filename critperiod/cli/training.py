"""The commands that train, and those that ask how long that takes or how many pairs it needs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from critperiod.cli.common import (
    DeviceOption,
    JsonOption,
    StudyArgument,
    note,
    print_json,
    print_text,
    progress_bar,
)
from critperiod.errors import CritperiodError

if TYPE_CHECKING:
    from critperiod.store.study import Study

OutOption = Annotated[Path | None, typer.Option(help="Default: among your studies.")]
WorkersOption = Annotated[int | None, typer.Option(help="Default: one for each core.")]
SchedulerOption = Annotated[str | None, typer.Option(help="A Dask scheduler's address.")]
CompileOption = Annotated[
    Literal["auto", "on", "off"], typer.Option(help="auto compiles when the work repays it.")
]

commands = typer.Typer()


@commands.command()
def run(
    study: Annotated[str, typer.Argument(help="A preset, a TOML file or an existing study.")],
    seeds: Annotated[str | None, typer.Option(help="Such as 100-105. Default: the spec's.")] = None,
    out: OutOption = None,
    device: DeviceOption = "auto",
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    compile: CompileOption = "auto",
) -> None:
    """Train a study. The same command again resumes, or adds seeds."""
    from critperiod.training import runner

    options = {"device": device, "workers": workers, "scheduler": scheduler, "compile": compile}
    _train(runner.run, study, out, seeds=seeds, **options)


def _treatment(text: str) -> Any:
    """Returns an option that `--help` lists under "The treatment"."""
    return typer.Option(help=text, rich_help_panel="The treatment")


@commands.command()
def fork(
    study: StudyArgument,
    arm: Annotated[str | None, typer.Option(help="The arm to treat. Default: all go on.")] = None,
    step: Annotated[int | None, typer.Option(help="Where to fork. Default: the end.")] = None,
    steps: Annotated[int, typer.Option(help="Updates from there.")] = 100,
    seeds: Annotated[str | None, typer.Option(help="Default: all with weights.")] = None,
    out: OutOption = None,
    task: Annotated[str | None, typer.Option(help="Learn another: match, caption, answer.")] = None,
    stream: Annotated[str | None, _treatment("One of the study's streams.")] = None,
    foils: Annotated[str | None, _treatment("Other foils, such as color,shape.")] = None,
    color_loss: Annotated[float | None, _treatment("0 to 1, which is gray.")] = None,
    colors_permuted: Annotated[bool | None, _treatment("Red shows as green, and so on.")] = None,
    blur: Annotated[float | None, _treatment("In pixels.")] = None,
    noise: Annotated[float | None, _treatment("0 to 1.")] = None,
    examples: Annotated[int | None, _treatment("So many, over and over.")] = None,
    bias: Annotated[float | None, _treatment("Toward usual colors, 0 to 1.")] = None,
    relation_bias: Annotated[float | None, _treatment("Toward usual arrangements.")] = None,
    rate: Annotated[float | None, _treatment("A constant rate; also without --arm.")] = None,
    schedule: Annotated[str | None, _treatment("constant, or restart for a new cosine.")] = None,
    decay: Annotated[str | None, _treatment("Such as 1, or embedding=15,layer0=1.")] = None,
    frozen: Annotated[str | None, _treatment("Such as embedding,layer0; or none.")] = None,
    shrink: Annotated[float | None, _treatment("First multiply the weights by this,")] = None,
    perturb: Annotated[float | None, _treatment("and add this much of fresh ones.")] = None,
    reweight: Annotated[bool | None, _treatment("Count rare examples for more.")] = None,
    device: DeviceOption = "auto",
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    compile: CompileOption = "auto",
) -> None:
    """Train on from a checkpoint: a treated arm beside an untreated twin, or all arms as before."""
    from critperiod.findings.provenance import describe_parent
    from critperiod.findings.treatments import Recovery
    from critperiod.training import forks

    # An empty text is passed on as it is, for the spec to refuse.
    given: dict[str, object] = {
        "foils": _items(foils) if foils else foils,
        "color_loss": color_loss,
        "colors_permuted": colors_permuted,
        "blur": blur,
        "noise": noise,
        "examples": examples,
        "bias": bias,
        "relation_bias": relation_bias,
        "task": task,
        "rate": rate,
        "schedule": schedule,
        "decay": _decay_by_part(decay) if decay else decay,
        "frozen": [part for part in _items(frozen) if part != "none"] if frozen else frozen,
        "shrink": shrink,
        "perturb": perturb,
        "reweight": reweight,
    }
    given = {name: value for name, value in given.items() if value is not None}
    given |= {"device": device, "workers": workers, "scheduler": scheduler, "compile": compile}
    result = _train(
        forks.fork, study, arm, step, steps=steps, stream=stream, seeds=seeds, out=out, **given
    )
    print_text(f"{result.spec.description} {describe_parent(result.spec)}")
    if arm and not task:
        recovery = Recovery(result)
        for paragraph in (str(recovery), *recovery.details()):
            print_text(f"\n{paragraph}")


def _decay_by_part(text: str) -> dict[str, str]:
    """Reads `embedding=15,layer0=1`. An amount without a part is for all parts."""
    items = (item.rpartition("=") for item in _items(text))
    return {part or "all": amount for part, _, amount in items}


def _items(text: str) -> list[str]:
    return text.replace(" ", "").split(",")


@contextmanager
def _progress_options() -> Iterator[tuple[dict[str, Any], list[str]]]:
    """Yields the callbacks of `run` that feed a progress bar, and the notes they gather.

    The notes are printed only afterwards, so that a failure leaves one message.
    """
    notes: list[str] = []
    with progress_bar() as show:

        def count(done: int, total: int) -> None:
            show(notes[-1] if notes and done < total else "Finishing", done, total)

        show("Starting", 0, 1)
        yield {"on_progress": count, "on_note": notes.append, "on_stage": show}, notes


def _train(train: "Callable[..., Study]", *arguments: object, **options: object) -> "Study":
    """Calls `train` with a progress bar, and prints its notes and where the study is."""
    from critperiod.findings.provenance import describe_flags

    with _progress_options() as (callbacks, notes):
        study = train(*arguments, **options, **callbacks)
    for text in notes:
        note(text)
    print_text(f"{len(study.runs)} finished runs in {study.folder}")
    if study.flagged:
        note(describe_flags(study.flagged))
    return study


@commands.command()
def sweep(
    study: Annotated[
        str, typer.Argument(help="A preset, a TOML file, a study, or a sweep to go on with.")
    ],
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD=VALUES",
            help="Up to four times: training.rate=0.0003,0.001 or phases.tail.steps=100,200.",
        ),
    ] = None,
    fixed: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="FIELD=VALUE", help="For all cells. Can be repeated."),
    ] = None,
    arms: Annotated[str | None, typer.Option(help="Keep only these, as early,late.")] = None,
    seeds: Annotated[str | None, typer.Option(help="For each cell. Default: the spec's.")] = None,
    out: OutOption = None,
    device: DeviceOption = "auto",
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    compile: CompileOption = "auto",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="State the size and time, and train nothing.")
    ] = False,
) -> None:
    """Train a study for each combination of some fields' values. The same command resumes."""
    from critperiod.findings.finding import plain
    from critperiod.findings.sweep import VerdictMap
    from critperiod.spec.typed import parse_setting
    from critperiod.store.sweeps import index_for
    from critperiod.training.runner import check_options
    from critperiod.training.sweeps import describe_plan, resolve_sweep, train_sweep

    settings = {field: parse_setting(text, field) for field, text in _by_field("--set", fixed)}
    spec, folder = resolve_sweep(study, dict(_by_field("--vary", vary)), out, seeds, settings, arms)
    spec = index_for(folder, spec).spec  # with the values and seeds that the folder holds
    check_options(device, workers, scheduler, compile)
    plan = describe_plan(spec, folder)
    for axis in spec.axes:
        print_text(f"{axis.field}: {', '.join(axis.labels)}")
    print_text(f"seeds: {spec.study.seeds}\n{plan}")
    if dry_run:
        return
    with _progress_options() as (options, _):
        options |= {
            "device": device,
            "workers": workers,
            "scheduler": scheduler,
            "compile": compile,
        }
        result = train_sweep(spec, folder, **options)
    print_text(f"{plain(str(VerdictMap(result)))}\nThe sweep is in {result.folder}")
    tried = {cell.name for cell in spec.cells() if cell.study}
    if failed := [cell for cell in result.cells if cell.error and cell.name in tried]:
        raise CritperiodError(
            f"{len(failed)} of {len(tried)} cells failed, and the same command tries them "
            f"again. The first, with {failed[0].spec.title}: {failed[0].error}"
        )


def _by_field(option: str, given: list[str] | None) -> list[tuple[str, str]]:
    """Splits each FIELD=VALUE that was given after `option`, and refuses a field twice."""
    texts: dict[str, str] = {}
    for each in given or []:
        field, equals, text = (part.strip() for part in each.partition("="))
        if not equals:
            raise CritperiodError(f"{option} {each}: write FIELD=VALUE, as training.rate=0.001")
        if field in texts:
            raise CritperiodError(f"{field}: it is given twice after {option}")
        texts[field] = text
    return list(texts.items())


@commands.command()
def power(
    study: StudyArgument,
    pairs: Annotated[str, typer.Option(help="The sizes of study to try.")] = "6,12,20,40",
    as_json: JsonOption = False,
) -> None:
    """Estimate how often more or fewer seed pairs would give a study's verdict."""
    from critperiod.findings import power as resampling
    from critperiod.spec.typed import parse_numbers

    found = resampling.power(study, parse_numbers(pairs, "pairs"))
    if as_json:
        print_json(found)
    else:
        print_text(resampling.power_markdown(found))


@commands.command()
def bench(as_json: JsonOption = False) -> None:
    """Time training and effect maps against plain baselines, on one thread."""
    from critperiod.bench.speed import measure

    results = measure()
    if as_json:
        print_json(results)
    else:
        for name, value in results.items():
            print_text(f"{name:28}{'cannot compile' if value is None else f'{value:11.2f}'}")
