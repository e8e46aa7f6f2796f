"""A sweep's results: as plain data, as a map, and as Markdown."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import to_json

from critperiod.analysis.cells import Standing, standing
from critperiod.analysis.notation import counted, percent, signed
from critperiod.analysis.verdict import MIN_LASTING_GAP, contrary_courses
from critperiod.charts.export import to_svg
from critperiod.charts.names import SHARES, minus
from critperiod.charts.verdict_map import verdict_map
from critperiod.findings.figures import Figure
from critperiod.findings.markdown import escape_markup, table
from critperiod.findings.verdicts import Verdict, verdict
from critperiod.spec.sweep import MAX_CELLS
from critperiod.spec.values import format_value
from critperiod.store.atomic import write_atomically
from critperiod.store.catalog import open_sweep
from critperiod.store.sweeps import Cell, Sweep

UNCORRECTED = (
    "Each cell is judged alone, with no correction for their number, and all cells share their "
    "seeds. Trust a region of the map more than a single cell."
)

_verdict = lru_cache(maxsize=MAX_CELLS)(verdict)  # the map, its table and its summary all ask


def cell_verdict(cell: Cell) -> Verdict:
    """None is given before all seeds are in, as looking early and often would favor a finding."""
    if cell.error:
        return Verdict(None, f"This cell failed: {cell.error.rstrip('.')}.")
    if missing := cell.missing_runs():
        return Verdict(None, f"{len(missing)} of its {len(cell.spec.runs)} runs are unfinished.")
    assert cell.study  # it has finished runs
    return _verdict(cell.study)


def verdict_titles(sweep: Sweep) -> dict[str, str]:
    """For each cell: its verdict, or its state if it has not finished."""
    return {
        cell.name: cell_verdict(cell).title if cell.state == "finished" else cell.state.capitalize()
        for cell in sweep.cells
    }


def summarize_sweep(sweep: str | Path | Sweep) -> dict[str, Any]:
    """What `critperiod report --json` prints for a sweep. A number that does not exist is None."""
    sweep = open_sweep(sweep)
    summary = {
        "sweep": sweep.name,
        "title": sweep.spec.study.title,
        "seeds": sweep.spec.seeds,
        "axes": sweep.spec.axes,
        "cells": [_summarize_cell(cell) for cell in sweep.cells],
    }
    plain: dict[str, Any] = json.loads(to_json(summary, inf_nan_mode="null"))
    return plain


def _summarize_cell(cell: Cell) -> dict[str, Any]:
    study, found = cell.study, cell_verdict(cell)
    return {
        "values": cell.values,
        "verdict": found.kind,
        "reason": found.reason,
        "state": cell.state,
        "error": cell.error or None,
        "study": study and study.name,
        "folder": cell.folder,
        "gaps": [
            {"reading": reading, "foil": foil} | _numbers(standing(study, reading, foil))
            for foil in (study.spec.evaluation.foils if study and study.spec.contrasts else ())
            for reading in (study.spec.readings if study else ())
        ],
    }


def _numbers(found: Standing) -> dict[str, float]:
    fields = asdict(found)
    return {**fields.pop("gap"), **fields}


def map_figure(sweep: Sweep, reading: str, foil: str, chosen: str = "") -> Figure:
    base, titles = sweep.spec.study, verdict_titles(sweep)
    arms = base.contrasts[0] if base.contrasts else ()
    standings = [standing(cell.study, reading, foil) for cell in sweep.cells]
    drawn, numbers = [], []
    for cell, found in zip(sweep.cells, standings, strict=True):
        gap, about = found.gap, {"cell": cell.name, "verdict": titles[cell.name]}
        numbers.append(cell.columns | about | _numbers(found))
        drawn.append(
            about
            | {f"axis{i}": format_value(value) for i, value in enumerate(cell.values.values())}
            | {"title": cell.spec.title, "delta": gap.delta, "detail": gap.with_p}
            | {"gap": signed(round(gap.delta, 2)) if gap.pairs else ""}
            | {"share": f"{found.with_the_mean} of {gap.pairs}" if gap.pairs else ""}
        )
    caption = f"Sweep {sweep.name}, seeds {base.seeds}. "
    if arms:
        caption += (
            f"Color and number: the mean gap in {SHARES[base.share]}, {minus(arms)}, at the end of "
            f"{reading}, on {base.primary.split} groups with {foil} foils. Below it: the pairs "
            f"whose own gap is at least {MIN_LASTING_GAP} on that side. Mark: the verdict, which "
            f"reads all three gaps on {base.primary.foil} foils."
        )
    else:
        caption += "Its study declares no contrast of two arms, so there is no gap to show."
    source = {"sweep": sweep.name, "reading": reading, "split": base.primary.split, "foil": foil}
    table = pd.DataFrame(numbers).assign(**source, metric=base.share, arms=minus(arms))
    chart = verdict_map(pd.DataFrame(drawn), sweep.spec.axes, base, chosen)
    return Figure(chart, table, f"map-{reading}-{foil}", caption)


def overview(sweep: Sweep) -> str:
    """How many cells have each verdict, and where another foil tells the opposite."""
    counts = Counter(verdict_titles(sweep).values())
    tally = ", ".join(f"{title.lower()} in {count}" for title, count in counts.most_common())
    sentences = [f"Of {counted(len(sweep.cells), 'cell')}: {tally}."]
    contrary = Counter(
        (foil, cell.study.spec.contrasts[0][course.lasting_side < 0])
        for cell in sweep.cells
        if cell.study and cell_verdict(cell).kind
        for foil, course in contrary_courses(cell.study).items()
    )
    sentences += [
        f"But on {foil} foils the {arm} arm leads lastingly in {counted(count, 'cell')}."
        for (foil, arm), count in contrary.items()
    ]
    return " ".join(sentences)


def cell_table(sweep: Sweep, foil: str) -> str:
    """A row for each cell. Only the primary foil's table has the verdicts."""
    base, titles = sweep.spec.study, verdict_titles(sweep)
    arms, rows = base.contrasts[0] if base.contrasts else (), []
    for cell in sweep.cells:
        row = {
            escape_markup(axis.title): escape_markup(format_value(cell.values[axis.field]))
            for axis in sweep.spec.axes
        }
        if foil == base.primary.foil:
            row["verdict"] = titles[cell.name].lower()
        found = {name: standing(cell.study, name, foil) for name in base.readings if arms}
        row |= {name: str(each.gap) if each.gap.pairs else "" for name, each in found.items()}
        if arms and (last := found[max(found, key=base.readings.__getitem__)]).gap.pairs:
            row["scores at the end"] = f"{percent(last.first_score)} : {percent(last.second_score)}"
            row["pairs ahead"] = f"{last.first_ahead} : {last.second_ahead} of {last.gap.pairs}"
        rows.append(row)
    return table(pd.DataFrame(rows).fillna(""))


def table_note(sweep: Sweep) -> str:
    base = sweep.spec.study
    if not base.contrasts:
        return "The study declares no contrast of two arms, so there are no gaps."
    first, second = base.contrasts[0]
    return (
        f"The gap in {SHARES[base.share]}, {first} − {second}, on {base.primary.split} groups, "
        f"with 95% intervals. The last two columns give {first} : {second} at the last reading; an "
        f"arm is ahead in a pair if it leads by {MIN_LASTING_GAP} or more."
    )


def cell_problems(sweep: Sweep) -> str:
    """Why cells that are no longer training have no verdict, as a Markdown list."""
    cells: dict[str, list[str]] = {}
    for cell in sweep.cells:
        if cell.state != "unfinished" and not (found := cell_verdict(cell)).kind:
            cells.setdefault(found.reason, []).append(cell.spec.title)
    return "\n".join(
        f"- {escape_markup('; '.join(titles)) if len(titles) < len(sweep.cells) else 'Every cell'}"
        f": {escape_markup(reason)}"
        for reason, titles in cells.items()
    )


def sweep_markdown(sweep: Sweep, with_figures: bool = False) -> str:
    return "\n\n".join(filter(None, _parts(sweep, with_figures)))


def write_sweep_report(sweep: Sweep, folder: Path) -> Path:
    base = sweep.spec.study
    for foil in _foils(sweep):
        chart, _, name, caption = map_figure(sweep, base.primary.reading, foil)
        write_atomically(folder / f"{name}.svg", to_svg(chart, caption).encode())
    write_atomically(path := folder / "report.md", f"{sweep_markdown(sweep, True)}\n".encode())
    return path


def _foils(sweep: Sweep) -> list[str]:
    base = sweep.spec.study
    return list(dict.fromkeys([base.primary.foil, *base.evaluation.foils * bool(base.contrasts)]))


def _parts(sweep: Sweep, with_figures: bool) -> Iterator[str]:
    base = sweep.spec.study
    yield from (f"# {escape_markup(base.title or sweep.name)}", escape_markup(base.description))
    yield f"Sweep {escape_markup(sweep.name)}, seeds {base.seeds}. {overview(sweep)}"
    yield from (cell_problems(sweep), f"{table_note(sweep)} {UNCORRECTED}")
    for foil in _foils(sweep):
        name = f"map-{base.primary.reading}-{foil}"
        yield from (f"## On {foil} foils", f"![{name}]({name}.svg)" * with_figures)
        yield cell_table(sweep, foil)
