"""What arms and metrics are called. Sentences use these too, without loading Altair."""

import re
from collections.abc import Iterable

METRIC_TITLES = {
    "margin": "Margin",
    "text": "Puzzles passed",
    "image": "Image score",
    "group": "Group score",
    "one_sided": "One-sided accuracy",
    "group_match": "Group match",
    "exact": "Exact score",
    "errors": "Errors about colors and shapes",
    "usual_relations": "Usual relation in place of the true one",
    "through_relation": "Right answers through a relation",
}
# On a chart, a metric whose name tells a newcomer nothing gets plain words.
CHART_TITLES = METRIC_TITLES | {"one_sided": "Right caption picked (one-sided)"}
LONG_LABEL = 26  # letters, about what a legend shows of a label by default


def arm_label(arm: str) -> str:
    """Returns an arm's name as a reader sees it: late-catt becomes Late CATT.

    A name that a spec would not allow, such as lr=1e-3, is a user's and stays as it is.
    """
    if not re.fullmatch("[a-z0-9_ -]+", arm):
        return arm
    return re.sub(r"(?<!\de)-", " ", arm).capitalize().replace("Catt", "CATT")


def short_labels(arms: Iterable[str]) -> dict[str, str]:
    """Returns each arm's label. If one is long, the words that all share are left out."""
    labels = {arm: arm_label(arm) for arm in arms}
    if len(labels) < 2 or max(map(len, labels.values())) <= LONG_LABEL:
        return labels
    # Each word keeps the separators after it. The pattern's last match is empty.
    words = {arm: re.findall(r"[^-_/, ]*[-_/, ]*", label)[:-1] for arm, label in labels.items()}
    shared = set.intersection(*map(set, words.values()))
    short = {
        arm: arm_label("".join(word for word in arm_words if word not in shared).rstrip("-_/, "))
        for arm, arm_words in words.items()
    }
    is_distinct = len(set(short.values())) == len(short) and all(short.values())
    return short if is_distinct else labels


def part_label(part: str) -> str:
    """Returns the name of a model's part as a reader sees it, such as "layer 0"."""
    return {"readout": "read-out"}.get(part, part.replace("layer", "layer "))


def minus(arms: Iterable[str]) -> str:
    """Names the difference between two arms, such as "Early − Late"."""
    return " − ".join(map(arm_label, arms))


def short_minus(arms: Iterable[str]) -> str:
    """Returns the name of a gap for an axis, such as "Early − Late", with short labels."""
    return minus(short_labels(arms).values())
