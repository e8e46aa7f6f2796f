"""A causal test's measurements as paired effects on the margin."""

import math
from dataclasses import asdict, dataclass
from typing import Literal

import pandas as pd

from critperiod.analysis.paired import Estimate, estimate
from critperiod.store.records import CausalResult

Standing = Literal["better", "worse", "unclear"]


@dataclass(frozen=True)
class Effect:
    kind: str  # transfer or control
    label: str
    change: Estimate  # of the recipient's margin
    patch_minus_this: Estimate | None  # for a control
    share: float | None  # of the gap, given only where the gap is clear
    r2: float | None


class CausalAnalysis:
    def __init__(self, result: CausalResult) -> None:
        self.result = result
        test, layer = result.test, result.layer
        donor, recipient = (self._margins(arm, "intact") for arm in (test.donor, test.recipient))
        self.gap = estimate(donor - recipient)
        self.intact = recipient
        drops = {
            test.donor: self._margins(test.donor, "zero", layer) - donor,
            test.recipient: self._margins(test.recipient, "zero", layer) - recipient,
        }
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
        self.controls = [
            self._effect("control", "Self-patch", "self", layer),
            self._effect("control", "Shuffled donor", "shuffled", layer),
            self._effect("control", "Norm-matched noise", "noise", layer),
            self._effect("control", "Same arm, other seed", "other-seed", layer),
        ] + [
            self._effect("control", f"Layer {other} instead", "donor", other)
            for other in sorted(layers - {layer})
        ]

    def standing(self, control: Effect) -> Standing:
        """How the donor patch does against a control. Better means in the direction of the gap."""
        lead = control.patch_minus_this
        if not (lead and lead.clear):
            return "unclear"
        return "better" if lead.clearly_below == self.gap.clearly_below else "worse"

    @property
    def unbeaten_controls(self) -> list[Effect]:
        return [control for control in self.controls if self.standing(control) != "better"]

    def table(self) -> pd.DataFrame:
        test = self.result.test
        name = f"The gap, {test.donor} − {test.recipient}"
        rows = [{"kind": "gap", "label": name} | asdict(self.gap)]
        ablations = {f"Zero the layer in {arm}": drop for arm, drop in self.ablations.items()}
        for label, change in (ablations | {"Their difference": self.ablation_gap}).items():
            rows.append({"kind": "ablation", "label": label} | asdict(change))
        for effect in self.transfers + self.controls:
            lead = asdict(effect.patch_minus_this) if effect.patch_minus_this else {}
            rows.append(
                {"kind": effect.kind, "label": effect.label}
                | asdict(effect.change)
                | {"share": effect.share, "r2": effect.r2}
                | {f"patch_lead_{key}": lead.get(key) for key in ("delta", "low", "high", "p")}
            )
        return pd.DataFrame(rows)

    def _margins(self, arm: str, condition: str, layer: int | None = None) -> pd.Series:
        wanted = (arm, condition, layer)
        rows = self.result.confirmation
        return pd.Series(
            {r.seed: r.margin for r in rows if (r.arm, r.condition, r.layer) == wanted}
        )

    def _effect(self, kind: str, label: str, condition: str, layer: int | None) -> Effect:
        recipient = self.result.test.recipient
        margins = self._margins(recipient, condition, layer)
        change = estimate(margins - self.intact)
        lead = estimate(self._margins(recipient, "donor", self.result.layer) - margins)
        share = change.delta / self.gap.delta if self.gap.clear else None
        rows = self.result.confirmation
        fits = [r.r2 for r in rows if (r.condition, r.layer) == (condition, layer)]
        finite = [fit for fit in fits if fit is not None and math.isfinite(fit)]
        r2 = sum(finite) / len(finite) if finite else None
        return Effect(kind, label, change, lead if kind == "control" else None, share, r2)
