"""The headlines on patches, probes, likeness, treatments and bias, in every branch."""

import re

import numpy as np
import pytest
from headlines import check_headline

from critperiod import open_study, open_sweep
from critperiod.findings.catt import CAPTION, GRAPH, CattClaims, StudyLoader
from critperiod.findings.likeness import TwinLikeness
from critperiod.findings.more_data import MoreData
from critperiod.findings.patching import Patching
from critperiod.findings.probes import Colors, Probes
from critperiod.findings.treatments import Recovery, Therapy, therapy_span
from critperiod.spec.study import StudySpec
from critperiod.store.records import Likeness

LONG = "rate-1-width-48-run-3-with-a-name-of-many-words"  # too much for any headline
SET = "held-out", "color"


def rename_late(study, name):
    """Gives the arm late another name in the spec, the runs and the tables."""
    for table in ("metrics", "probes", "colors"):
        setattr(study, table, getattr(study, table).replace({"arm": {"late": name}}))
    study.runs = {
        run._replace(arm=name) if run.arm == "late" else run: record
        for run, record in study.runs.items()
    }
    study.spec = StudySpec.model_validate_json(renamed_json(study.spec, name))
    return study


def renamed_json(document, name):
    return document.model_dump_json().replace('"late"', f'"{name}"')


@pytest.fixture(params=["late", LONG], ids=["short name", "long name"])
def late(request):
    return request.param


@pytest.fixture
def film(late):
    return rename_late(open_study("deprivation-film"), late)


def says(finding, pattern, counts=()):
    check_headline(finding, counts)
    assert re.search(pattern, finding.sentence), finding.sentence


def planted_result(late, text, margin, seeds=8):
    """A causal test in which the recipient scores 0.1, but for the given conditions."""
    result = open_study("deprivation-film").causal_results[0]
    result = type(result).model_validate_json(renamed_json(result, late))
    parts = result.transplants
    for row in (*result.confirmation, *parts.confirmation):
        key = "lender" if (row.arm, row.condition) == ("early", "intact") else row.condition
        row.text, row.margin = (
            scores.get((key, row.layer), scores.get(key, 0.1)) for scores in (text, margin)
        )
    for part in (result, parts):
        part.confirmation = [row for row in part.confirmation if row.seed < 24 + seeds]
    return result


AHEAD = {"lender": 0.9}


@pytest.mark.parametrize(
    ("text", "margin", "seeds", "pattern"),
    [
        (AHEAD | {("donor", None): 0.8}, AHEAD, 8, "10%.*Given all that.*80%"),
        (AHEAD | {("donor", 0): 0.8}, AHEAD, 8, "10%.*sees in one layer.*80%"),
        (AHEAD | {("aligned", None): 0.8}, {}, 8, "10%.*aligned copy.*80%"),
        (AHEAD | {("aligned", 0): 0.8}, {}, 8, "10%.*one aligned layer.*80%"),
        (AHEAD | {"transplant": 0.8}, {}, 8, "10%.*some weights.*80%"),
        (AHEAD | {"donor": 0.3}, AHEAD | {"donor": 0.9}, 8, "not shown.*30%.*instead of 10%"),
        ({}, AHEAD | {"donor": 0.9}, 8, "only in confidence.*closes half"),
        ({}, AHEAD, 8, "only in confidence.*not shown"),
        ({}, {}, 8, "no clear gap"),
        (AHEAD, AHEAD, 3, "too few seeds"),
    ],
)
def test_a_patch(film, late, text, margin, seeds, pattern):
    says(Patching(film, planted_result(late, text, margin, seeds)), pattern)


@pytest.mark.parametrize(("patched", "word"), [(0.9, None), (0.2, "less sure")])
def test_a_patch_that_leaves_the_confidence_behind_is_said_to(patched, word):
    result = planted_result("late", AHEAD | {"donor": 0.8}, AHEAD | {"donor": patched})
    notes = " ".join(Patching(open_study("deprivation-film"), result).notes)
    assert word in notes if word else "sure" not in notes


@pytest.mark.parametrize(
    ("copied", "seeds", "pattern"),
    [(0.6, 8, "10%.*two parts.*60%"), (0.1, 8, "no clear difference"), (0.6, 3, "too few seeds")],
)
def test_a_transplant(film, late, copied, seeds, pattern):
    result = planted_result(late, {"embedding+layer0": copied}, {}, seeds)
    says(Patching(film, result).transplant, pattern)


@pytest.mark.parametrize(
    ("own", "probe", "pattern"),
    [
        (0.1, 0.8, "is hidden.*10%.*80%"),
        (0.1, 0.2, "seems missing.*10%.*20%"),
        (0.1, [0.3, 0.7], "hidden or missing.*10%.*50%"),
        (0.9, 0.9, "90%.*by itself.*90%"),
    ],
)
def test_a_probe(film, late, own, probe, pattern):
    rows = film.probes
    is_late = rows["arm"] == late
    by_seed = np.resize(probe, 2)[rows["seed"] % 2]
    rows = rows.assign(own=np.where(is_late, own, 0.9), refit=np.where(is_late, by_seed, 0.9))
    says(Probes(film, rows, (late, "early"), 1400, SET), pattern)


def test_a_probe_of_one_arm_between_readings(film, late):
    step = min(set(film.probes["step"]) - {0, *film.spec.readings.values()})
    says(Probes(film, film.probes, [late], step, SET), "by itself")


def test_the_hardest_colors_are_the_lowest_cell(film):
    finding = Colors(film, film.colors, 1400)
    (figure,) = finding.figures()
    lowest = figure.numbers.loc[figure.numbers["mean"].idxmin()]
    says(finding, f"{lowest['color']} and {lowest['other']}.* {lowest['mean']:.0%}")


@pytest.mark.parametrize(
    ("twin", "seeds", "pattern"),
    [
        (0.9, 8, "are more alike"),
        (0.1, 8, "are less alike"),
        (0.5, 8, "not clearly"),
        (0.9, 2, "too few seeds"),
    ],
)
def test_likeness(film, late, twin, seeds, pattern):
    rows = [(seed, 1400, layer, twin, 0.5) for seed in range(seeds) for layer in (0, 1)]
    found = Likeness(seeds=list(range(seeds)), rows=rows)
    says(TwinLikeness(film, found, ("early", late)), pattern)


def with_text(study, text):
    """Gives every arm but early the text score that `text` makes of the share of training done."""
    rows = study.metrics
    planted = text(rows["step"] / study.spec.steps)
    study.metrics = rows.assign(text=np.where(rows["arm"] == "early", 1.0, planted))
    return study


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        (lambda done: done**4, "is curable.*100%"),
        (lambda done: 0.2, "resists therapy.*20%.*100%"),
        (lambda done: 0.4 * done, "unclear.*40%.*100%"),
    ],
)
def test_a_therapy(late, text, pattern):
    study = with_text(rename_late(open_study("closed-window"), late), text)
    says(Therapy(study, *therapy_span(study.spec)), pattern)


@pytest.mark.parametrize(("score", "pattern"), [(0.2, "0 steps.*never"), (1, r"to score 80%\.$")])
def test_a_recovery(late, score, pattern):
    study = with_text(rename_late(open_study("closed-window"), late), lambda _: score)
    says(Recovery(study), pattern, counts=[0])


def test_no_recovery():
    study = open_study("closed-window")
    study.metrics = study.metrics.assign(text=0.2)
    says(Recovery(study), "no twin reaches")


@pytest.mark.parametrize(
    ("flat", "pattern"),
    [
        ([], "helps,.*Plain"),
        (["plain"], "helps some.*CATT"),
        (["plain", "catt"], "does not clearly help.*50%.*50%"),
    ],
)
def test_more_data(flat, pattern, monkeypatch):
    sweep = open_sweep("confounded-examples")
    rows = sweep.metrics
    planted = rows.assign(exact=rows["exact"].mask(rows["arm"].isin(flat), 0.5))
    monkeypatch.setattr(type(sweep), "metrics", planted)
    says(MoreData(sweep), pattern)


@pytest.mark.parametrize(
    ("name", "lead", "pattern"),
    [(GRAPH, -0.2, "does not clearly beat"), (CAPTION, 0, "1 of 5"), (CAPTION, 0.2, "2 of 5")],
)
def test_the_claims_of_catt(name, lead, pattern):
    study = open_study(name)
    rows = study.metrics
    study.metrics = rows.assign(exact=rows["exact"] - lead * (rows["arm"] == "plain"))
    loader = StudyLoader(lambda asked: study if asked == name else open_study(asked), open_sweep)
    says(CattClaims(loader), pattern, counts=[1, 2, 5])
