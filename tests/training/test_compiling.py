"""Compiled training. One small model is really compiled, once for this file."""

import os
import re
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from workloads import has_progress, results, small_spec, wait_for

from critperiod import CritperiodError, open_study, run
from critperiod.probe.scoring import score_sets
from critperiod.spec.files import dump_spec
from critperiod.spec.model import ModelSpec
from critperiod.store.records import RunId
from critperiod.training import products, step
from critperiod.training.compiling import check_against_eager
from critperiod.training.kernels import Kernel, has_compiler, keep
from critperiod.training.plan import BREAK_EVEN, WorkerInfo, choose_compiled
from critperiod.training.trainer import Trainer
from critperiod.training.worker import advance, fresh_state
from critperiod.world.groups import evaluation_groups

# With CATT, whose in-sample branch is the plain model.
MODEL = {"width": 8, "layers": 1, "heads": 2, "mlp": 8, "catt": {"dictionary": 5}}
SPEC = small_spec(block=600, tail=200, model=MODEL)
BRIEF = small_spec(block=2, tail=2)
STACK = [RunId("early", 1000), RunId("late", 1000), RunId("early", 1001)]
ALONE = {"device": "cpu", "workers": 1}


def command(folder, *options):
    folder.with_suffix(".toml").write_text(dump_spec(SPEC))
    arguments = ["run", folder.with_suffix(".toml"), "--out", folder, "--device", "cpu"]
    return [sys.executable, "-m", "critperiod", *arguments, *options]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """A home in which the command has compiled the model, and trained the study `unbroken`."""
    if not has_compiler():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no C++ compiler was found")
    home = tmp_path_factory.mktemp("compiled")
    settings = os.environ | {"CRITPERIOD_HOME": str(home)}
    arguments = command(home / "unbroken", "--compile", "on", "--workers", "2")
    ended = subprocess.run(arguments, env=settings, capture_output=True, text=True)
    assert (ended.returncode, "Training compiled: as asked." in ended.stderr) == (0, True)
    return home


@pytest.fixture
def kernels(first, home, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")  # so nothing can be compiled a second time
    return shutil.copytree(first / "kernels", home / "kernels")


@pytest.mark.slow
def test_compiled_and_eager_training_agree(kernels):
    eager, compiled = (advance(SPEC, STACK, None, 50, "cpu", way) for way in (False, True))
    assert (eager.progress.compiled, compiled.progress.compiled) == (False, True)
    moved = np.abs(eager.arrays["weights"] - eager.arrays["initial"])
    apart = np.abs(eager.arrays["weights"] - compiled.arrays["weights"])
    # A few biases have a true gradient of 0, and follow rounding.
    assert np.quantile(apart, 0.95) < np.median(moved) / 100
    for ours, theirs in zip(compiled.progress.runs, eager.progress.runs, strict=True):
        assert ours.log.order_hash == theirs.log.order_hash
        assert ours.log.losses == pytest.approx(theirs.log.losses, abs=1e-3)
        margins = [[row[3] for row in each.metrics] for each in (ours, theirs)]
        assert margins[0] == pytest.approx(margins[1], abs=1e-4)


@pytest.mark.slow
def test_one_compilation_serves_every_stack_and_gives_the_same_weights(kernels):
    together = advance(SPEC, STACK, None, 20, "cpu", True).arrays["weights"]
    alone = [advance(SPEC, [one], None, 20, "cpu", True).arrays["weights"][0] for one in STACK]
    np.testing.assert_array_equal(together, alone)


@pytest.mark.slow
def test_a_killed_compiled_run_resumes_compiled_and_byte_for_byte(first, kernels, tmp_path):
    folder, notes = tmp_path / "study", []
    with subprocess.Popen(command(folder, "--workers", "2"), start_new_session=True) as process:
        wait_for(lambda: has_progress(folder))
        os.killpg(process.pid, signal.SIGKILL)
    assert len(open_study(folder).runs) < 2
    study = run(SPEC, folder, on_note=notes.append, **ALONE)
    assert re.fullmatch(r"Training compiled: .*began\.", *notes)
    assert [record.compiled for record in study.runs.values()] == [True, True]
    assert results(folder) == results(first / "unbroken")


@pytest.mark.slow
def test_a_run_that_began_eagerly_stays_so(kernels, tmp_path):
    def stop(*_):
        raise KeyboardInterrupt

    spec, notes = small_spec(block=2, tail=2, model=SPEC.model), []
    with pytest.raises(KeyboardInterrupt):
        run(spec, tmp_path / "study", compile="off", on_progress=stop, **ALONE)
    study = run(spec, tmp_path / "study", on_note=notes.append, **ALONE)
    assert re.fullmatch(r".*without compiling: .*began\.", *notes)
    assert not any(record.compiled for record in study.runs.values())


@pytest.mark.parametrize("model", [ModelSpec(), SPEC.model], ids=["usual", "small"])
@pytest.mark.parametrize("factor", [0, -1, 1.01])
def test_a_kernel_with_a_wrong_gradient_is_refused(model, factor):
    def scaling_the_gradient(by):
        def update(tensors):
            losses = step.update(model, *tensors)
            tensors[1].mul_(by)
            return [losses]

        return update

    kernel = Kernel(function="update", model=model, batch=32)
    check_against_eager(kernel, scaling_the_gradient(1))
    with pytest.raises(AssertionError):
        check_against_eager(kernel, scaling_the_gradient(factor))


@pytest.mark.slow
def test_the_compilers_own_products_serve_where_they_are_faster(kernels):
    (path,) = kernels.glob("*/update.so")
    calls_the_library = b"aoti_torch_cpu_bmm_out" in path.read_bytes()
    assert calls_the_library != products.are_faster()


@pytest.mark.parametrize(
    ("worker", "updates", "expected", "why"),
    [
        (WorkerInfo(True, True, set()), 2 * BREAK_EVEN, True, "updates repay"),
        (WorkerInfo(True, True, set()), 2 * BREAK_EVEN - 1, False, "too few"),
        (WorkerInfo(True, False, {ModelSpec()}), 1, True, "built before"),
        (WorkerInfo(True, False, set()), 10**9, False, "no C++ compiler"),
        (WorkerInfo(False, True, set()), 10**9, False, "on a CPU"),
    ],
)
def test_auto_compiles_when_the_work_repays_it(worker, updates, expected, why):
    chosen, reason = choose_compiled("auto", [worker] * 2, {ModelSpec()}, updates)
    assert (chosen, why in reason) == (expected, True)


@pytest.mark.slow
def test_a_missing_or_broken_compiler_stops_on_but_not_auto(tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(CritperiodError, match=r"no C\+\+ compiler"):
        run(BRIEF, tmp_path / "study", compile="on", **ALONE)
    with pytest.raises(CritperiodError, match=r"compile: 'yes' .*auto, on, off"):
        run(BRIEF, tmp_path / "study", compile="yes", **ALONE)
    monkeypatch.setenv("CXX", shutil.which("false"))
    monkeypatch.setattr("critperiod.training.plan.BREAK_EVEN", 1)
    notes = []
    study = run(BRIEF, tmp_path / "study", on_note=notes.append, **ALONE)
    assert re.search("without compiling.*compiler failed", notes[-1])
    assert (len(study.runs), study.manifest.compiled) == (2, [])


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["cut short", "no library"])
def test_a_kernel_that_cannot_be_loaded_is_built_again(kernels, tmp_path, monkeypatch, damage):
    spec, notes = small_spec(block=2, tail=2, model=MODEL), []
    (path,) = kernels.glob("*/update.so")
    whole = path.read_bytes()
    if damage == "cut short":
        path.write_bytes(whole[: len(whole) // 3])
    else:
        keep(path, b"text")
    run(spec, tmp_path / "auto", on_note=notes.append, **ALONE)
    assert notes[0].startswith("Training without compiling")

    monkeypatch.setenv("CXX", shutil.which("true"))
    monkeypatch.setattr("critperiod.training.kernels._compile", lambda _, at: keep(at, whole))
    assert len(run(spec, tmp_path / "on", compile="on", **ALONE).manifest.compiled) == 2


@pytest.mark.slow
def test_compiled_scores_of_equal_inputs_tie_exactly(kernels):
    trainer = Trainer(SPEC, STACK, fresh_state(SPEC, STACK).arrays, 0, "cpu", compiled=True)
    groups = evaluation_groups(SPEC.world, "all", "color", 1).take([0] * 50)
    scores = score_sets(trainer.model, [groups], trainer.score)
    assert (scores == scores[:, :, :1]).all()
