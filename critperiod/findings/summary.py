"""A study's results as plain data."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from critperiod.analysis.contrasts import arm_means, bias_table, contrasts, multiset_proof
from critperiod.analysis.mechanism import CausalAnalysis
from critperiod.analysis.recovery import recovery_table, therapy_response
from critperiod.analysis.talking import accuracy_rows, arm_records
from critperiod.findings.causal import conclusions
from critperiod.findings.inside import describe_transplants, inside_summary, transplant_rows
from critperiod.findings.treatments import reversibility
from critperiod.findings.verdicts import verdict
from critperiod.spec.layout import parameter_count
from critperiod.store.catalog import open_study
from critperiod.store.records import CausalResult
from critperiod.store.study import Study


def summarize(study: str | Path | Study) -> dict[str, Any]:
    """What `critperiod report --json` prints. A number that does not exist is None."""
    study = open_study(study)
    spec, main, order_free = study.spec, verdict(study), verdict(study, "order-free")
    has_order_free = "order-free" in spec.evaluation.foils
    response = therapy_response(study) if main.kind == "critical-period" else None
    summary = {
        "study": study.name,
        "title": spec.title,
        "seeds": study.seeds,
        "parameters": parameter_count(spec.model_of(next(iter(spec.arms)))),
        "verdict": main.kind,
        "foil": spec.primary.foil,
        "reason": main.reason,
        "reversibility": reversibility(study) if main.kind == "critical-period" else None,
        "irreversible": response and response.irreversible,
        "order_free": {
            "verdict": order_free.kind,
            "reason": order_free.reason,
            "contrasts": contrasts(study, foil="order-free").to_dict("records")
            if has_order_free
            else [],
        },
        "flagged": [run._asdict() | {"status": status} for run, status in study.flagged.items()],
        "contrasts": contrasts(study).to_dict("records"),
        "means": arm_means(study).to_dict("records"),
        "matched": multiset_proof(study).to_dict("records"),
        "bias": bias_table(study, spec.primary.foil).to_dict("records")
        if measures_bias(study)
        else None,
        "mechanism": [_causal(study, result) for result in study.causal_results] or None,
        "parent": spec.parent and spec.parent.model_dump(include={"study", "step", "arms"}),
        "recovery": recovery_table(study).to_dict("records") or None,
        "task": spec.task,
        "accuracy": accuracy_rows(study).to_dict("records") if spec.talks else None,
        "talking": [
            {"foil": foil} | row
            for foil in spec.evaluation.foils
            for row in arm_records(study, foil).to_dict("records")
        ]
        if spec.talks
        else None,
        "inside": inside_summary(study),
    }
    plain: dict[str, Any] = json.loads(to_json(summary, inf_nan_mode="null"))
    return plain


def measures_bias(study: Study) -> bool:
    return bool(study.runs) and {"common", "rare"} <= set(study.spec.evaluation.splits)


def _causal(study: Study, result: CausalResult) -> dict[str, Any]:
    analysis = CausalAnalysis(result)
    return result.test.model_dump() | {
        "step": study.spec.readings[result.test.reading],
        "layer": result.layer,
        "discovery_seeds": sorted({row.seed for row in result.discovery}),
        "confirmation_seeds": sorted({row.seed for row in result.confirmation}),
        "gap": asdict(analysis.gap),
        "effects": analysis.table().to_dict("records"),
        "conclusions": conclusions(analysis),
        "transplants": result.transplants
        and {
            "parts": result.transplants.parts,
            "effects": transplant_rows(result.transplants).to_dict("records"),
            "conclusion": describe_transplants(result),
        },
    }
