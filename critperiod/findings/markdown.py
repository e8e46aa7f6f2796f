"""A study's results as Markdown."""

import re
from collections.abc import Callable, Iterator

import pandas as pd

from critperiod.analysis.contrasts import arm_means, bias_table, contrasts, multiset_proof
from critperiod.analysis.mechanism import CausalAnalysis
from critperiod.analysis.notation import decimal, percent
from critperiod.analysis.paired import estimates_in
from critperiod.analysis.recovery import timed_from
from critperiod.findings.causal import ALIGNED_NOTE, causal_text, causal_title
from critperiod.findings.findings import findings
from critperiod.findings.inside import (
    PROBE_NOTE,
    color_rows,
    describe_transplants,
    likeness_rows,
    probe_findings,
    probe_means,
    probe_rows,
    refit_caveat,
)
from critperiod.findings.paper import LIMITS, PUBLISHED_NOTE, is_papers_design
from critperiod.findings.provenance import BANDS, describe_flags, describe_proof, provenance
from critperiod.findings.summary import measures_bias
from critperiod.findings.talking import SCENES, gap_rows, record_note, record_rows
from critperiod.findings.treatments import describe_parent, recovery_note, recovery_rows
from critperiod.findings.verdicts import verdict_text
from critperiod.spec.layout import parameter_count
from critperiod.store.catalog import open_study
from critperiod.store.records import CausalResult
from critperiod.store.study import Study

FISHER_NOTE = (
    "The Fisher trace says how sensitive a model's choices are to each layer's weights, on "
    "fixed examples from the streams that all arms train on. It describes training, and proves no "
    "critical period: it also falls whenever a model grows sure of itself."
)


def escape_markup(text: str) -> str:
    """Escape only what starts markup, since a report is also read unrendered."""
    return re.sub(r"([\\`*_\[\]<>|#$~&])", r"\\\1", " ".join(text.split()))


def table(rows: pd.DataFrame) -> str:
    lines = [list(rows.columns), ["---"] * rows.shape[1], *rows.astype(str).to_numpy().tolist()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def contrast_table(study: Study) -> str:
    rows = contrasts(study)
    shown = ["margin", "text", "group", study.spec.primary.metric]
    cells = [
        f"**{gap}, {gap.evidence}** (primary)" if primary else gap.with_p + " ✓" * gap.clear
        for gap, primary in zip(estimates_in(rows), rows["primary"], strict=True)
    ]
    rows = rows.assign(contrast=rows["arms"].str.join(" − "), cell=cells)
    wide = rows.pivot_table("cell", ["contrast", "reading"], "metric", aggfunc="first", sort=False)
    return table(wide[list(dict.fromkeys(shown))].reset_index())


def means_table(study: Study) -> str:
    rows = arm_means(study)
    rows = rows[rows["split"] == study.spec.primary.split]
    cells = rows["margin"].map(decimal) + " / " + rows["text"].map(percent)
    wide = rows.assign(cell=cells).pivot_table(
        "cell", ["reading", "arm"], "foil", aggfunc="first", sort=False
    )
    return table(wide.reset_index())


def bias_text(study: Study) -> str:
    rows = bias_table(study, study.spec.primary.foil)
    numbers = rows[["mean", "low", "high"]].itertuples(index=False)
    cells = [
        decimal(mean) + ("" if pd.isna(low) else f" [{decimal(low)}, {decimal(high)}]")
        for mean, low, high in numbers
    ]
    wide = rows.assign(cell=cells).pivot_table("cell", "arm", "case", aggfunc="first", sort=False)
    sizes = [f"{parameter_count(study.spec.model_of(str(arm))):,}" for arm in wide.index]
    return table(wide.assign(parameters=sizes).reset_index())


def recovery_text(study: Study) -> str:
    return f"{recovery_note(study.spec)}\n\n{table(recovery_rows(study))}"


def records_text(study: Study) -> str:
    spec = study.spec
    parts = [record_note(spec)]
    for foil in spec.evaluation.foils:
        scenes = SCENES.get((spec.primary.split, foil), "")
        parts += [f"On {spec.primary.split} groups with {foil} foils{scenes}:"]
        parts += [table(record_rows(study, foil))]
    parts += [table(gap_rows(study))] if spec.contrasts else []
    return "\n\n".join(parts)


def inside_text(study: Study) -> str:
    parts = [
        "\n".join(f"- {line}" for line in probe_findings(study)),
        "The last layer at each reading, as means over seeds with 95% intervals:",
        table(probe_rows(probe_means(study), "step")),
    ]
    if study.likeness:
        parts += ["Mean likeness of the activations, as linear CKA:", table(likeness_rows(study))]
    if not study.colors.empty:
        parts += ["The weakest arm's final text score, by the two colors swapped:"]
        parts += [table(color_rows(study))]
    return "\n\n".join(filter(None, parts))


def causal_table(result: CausalResult) -> str:
    analysis = CausalAnalysis(result)
    rows = [
        {
            "kind": effect.kind,
            "edit": effect.label,
            "change in margin": effect.change.with_p,
            "share of the gap": "" if effect.share is None else f"{effect.share:z.0%}",
            "R²": "" if effect.r2 is None else f"{effect.r2:.2f}",
            "donor patch minus this": lead.with_p if (lead := effect.patch_minus_this) else "",
        }
        for effect in analysis.transfers + analysis.controls
    ]
    return table(pd.DataFrame(rows))


def markdown(study: Study, figure: Callable[[str], str] | None = None) -> str:
    """`figure` gives the Markdown for a section's figures; without it they are left out."""
    return "\n\n".join(part for part in _parts(study, figure or (lambda _: "")) if part)


def _parts(study: Study, figure: Callable[[str], str]) -> Iterator[str]:
    spec, primary = study.spec, study.spec.primary
    yield f"# {escape_markup(spec.title or study.name)}"
    yield from map(escape_markup, (spec.description, describe_parent(spec)))
    if not study.runs:
        yield "No run has finished yet."
        return
    proof = multiset_proof(study)
    yield f"{provenance(study)} {'' if proof.empty else describe_proof(proof)}"
    yield describe_flags(study.flagged)
    yield from ("## Verdict", verdict_text(study), figure("trajectories"))
    if spec.contrasts:
        yield "## Contrasts"
        yield (
            f"Paired gaps on {primary.split} groups with {primary.foil} foils, with 95% intervals. "
            "All but the primary one are secondary and uncorrected; ✓ marks those clear of 0."
        )
        yield from (contrast_table(study), figure("contrasts"), figure("onset"))
    yield "## Each arm"
    yield from (f"Mean margin / text score on {primary.split} groups.", means_table(study))
    if measures_bias(study):
        yield from (f"One-sided accuracy. {BANDS}", bias_text(study))
    if spec.talks:
        yield from ("## What the models say", figure("accuracy"), records_text(study))
    if timed_from(spec):
        yield from ("## Recovery", recovery_text(study))
    if not study.probes.empty:
        yield from ("## Inside the models", PROBE_NOTE + refit_caveat(study), inside_text(study))
        yield from map(figure, ("probes", "likeness", "colors"))
    for index, result in enumerate(study.causal_results):
        yield f"## Causal test: {causal_title(result)}"
        yield from (
            causal_text(result),
            causal_table(result),
            ALIGNED_NOTE,
            figure(f"causal-{index}"),
            describe_transplants(result),
            figure(f"transplants-{index}"),
        )
    if fisher := figure("fisher"):
        yield from ("## Fisher information", FISHER_NOTE, fisher)
    if is_papers_design(study):
        yield from ("## Beside the paper", PUBLISHED_NOTE, figure("published"))
        yield table(findings(lambda name: study if name == "paper" else open_study(name)))
    yield from ("## What this cannot claim", "\n".join(f"- {limit}" for limit in LIMITS))
