"""The lesson asks before it tells, and tells what the studies say."""

import io
import re
from html import unescape
from itertools import combinations
from urllib.parse import parse_qsl

import pandas as pd
import pytest
from script import PAGE, ROWS

from critperiod import Lab, open_study
from critperiod.analysis.curves import by_seed, gaps
from critperiod.analysis.inside import shortfall
from critperiod.analysis.paired import estimate
from critperiod.findings.treatments import Therapy, therapy_span
from critperiod.findings.verdict import other_lasting_gaps, verdict
from critperiod.lesson.deck import MAIN_ROUTE, OPTIONAL, SLIDES, TITLES, slide
from critperiod.lesson.twins import PAIR, Twins, shipped_study
from critperiod.spec.vocabulary import COLORS
from critperiod.ui.live.edits import decode
from critperiod.ui.shared.terms import TERMS
from critperiod.world.render import INKS

ASKING = [part for part in SLIDES if part != "end"]
# Each part's right guess, and all the numbers in the words of its answer, in their order.
ANSWERS = {
    "scoring": ("2", "1 25% 0.4%"),
    "practice": ("control", ""),
    "blocks": ("late", "99% 11% 25% 20"),
    "collapse": ("10", "10 17% 90% 9%"),
    "tail": ("neither", "90% 92%"),
    "shortcut": ("no", "6% 600 91%"),
    "three": ("no", "99% 99% 5.9 1.8"),
    "gray": ("no", "98% 9% 99.6% 42%"),
    "therapy": ("yes", "90% 84% 9% 83% 99.6% 96% 97%"),
    "rate": ("late", "82% 47% 5%"),
    "window": ("no", "17% 68% 40 32 32"),
    "moral": ("course", ""),
}


def shown(screen):
    html = screen["words"] + screen["figure"] + screen["caption"]
    return unescape(re.sub("<.*?>", " ", re.sub("</?(b|dfn)>", "", html)))


def numbers(screen):
    """The numbers in a screen's words, in order."""
    return re.findall(r"\d+(?:\.\d+)?%?", unescape(screen["words"]))


def mean(study, arm, moment, foil="color"):
    return Twins(study, foil).mean_and_interval(arm, moment)[0]


@pytest.mark.parametrize("part", ANSWERS)
def test_a_part_asks_first_and_then_tells_with_its_source(part):
    (right, answer), each = ANSWERS[part], slide(part)
    assert [question["right"] for question in each["questions"]] == [right]
    assert numbers(each["tell"]) == answer.split()
    shares = {number for number in answer.split() if number.endswith("%")}
    assert not shares & set(numbers(each["ask"]))
    assert re.search(r"Study “[\w-]+”, seed", each["tell"]["caption"])
    assert "Study" not in shown(each["ask"])
    assert not each["ask"]["numbers"]


def test_the_control_example_is_called_wrong_for_its_true_reason():
    figure, words = (slide("practice")["tell"][field] for field in ("figure", "words"))
    control = figure[figure.index("Control") :]
    first, second = re.search(r"Caption:</b> (\w+ \w+) left of (\w+ \w+)", control).groups()
    column = dict(re.findall(r"(\w+ \w+) in row \d, column (\d)", control))
    assert column[first] >= column[second]
    assert re.search(f"{first} .*not left of .*{second}", words)


def test_every_wrong_guess_has_a_reason_of_its_own():
    for question in (question for part in ASKING for question in slide(part)["questions"]):
        reasons = {key: choice["why_not"] for key, choice in question["choices"].items()}
        assert [key for key, why in reasons.items() if not why] == [question["right"]]
        assert len(set(reasons.values())) == len(reasons)


@pytest.mark.parametrize(
    ("part", "screen", "last"),
    [
        *(("blocks", screen, None) for screen in ("ask", "tell")),
        *(("collapse", "ask", 300), ("tail", "ask", 600), ("tail", "tell", 800)),
        *(("three", "ask", 800), ("window", "ask", 600)),
    ],
)
def test_no_curve_runs_ahead_of_the_story(part, screen, last):
    steps = re.findall(r'[" ](\d+),\d+\.\d', slide(part)[screen]["figure"])
    assert max(map(int, steps), default=None) == last


def test_the_treated_twin_is_drawn_only_with_the_answer():
    before = [slide("gray")["tell"], slide("therapy")["ask"]]
    assert ["therapy" in screen["figure"] + screen["numbers"] for screen in before] == [
        False,
        False,
    ]


def test_only_the_gaps_that_training_closes_are_called_look_alikes():
    called = [part for part in ASKING if "look-alike" in slide(part)["tell"]["words"]]
    assert called == ["tail", "three", "rate"]
    assert re.search("<b>[^<]*critical period</b>", slide("gray")["tell"]["words"])


def test_the_lesson_the_manual_and_the_glossary_define_a_critical_period_alike():
    meaning = re.search(r"gap[^,]*", TERMS["critical period"])[0]
    for text in (shown(slide("puzzle")["ask"]), PAGE):
        assert meaning in text


def test_a_delayed_twin_reaches_what_the_leader_had_and_a_deprived_one_stays_flat():
    assert mean("head-start", "late", "blocks") < mean("head-start", "late", "tail")
    assert mean("head-start", "late", "extension") > mean("head-start", "early", "tail")
    flat = [mean("deprivation", "late", moment) for moment in ("blocks", "tail", "extension")]
    assert max(flat) - min(flat) < 0.02
    assert max(flat) < mean("deprivation", "early", "blocks")


def test_no_term_is_used_before_it_is_explained():
    assert list(SLIDES) == [part for part in (*MAIN_ROUTE, *OPTIONAL) if part in SLIDES]
    screens = filter(None, (slide(part)[screen] for part in SLIDES for screen in ("ask", "tell")))
    told = ""
    for screen in screens:
        for term in re.findall("<dfn>(.*?)</dfn>", screen["words"]):
            assert not re.search(rf"\b{term}\b", told), term
        told += shown(screen | {"caption": ""})
    assert "<dfn>cue</dfn>" in slide("gray")["ask"]["words"]


@pytest.mark.parametrize("part", ["gray", "therapy", "window"])
def test_other_twins_have_other_names(part):
    assert not re.search("Early|Late", str(slide(part)))


def test_saved_numbers_name_their_source_and_are_the_studys():
    rows = pd.read_csv(io.StringIO(slide("rate")["tell"]["numbers"]))
    saved = rows.set_index(["study", "arm", "step", "foil"])["mean"]
    runs = open_study("paper-cosine").metrics.query("split == 'held-out' and foil == 'color'")
    expected = runs.query("arm == 'early' and step == 800")["text"].mean()
    assert saved["paper-cosine", "early", 800, "color"] == pytest.approx(expected)


def test_what_is_said_of_the_fading_gaps_holds():
    assert verdict(shipped_study("paper")).kind == "recency"
    assert mean("paper", "early", "blocks") < 0.25
    for seed in range(6):
        picks = Lab(shipped_study("paper"), "early", seed, 600).scores().argmax(2)
        assert (picks[:, 0] == picks[:, 1]).mean() > 0.5
    assert shortfall(shipped_study("paper-film").probes, PAIR, 600, 0.1).kind == "hidden"
    filmed = Lab(shipped_study("paper-film"), "early", 20, 310).scores()
    assert abs(filmed[..., 0] - filmed[..., 1]).mean() < 0.2  # nearly the same number
    # The shortcut gets half of the captions in random order, until shapes are learned.
    assert mean("paper", "late", "blocks", "order-free") == pytest.approx(0.5, abs=0.05)
    assert mean("paper", "late", "extension", "order-free") > 0.9

    harder = Twins("head-start")
    assert verdict(harder.study).kind == "head-start"
    assert harder.leader("tail") == "early"


def test_what_is_said_of_the_lasting_gaps_holds():
    deprived, closed = shipped_study("deprivation"), shipped_study("closed-window")
    assert verdict(deprived).kind == "critical-period"
    assert "shape" in other_lasting_gaps(deprived)
    assert Therapy(deprived, *therapy_span(deprived.spec)).irreversible is False
    assert Twins("deprivation").lead("extension", ("early", "therapy")).clearly_above
    assert Twins("deprivation", "shape").lead("extension", ("late", "therapy")).clearly_above
    assert verdict(shipped_study("deprivation-both")).kind == "no-gap"

    steady, decaying = shipped_study("paper").spec, shipped_study("paper-cosine").spec
    assert decaying.training == steady.training.changed(schedule="cosine")
    assert (decaying.streams, decaying.model) == (steady.streams, steady.model)
    assert all(decaying.arms[arm].phases == steady.arms[arm].phases[:3] for arm in PAIR)
    assert mean("paper-cosine", "early", "blocks") < 0.25

    assert Therapy(closed, *therapy_span(closed.spec)).irreversible
    assert closed.spec.training.schedule == "constant"
    assert Twins("closed-window", "shape").leader("extension") == "late"
    pairs = closed.colors.query("arm == 'late' and step == 1200").groupby(["color", "other"])
    light = dict(zip(COLORS, INKS.sum(1), strict=True))
    failed = {pair for pair, rows in pairs if rows["text"].mean() < 0.5}
    assert "yellow and cyan" in shown(slide("window")["tell"])
    assert ("yellow", "cyan") in failed
    assert failed == {(a, b) for a, b in combinations(COLORS, 2) if light[a] == light[b]}


def test_the_head_start_also_shrinks_by_the_finer_measure():
    twins = Twins("head-start", metric="margin")
    before, after = (gaps(twins.values, PAIR, twins.readings[m]) for m in ("tail", "extension"))
    assert estimate(before - after).clearly_above
    assert estimate(after).clearly_above
    assert numbers(slide("three")["tell"])[-2:] == [f"{before.mean():.1f}", f"{after.mean():.1f}"]


def test_gray_first_does_worse_than_guessing_by_picking_one_caption_twice():
    study = shipped_study("deprivation")
    assert Twins("deprivation").mean_and_interval("late", "extension")[2] < 0.25
    for kept in study.checkpoints:
        if kept.arm == "late" and kept.step >= 800:
            picks = Lab(study, *kept).scores().argmax(2)
            assert (picks[:, 0] == picks[:, 1]).mean() > 0.6
    assert re.search('dasharray="none"/></svg>Gray-first', slide("gray")["tell"]["figure"])


def test_the_curable_gap_is_small_when_therapy_ends_and_can_be_prevented():
    twins, both = Twins("deprivation"), shipped_study("deprivation-both")
    _, start, end = therapy_span(twins.study.spec)
    first, last = (gaps(twins.values, ("early", "therapy"), step).mean() for step in (start, end))
    assert last < twins.study.spec.smallest_gap == 0.1 < first / 2
    assert both.spec.streams["color"].foils == ("color", "shape")
    later = twins.lead("extension", ("early", "therapy")).delta
    assert (round(100 * last), round(100 * later)) == (7, 14)
    assert slide("moral")["tell"]["caption"].endswith(" 14.")
    assert re.search(r"\b7 points.*?\b14 points", PAGE, re.DOTALL)


def test_the_gap_of_the_closed_window_stalls_after_therapy_has_helped():
    twins = Twins("closed-window")
    assert verdict(twins.study).kind == "critical-period"
    start, halfway, end = twins.readings.values()
    assert halfway - start == end - halfway
    for arm in PAIR:
        gain = by_seed(twins.values, arm, halfway) - by_seed(twins.values, arm, start)
        assert estimate(gain).clearly_above
        first, *later = twins.study.spec.arms[arm].phases
        assert set(first.decay) == {"embedding.patch.weight"}
        assert {phase.frozen for phase in later} == {("embedding.patch",)}
    removed = estimate(gaps(twins.values, PAIR, halfway) - gaps(twins.values, PAIR, end))
    assert -0.02 < removed.low < removed.high < 0.02
    assert twins.lead("extension").low > twins.study.spec.smallest_gap == 0.1
    for text in (PAGE, slide("moral")["tell"]["figure"]):
        assert "17% to 68%" in text
    assert "40 to 32" in PAGE


def test_a_stall_at_a_large_gap_rules_out_a_cure_in_every_definition():
    curable = re.search(r"\*curable\* if.*?\.", PAGE, re.DOTALL)[0]
    resists = re.search(r"\*resists therapy\* if.*?\.", PAGE, re.DOTALL)[0]
    for text in (curable, TERMS["curable"]):
        assert re.search(r"not\s+stall.*large", text)
    for text in (resists, TERMS["resists therapy"]):
        assert re.search(r"stalls.*large.*however", text)


def test_the_summarys_answers_follow_from_its_gaps():
    lasts, cured = (
        [
            ([int(gap) for gap in course.split("→")], answer == "Yes")
            for course, answer in re.findall(r"<td>([\d →]+)</td><td><b>(Yes|No)", table)
        ]
        for table in re.findall("<table.*?</table>", slide("moral")["tell"]["figure"])
    )
    assert [yes for _, yes in lasts] == [False, False, False, True, True]
    for (before, after), yes in lasts:
        assert yes == (after > before / 2)
    assert cured == [([86, 9, 7], True), ([40, 32, 32], False)]


def test_on_the_stricter_score_both_critical_periods_keep_a_large_gap():
    deprived, closed = (Twins(name, metric="group") for name in ("deprivation", "closed-window"))
    assert deprived.lead("extension", ("early", "therapy")).low > 0.3
    assert closed.lead("extension").low > 0.3
    treated, frozen = deprived.passed("therapy", "extension"), closed.passed("late", "extension")
    assert slide("therapy")["tell"]["caption"].endswith(f"{treated}.")
    assert re.search(f"{treated}[^.]*{frozen}", PAGE)


def test_the_script_has_every_part_and_the_main_route_takes_ten_minutes():
    parts = [*MAIN_ROUTE, *OPTIONAL]
    assert [row.title for row in ROWS] == [TITLES[part] for part in parts]
    assert [row.query for row in ROWS[1:]] == [f"?part={part}" for part in parts[1:]]
    assert [list(TITLES)[int(row.number) - 1] for row in ROWS] == parts
    assert sum(row.seconds for row in ROWS[: len(MAIN_ROUTE)]) == 10 * 60


@pytest.mark.parametrize("part", SLIDES)
def test_the_script_quotes_a_slides_numbers_and_leaves_it_time(part):
    (row,) = [row for row in ROWS if row.title == TITLES[part]]
    ask, questions, tell, _ = slide(part).values()
    tell = tell or ask | {"words": ""}
    for step, screen in ((row.before, ask), (row.after, tell)):
        assert all(number in shown(screen) for number in re.findall(r"\d[\d.]*\d%?|\d%", step))
    said = [ask["words"], tell["words"], *(question["prompt"] for question in questions)]
    said += re.findall("“(.*?)”", row.before + row.after)
    count = len(re.sub("<.*?>", " ", " ".join(said)).split())
    assert 60 * count / 140 + 15 * len(questions) <= row.seconds


def test_the_exercises_have_the_answers_that_the_manual_gives():
    def metrics(query, arm="late", seed=0):
        study, foil = shipped_study(query["study"]), query.get("foil", "color")
        lab = Lab(study, arm, seed, int(query["step"]), foil=foil)
        return lab.metrics(decode(query.get("edits", "")))

    def linked(page):
        return [dict(parse_qsl(query)) for query in re.findall(rf"/{page}\?(.*?)\)", PAGE)]

    moments, foils = linked("groups")[:3], linked("groups")[3:]
    scores = [[metrics(query, arm)["text"] for arm in PAIR] for query in moments]
    assert [early > late for early, late in scores] == [True, False, False]
    assert "{1:.0%} to {0:.0%}".format(*scores[-1]) in PAGE
    assert set(gaps(Twins("paper").values, PAIR, 800).loc[1:5] > 0) == {True, False}
    color, shape, shuffled = (metrics(query)["text"] for query in foils)
    assert color > 0.9
    assert shape < 0.1
    assert 0.4 < shuffled < 0.6
    intact, *blinded, swapped = (metrics(query)["margin"] for query in linked("interventions"))
    assert abs(blinded[0]) < intact / 10
    assert min(blinded[1:]) > intact / 2
    assert swapped == pytest.approx(-intact, rel=1e-3)
