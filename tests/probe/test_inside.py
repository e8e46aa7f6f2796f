"""Step 0, activations by name, edits of other parts, blends of weights, and the probe stage."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from tiny import tiny_spec

from critperiod import CritperiodError, Donor, Edit, Lab, open_study, run, summarize
from critperiod.findings.report import write_report
from critperiod.model.initial import initial_weights
from critperiod.probe.causal import choose_parts
from critperiod.probe.checkpoints import blend, load_stack
from critperiod.probe.scoring import run_frames, score_sets
from critperiod.store.archive import import_study, pack_study
from critperiod.store.records import Measurement
from critperiod.store.study import Checkpoint


@pytest.fixture(scope="module")
def lab():
    return Lab("paper", "late", 0, 600)


@pytest.mark.parametrize(("name", "arm"), [("paper-cosine", "late"), ("confounded", "catt")])
def test_step_0_opens_for_a_run_without_weights_and_has_the_recorded_scores(name, arm):
    study = open_study(name)
    lab = Lab(study, arm, 7, 0)
    row = study.metrics.set_index(["arm", "seed", "step", "split", "foil"]).loc[
        arm, 7, 0, lab.split, lab.foil
    ]
    (aa, ab), (ba, bb) = lab.scores()[:64].mean(0, np.float64)
    assert (aa - ab + bb - ba) / 2 == pytest.approx(row["margin"], abs=1e-6)


@pytest.mark.parametrize(("name", "arm"), [("paper", "late"), ("confounded", "catt")])
def test_a_start_that_does_not_match_its_hash_is_refused(monkeypatch, name, arm):
    monkeypatch.setattr(
        "critperiod.probe.weights.initial_weights", lambda s, a, n: initial_weights(s, a, n + 1)
    )
    with pytest.raises(CritperiodError, match=r"rebuilt.*hash"):
        Lab(name, arm, 0, 0)


def test_the_residual_stream_is_the_sum_of_the_named_activations(lab):
    edits = [Edit(layer=1, part="mlp", source="mean", strength=0.5), Edit(layer=2, part="self")]
    found = lab.activations(edits, range(200, 0, -1))  # more than one pass holds
    stream = found["embedding"]
    for layer in range(3):
        stream = stream + sum(found[f"layer{layer}.{part}"] for part in ("self", "cross", "mlp"))
        np.testing.assert_allclose(found[f"layer{layer}.residual"], stream, atol=1e-3)
    assert (stream.shape, found["layer2.self"].any()) == ((200, 2, 2, 5, 48), False)

    weights = lab.weights()
    normal = (stream - stream.mean(-1, keepdims=True)) / np.sqrt(
        stream.var(-1, keepdims=True) + 1e-5
    )
    words = normal * weights["readout.norm.gain"] + weights["readout.norm.shift"]
    scores = words.mean(3) @ weights["readout.score.weight"][0] + weights["readout.score.bias"]
    np.testing.assert_allclose(scores, lab.scores(edits)[200:0:-1], atol=1e-3)


def test_catt_names_both_branches():
    names = Lab("paper-catt", "late", 0, 600).activations(groups=[3]).keys()
    assert {"layer2.mlp", "layer2.mlp.cross-sample", "layer0.residual.cross-sample"} <= names


@pytest.mark.parametrize(("part", "last"), [("self", "self.out"), ("mlp", "mlp.down")])
@pytest.mark.parametrize("layer", [0, 2])
def test_zeroing_a_part_equals_zeroing_its_last_weights(lab, part, last, layer):
    cut = blend(lab.model, lab.model)
    for kind in ("weight", "bias"):
        cut.named[f"layer{layer}.{last}.{kind}"].zero_()
    edited = lab.scores([Edit(layer=layer, part=part)])
    np.testing.assert_allclose(edited, score_sets(cut, [lab.groups])[0, 0], atol=1e-3)
    same = lab.scores([Edit(layer=layer, part=part, source="self")])
    np.testing.assert_allclose(same, lab.scores(), atol=1e-4)
    assert abs(edited - same).max() > 0.1


def test_other_parts_take_donors_and_refuse_heads_that_they_lack(lab):
    patched = lab.activations([Edit(layer=1, part="mlp", source="donor")], [4])["layer1.mlp"]
    given = Lab("paper", "early", 0, 600).activations(groups=[4])["layer1.mlp"]
    np.testing.assert_allclose(patched, given, atol=1e-4)
    assert (
        min(Lab("paper", "late", 0, 600, donor=Donor(arm="late")).alignment_r2("mlp").values())
        > 0.98
    )
    with pytest.raises(CritperiodError, match="no heads"):
        lab.scores([Edit(layer=0, part="mlp", heads=[0])])


def test_several_groups_are_inspected_at_once(lab):
    both, second = lab.inspect(group=[0, 1]), lab.inspect(group=1)
    np.testing.assert_allclose(both.scores[1], second.scores, atol=1e-4)
    site = 2, "in-sample"
    np.testing.assert_allclose(both.attention[site][1], second.attention[site], atol=1e-5)
    for wrong in ([], [256], [0.5], "first", -1):
        with pytest.raises(CritperiodError, match="from 0 to 255"):
            lab.inspect(group=wrong)


def test_examples_show_what_their_labels_say(lab):
    pixels, words, colors, shapes, cells = lab.examples()
    assert (words[..., [0, 3]] == colors).all()
    assert (words[..., [1, 4]] == shapes).all()
    by_cell = pixels.reshape(256, 2, 4, 8, 4, 8, 3).max((3, 5)).reshape(256, 2, 16, 3)
    inks = np.take_along_axis(by_cell, cells[..., None], 2) > 0
    assert ((inks == [True, False, False]).all(-1) == (colors == "red")).all()


def test_the_weight_line_ends_at_both_models_and_taken_parts_are_whole(lab):
    other = Lab("paper", "early", 0, 600).model
    start, middle, end = blend(lab.model, other, shares=[0, 0.5, 1]).weights
    assert torch.equal(torch.stack([start, end]), torch.cat([lab.model.weights, other.weights]))
    torch.testing.assert_close(middle, (start + end) / 2)
    for name, tensor in blend(lab.model, other, ["embedding", "layer1"]).named.items():
        source = other if name.startswith(("embedding.", "layer1.")) else lab.model
        assert torch.equal(tensor, source.named[name])
    with pytest.raises(CritperiodError, match="differ in shape"):
        blend(lab.model, Lab("paper-catt", "late", 0, 600).model)


def test_the_parts_that_come_nearest_to_the_donor_are_chosen():
    scores = {"intact": 0.1, "all": 0.8, "a": 0.2, "b": 1.0, "a+b": 0.7, "a+c": 0.7}
    rows = [Measurement(seed=0, arm="x", condition=c, margin=0, text=t) for c, t in scores.items()]
    assert choose_parts(rows) == ["a", "b"]


def test_a_timelines_frames_are_those_of_each_checkpoint(lab):
    moments = [Checkpoint("late", 0, step) for step in (0, 600, 1400)]
    frames = run_frames(load_stack(lab.study, moments), lab.groups.take([9]))
    scores, _, attention = lab.inspect(group=9)
    np.testing.assert_allclose(frames.scores[1], scores, atol=1e-4)
    looks = attention[1, "in-sample"].mean(3)
    np.testing.assert_allclose(frames.attention[1, :, :, :, 1], looks, atol=1e-5)


def test_the_probe_command_finds_a_hidden_skill_and_its_baselines_do_not(cli):
    status, out, _ = cli(
        "probe", *["paper", "--arm", "early", "--seed", "0", "--step", "600", "--json"]
    )
    found = json.loads(out)
    assert (status, found["own"]) == (
        0,
        pytest.approx(Lab("paper", "early", 0, 600).metrics()["text"]),
    )
    assert max(found["own"], found["untrained"]) < 0.3 < 0.8 < found["refit"]
    last = found["layers"][2]
    assert last["color_1_shuffled"] < 0.3 < last["color_1_untrained"] < 0.8 < last["color_1"]
    assert "early, seed 9" in cli("probe", "paper", "--seed", 9)[2]


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    spec = tiny_spec(probes="readings")
    return run(spec, tmp_path_factory.mktemp("probed") / "tiny", seeds="0-2", workers=1)


def test_the_stage_stores_what_a_lab_computes(probed, tmp_path):
    assert probed.probes["step"].unique().tolist() == [0, 4, 6, 8]
    stored = probed.probes.query("arm == 'late' and seed == 1 and step == 6").iloc[:, 3:]
    np.testing.assert_allclose(stored, Lab(probed, "late", 1, 6).probes(), atol=1e-4)
    assert len(probed.colors) == 6 * 3 * 15
    starts = [
        (twin, stranger < 1) for _, step, _, twin, stranger in probed.likeness.rows if not step
    ]
    assert starts == [(1, True)] * 6
    assert summarize(probed)["mechanism"][0]["transplants"]["parts"]
    assert "![probes-by-layer]" in write_report(probed, tmp_path).read_text("utf-8")


def test_the_stage_resumes_and_its_results_travel(probed, tmp_path):
    copy = shutil.copytree(probed.folder, tmp_path / "copy")
    record = json.loads((path := copy / "runs/late/1/run.json").read_bytes())
    del record["files"]["probes.csv"], record["files"]["colors.csv"]
    path.write_text(json.dumps(record))
    (copy / "likeness.json").unlink()
    assert len(open_study(copy).probes) < len(probed.probes)
    shared = import_study(io.BytesIO(pack_study(run(copy, seeds="0-2", workers=1))), "file")
    pd.testing.assert_frame_equal(shared.probes, probed.probes)
    assert (shared.likeness, shared.mechanism) == (probed.likeness, probed.mechanism)
