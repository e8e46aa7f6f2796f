"""A study's results as Markdown."""

import re
from collections.abc import Callable, Iterator

import pandas as pd

from critperiod.analysis.contrasts import (
    arm_means,
    bias_table,
    by_seed,
    contrasts,
    gaps,
    multiset_proof,
    select,
)
from critperiod.analysis.mechanism import CausalAnalysis
from critperiod.analysis.paired import estimate, estimates_in
from critperiod.analysis.verdict import MEANINGS, describe_flags, reversibility, verdict
from critperiod.report.captions import describe_proof, provenance
from critperiod.report.findings import findings
from critperiod.report.paper import LIMITS, PUBLISHED_NOTE, is_papers_design
from critperiod.report.summary import measures_bias
from critperiod.spec.layout import parameter_count
from critperiod.spec.seeds import format_numbers
from critperiod.store.catalog import open_study
from critperiod.store.records import CausalResult
from critperiod.store.study import Study

ALIGNED_NOTE = (
    "An aligned patch is fitted to reproduce the recipient's own activations. It shows how much "
    "the two models share, and can hardly add what the recipient lacks."
)
FISHER_NOTE = (
    "The Fisher trace says how sensitive a model's choices are to each layer's weights, on "
    "fixed examples from the streams that all arms train on. It describes training, and proves no "
    "critical period: it also falls whenever a model grows sure of itself."
)


def plain(text: str) -> str:
    """Escape only what starts markup, since a report is also read unrendered."""
    return re.sub(r"([\\`*_\[\]<>|#$~&])", r"\\\1", " ".join(text.split()))


def table(rows: pd.DataFrame) -> str:
    lines = [list(rows.columns), ["---"] * rows.shape[1], *rows.astype(str).to_numpy().tolist()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def verdict_text(study: Study) -> str:
    main, order_free = verdict(study), verdict(study, "order-free")
    if main.kind is None:
        return f"**{main.title}.** {main.reason}"
    parts = [f"**{main.title}.** {MEANINGS[main.kind]} {main.reason}"]
    if main.kind == "critical-period":
        parts.append(reversibility(study))
    if main.kind == "head-start":
        parts.append(f"{_ending(study, 'color')} {_margin_left(study)}")
    if order_free.kind:
        parts.append(
            f"On order-free groups the same rule gives **{order_free.title.lower()}**. "
            f"{order_free.reason} {_ending(study, 'order-free')} Color and position alone pass "
            "half of these groups, so only a score well above 50% shows binding of color to shape."
        )
    return "\n\n".join(parts)


def _ending(study: Study, foil: str) -> str:
    spec = study.spec
    values, step = select(study, "text", spec.primary.split, foil), spec.readings["extension"]
    ends = [f"{arm} passes {by_seed(values, arm, step).mean():.0%}" for arm in spec.contrasts[0]]
    return f"At the end, {' and '.join(ends)}."


def _margin_left(study: Study) -> str:
    spec = study.spec
    values = select(study, "margin", spec.primary.split, "color")
    gap = estimate(gaps(values, spec.contrasts[0], spec.readings["extension"]))
    return f"A ceiling can hide a lead; the margin, which has none, then differs by {gap}."


def contrast_table(study: Study) -> str:
    rows = contrasts(study)
    shown = ["margin", "text", "group", study.spec.primary.metric]
    cells = [
        f"**{gap}, {gap.evidence}** (primary)" if primary else f"{gap}{' ✓' if gap.clear else ''}"
        for gap, primary in zip(estimates_in(rows), rows["primary"], strict=True)
    ]
    rows = rows.assign(contrast=rows["arms"].str.join(" − "), cell=cells)
    wide = rows.pivot_table("cell", ["contrast", "reading"], "metric", aggfunc="first", sort=False)
    return table(wide[list(dict.fromkeys(shown))].reset_index())


def means_table(study: Study) -> str:
    rows = arm_means(study)
    rows = rows[rows["split"] == study.spec.primary.split]
    cells = [f"{m:z.2f} / {t:.0%}" for m, t in zip(rows["margin"], rows["text"], strict=True)]
    wide = rows.assign(cell=cells).pivot_table(
        "cell", ["reading", "arm"], "foil", aggfunc="first", sort=False
    )
    return table(wide.reset_index())


def bias_text(study: Study) -> str:
    rows = bias_table(study, study.spec.primary.foil)
    numbers = rows[["mean", "low", "high"]].itertuples(index=False)
    cells = [f"{mean:z.2f} [{low:z.2f}, {high:z.2f}]" for mean, low, high in numbers]
    wide = rows.assign(cell=cells).pivot_table("cell", "arm", "case", aggfunc="first", sort=False)
    sizes = [f"{parameter_count(study.spec.model_of(str(arm))):,}" for arm in wide.index]
    return table(wide.assign(parameters=sizes).reset_index())


def causal_title(result: CausalResult) -> str:
    test = result.test
    return f"{test.donor.capitalize()} into {test.recipient.capitalize()}, end of {test.reading}"


def causal_text(result: CausalResult) -> str:
    chose, tested = ({row.seed for row in rows} for rows in (result.discovery, result.confirmation))
    method = (
        f"Layer {result.layer} was chosen on seeds {format_numbers(chose)}, and tested on seeds "
        f"{format_numbers(tested)} with other groups."
    )
    return "\n".join([method, "", *(f"- {line}" for line in CausalAnalysis(result).conclusions())])


def causal_table(result: CausalResult) -> str:
    analysis = CausalAnalysis(result)
    rows = [
        {
            "kind": effect.kind,
            "edit": effect.label,
            "change in margin": str(effect.change),
            "share of the gap": "" if effect.share is None else f"{effect.share:z.0%}",
            "R²": "" if effect.r2 is None else f"{effect.r2:.2f}",
            "donor patch minus this": str(effect.patch_minus_this or ""),
        }
        for effect in analysis.transfers + analysis.controls
    ]
    return table(pd.DataFrame(rows))


def markdown(study: Study, figure: Callable[[str], str] | None = None) -> str:
    """`figure` gives the Markdown for a section's figures; without it they are left out."""
    return "\n\n".join(part for part in _parts(study, figure or (lambda _: "")) if part)


def _parts(study: Study, figure: Callable[[str], str]) -> Iterator[str]:
    spec, primary = study.spec, study.spec.primary
    yield f"# {plain(spec.title or study.name)}"
    yield plain(spec.description)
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
        yield from ("One-sided accuracy, with 95% intervals:", bias_text(study))
    for index, result in enumerate(study.causal_results):
        yield f"## Causal test: {causal_title(result)}"
        yield from (
            causal_text(result),
            causal_table(result),
            ALIGNED_NOTE,
            figure(f"causal-{index}"),
        )
    if fisher := figure("fisher"):
        yield from ("## Fisher information", FISHER_NOTE, fisher)
    if is_papers_design(study):
        yield from ("## Beside the paper", PUBLISHED_NOTE, figure("published"))
        yield table(findings(lambda name: study if name == "paper" else open_study(name)))
    yield from ("## What this cannot claim", "\n".join(f"- {limit}" for limit in LIMITS))
