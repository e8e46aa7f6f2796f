"""Study folders: the shipped ones, and damaged ones."""

import json
import re
import shutil

import numpy as np
import pytest
from tiny import tiny_spec

from critperiod import CritperiodError, Lab, list_studies, load_spec, open_study, run
from critperiod.analysis.scores import mean_metrics
from critperiod.curriculum import schedule
from critperiod.findings.provenance import multiset_proof
from critperiod.model.initial import initial_weights
from critperiod.spec.model import sections
from critperiod.spec.task import METRICS
from critperiod.spec.typed import parse_numbers
from critperiod.store.catalog import SHIPPED
from critperiod.store.records import RunId
from critperiod.training.trainer import Trainer
from critperiod.training.worker import fresh_state

NAMES = sorted(manifest.parent.name for manifest in SHIPPED.glob("*/study.json"))


def test_shipped_studies_fit_their_budget():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*.*") if path.is_file()) < 66e6


@pytest.mark.parametrize("name", NAMES)
def test_a_shipped_study_is_its_preset_with_every_seed(name):
    study = open_study(name)
    study.verify()
    assert study.spec == load_spec(name)
    seeds = parse_numbers(study.spec.seeds)
    assert set(study.runs) == {(arm, seed) for arm in study.spec.arms for seed in seeds}
    assert len(study.causal_results) == len(study.spec.causal_tests)
    proof = multiset_proof(study)
    assert len(proof) == len(seeds) * len(study.spec.matched)
    assert proof["same_batches"].all()
    assert (proof["same_start"] != proof["same_order"]).all()  # either order or model is compared


@pytest.mark.parametrize("name", [name for name in NAMES if open_study(name).checkpoints])
def test_shipped_weights_give_their_shipped_metrics(name):
    study = open_study(name)
    stored = study.metrics.set_index(["arm", "seed", "step", "split", "foil"])
    sets = study.spec.evaluation.sets
    for index, checkpoint in enumerate(study.checkpoints):
        split, foil = sets[index % len(sets)]
        evaluation, row = study.spec.evaluation, stored.loc[*checkpoint, split, foil]
        at_milestone = checkpoint.step in study.spec.milestones
        count = evaluation.groups if at_milestone else evaluation.curve_groups
        lab = Lab(study, *checkpoint, split=split, foil=foil)
        found = mean_metrics(lab.sweep([[]], range(count))[0])
        rounding = 5e-3 if study.manifest.half else 1e-3
        assert found["margin"] == pytest.approx(row["margin"], abs=rounding)
        # A model at chance has near ties, which rounding on another processor may turn.
        slack = 1.3 / count if abs(row["margin"]) > 0.1 else 0.05
        shares = [metric for metric in METRICS[1:] if metric in study.outcomes]
        assert [found[m] for m in shares] == pytest.approx(list(row[shares]), abs=slack)


@pytest.mark.parametrize("name", NAMES)
def test_todays_code_still_makes_the_shipped_starts_and_batches(name):
    study = open_study(name)
    spec, seed, digests = study.spec, study.seeds[-1], {}
    for arm in spec.arms:
        stack, shipped = [RunId(arm, seed)], study.runs[arm, seed]
        state = fresh_state(spec, stack)
        trainer, log = Trainer(spec, stack, state.arrays, 0, "cpu"), state.progress.runs[0].log
        for step, batch in list(enumerate(schedule(spec, arm)))[spec.start :]:
            if batch not in digests:  # arms share most of their batches
                digests[batch] = trainer.batches_at(step)[1][0]
            log.consume(digests[batch])
        assert (log.multiset_hash, log.order_hash) == (shipped.multiset_hash, shipped.order_hash)
        if (catt := spec.model_of(arm).catt) and catt.start == "kmeans":
            # Its dictionaries come from features whose last bit depends on the processor, and so
            # does the hash. The distance that they moved must fit instead.
            if not (last := max((c for c in study.checkpoints if c.arm == arm), default=None)):
                continue
            moved = study.weights(*last) - initial_weights(spec, *last[:2])
            layers = study.layers.set_index(["arm", "seed", "step", "layer"])
            found = np.linalg.norm(moved[: sections(spec.model_of(arm))["embedding"]])
            assert found == pytest.approx(layers.loc[*last, "embedding"]["distance"], rel=2e-3)
        else:
            assert log.initial_hash == shipped.initial_hash


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    spec = tiny_spec(training__keep_every=3)
    return run(spec, tmp_path_factory.mktemp("trained") / "tiny", seeds="0-2", workers=1)


def test_a_run_keeps_what_its_spec_asks_for(trained):
    assert trained.runs["early", 1].steps_with_weights == [2, 3, 4, 6, 8]
    assert trained.runs["early", 1].versions.keys() >= {"critperiod", "torch", "numpy"}
    early = trained.metrics.query("arm == 'early'").groupby("step")["phase"].first().to_dict()
    assert early == {
        0: "relational",
        2: "relational",
        3: "control",
        4: "control",
        6: "tail",
        8: "extension",
    }
    layers = trained.layers
    assert list(layers["layer"].unique()) == ["embedding", "layer0", "layer1", "readout"]
    assert (layers["fisher"] > 0).all()
    assert ((layers["distance"] > 0) == (layers["step"] > 0)).all()


@pytest.mark.parametrize(
    "harm",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-30]),
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"\xff\x00" * 40),
    ],
    ids=["truncated", "empty", "garbage"],
)
@pytest.mark.parametrize(
    "file",
    ["study.json", "mechanism.json"]
    + [
        f"runs/late/1/{name}" for name in ("run.json", "metrics.csv", "layers.csv", "4.safetensors")
    ],
)
def test_a_damaged_file_is_named(trained, tmp_path, file, harm):
    copy = shutil.copytree(trained.folder, tmp_path / "copy")
    harm(copy / file)
    with pytest.raises(CritperiodError, match=re.escape(str(copy / file))):
        open_study(copy).verify()


def test_the_list_names_a_damaged_file_of_a_shipped_study(trained, tmp_path, monkeypatch, cli):
    copy = shutil.copytree(trained.folder, tmp_path / "shipped" / "copy")
    monkeypatch.setattr("critperiod.store.catalog.SHIPPED", copy.parent)
    (copy / "runs/late/0/layers.csv").write_text("step")
    [row] = json.loads(cli("studies", "--json")[1])["studies"]
    assert row["origin"] == "shipped"
    assert "layers.csv" in row["error"]


def test_each_row_has_the_phase_that_made_its_step(trained):
    rows = trained.metrics[["arm", "step", "phase"]].to_numpy()
    assert all(trained.spec.arms[arm].phase_at(step) == phase for arm, step, phase in rows)


def test_a_newer_format_is_named_and_other_studies_still_open(trained, home, cli):
    for name in ("fine", "future", "holed"):
        shutil.copytree(trained.folder, home / "studies" / name)
    (home / "studies/future/study.json").write_text('{"format": 4, "other": "fields"}')
    (home / "studies/holed/runs/late/0/metrics.csv").unlink()
    assert list_studies() == [*NAMES, "fine", "future", "holed"]
    status, out, _ = cli("studies", "--json")
    errors = {row["name"]: row["error"] for row in json.loads(out)["studies"] if "error" in row}
    assert (status, list(errors)) == (0, ["future", "holed"])
    assert "study.json has format 4" in errors["future"]
    assert "metrics.csv" in errors["holed"]


def test_pruning_keeps_every_number_and_the_chosen_weights(trained, tmp_path, cli):
    assert cli("prune", trained.folder, "--out", tmp_path / "small", "--keep", "1-2@8@late")[0] == 0
    small = open_study(tmp_path / "small")
    small.verify()
    assert small.checkpoints == [("late", 1, 8), ("late", 2, 8)]
    assert small.metrics.equals(trained.metrics)
    assert small.mechanism == trained.mechanism
