"""Programs written against release 1's Python API. `make.py` recorded what each returned there.

They stand for programs that users have, so they are never adapted to a change of the API.
"""

import numpy as np

import critperiod as cp
from critperiod import Donor, Edit, Lab, estimate, intervene

SOURCES = ["zero", "mean", "resample", "partner", "donor", "aligned", "self", "shuffled", "noise"]


def _estimate(gaps):
    found = estimate(gaps)
    return {key: getattr(found, key) for key in ("delta", "low", "high", "p", "pairs")}


def _by_site(arrays, describe):
    return {f"{layer} {stream}": describe(value) for (layer, stream), value in arrays.items()}


def _shape_and_sample(array):
    return [array.shape, array.ravel()[:: array.size // 3 + 1].tolist()]


def read_a_study():
    study = cp.open_study("paper")
    study.verify()
    rows = study.metrics.query("step == 800 and split == 'held-out' and foil == 'color'")
    margins = rows.pivot(index="seed", columns="arm", values="margin")
    return {
        "listed": "paper" in cp.list_studies(),
        "is a Study": isinstance(study, cp.Study),
        "is a StudySpec": isinstance(study.spec, cp.StudySpec),
        "names": [study.name, study.folder.name, cp.open_study(study.folder).name],
        "seeds": study.seeds,
        "checkpoints": [f"{arm} {seed} {step}" for arm, seed, step in study.checkpoints],
        "flagged": study.flagged,
        "estimate": _estimate(margins["early"] - margins["late"]),
        "verdict": cp.summarize(study)["verdict"],
    }


def statistics():
    metrics = cp.group_metrics(np.array([[[2, 0], [1, 3]], [[1, 0], [2, 3]], [[1, 1], [0, 4.0]]]))
    return {
        "metrics": {name: np.asarray(values, float).tolist() for name, values in metrics.items()},
        "estimate": _estimate([1, 2, float("nan"), 3, 5, 8, 13]),
    }


def intervene_with_a_donor():
    lab = Lab("paper", "late", seed=0, step=600, donor=Donor(arm="early"))
    edits = [Edit(layer=0, source="donor", strength=0.5, heads=[0, 1])]
    scores, activations, attention = lab.inspect(edits, group=3)
    table = intervene("paper", "late", 600, edits)
    return {
        "margins": [lab.metrics()["margin"], lab.metrics(edits)["margin"]],
        "metrics": dict.fromkeys(lab.metrics()),
        "all scores": _shape_and_sample(lab.scores(edits)),
        "scores": scores.tolist(),
        "shape": attention[0, "in-sample"].shape,
        "activations": _by_site(activations, _shape_and_sample),
        "attention": _by_site(attention, _shape_and_sample),
        "table": table.to_dict("list"),
        "estimate": _estimate(table["after"] - table["before"]),
    }


def every_source_and_keyword():
    donor = Donor(arm="late", seed=2, step=600)
    chosen = {"split": "seen", "foil": "role", "donor": donor, "device": "cpu"}
    lab = Lab(study="paper", arm="early", seed=1, step=800, **chosen)
    narrow = {"strength": 0.75, "heads": [1, 3], "words": [0, 3], "stream": "in-sample"}
    variants = [[Edit(layer=0, source=source, **narrow)] for source in SOURCES]
    swept = lab.sweep(variants=variants, groups=[5])
    table = intervene(study="paper", arm="early", step=800, edits=variants[4], seeds=[3], **chosen)
    return {
        "sweep": dict(zip(SOURCES, swept.tolist(), strict=True)),
        "whole sweep": lab.sweep([[Edit(layer=2)]]).shape,
        "r2": _by_site(lab.alignment_r2(), float),
        "table": table.to_dict("list"),
    }


def train():
    data = cp.load_spec("classroom").model_dump()
    data["readings"] = {"tail": 10}
    for arm in data["arms"].values():
        arm["phases"] = [dict(phase, steps=5) for phase in arm["phases"][:2]]
    study = cp.run(cp.StudySpec.parse(data), "brief", seeds="100", workers=1)
    return {
        "place": study.folder.name,
        "checkpoints": [tuple(checkpoint) for checkpoint in study.checkpoints],
        "flagged": {f"{arm} {seed}": status for (arm, seed), status in study.flagged.items()},
        "margins": study.metrics.query("step == 10")["margin"].tolist(),
    }


CALLS = {
    call.__name__: call
    for call in (
        read_a_study,
        statistics,
        intervene_with_a_donor,
        every_source_and_keyword,
        train,
    )
}
