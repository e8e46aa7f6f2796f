"""All findings of a study or a sweep: as a list, as Markdown, as plain data, and in a folder."""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from critperiod import charts
from critperiod.findings import paper
from critperiod.findings.bias import Bias, measures_bias
from critperiod.findings.curves import trajectory_figure
from critperiod.findings.dictionaries import DictionaryCost, has_catt
from critperiod.findings.finding import Figure, Finding, bullets, escape_markup, plain
from critperiod.findings.layers import fisher_note, layer_figure
from critperiod.findings.likeness import TwinLikeness
from critperiod.findings.more_data import MoreData, varies_examples
from critperiod.findings.outcome import Outcome
from critperiod.findings.patching import patchings
from critperiod.findings.probes import Colors, Probes
from critperiod.findings.provenance import (
    describe_flags,
    describe_parent,
    describe_proof,
    describe_unfinished,
    multiset_proof,
    provenance,
)
from critperiod.findings.sweep import VerdictMap
from critperiod.findings.treatments import Recovery, Therapy, therapy_span, timed_starts
from critperiod.spec.model import parameter_count
from critperiod.store.catalog import SHIPPED, open_stored, open_study
from critperiod.store.outputs import Files, write_files
from critperiod.store.study import Study
from critperiod.store.sweeps import Sweep

# Turns figures into lines of Markdown. It takes a function, so that they are drawn only if needed.
Embed = Callable[[Callable[[], Iterable[Figure]]], Iterable[str]]

# The keys of a summary that are None unless a finding fills them.
_OPTIONAL = (
    "irreversible",
    "bias",
    "mechanism",
    "recovery",
    "accuracy",
    "talking",
    "dictionaries",
    "inside",
)


def main_findings(stored: Study | Sweep, metric: str = "") -> list[Finding]:
    """Returns the findings that the curves give. The first is the one to lead with."""
    if isinstance(stored, Sweep):
        if varies_examples(stored):
            return [MoreData(stored), VerdictMap(stored)]
        return [VerdictMap(stored)]
    spec = stored.spec
    biased = stored.runs and (spec.task.talks or measures_bias(spec))
    outcome = Bias(stored, metric) if biased else Outcome(stored, metric)
    found: list[Finding] = [outcome]
    span = therapy_span(spec) if outcome.verdict.kind == "critical-period" else None
    if span and span[0] in set(outcome.compared.curves["arm"]):
        found.append(Therapy(stored, *span))
    if timed_starts(spec) and outcome.compared.seeds:
        recovery = Recovery(stored)
        if recovery.waits:
            found.append(recovery)
    return found


def all_findings(stored: Study | Sweep) -> list[Finding]:
    """Returns the main findings, and then those from weights, probes and causal tests."""
    found = main_findings(stored)
    if isinstance(stored, Sweep):
        return found
    if has_catt(stored):
        found.append(DictionaryCost(stored))
    colors = stored.colors.dropna()  # taken with the probes, of runs that have not diverged
    if not colors.empty:
        found += [Probes.stored(stored), Colors(stored, colors, int(colors["step"].max()))]
    if stored.likeness and any(math.isfinite(twin) for *_, twin, _ in stored.likeness.rows):
        found.append(TwinLikeness(stored, stored.likeness, stored.spec.contrasts[0]))
    for patching in patchings(stored):
        found.append(patching)
        if patching.transplant:
            found.append(patching.transplant)
    return found


def summarize(study: str | Path | Study | Sweep) -> dict[str, Any]:
    """Returns all findings of a study or a sweep as plain data.

    Args:
        study: A study or a sweep: its name, its folder, or the opened object.

    Returns:
        What `critperiod report --json` prints. `findings` has each finding in words. A study also
        has its `verdict`, the `reason`, its `contrasts` and its `means`, and a sweep its `cells`. A
        number that does not exist is None.

    Raises:
        CritperiodError: If there is no such study or sweep, or its files cannot be read.

    Example:
        >>> import critperiod as cp
        >>> cp.summarize("paper")["verdict"]
        'recency'
    """
    stored = open_stored(study)
    summary = _about(stored)
    findings = all_findings(stored)
    summary["findings"] = list(map(finding_as_text, findings))
    for finding in findings:
        for key, value in finding.numbers().items():
            old = summary.get(key)  # several findings may add to one key
            if isinstance(old, list):
                summary[key] = old + value
            elif isinstance(old, dict):
                summary[key] = old | value
            else:
                summary[key] = value
    return to_json_data(summary)


def finding_as_text(finding: Finding) -> dict[str, Any]:
    """Returns a finding's title, sentence and notes as plain text."""
    notes = list(map(plain, finding.notes))
    return {"title": finding.title, "sentence": plain(finding.sentence), "notes": notes}


def to_json_data(summary: dict[str, Any]) -> dict[str, Any]:
    """Converts a summary to what JSON can hold: tables become lists of rows, and NaN None."""
    text = to_json(summary, inf_nan_mode="null", fallback=lambda frame: frame.to_dict("records"))
    data: dict[str, Any] = json.loads(text)
    return data


def _about(stored: Study | Sweep) -> dict[str, Any]:
    """Returns the keys of a summary that describe the study or the sweep itself."""
    if isinstance(stored, Sweep):
        about = {"sweep": stored.name, "title": stored.spec.study.title}
        return about | {"seeds": stored.spec.seeds, "axes": stored.spec.axes}
    spec = stored.spec
    parent = None
    if spec.parent:
        parent = spec.parent.model_dump(
            include={"study", "step", "arms", "task"}, exclude_none=True
        )
    return dict.fromkeys(_OPTIONAL) | {
        "study": stored.name,
        "title": spec.title,
        "seeds": stored.seeds,
        "unfinished": describe_unfinished(stored) or None,
        "task": spec.task,
        "parameters": parameter_count(spec.model_of(next(iter(spec.arms)))),
        "flagged": [run._asdict() | {"status": status} for run, status in stored.flagged.items()],
        "matched": multiset_proof(stored),
        "parent": parent,
    }


def markdown(stored: Study | Sweep, embed: Embed | None = None) -> str:
    """Returns the whole report as Markdown.

    `embed` turns figures into Markdown. Without it they are never drawn.
    """
    spec = stored.spec if isinstance(stored, Study) else stored.spec.study
    parts = [f"# {escape_markup(spec.title or stored.name)}", *body(stored, "##", embed)]
    if isinstance(stored, Study) and stored.runs:
        if embed:
            split, foil = spec.primary.split, spec.primary.foil
            parts += ["## Along training"]
            parts += embed(lambda: [trajectory_figure(stored, spec.primary.metric, split, foil)])
            parts += [fisher_note(stored), *embed(lambda: [layer_figure(stored, "fisher")])]
        if paper.is_papers_design(stored):
            beside = paper.BesideThePaper(
                lambda name: stored if name == "paper" else open_study(SHIPPED / name)
            )
            parts += section(beside, "##", embed)
        parts += ["## What this cannot claim", bullets(paper.limits(stored))]
    return "\n\n".join(filter(None, parts))


def body(stored: Study | Sweep, level: str, embed: Embed | None = None) -> Iterator[str]:
    """Yields an introduction, and a section for each finding under a heading of this `level`."""
    if isinstance(stored, Sweep):
        base = stored.spec.study
        yield escape_markup(f"{base.description} Sweep {stored.name}, seeds {base.seeds}.")
    else:
        yield from map(escape_markup, (stored.spec.description, describe_parent(stored.spec)))
        if not stored.runs:
            yield "No run has finished yet."
            return
        proof = multiset_proof(stored)
        yield f"{provenance(stored)} {'' if proof.empty else describe_proof(proof)}".strip()
        yield from (describe_unfinished(stored), describe_flags(stored.flagged))
    for finding in all_findings(stored):
        yield from section(finding, level, embed)


def section(finding: Finding, level: str, embed: Embed | None = None) -> Iterator[str]:
    """Yields the paragraphs of one finding, under a heading of this `level`, such as "##"."""
    yield from (f"{level} {finding.title}", str(finding))
    if embed:
        yield from embed(finding.figures)
    yield from finding.details()
    if embed:
        yield from embed(finding.detail_figures)


def write_report(stored: Study | Sweep, folder: Path, overwrite: bool = False) -> Path:
    """Writes the report and its figures into a folder, and returns the path of report.md."""
    return write_markdown(partial(markdown, stored), folder, overwrite)


def write_markdown(write: Callable[[Embed], str], folder: Path, overwrite: bool) -> Path:
    """Writes the text that `write` returns as report.md, beside the figures that it embeds."""
    path = folder / "report.md"
    figures: list[Figure] = []

    def embed(draw: Callable[[], Iterable[Figure]]) -> Iterator[str]:
        for figure in draw():
            figures.append(figure)
            yield f"![{figure.name}]({figure.name}.svg)"

    def files() -> Files:
        yield path, f"{write(embed)}\n".encode()
        for chart, _, name, caption in figures:
            yield folder / f"{name}.svg", charts.export.to_svg(chart, caption).encode()

    write_files(files(), overwrite)
    return path
