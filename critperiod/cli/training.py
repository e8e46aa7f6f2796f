"""The commands that train."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from critperiod.cli.common import (
    DeviceOption,
    JsonOption,
    StudyArgument,
    note,
    print_json,
    print_text,
)
from critperiod.cli.running import (
    CompileOption,
    OutOption,
    SchedulerOption,
    WorkersOption,
    training_bar,
)

if TYPE_CHECKING:
    from critperiod.store.study import Study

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

    how = {"device": device, "workers": workers, "scheduler": scheduler, "compile": compile}
    _train(runner.run, study, out, seeds=seeds, **how)


def _treatment(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="The treatment")


@commands.command()
def fork(
    study: StudyArgument,
    arm: Annotated[str | None, typer.Option(help="The arm to treat. Default: all go on.")] = None,
    step: Annotated[int | None, typer.Option(help="Where to fork. Default: the end.")] = None,
    steps: Annotated[int, typer.Option(help="Updates from there.")] = 100,
    seeds: Annotated[str | None, typer.Option(help="Default: all with weights.")] = None,
    out: OutOption = None,
    stream: Annotated[str | None, _treatment("One of the study's streams.")] = None,
    foils: Annotated[str | None, _treatment("Other foils, such as color,shape.")] = None,
    color_loss: Annotated[float | None, _treatment("0 to 1, which is gray.")] = None,
    blur: Annotated[float | None, _treatment("In pixels.")] = None,
    noise: Annotated[float | None, _treatment("0 to 1.")] = None,
    examples: Annotated[int | None, _treatment("So many, over and over.")] = None,
    rate: Annotated[float | None, _treatment("A constant rate; also without --arm.")] = None,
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

    given: dict[str, object] = {
        "foils": foils and _items(foils),
        "color_loss": color_loss,
        "blur": blur,
        "noise": noise,
        "examples": examples,
        "rate": rate,
        "decay": decay
        and {p or "all": v for p, _, v in (i.rpartition("=") for i in _items(decay))},
        "frozen": frozen and [part for part in _items(frozen) if part != "none"],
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
    if arm:
        recovery = Recovery(result)
        for paragraph in (str(recovery), *recovery.details()):
            print_text(f"\n{paragraph}")


def _items(text: str) -> list[str]:
    return text.replace(" ", "").split(",")


def _train(train: "Callable[..., Study]", *arguments: object, **options: object) -> "Study":
    from critperiod.findings.provenance import describe_flags

    with training_bar() as bar:
        result = train(*arguments, **options, on_progress=bar.show, on_note=bar.tell)
    if how := [text for text in bar.notes if text.startswith("Training")]:
        note(how[-1])
    print_text(f"{len(result.runs)} finished runs in {result.folder}")
    if result.flagged:
        note(describe_flags(result.flagged))
    return result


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
