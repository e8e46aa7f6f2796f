"""The commands that edit and probe a checkpoint."""

import os
from collections.abc import Callable, Iterable
from dataclasses import asdict
from tokenize import TokenError
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from critperiod.cli.common import (
    DeviceOption,
    JsonOption,
    StudyArgument,
    print_json,
    print_text,
    progress_bar,
)
from critperiod.errors import CritperiodError
from critperiod.pretrained.architectures import ANY_ANSWERER, ARCHITECTURES

if TYPE_CHECKING:
    from critperiod.probe.base_lab import AnyLab
    from critperiod.spec.edit import Edit

commands = typer.Typer()

SeedsOption = Annotated[
    str | None, typer.Option(help="In place of --seed: such as 0-5, or all with weights.")
]
SplitOption = Annotated[str | None, typer.Option(help="Default: the study's primary one.")]
FoilOption = Annotated[str | None, typer.Option(help="Default: the study's primary one.")]

_STUDY_OPTIONS = ("study", "arm", "seed", "step", "seeds", "split", "foil")
_DONOR_OPTIONS = ("donor_arm", "donor_seed", "donor_step")
_MODEL_OPTIONS = ("pictures", "partner", "question", "other_question", "answers")
_MODELS = ", ".join(dict.fromkeys(each.hub_name for each in ARCHITECTURES.values()))
_SOURCE_HELP = (
    "What takes the output's place: zero, mean, resample, partner, question, donor, aligned, the "
    "controls self, shuffled and noise, or an array in a .npy file."
)


def _model_option(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="A pretrained model, in place of STUDY")


@commands.command(epilog=f"Models to try with --model: {_MODELS}.")
def intervene(
    context: typer.Context,
    study: Annotated[
        str | None, typer.Argument(metavar="STUDY", help="A study's name or folder.")
    ] = None,
    arm: Annotated[str, typer.Option()] = "late",
    seed: Annotated[int, typer.Option()] = 0,
    step: Annotated[int, typer.Option()] = 600,
    layers: Annotated[str | None, typer.Option(help="Such as 0,2. Default: all.")] = None,
    source: Annotated[str, typer.Option(help=_SOURCE_HELP)] = "zero",
    strength: Annotated[float, typer.Option(help="0 to 100; beyond 1 it overshoots.")] = 1.0,
    heads: Annotated[str | None, typer.Option(help="Such as 0,3. Default: all.")] = None,
    words: Annotated[str | None, typer.Option(help="Positions from 0. Default: all.")] = None,
    region: Annotated[
        str | None, typer.Option(help="The picture's places, row by row from 0. Default: all.")
    ] = None,
    stream: Annotated[str, typer.Option(help="in-sample, or CATT's cross-sample.")] = "in-sample",
    part: Annotated[
        str, typer.Option(help="The attentions cross or self, mlp, or residual.")
    ] = "cross",
    map_of: Annotated[
        Literal["heads", "words", "places"] | None,
        typer.Option("--map", help="Print what the edit does in each of these alone."),
    ] = None,
    estimate: Annotated[
        bool, typer.Option("--estimate", help="Take the map from one gradient, as for places.")
    ] = False,
    seeds: SeedsOption = None,
    split: SplitOption = None,
    foil: FoilOption = None,
    donor_arm: Annotated[str | None, typer.Option(help="Default: the pair's other arm.")] = None,
    donor_seed: Annotated[int | None, typer.Option(help="Default: the same seed.")] = None,
    donor_step: Annotated[int | None, typer.Option(help="Default: the same step.")] = None,
    model: Annotated[
        str | None, _model_option(f"A {ANY_ANSWERER} model: a folder, or a name on the hub.")
    ] = None,
    pictures: Annotated[list[str] | None, _model_option("a.png,b.png, or given twice.")] = None,
    partner: Annotated[
        str | None, _model_option("Of one picture: colors, gray or mirrored.")
    ] = None,
    question: Annotated[str | None, _model_option("What it is asked of both pictures.")] = None,
    other_question: Annotated[
        str | None, _model_option("What --source question patches from.")
    ] = None,
    answers: Annotated[
        list[str] | None, _model_option("Such as red,blue. Default: its own.")
    ] = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Switch off or patch a part of some layers, and print the mean margin before and after."""
    from critperiod.spec.edit import Donor, Edit
    from critperiod.spec.typed import parse_numbers

    _check_options(context)
    edit = {"source": _read_source(source), "strength": strength, "stream": stream, "part": part}
    narrowed = {"heads": heads, "words": words, "region": region}
    edit |= {name: parse_numbers(text, name) for name, text in narrowed.items() if text is not None}
    template = Edit.parse(edit | {"layer": 0})
    numbers = None if layers is None else parse_numbers(layers, "layers")

    def edits(every_layer: Iterable[int]) -> list[Edit]:
        return [template.changed(layer=layer) for layer in numbers or every_layer]

    if study is None:
        _intervene_in_model(context.params, edits)
        return

    from critperiod.analysis import paired
    from critperiod.analysis.curves import changes
    from critperiod.findings.provenance import name_seeds
    from critperiod.probe import every_seed
    from critperiod.probe.lab import Lab
    from critperiod.store.catalog import open_study

    opened = open_study(study)
    chosen = opened.spec.primary_on(split, foil)
    donor = Donor(arm=donor_arm, seed=donor_seed, step=donor_step)
    if map_of:
        lab = Lab(
            opened,
            arm,
            seed,
            step,
            split=chosen.split,
            foil=chosen.foil,
            donor=donor,
            device=device,
        )
        _print_map(lab, edits(lab.layers), context.params)
        return
    table = every_seed.intervene(
        opened,
        arm,
        step,
        edits(range(opened.spec.model_of(arm).layers)),
        seeds=None if seeds == "all" else seeds or seed,
        split=chosen.split,
        foil=chosen.foil,
        donor=donor,
        device=device,
    )
    before = float(table["before"].mean())
    after = float(table["after"].mean())
    change = paired.estimate(changes(table["after"], table["before"]))
    if as_json:
        per_seed = table.to_dict("records")
        print_json({"before": before, "after": after, **asdict(change), "seeds": per_seed})
    else:
        print_text(
            f"Mean margin on {chosen.split} {chosen.foil} puzzles, "
            f"{name_seeds(table['seed'])}: {before:.3f} → {after:.3f}, a change of {change}"
        )


def _check_options(context: typer.Context) -> None:
    """Refuses an option that would be ignored, and a missing one."""
    sources = {name: context.get_parameter_source(name) for name in context.params}
    given = [name for name, source in sources.items() if source and source.name != "DEFAULT"]
    if ("study" in given) == ("model" in given):
        raise CritperiodError("name either a STUDY or, with --model, a pretrained model")
    ignored = (*_STUDY_OPTIONS, *_DONOR_OPTIONS) if "model" in given else _MODEL_OPTIONS
    if wrong := next((name for name in given if name in ignored), None):
        meant_for = "a study" if "model" in given else "--model"
        raise CritperiodError(f"--{wrong.replace('_', '-')} is only for {meant_for}")
    if "model" in given and not {"pictures", "question"} <= {*given}:
        raise CritperiodError("--model needs --pictures and --question")
    if "model" in given and ("other_question" in given) != (context.params["source"] == "question"):
        raise CritperiodError("give --source question and --other-question together")
    if "estimate" in given and "map_of" not in given:
        raise CritperiodError("--estimate is only for --map")
    if {"map_of", "seeds"} <= {*given}:
        raise CritperiodError("--map shows one checkpoint; give --seed in place of --seeds")


def _read_source(source: str) -> object:
    """Returns a source's name as it is, and the array of a .npy file."""
    if not source.lower().endswith(".npy"):
        return source
    from numpy.lib.format import open_memmap  # which, unlike `load`, reads no other format

    try:
        return open_memmap(source, "r")
    except (OSError, ValueError, TokenError) as error:  # NumPy reads the header as Python
        raise CritperiodError(f"source: cannot read {source} as an array: {error}") from None


def _print_map(lab: "AnyLab", edits: list["Edit"], options: dict[str, Any]) -> None:
    from critperiod.cli.maps import print_effects, print_places

    by, as_json = options["map_of"], options["as_json"]
    if by == "places":
        print_places(lab, edits, as_json=as_json)
    else:
        print_effects(lab, edits, by, estimate=options["estimate"], as_json=as_json)


def _intervene_in_model(
    options: dict[str, Any], edits: Callable[[Iterable[int]], list["Edit"]]
) -> None:
    """Runs `intervene --model`. `edits` makes the edits, given all of the model's layers."""
    from critperiod.analysis.notation import decimal
    from critperiod.analysis.scores import mean_metrics
    from critperiod.pretrained import pictures, sources

    def listed_values(name: str) -> list[str]:
        """Returns an option's values. A single one is split at commas, unless it is a file."""
        given: list[str] = options[name] or []
        if len(given) != 1 or (name == "pictures" and os.path.isfile(given[0])):  # noqa: PTH113
            return given
        parts = [part.strip() for part in given[0].split(",") if part.strip()]
        if len(parts) > 2:
            raise CritperiodError(f"give two {name}; if one has a comma, give --{name} twice")
        return parts or given

    answers = listed_values("answers")
    opened = pictures.open_pair(listed_values("pictures"), options["partner"])
    sources.check_answerer(options["model"])

    from critperiod.probe.picture_lab import PictureLab  # only now: torch loads slowly

    with progress_bar() as show:
        lab = PictureLab(
            options["model"],
            opened,
            options["question"],
            answers or None,
            other_question=options["other_question"],
            device=options["device"],
            on_progress=show,
        )
    if options["map_of"]:
        _print_map(lab, edits(lab.layers), options)
        return
    replies = {"before": lab.ask(), "after": lab.ask(edits(lab.layers))}
    before, after = (mean_metrics(reply.scores)["margin"] for reply in replies.values())
    if options["as_json"]:
        about = {"model": {"name": lab.source.name, "revision": lab.source.revision}}
        margins = {"before": before, "after": after, "delta": after - before}
        scores = {when: reply.scores.tolist() for when, reply in replies.items()}
        said = {when: reply.said for when, reply in replies.items()}
        texts = {"answers": lab.answers, "tokens": lab.tokens, "grid": lab.grid}
        print_json(margins | {"scores": scores, "said": said} | texts | about)
        return
    print_text(
        f"Margin of {' and '.join(map(repr, lab.answers))}: {decimal(before)} → {decimal(after)}"
    )
    for side, was, now in zip("AB", replies["before"].said, replies["after"].said, strict=True):
        print_text(f"Of picture {side} it says: {was} → {now}")
    print_text(f"Words: {', '.join(f'{n} {token}' for n, token in enumerate(lab.tokens))}")
    print_text("Places: {} rows of {}".format(*lab.grid))


@commands.command()
def probe(
    study: StudyArgument,
    arm: Annotated[str | None, typer.Option(help="Default: the study's first.")] = None,
    seed: Annotated[int | None, typer.Option(help="Default: the study's first.")] = None,
    step: Annotated[int | None, typer.Option(help="Default: the first reading.")] = None,
    seeds: SeedsOption = None,
    split: SplitOption = None,
    foil: FoilOption = None,
    device: DeviceOption = "auto",
    as_json: JsonOption = False,
) -> None:
    """Print what each layer of a checkpoint sees, knows and uses, beside two baselines."""
    from critperiod.findings.probes import PROBE_NOTE, Probes, probe_summary, probe_table
    from critperiod.probe.every_seed import probe_seeds
    from critperiod.store.catalog import open_study

    opened = open_study(study)
    chosen = opened.spec.primary_on(split, foil)
    arm = arm or next(iter(opened.spec.arms))
    readings = (at for at in opened.spec.readings.values() if at >= opened.spec.start)
    step = min(readings, default=opened.spec.steps) if step is None else step
    single_seed = min(opened.seeds, default=0) if seed is None else seed
    wanted = None if seeds == "all" else seeds or single_seed
    probes = probe_seeds(opened, arm, step, wanted, chosen.split, chosen.foil, device)
    if as_json:
        print_json(probe_summary(probes, step))
        return
    finding = Probes(opened, probes, [arm], step, (chosen.split, chosen.foil))
    print_text(f"{finding}\n\n{probe_table(finding.means('layer', step), 'layer')}\n\n{PROBE_NOTE}")
