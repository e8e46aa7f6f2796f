"""Studies with bystanders, two-way attention and dictionaries of inputs, from spec to lab."""

import numpy as np
import pytest
from tiny import graph_spec, tiny_spec

import critperiod as cp
from critperiod.probe.talking import transcript
from critperiod.spec.files import design_digest
from critperiod.spec.sweep import SweepSpec
from critperiod.store.migrate import upgrade_index


def test_such_a_study_trains_answers_and_can_be_blinded():
    study = cp.run(graph_spec(), seeds="0", workers=1)
    lab = cp.Lab(study, "late", 0, 8)
    said = transcript(lab.model, lab.groups)
    through = said[said["question"].str.contains("is the thing")]
    assert (len(through), len(said)) == (16 * len(lab.groups), 22 * len(lab.groups))
    row = study.metrics.query("arm == 'late' and step == 8").iloc[0]
    assert row["through_relation"] == pytest.approx(through["exact"].mean())
    assert row["exact"] == pytest.approx(said["exact"].mean())

    blind = lab.scores([cp.Edit(layer=layer) for layer in (0, 1)])
    np.testing.assert_allclose(blind[:, 0], blind[:, 1], atol=1e-5)
    assert np.abs(lab.scores()[:, 0] - lab.scores()[:, 1]).max() > 1e-4
    np.testing.assert_allclose(lab.scores(cp.Edit(layer=0, source="self")), lab.scores(), atol=1e-5)
    with pytest.raises(cp.CritperiodError, match="two-way"):
        lab.scores(cp.Edit(layer=0, region=[0]))


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"task": "caption"}, "world.objects"),
        ({"world__objects": 5}, "world.objects"),
        ({"training__batch": 9}, "training.batch"),
        ({"world__held_out": ["red circle", "blue circle"]}, "world.held_out"),
        ({"arms__late__model": {"objects": 3}}, "model.objects"),
    ],
)
def test_what_cannot_act_is_refused(changes, field):
    with pytest.raises(cp.CritperiodError, match=field):
        graph_spec(**changes)


def test_a_stored_fork_still_knows_a_parent_whose_entries_are_features():
    assert design_digest(cp.load_spec("paper-catt")) == "a41df8741a060b20c3ed"  # as in release 3


def test_a_stored_sweep_that_adds_catt_keeps_entries_that_are_features():
    axes = [{"field": "model.catt.dictionary", "values": [2]}]
    stored = {"study": tiny_spec().model_dump(), "axes": axes, "older": False}
    old = SweepSpec.parse(upgrade_index({"study_format": 3, "spec": stored})["spec"])
    new = SweepSpec.parse({"study": tiny_spec(), "axes": axes})
    reread = SweepSpec.parse(upgrade_index({"study_format": 3, "spec": new.model_dump()})["spec"])
    starts = [sweep.cells()[0].study.model.catt.fitted_on for sweep in (old, new, reread)]
    assert starts == ["objects", "inputs", "inputs"]
