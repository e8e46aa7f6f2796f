"""Sentences that say where a figure's numbers come from: which runs, and which data."""

from collections.abc import Iterable
from pathlib import PurePath

import pandas as pd

from critperiod.charts.names import arm_label
from critperiod.spec.study import StudySpec
from critperiod.spec.typed import format_numbers
from critperiod.spec.world import Stream
from critperiod.store.records import RunId
from critperiod.store.study import Study

BANDS = "Means over seeds, with 95% intervals where there are 6 seeds or more."


def name_seeds(seeds: Iterable[int]) -> str:
    """Names a set of seeds, such as "seed 3" or "seeds 0-19"."""
    numbers = set(seeds)
    return f"{'seed' if len(numbers) == 1 else 'seeds'} {format_numbers(numbers) or 'none'}"


def provenance(
    study: Study,
    seeds: Iterable[int] | None = None,
    step: int | str | None = None,
    *,
    arm: str | None = None,
    split: str | None = None,
    foil: str | None = None,
) -> str:
    """Returns a sentence that says where numbers come from.

    An example: "Study “paper”, twin Late, seed 0, step 600, seen puzzles with color foils."
    """
    parts = [f"Study “{study.name}”"]
    if arm:
        parts.append(f"twin {arm_label(arm)}")
    parts.append(name_seeds(study.seeds if seeds is None else seeds))
    if isinstance(step, int):
        parts.append(f"step {step}")
    else:
        all_steps = f"{study.spec.task_start}-{study.spec.steps}"
        parts.append(f"steps {step or all_steps}")
    if split:
        parts.append(f"{split} puzzles with {foil} foils")
    return ", ".join(parts) + "."


def sourced(table: pd.DataFrame, study: Study, **source: str | int) -> pd.DataFrame:
    """Adds columns that say what the numbers are, since a saved table has no caption."""
    return table.assign(study=study.name).assign(**source)


def multiset_proof(study: Study) -> pd.DataFrame:
    """Compares the recorded hashes of the arms that are declared as matched, seed by seed."""
    rows = []
    for arms in study.spec.matched:
        for seed in study.seeds:
            runs = [r for run, r in study.runs.items() if run.seed == seed and run.arm in arms]
            if len(runs) == len(arms) > 1:
                same = [
                    len({getattr(run, field) for run in runs}) == 1
                    for field in ("initial_hash", "multiset_hash", "order_hash")
                ]
                rows.append((", ".join(arms), seed, *same))
    return pd.DataFrame(rows, columns=["arms", "seed", "same_start", "same_batches", "same_order"])


def describe_proof(proof: pd.DataFrame) -> str:
    """Sums up the rows of `multiset_proof` in a sentence."""
    count = len(proof)
    sentence = (
        f"Matched twins got the same batches in {proof['same_batches'].sum()} of {count} seeds"
    )
    if proof["same_start"].any():
        sentence += f", and began from the same weights in {proof['same_start'].sum()}"
    return f"{sentence}."


def describe_flags(flagged: dict[RunId, str]) -> str:
    """Names the flagged runs and their faults; empty if there are none."""
    seeds: dict[tuple[str, str], list[int]] = {}
    for (arm, seed), status in flagged.items():
        seeds.setdefault((arm, status), []).append(seed)
    parts = [f"{arm} {status} (seed {format_numbers(s)})" for (arm, status), s in seeds.items()]
    return f"Flagged runs: {'; '.join(parts)}." if parts else ""


def describe_unfinished(study: Study) -> str:
    """Names the seeds whose training or probing is unfinished; empty if there are none."""
    planned = {run for stack in study.manifest.stacks for run in stack}
    unfinished = {"Training": [*planned - study.runs.keys()], "Probing": study.unprobed}
    return " ".join(
        f"{stage} is unfinished for {name_seeds(run.seed for run in runs)}."
        for stage, runs in unfinished.items()
        if runs
    )


def describe_parent(spec: StudySpec) -> str:
    """Says in plain text where a fork comes from; empty if the study is no fork."""
    if not (parent := spec.parent):
        return ""
    arms = ", ".join(dict.fromkeys(parent.arms.values())) or "no twin"
    fresh = [arm for arm in spec.arms if arm not in parent.arms]
    untrained = f"Starting there untrained: {', '.join(fresh)}. " if fresh else ""
    before = (
        f"it learned to {parent.task}, so the head is new"
        if parent.task
        else "the curves before that are the parent's"
    )
    return (
        f"Forked from “{PurePath(parent.study).name}” ({arms}) at step {parent.step}; {before}. "
        f"{untrained}Stored weights have no optimizer state, so every twin restarts its optimizer "
        "there."
    )


def describe_stream(spec: StudySpec, stream: Stream) -> str:
    """Says in a few sentences what a stream's batches contain."""
    sentences = [
        "Captions are spatially true."
        if stream.clause_order == "spatial"
        else "On purpose, the two objects are named in random order. So about half of the captions "
        "get left or above wrong, and that word tells nothing.",
        "A model that talks trains on no foils."
        if spec.task.talks
        else f"Foils: {', '.join(stream.foils)}.",
    ]
    if spec.world.objects > 2:
        sentences.append(f"A scene has {spec.world.objects} objects, and its words are about two.")
    if spec.world.held_out:
        occur = "never occur here" if stream.conjunctions == "seen" else "do occur here, with a ★"
        sentences.append(f"The held-out pairings of color and shape, which tests use, {occur}.")
    if stream.view.description:
        sentences.append(stream.view.description)
    if stream.examples:
        sentences.append(f"The same {stream.examples:,} examples come over and over.")
    if stream.bias:
        sentences.append(f"Each shape mostly has its usual color: {', '.join(spec.world.common)}.")
    if stream.relation_bias:
        usual = ", ".join(spec.world.arrangements)
        sentences.append(f"Each pair of shapes mostly has its usual arrangement: {usual}.")
    return " ".join(sentences)
