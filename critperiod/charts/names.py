"""What arms and metrics are called. Sentences use these too, without loading Altair."""

from collections.abc import Iterable

METRIC_TITLES = {
    "margin": "Margin",
    "text": "Text score",
    "image": "Image score",
    "group": "Group score",
    "one_sided": "One-sided accuracy",
    "group_match": "Group match",
    "exact": "Exact score",
}
SHARES = {"text": "text score", "exact": "exact score"}  # within a sentence


def arm_label(arm: str) -> str:
    return arm.replace("-", " ").capitalize().replace("Catt", "CATT")


def minus(arms: Iterable[str]) -> str:
    return " − ".join(map(arm_label, arms))
