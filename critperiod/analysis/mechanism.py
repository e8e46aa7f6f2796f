"""A causal test's measurements as paired effects on the margin, and as plain statements."""

from dataclasses import asdict, dataclass

import pandas as pd

from critperiod.analysis.paired import MIN_PAIRS, Estimate, estimate
from critperiod.store.records import CausalResult

MOST = 0.5  # a transfer "works" if it recovers at least this share of a real gap


@dataclass(frozen=True)
class Effect:
    kind: str  # transfer or control
    label: str
    change: Estimate  # of the recipient's margin
    patch_minus_this: Estimate | None  # for a control
    share: float | None  # of the gap, given only where the gap's interval excludes 0
    r2: float | None


class CausalAnalysis:
    def __init__(self, result: CausalResult) -> None:
        self.result = result
        test, layer = result.test, result.layer
        donor, recipient = (self._margins(arm, "intact") for arm in (test.donor, test.recipient))
        self.gap = estimate(donor - recipient)
        self._intact = recipient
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

    @property
    def unbeaten_controls(self) -> list[str]:
        """Controls that the donor patch does not clearly outdo, in the direction of the gap."""
        downward = self.gap.clearly_below
        return [
            control.label
            for control in self.controls
            if (lead := control.patch_minus_this)
            and not (lead.clearly_below if downward else lead.clearly_above)
        ]

    def conclusions(self) -> list[str]:
        test, layer, patch = self.result.test, self.result.layer, self.transfers[0]
        donor, recipient = test.donor.capitalize(), test.recipient.capitalize()
        if self.gap.pairs < MIN_PAIRS:
            return [
                f"The gap to explain, {donor} − {recipient}, is {self.gap}, and patching layer "
                f"{layer} changes {recipient} by {patch.change}.",
                f"{self.gap.pairs} seeds with scores are too few to test either. A test needs "
                f"{MIN_PAIRS} besides those that chose the layer: train 8 or more.",
            ]
        unbeaten = ", ".join(self.unbeaten_controls).lower()
        return [
            f"The gap to explain, {donor} − {recipient}, is {self.gap}: "
            + ("a real one." if self.gap.clear else "not clearly different from 0."),
            f"Zeroing layer {layer} changes {donor} by {self.ablations[test.donor]} and "
            f"{recipient} by {self.ablations[test.recipient]}. Their difference, "
            f"{self.ablation_gap}, is {'clear' if self.ablation_gap.clear else 'not clear'}.",
            f"Patching that layer from {donor} into {recipient} changes it by {patch.change}. It "
            + (
                f"does not clearly beat these controls: {unbeaten}."
                if unbeaten
                else "beats every control."
            ),
            self._lesson(),
        ]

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

    def _lesson(self) -> str:
        if not self.gap.clear:
            return "With no clear gap there may be nothing to rescue, so this patch says little."
        best = max(self.transfers, key=lambda effect: effect.share or 0)
        share = f"({best.label.lower()}) recovers {best.share:.0%}"
        if (best.share or 0) >= MOST and best.change.clear:
            return f"The gap can be carried over: the best transfer {share}."
        return (
            f"Patching fails to carry over even half of this real gap: the best transfer {share}. "
            "So a null patch between two models is weak evidence that they work alike."
        )

    def _margins(self, arm: str, condition: str, layer: int | None = None) -> pd.Series:
        wanted = (arm, condition, layer)
        rows = self.result.confirmation
        return pd.Series(
            {r.seed: r.margin for r in rows if (r.arm, r.condition, r.layer) == wanted}
        )

    def _effect(self, kind: str, label: str, condition: str, layer: int | None) -> Effect:
        recipient = self.result.test.recipient
        margins = self._margins(recipient, condition, layer)
        change = estimate(margins - self._intact)
        lead = estimate(self._margins(recipient, "donor", self.result.layer) - margins)
        share = change.delta / self.gap.delta if self.gap.low > 0 or self.gap.high < 0 else None
        rows = self.result.confirmation
        fits = [r.r2 for r in rows if (r.condition, r.layer) == (condition, layer) and r.r2]
        r2 = sum(fits) / len(fits) if fits else None
        return Effect(kind, label, change, lead if kind == "control" else None, share, r2)
