"""What the audit of a user's pairs found, for programs and in words."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from critperiod.analysis.notation import counted, percent, share_with_interval
from critperiod.foils.accuracy import Accuracy
from critperiod.foils.pairs.audit import PairAudit
from critperiod.foils.pairs.evidence import Evidence
from critperiod.foils.pairs.reading import PairFile
from critperiod.foils.pairs.reasons import KINDS, NEEDS_A_LOOK
from critperiod.foils.pairs.rules import FITTED_RULES, LANGUAGE_RULES, RULES
from critperiod.foils.pairs.suspicion import Suspicions
from critperiod.tables.selection import describe_columns, indices_by_label
from critperiod.tables.table import quote
from critperiod.tables.writing import to_csv

_MOST_NAMED = 5  # pairs, in the command's text

# For each model's check, what it looks at, and what to say if it has not reached some pairs.
_CHECKS = {
    "language": ("wording", "Pairs whose wording no model has checked: {:,}."),
    "picture": ("pictures", "Pairs whose picture no model has checked: {:,}."),
}


def describe_suspects(count: int, pairs: int) -> str:
    """Returns the audit's headline, given how many of the pairs need a look."""
    if pairs == 1:
        return "Your pair needs a look." if count else "The checks find no fault in your pair."
    if not count:
        return f"The checks single out none of your {pairs:,} pairs."
    return f"{count:,} of your {pairs:,} pairs {_need(count)} a look."


def describe_unchecked(suspicions: Suspicions, has_pictures: bool) -> list[str]:
    """Returns the headline's notes: which checks have not run, and what none of them finds."""
    not_run, notes = [], []
    for check, count in suspicions.unchecked.items():
        subject, unfinished = _CHECKS[check]
        if count < len(suspicions.rank):
            notes += [unfinished.format(count)] if count else []
        elif has_pictures or check != "picture":
            not_run.append(subject)
    if not_run:
        notes.insert(0, f"No model has checked the {' or '.join(not_run)} yet.")
    return [*notes, "Watch for foils that are also true: no check finds them."]


def audit_summary(file: PairFile, audit: PairAudit, suspicions: Suspicions) -> dict[str, Any]:
    """Returns the dictionary that `critperiod audit --json` prints."""
    changes = audit.table["change"].value_counts().sort_index().to_dict()
    summary = audit.counts() | {"changes": changes} | rules_summary(audit.blind)
    summary |= {
        "needs_look": suspicions.count(),
        "reasons": _count_reasons(suspicions),
        "unchecked": suspicions.unchecked,
        "note": describe_limits(audit),
    }
    summary |= file.columns.summary()
    if file.labels:
        summary["by"] = breakdown(audit, file.labels)
    return summary


def _count_reasons(suspicions: Suspicions) -> dict[str, int]:
    """Counts the pairs that need a look for each kind of reason. A pair may have several."""
    counts = Counter(
        kind
        for reasons in suspicions.reasons
        for kind in {reason.kind for reason in reasons if reason.strength >= NEEDS_A_LOOK}
    )
    return {kind: counts[kind] for kind in KINDS if kind in counts}


def breakdown(audit: PairAudit, labels: list[str]) -> dict[str, dict[str, Any]]:
    """Returns the counts and rules for each label. Fitted rules still learn from all pairs."""
    parts = {label: np.array(indices) for label, indices in indices_by_label(labels).items()}
    accuracies = audit.rules.by_part(list(parts.values()))
    return {
        label: audit.counts(indices) | rules_summary(blind)
        for (label, indices), blind in zip(parts.items(), accuracies, strict=True)
    }


def rules_summary(blind: dict[str, Accuracy]) -> dict[str, Any]:
    """Returns the rules' accuracies, their intervals and the names of the flagged ones.

    `blind` has the accuracy of each rule that picks a text without seeing the image.
    """
    return {
        "blind": {rule: result.value for rule, result in blind.items()},
        "intervals": {rule: [result.low, result.high] for rule, result in blind.items()},
        "flagged": [rule for rule, result in blind.items() if result.flagged],
    }


def rules_table(audit: PairAudit) -> pd.DataFrame:
    """Returns a row for each rule, with its accuracy and interval."""
    rows = [
        (
            rule,
            f"Pick the text {RULES[rule]}",
            result.value,
            result.low,
            result.high,
            result.flagged,
        )
        for rule, result in audit.blind.items()
    ]
    return pd.DataFrame(rows, columns=["rule", "description", "accuracy", "low", "high", "flagged"])


def rows_csv(audit: PairAudit, evidence: Evidence, suspicions: Suspicions) -> str:
    """Returns CSV with one line for each pair, in order. A text's line breaks become spaces."""
    table = audit.table.join(suspicions.table())
    if evidence.picture_scores is not None:
        table[["caption_score", "foil_score"]] = evidence.picture_scores[:, 0]
    return to_csv(table.replace(r"\r\n|[\r\n]", " ", regex=True))


def breakdown_table(by: dict[str, dict[str, Any]]) -> pd.DataFrame:
    """Returns a `breakdown` as a table, with a row for each part."""
    rows = [
        {"part": label, "pairs": part["pairs"], "same_words": part["same_words"]}
        | part["blind"]
        | {"flagged": " ".join(part["flagged"])}
        for label, part in by.items()
    ]
    return pd.DataFrame(rows)


def describe_flagged(part: dict[str, Any]) -> str:
    """Lists the flagged rules and their accuracies, from a `rules_summary`."""
    phrases = (
        f"{rule.replace('_', ' ')} {percent(part['blind'][rule], 1)}" for rule in part["flagged"]
    )
    return ", ".join(phrases) or "none"


def describe_limits(audit: PairAudit) -> str:
    """Says what the audit did not check, so that "not flagged" is not read as "fair"."""
    if LANGUAGE_RULES[0] in audit.blind:
        limits = "truth unchecked. Another language model may find more."
    else:
        limits = "truth, grammar and plausibility unchecked."
    if any(audit.blind[rule].high < 0.5 for rule in FITTED_RULES):
        limits += (
            " A rule that learns from the other pairs can fall below chance when they are well "
            "balanced, which gives nothing away."
        )
    return f"“Not flagged” is not “fair”: the audit leaves {limits}"


def judge_pairs(audit: PairAudit) -> str:
    """Returns the headline of the text-only rules: how well the strongest flagged one does."""
    flagged = {rule: result.value for rule, result in audit.blind.items() if result.flagged}
    if not flagged:
        return "No text-only rule tells your captions from their foils."
    rule = max(flagged, key=lambda rule: abs(flagged[rule] - 0.5))
    action, wins = "picking", flagged[rule]
    if wins < 0.5:
        action, wins = "avoiding", 1 - wins
    return (
        f"The wording gives foils away: {action} the text {RULES[rule]} wins {percent(wins)} of "
        "pairs, where guessing wins 50%."
    )


def describe_subset(kept: int, suspects: int) -> str:
    """Says how many pairs a balanced subset keeps, and how many of those need a look."""
    if not kept:
        return "No subset of these pairs puts the flagged rules at chance."
    keeps = f"A balanced subset keeps {counted(kept, 'pair')}"
    if suspects:
        keeps += f", and {suspects:,} of them still {_need(suspects)} a look"
    return f"{keeps}: balancing leaves bad foils in."


def _need(count: int) -> str:
    return "needs" if count == 1 else "need"


def _most_suspicious(audit: PairAudit, suspicions: Suspicions) -> list[str]:
    """Returns lines that name the first pairs that need a look, each with its strongest reason."""
    lines = []
    for index in suspicions.order[: min(_MOST_NAMED, suspicions.count())]:
        pair, reason = audit.pairs[index], suspicions.reasons[index][0]
        printable = "".join(filter(str.isprintable, reason.text))  # it may hold the user's text
        lines += [f"  id {quote(pair.id)}, foil {quote(pair.foil)}", f"    {printable}"]
    return ["", "Look at these first:", *lines] if lines else []


def audit_text(summary: dict[str, Any], audit: PairAudit, suspicions: Suspicions) -> str:
    """Returns an `audit_summary` as the text that `critperiod audit` prints."""
    counts = {key: value for key, value in summary.items() if isinstance(value, int)}
    headline = describe_suspects(counts.pop("needs_look"), summary["pairs"])
    changes = ", ".join(f"{count:,} {kind}" for kind, count in summary["changes"].items())
    lines = [*describe_columns(summary), "", headline]
    lines += [f"{count:7,}  {KINDS[kind]}" for kind, count in summary["reasons"].items()]
    unchecked = describe_unchecked(suspicions, any(pair.image for pair in audit.pairs))
    lines += [*unchecked, *_most_suspicious(audit, suspicions)]
    lines += ["--rows gives each pair's rank and reasons.", ""]
    lines += [f"{key.replace('_', ' ').capitalize():15}{count:,}" for key, count in counts.items()]
    lines.append(f"{'Changes':15}{changes}")
    for key, label in (("model", "Language model"), ("picture_model", "Picture model")):
        if model := summary.get(key):
            lines.append(f"{label:15}{model['name']}, revision {model['revision'][:7]}")
    lines += ["", "Accuracy without the picture (ties count half, 95% intervals). Pick the text"]
    width = 2 + max(len(RULES[rule]) for rule in summary["blind"])
    for rule, value in summary["blind"].items():
        share = share_with_interval(value, *summary["intervals"][rule])
        flag = "  FLAGGED" if rule in summary["flagged"] else ""
        lines.append(f"  {RULES[rule]:{width}}{share}{flag}")
    if "by" in summary:
        lines += ["", "Pairs, and the flagged rules, of each part"]
        lines += [
            f"  {label!r:{width}}{part['pairs']:6,}  {describe_flagged(part)}"
            for label, part in summary["by"].items()
        ]
    lines += ["", summary["note"]]
    if "balanced" in summary:
        subset = summary["balanced"]
        lines += [describe_subset(subset["pairs"], subset["needs_look"]), *unchecked]
    elif summary["flagged"]:
        lines.append("--balanced FILE saves a subset on which the flagged rules are at chance.")
    return "\n".join(lines)
