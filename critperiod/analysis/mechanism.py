"""A causal test's measurements as paired effects, on the margin or on the text score."""

import math
from dataclasses import asdict, dataclass
from typing import Literal

import pandas as pd

from critperiod.analysis.curves import changes
from critperiod.analysis.paired import Estimate, estimate
from critperiod.store.records import CausalResult


@dataclass(frozen=True)
class Effect:
    """What one transfer or control does to the recipient's scores."""

    kind: str  # transfer or control
    label: str
    condition: str  # as its measurements name it, such as donor or transplant
    layer: int | None  # None stands for every layer
    scores: pd.Series  # the recipient's, by seed
    change: Estimate
    patch_minus_this: Estimate | None  # for a control
    share: float | None  # of the gap, given only where the gap is clear
    r2: float | None  # how well the map of an aligned patch fits


class CausalAnalysis:
    """The gap, the ablations, the transfers and the controls of a causal test, on one metric."""

    def __init__(self, result: CausalResult, metric: Literal["margin", "text"]) -> None:
        self.result, self.metric = result, metric
        test, layer = result.test, result.layer
        intact = {arm: self._scores(arm, "intact") for arm in (test.donor, test.recipient)}
        self.donor, self.intact = intact[test.donor], intact[test.recipient]
        self.gap = estimate(self.donor - self.intact)
        drops = {arm: self._scores(arm, "zero", layer) - scores for arm, scores in intact.items()}
        self.ablations = {arm: estimate(drop) for arm, drop in drops.items()}
        self.ablation_gap = estimate(drops[test.donor] - drops[test.recipient])

        layers = {row.layer for row in result.confirmation if row.layer is not None}
        self.transfers = [
            self._effect("transfer", f"Donor patch, layer {layer}", "donor", layer),
            self._effect("transfer", f"Aligned patch, layer {layer}", "aligned", layer),
            self._effect("transfer", f"Weight transplant, layer {layer}", "transplant", layer),
            self._effect("transfer", "Donor patch, all layers", "donor", None),
            self._effect("transfer", "Aligned patch, all layers", "aligned", None),
        ]
        self.empty_controls = [  # they carry nothing useful
            self._effect("control", "Shuffled donor", "shuffled", layer),
            self._effect("control", "Norm-matched noise", "noise", layer),
            self._effect("control", "Same arm, other seed", "other-seed", layer),
        ]
        self.other_layers = [
            self._effect("control", f"Layer {other} instead", "donor", other)
            for other in sorted(layers - {layer})
        ]
        self_patch = self._effect("control", "Self-patch", "self", layer)
        self.controls = [self_patch, *self.empty_controls, *self.other_layers]
        self.effects = self.transfers + self.controls

    def controls_where(self, side: int) -> list[Effect]:
        """Returns the controls that the donor patch beats (1), loses to (−1), or ties with (0).

        To beat one is to do clearly better, in the direction of the gap.
        """
        toward = -1 if self.gap.clearly_below else 1
        leads = ((each, each.patch_minus_this) for each in self.controls)
        return [each for each, lead in leads if lead and lead.side * toward == side]

    def table(self) -> pd.DataFrame:
        """Returns a row for the gap, and for each ablation, transfer and control."""
        test = self.result.test
        name = f"The gap, {test.donor} − {test.recipient}"
        rows = [{"kind": "gap", "label": name} | asdict(self.gap)]
        ablations = {f"Zero the layer in {arm}": drop for arm, drop in self.ablations.items()}
        for label, change in (ablations | {"Their difference": self.ablation_gap}).items():
            rows.append({"kind": "ablation", "label": label} | asdict(change))
        for effect in self.effects:
            lead = asdict(effect.patch_minus_this) if effect.patch_minus_this else {}
            rows.append(
                {"kind": effect.kind, "label": effect.label}
                | asdict(effect.change)
                | {"share": effect.share, "r2": effect.r2}
                | {f"patch_lead_{key}": lead.get(key) for key in ("delta", "low", "high", "p")}
            )
        return pd.DataFrame(rows)

    def _scores(self, arm: str, condition: str, layer: int | None = None) -> pd.Series:
        """Returns an arm's scores under one condition, by seed."""
        wanted = (arm, condition, layer)
        rows = (r for r in self.result.confirmation if (r.arm, r.condition, r.layer) == wanted)
        return pd.Series({row.seed: getattr(row, self.metric) for row in rows}, dtype=float)

    def _effect(self, kind: str, label: str, condition: str, layer: int | None) -> Effect:
        recipient = self.result.test.recipient
        scores = self._scores(recipient, condition, layer)
        change = estimate(changes(scores, self.intact))
        lead = estimate(changes(self._scores(recipient, "donor", self.result.layer), scores))
        share = change.delta / self.gap.delta if self.gap.clear else None
        rows = self.result.confirmation
        fits = [r.r2 for r in rows if (r.condition, r.layer) == (condition, layer)]
        finite = [fit for fit in fits if fit is not None and math.isfinite(fit)]
        r2 = sum(finite) / len(finite) if finite else None
        patch_lead = lead if kind == "control" else None
        return Effect(kind, label, condition, layer, scores, change, patch_lead, share, r2)
