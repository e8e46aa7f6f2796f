"""Rewrite docs/results.md from the shipped studies: `make results`."""

from collections.abc import Iterator
from pathlib import Path

from critperiod import Study, open_study, open_sweep
from critperiod.analysis.recovery import timed_from
from critperiod.findings import markdown as parts
from critperiod.findings import sweeps, talking
from critperiod.findings.causal import causal_text, causal_title
from critperiod.findings.findings import findings
from critperiod.findings.inside import describe_transplants
from critperiod.findings.paper import PUBLISHED_NOTE
from critperiod.findings.provenance import describe_flags, provenance
from critperiod.findings.summary import measures_bias
from critperiod.findings.verdicts import verdict_text
from critperiod.store.sweeps import Sweep

PAGE = Path(__file__).parents[1] / "results.md"
MAIN = (
    "paper",
    "head-start",
    "deprivation",
    "paper-film",
    "deprivation-film",
    "closed-window",
    "paper-catt",
)
OTHERS = (
    "treatments",
    "paper-cosine",
    "paper-reversed",
    "paper-onset",
    "deprivation-onset",
    "confounded-dial",
    "confounded",
    "confounded-caption",
    "confounded-answer",
)
SWEEPS = ("deprivation-map", "paper-map", "confounded-examples")
INTRODUCTION = """\
`make results` writes this page from the shipped studies; [Method](method.md) defines the terms.
Gaps are paired by seed, with 95% intervals, on color swaps of the held-out split (the rare split in
the confounded studies). Each study has one primary result. The rest are secondary and uncorrected,
and ✓ marks those clear of 0. `critperiod report STUDY --out DIR` adds figures."""


def sections() -> Iterator[str]:
    yield from ("# Results", INTRODUCTION)
    yield from ("## Beside the paper", PUBLISHED_NOTE, parts.table(findings(open_study)))
    for name in MAIN + OTHERS:
        yield from study_sections(open_study(name))
    for name in SWEEPS:
        yield from sweep_sections(open_sweep(name))


def study_sections(study: Study) -> Iterator[str]:
    yield from (f"## `{study.name}`", f"{study.spec.description} {provenance(study)}")
    if study.flagged:
        yield f"{describe_flags(study.flagged)} They are included below."
    if study.name in MAIN:
        yield verdict_text(study)
    yield parts.contrast_table(study)
    if study.spec.talks:
        yield from (str(talking.headline(study)), parts.records_text(study))
    elif measures_bias(study):
        yield from ("One-sided accuracy:", parts.bias_text(study))
    elif study.name in MAIN or study.spec.onset_of:
        yield from ("Mean margin / text score, by foil:", parts.means_table(study))
    if timed_from(study.spec):
        yield parts.recovery_text(study)
    if not study.probes.empty:
        yield from ("### Inside the models", parts.inside_text(study))
    for result in study.causal_results:
        yield f"### Causal test: {causal_title(result)}"
        yield from (causal_text(result), parts.causal_table(result), describe_transplants(result))


def sweep_sections(sweep: Sweep) -> Iterator[str]:
    base = sweep.spec.study
    yield f"## `{sweep.name}`"
    yield f"A [sweep](sweeps.md) of {base.title}, on seeds {base.seeds}. {sweeps.overview(sweep)}"
    if talking.varies_examples(sweep):
        yield str(talking.sweep_headline(sweep))
    yield from (sweeps.cell_problems(sweep), sweeps.table_note(sweep))
    for foil in base.evaluation.foils:
        yield from (f"On {foil} foils:", sweeps.cell_table(sweep, foil))


def page() -> str:
    return "\n\n".join(filter(None, sections())) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
