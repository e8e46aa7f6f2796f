"""The commands for people's own foils and models."""

from pathlib import Path
from typing import Annotated

import typer

from critperiod.cli.common import JsonOption, StudyArgument, print_json, print_text
from critperiod.errors import CritperiodError

commands = typer.Typer()

FileArgument = Annotated[Path, typer.Argument(metavar="FILE", help="CSV, JSON or JSON Lines.")]


@commands.command()
def audit(
    file: FileArgument,
    rows: Annotated[
        bool, typer.Option("--rows", help="Print each pair's differences and flags as CSV instead.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Check caption and foil pairs for what the text alone gives away."""
    from critperiod.foils.pair_files import read_pairs
    from critperiod.foils.rows import read_bytes

    pairs = read_pairs(read_bytes(file), str(file))  # a refusal need not wait for SciPy to load
    from critperiod.foils.pair_audit import RULES, UNCHECKED, audit_pairs
    from critperiod.report.spreadsheet import to_csv

    found = audit_pairs(pairs)
    changes = found.table["change"].value_counts().sort_index().to_dict()
    if as_json:
        print_json(
            found.counts
            | {
                "changes": changes,
                "blind": {rule: result.value for rule, result in found.blind.items()},
                "intervals": {rule: (r.low, r.high) for rule, r in found.blind.items()},
                "flagged": [rule for rule, result in found.blind.items() if result.flagged],
                "note": UNCHECKED,
            }
        )
    elif rows:
        print_text(to_csv(found.table), end="")
    else:
        for name, count in found.counts.items():
            print_text(f"{name.replace('_', ' ').capitalize():15}{count:,}")
        print_text(f"{'Changes':15}{', '.join(f'{n:,} {kind}' for kind, n in changes.items())}")
        print_text("\nAccuracy without the image (ties count half, 95% intervals). Pick the text")
        for rule, result in found.blind.items():
            print_text(f"  {RULES[rule]:28}{result}{'  FLAGGED' * result.flagged}")
        print_text(f"\n{UNCHECKED}")


@commands.command()
def score(file: FileArgument, as_json: JsonOption = False) -> None:
    """Print the 2 × 2 metrics of another model's scores."""
    from critperiod.foils.rows import read_bytes
    from critperiod.foils.score_files import read_scores

    ids, scores = read_scores(read_bytes(file), str(file))
    from critperiod.foils.score_summary import summarize_scores, tied
    from critperiod.report.foils import describe_metric

    summary = list(summarize_scores(scores).itertuples(index=False, name=None))
    ties = int(tied(scores).sum())
    if as_json:
        values = {metric: value for metric, value, *_ in summary}
        intervals = {metric: (low, high) for metric, _, low, high, _ in summary}
        print_json({"groups": len(ids), **values, "ties": ties, "intervals": intervals})
        return
    print_text(f"Groups: {len(ids):,}, of which {ties:,} with a tie. Ties fail; intervals are 95%.")
    for metric, value, low, high, _ in summary:
        shown, interval = describe_metric(metric, value, low, high)
        print_text(f"{metric:10}{shown:>8}  {interval}")


@commands.command()
def export_groups(
    study: StudyArgument,
    out: Annotated[Path, typer.Option(help="A new folder.")],
    split: Annotated[str | None, typer.Option(help="Default: the study's primary split.")] = None,
    foil: Annotated[str | None, typer.Option(help="A family. Default: the primary one.")] = None,
    count: Annotated[
        int | None, typer.Option(min=1, max=10_000, help="Default: as many as the study scores.")
    ] = None,
    size: Annotated[int, typer.Option(min=32, max=1024, help="An image's side in pixels.")] = 224,
) -> None:
    """Write groups as PNG files with Winoground-style metadata, to be scored elsewhere."""
    from critperiod.foils.families import FAMILIES, family_groups, splits_of
    from critperiod.foils.winoground import METADATA, write_groups
    from critperiod.store.catalog import resolve_spec

    spec = resolve_spec(study)
    splits, families = {str(s): s for s in splits_of(spec)}, {str(f): f for f in FAMILIES}
    split, foil = split or spec.primary.split, foil or spec.primary.foil
    for option, value, known in (("split", split, splits), ("foil", foil, families)):
        if value not in known:
            raise CritperiodError(f"--{option} {value} is not one of: {', '.join(known)}")
    count = count or spec.evaluation.groups
    groups = family_groups(spec.world, splits[split], families[foil], count)
    write_groups(groups, size, f"{split} {foil}", out)
    print_text(f"Wrote {METADATA} and {2 * count:,} images to {out}")
