"""Comparing the arms of a study: at its readings, and along training."""

from dataclasses import asdict

import pandas as pd

from critperiod.analysis.paired import Estimate, estimate, mean_interval
from critperiod.errors import CritperiodError
from critperiod.store.study import Study

BAND = ["mean", "low", "high"]


def select(study: Study, metric: str, split: str, foil: str) -> pd.DataFrame:
    """One metric on one set, as rows of arm, seed, step and value."""
    if (split, foil) not in study.spec.evaluation.sets:
        raise CritperiodError(f"{study.name} did not measure {split} groups with {foil} foils")
    return select_rows(study.metrics, metric, split, foil)


def select_rows(table: pd.DataFrame, metric: str, split: str, foil: str) -> pd.DataFrame:
    rows = table[(table["split"] == split) & (table["foil"] == foil)]
    return rows[["arm", "seed", "step", metric]].rename(columns={metric: "value"})


def by_seed(values: pd.DataFrame, arm: str, step: int) -> pd.Series:
    return values[(values["arm"] == arm) & (values["step"] == step)].set_index("seed")["value"]


def gaps(values: pd.DataFrame, arms: tuple[str, str], step: int) -> pd.Series:
    """The first arm minus the second, paired by seed."""
    return by_seed(values, arms[0], step) - by_seed(values, arms[1], step)


def gap_curves(values: pd.DataFrame, arms: tuple[str, str]) -> pd.DataFrame:
    """The same at every step, as rows of seed, step and value."""
    a, b = (values[values["arm"] == arm].set_index(["seed", "step"])["value"] for arm in arms)
    return (a - b).reset_index()


def bands(values: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """The mean of `value` over seeds, with its interval, for each combination of `by`."""
    groups = values.groupby(by, sort=False)["value"]
    rows = [(*key, *mean_interval(group.to_numpy())) for key, group in groups]
    return pd.DataFrame(rows, columns=[*by, *BAND])


def primary_estimate(study: Study) -> Estimate:
    spec, primary = study.spec, study.spec.primary
    values = select(study, primary.metric, primary.split, primary.foil)
    return estimate(gaps(values, spec.contrasts[0], spec.readings[primary.reading]))


def contrasts(study: Study, split: str | None = None, foil: str | None = None) -> pd.DataFrame:
    """Every declared contrast at every reading on every metric; by default on the primary set."""
    spec, primary = study.spec, study.spec.primary
    split, foil = split or primary.split, foil or primary.foil
    declared = (primary.reading, primary.metric, primary.split, primary.foil)
    values = {metric: select(study, metric, split, foil) for metric in spec.outcomes}
    rows = [
        {"arms": list(arms), "reading": reading, "step": step, "metric": metric}
        | asdict(estimate(gaps(values[metric], arms, step)))
        | {"split": split, "foil": foil}
        | {"primary": index == 0 and (reading, metric, split, foil) == declared}
        for index, arms in enumerate(spec.contrasts)
        for reading, step in spec.readings.items()
        for metric in spec.outcomes
    ]
    columns = "arms reading step metric delta low high p pairs split foil primary"
    return pd.DataFrame(rows, columns=columns.split())


def arm_means(study: Study) -> pd.DataFrame:
    """Each arm's mean metrics on each set at each reading."""
    readings = pd.DataFrame(study.spec.readings.items(), columns=["reading", "step"])
    rows = readings.merge(study.metrics, on="step")
    keys = ["reading", "step", "split", "foil", "arm"]
    return rows.groupby(keys, sort=False)[list(study.spec.outcomes)].mean().reset_index()


def onset_curve(study: Study, metric: str, split: str, foil: str) -> pd.DataFrame:
    """The primary reading against the onset of the stream that the arms move."""
    spec = study.spec
    values = select(study, metric, split, foil)
    final = values[values["step"] == spec.readings[spec.primary.reading]]
    onsets = {name: arm.onset(spec.onset_of or "") for name, arm in spec.arms.items()}
    return final.assign(onset=final["arm"].map(onsets))


def bias_table(study: Study, foil: str) -> pd.DataFrame:
    """One-sided accuracy on common and on rare conjunctions, and their gap, with intervals.

    The reciprocal margin cancels a caption prior by construction, so it cannot show a bias.
    """
    step = study.spec.readings[study.spec.primary.reading]
    common, rare = (
        select(study, "one_sided", split, foil).set_index(["step", "arm", "seed"]).xs(step)
        for split in ("common", "rare")
    )
    cases = {"common": common, "rare": rare, "gap": common - rare}
    return bands(pd.concat(cases, names=["case"]).reset_index(), ["arm", "case"])


def multiset_proof(study: Study) -> pd.DataFrame:
    """For arms declared as matched: do their recorded hashes agree, seed by seed?"""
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
