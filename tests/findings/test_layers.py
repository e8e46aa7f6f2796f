"""The headline over each layer's Fisher trace and distance."""

from types import SimpleNamespace

import pandas as pd
import pytest

from critperiod import open_study
from critperiod.findings.finding import plain
from critperiod.findings.layers import LayerPeaks
from critperiod.spec.files import load_spec


def planted(peaks):
    """A study like `paper`, whose runs each have one spike, and one climb, at the given step."""
    rows = [
        (arm, seed, "layer1", step, 1 + (step == peak), float(step >= peak))
        for arm, steps in peaks.items()
        for seed, peak in enumerate(steps)
        for step in range(0, 1500, 100)
    ]
    layers = pd.DataFrame(rows, columns=["arm", "seed", "layer", "step", "fisher", "distance"])
    return SimpleNamespace(spec=load_spec("paper"), layers=layers)


@pytest.mark.parametrize("measure", ["fisher", "distance"])
def test_the_headline_names_each_twins_phase_and_a_note_counts_the_seeds(measure):
    found = LayerPeaks(planted({"early": [200, 200, 700], "late": [200, 200, 200]}), measure)
    assert "relational phase for Early, and in the control phase for Late" in plain(found.sentence)
    assert "2 of 3 seeds of Early and 3 of 3 seeds of Late" in plain(found.notes[0])
    assert "differ" not in found.sentence


def test_a_peak_that_most_seeds_lack_is_doubted_in_the_headline():
    peaks = {"early": [200, 200, 500, 700, 900], "late": [200]}
    assert "seeds differ" in LayerPeaks(planted(peaks), "fisher").sentence


def test_unmeasured_layers_have_no_peak():
    study = planted({"early": [200], "late": [200]})
    study.layers["fisher"] = float("nan")
    assert not LayerPeaks(study, "fisher").notes


@pytest.mark.parametrize("name", ["treatments", "confounded-transfer"])
def test_a_study_of_many_twins_has_a_headline_and_a_chart(name):
    found = LayerPeaks(open_study(name), "fisher")
    (figure,) = found.figures()
    assert "phase" in found.sentence
    assert figure.chart.wide.to_dict()["facet"]["field"] == "layer"
