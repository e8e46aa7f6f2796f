"""What a notebook shows of studies, figures and groups."""

import re
from xml.etree import ElementTree

import pytest
from tiny import tiny_spec

import critperiod as cp

MARKUP = "<script>alert(1)</script> & $x$"


def words(thing):
    """The text of its SVG, which must be well-formed and fetch nothing."""
    svg = thing._repr_svg_()
    assert not re.search(r"<script|href=", svg)
    return " ".join(ElementTree.fromstring(svg).itertext())


def test_a_figure_holds_the_studys_numbers_and_saves_itself(tmp_path):
    rows = cp.open_study("deprivation").metrics
    rows = rows.query("step == 800 and split == 'held-out' and foil == 'shape'")
    means = rows.groupby("arm")["text"].mean()
    gap = cp.plot("deprivation", "gap", metric="text", foil="shape")
    drawn = gap.numbers.set_index("step").loc[800, "mean"]
    assert drawn == pytest.approx(means["early"] - means["late"])
    gap.save(tmp_path / "gap.svg")
    assert "Early − Late" in (tmp_path / "gap.svg").read_text("utf-8")
    with pytest.raises(cp.CritperiodError, match=r"\.svg.*\.png.*\.pdf"):
        gap.save(tmp_path / "gap.gif")


@pytest.mark.parametrize(("task", "contrasts"), [("caption", [["early", "late"]]), ("answer", [])])
def test_one_seed_of_a_talking_study_displays_with_its_text_as_text(task, contrasts):
    labels = {"title": MARKUP, "description": MARKUP, "arms__early__phases__0__name": MARKUP}
    spec = tiny_spec(task=task, contrasts=contrasts, causal_tests=[], **labels)
    study = cp.run(spec, seeds=1000, workers=1)
    card = ElementTree.fromstring(study._repr_html_().replace("<br>", "<br/>"))
    assert "".join(card.itertext()).count(MARKUP) == 3
    assert "Exact score" in words(cp.plot(study, metric="exact"))
    assert "Early, seed 1000" in words(cp.plot_group(cp.Lab(study, "early", 1000, 8)))
    for kind in ("gap", "contrasts"):
        if contrasts:
            assert "Early − Late" in words(cp.plot(study, kind, metric="exact"))
        else:
            with pytest.raises(cp.CritperiodError, match="no contrast"):
                cp.plot(study, kind)


@pytest.mark.parametrize("kind", ["trajectories", "gap"])
def test_too_few_pairs_for_an_interval_leave_no_hole_in_a_tooltip(kind):
    curves = cp.open_study("paper").metrics.query("split == 'held-out' and foil == 'color'")
    asked = {"metric": "text", "arms": ["early", "late"]}
    few, enough = (
        cp.plot(curves.query(f"seed < {n} and step > 1300"), kind, **asked)._repr_svg_()
        for n in (5, 6)
    )
    assert not re.search(r"(?i)\b(nan|null)\b", few)
    if kind == "trajectories":
        assert "interval: too few seeds" in few
        assert re.search(r"interval: 0\.\d{3} to [01]\.\d{3}", enough)


def test_a_group_shows_the_labs_scores_after_and_before_an_edit():
    lab, edits = cp.Lab("paper", "late", 0, 600), [cp.Edit(layer=0)]
    figure = cp.plot_group(lab, 3, edits)
    after, before = lab.scores(edits)[3], lab.scores()[3]
    assert figure.numbers.loc[0, "c1_i0"] == pytest.approx(after[0, 1], abs=1e-4)
    assert f"was {before[0, 0]:.2f}".replace("-", "−") in words(figure)


def test_a_composed_group_says_what_it_tests():
    caption = "The blue square is below a red circle."
    swap = cp.compose(caption, "blue circle above red square")
    assert (swap.valid, swap.passed_without) == (True, ["seeing shape", "seeing position"])
    assert "without seeing shape" in words(swap)
    assert not cp.compose(caption, "red circle above blue square").valid
    scores = cp.plot_group(cp.Lab("paper", "late", 0, 1400), swap).numbers.loc[0]
    assert scores["c0_i0"] > scores["c1_i0"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cp.plot("paper", "pie"), "kind: 'pie'.*trajectories"),
        (lambda: cp.plot("paper", metric="exact"), "metric: 'exact'.*margin"),
        (lambda: cp.plot("paper", foil="colour"), "foil"),
        (lambda: cp.plot("paper", foil="relation"), "did not measure"),
        (lambda: cp.plot("paper", "contrasts", foil="shape"), "takes no foil"),
        (lambda: cp.plot("paper", "probes"), "no stored probes"),
        (lambda: cp.plot_group("paper"), "give a Lab"),
        (lambda: cp.plot_group(cp.Lab("paper", "late", 0, 0), 256), "from 0 to 255"),
        (lambda: cp.compose("red circle above blue square", ...), "foil: give text"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(cp.CritperiodError, match=message):
        call()
