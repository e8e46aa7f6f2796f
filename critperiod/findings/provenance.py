"""Sentences that say where a figure's numbers come from: which runs, and which data."""

from collections.abc import Iterable

import pandas as pd

from critperiod.spec.numbers import format_numbers
from critperiod.spec.study import Stream
from critperiod.store.records import RunId
from critperiod.store.study import Study

BANDS = "Means over seeds, with 95% intervals where there are 6 seeds or more."


def provenance(
    study: Study,
    seeds: Iterable[int] | None = None,
    step: int | str | None = None,
    *,
    arm: str | None = None,
    split: str | None = None,
    foil: str | None = None,
) -> str:
    """Such as: Study paper, late arm, seed 0, step 600, held-out groups with color foils."""
    numbers = study.seeds if seeds is None else list(seeds)
    parts = [
        f"Study {study.name}",
        arm and f"{arm} arm",
        f"{'seed' if len(numbers) == 1 else 'seeds'} {format_numbers(numbers)}",
        f"step {step}" if isinstance(step, int) else f"steps {step or f'0-{study.spec.steps}'}",
        split and f"{split} groups with {foil} foils",
    ]
    return ", ".join(part for part in parts if part) + "."


def sourced(table: pd.DataFrame, study: Study, **source: str | int) -> pd.DataFrame:
    """With columns that say what the numbers are, since a saved table has no caption."""
    return table.assign(study=study.name).assign(**source)


def describe_proof(proof: pd.DataFrame) -> str:
    count = len(proof)
    sentence = (
        f"Matched arms consumed the same batches in {proof['same_batches'].sum()} of {count} seeds"
    )
    if proof["same_start"].any():
        sentence += f", and began from the same weights in {proof['same_start'].sum()}"
    return f"{sentence}."


def describe_flags(flagged: dict[RunId, str]) -> str:
    seeds: dict[tuple[str, str], list[int]] = {}
    for (arm, seed), status in flagged.items():
        seeds.setdefault((arm, status), []).append(seed)
    parts = [f"{arm} {status} (seed {format_numbers(s)})" for (arm, status), s in seeds.items()]
    return f"Flagged runs: {'; '.join(parts)}." if parts else ""


def describe_stream(stream: Stream, has_held_out: bool) -> str:
    sentences = [
        "Captions are spatially true."
        if stream.clause_order == "spatial"
        else "The two phrases come in random order, so the relation word tells nothing.",
        f"Foils: {', '.join(stream.foils)}.",
    ]
    if has_held_out:
        occur = "never occur" if stream.conjunctions == "seen" else "do occur"
        sentences.append(f"Held-out conjunctions (★) {occur}.")
    if stream.view.description:
        sentences.append(stream.view.description)
    if stream.examples:
        sentences.append(f"The same {stream.examples:,} examples come over and over.")
    if stream.bias:
        sentences.append("Each shape mostly has its usual color.")
    return " ".join(sentences)
