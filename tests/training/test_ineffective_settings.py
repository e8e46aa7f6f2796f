"""A setting that cannot act is refused, and what was stored with one still opens and resumes."""

import pytest
from headless import run_page
from tiny import tiny_spec

import critperiod as cp
from critperiod.spec.files import preset_names
from critperiod.spec.ineffective import refuse_ineffective_settings
from critperiod.training.forks import fork_spec

ALONE = {"device": "cpu", "workers": 1}
OWN_RATES = {"arms__early__rate": 0.1, "arms__late__rate": 0.2}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"task": "caption", "streams__control__foils": "shape"}, "control.foils: .* no foils"),
        ({"arms__late__reweight": True}, "late.reweight: .* no bias"),
        (
            {"arms__late__rate": 1} | {f"arms__late__phases__{i}__rate": 0.1 for i in range(4)},
            "late.rate: every phase",
        ),
        ({"model__catt": {}, "streams__control__deficit": "mine"}, "CATT's dictionaries"),
    ],
)
def test_a_new_study_is_refused(home, changes, cause):
    with pytest.raises(cp.CritperiodError, match=cause):
        cp.run(tiny_spec(**changes), **ALONE)
    assert not home.exists()


@pytest.mark.parametrize("name", preset_names())
def test_no_preset_is_refused(name):
    assert refuse_ineffective_settings(cp.load_spec(name)) is None


@pytest.mark.parametrize(
    ("changes", "vary", "fixed", "field"),
    [
        (OWN_RATES, {"model.mlp": "4,8", "training.rate": "0.1,1"}, {}, "training.rate"),
        (OWN_RATES, {"model.mlp": "4,8"}, {"training.rate": 0.5}, "training.rate"),
        ({"task": "answer"}, {"streams.control.foils": "color,shape"}, {}, "streams.control.foils"),
        ({"streams__spare": {}}, {"streams.spare.blur": "1,2"}, {}, "streams.spare.blur"),
        (
            {"arms__late__frozen": "readout"},
            {"arms.late.decay.readout": "1"},
            {},
            "arms.late.decay",
        ),
    ],
)
def test_a_sweep_of_what_nothing_uses_is_refused(home, changes, vary, fixed, field):
    with pytest.raises(cp.CritperiodError, match=f"^{field}.*: it would change nothing"):
        cp.sweep(tiny_spec(**changes), vary, fixed=fixed, **ALONE)
    assert not home.exists()


def test_no_cell_clusters_dictionaries_without_the_users_function():
    with pytest.raises(cp.CritperiodError, match="CATT's dictionaries"):
        cp.sweep(tiny_spec(streams__control__deficit="mine"), {"model.catt.dictionary": "4"})


def test_what_a_release_stored_opens_and_grows(monkeypatch):
    spec = tiny_spec(task="caption", streams__control__foils="shape", seeds="0", **OWN_RATES)
    with monkeypatch.context() as release:
        release.setattr("critperiod.training.runner.refuse_ineffective_settings", lambda _: None)
        release.setattr("critperiod.store.sweeps.refuse_ineffective_axes", lambda _: None)
        study = cp.run(spec, **ALONE)
        swept = cp.sweep(spec, {"training.rate": "1"}, **ALONE)
        twins = cp.run(fork_spec(study, "late", 8, 2, None, 0, {"foils": "shape"}), **ALONE)
    assert cp.run("tiny", seeds=1, **ALONE).seeds == [0, 1]
    assert cp.fork("tiny", "late", steps=2, foils="shape", **ALONE).folder == twins.folder
    assert cp.sweep(swept.name, seeds=1, **ALONE).studies[0].seeds == [0, 1]


def test_pages_do_not_offer_foils_to_a_model_that_talks():
    app = run_page("train", preset="confounded-answer")
    assert [each.label for each in app.multiselect] == ["Held out"]
    app = run_page("trajectories", study="confounded-answer", treat="plain")
    (offered,) = (each.options for each in app.segmented_control if each.label == "Treatment")
    assert offered == ["Take color away", "Shrink and perturb"]
