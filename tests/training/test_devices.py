"""The GPU's path: what can be checked without one, and comparisons that run only where one is."""

from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from tiny import tiny_spec, variant
from torch.utils._python_dispatch import TorchDispatchMode

from critperiod import CritperiodError, Edit, Lab, load_spec, run
from critperiod.model.device import available_devices, choose_device, exact_convolutions
from critperiod.model.inputs import group_inputs
from critperiod.pretrained.loading import Loader
from critperiod.pretrained.sources import ModelFiles
from critperiod.probe.fisher import fisher_traces
from critperiod.probe.scoring import score_inputs
from critperiod.spec.model import activation_bytes
from critperiod.spec.overrides import with_fields
from critperiod.store.records import RunId
from critperiod.training import runner, worker
from critperiod.training.plan import GPU_BYTES, WorkerInfo, plan_stacks, training_bytes
from critperiod.training.trainer import Trainer
from critperiod.training.worker import advance, fresh_state
from critperiod.world.groups import evaluation_groups

GPU = next(iter(available_devices()[1:]), None)
needs_gpu = pytest.mark.skipif(not GPU, reason="there is no GPU")
needs_cuda = pytest.mark.skipif(GPU != "cuda", reason="there is no CUDA GPU")
STACK = [RunId("early", 1000), RunId("late", 1000), RunId("early", 1001)]
_TASKS = [("paper", "match"), *(("paper-catt", task) for task in ("match", "caption", "answer"))]
DESIGNS = [
    *(variant(preset, task=task) for preset, task in _TASKS),
    variant("paper-catt", model__image_layers=1),
]
FULL = [
    torch.OutOfMemoryError(),
    torch.AcceleratorError("CUDA error: out of memory"),
    RuntimeError("MPS backend out of memory (MPS allocated: 9.00 GiB)"),
]
HUNGRY = {
    "width": 8,
    "layers": 8,
    "heads": 8,
    "mlp": 8,
    "catt": {"dictionary": 512, "start": "random"},
}


def trainer_for(spec, stack=STACK, device="cpu"):
    return Trainer(spec, stack, fresh_state(spec, stack).arrays, 0, device)


def examples(spec, device):
    return group_inputs(evaluation_groups(spec.world, "seen", "color", 4), device)


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.count, self.repeating_products = 0, 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.count += 1
        if operation.overloadpacket in (torch.ops.aten.bmm, torch.ops.aten.baddbmm):
            axes = [axis for t in args for axis in zip(t.shape, t.stride(), strict=True)]
            self.repeating_products += any(size > 1 and not stride for size, stride in axes)
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize("spec", DESIGNS)
def test_no_batched_product_gets_a_stride_of_zero(spec):
    trainer, inputs = trainer_for(spec), examples(spec, "cpu")
    with Operations() as seen:
        trainer.update(trainer.batches_at(0)[0])
        score_inputs(trainer.model, inputs)
        fisher_traces(trainer.model, inputs)
    assert (seen.count > 1000, seen.repeating_products) == (True, 0)


def test_fisher_traces_of_a_stack_take_one_pass_and_equal_those_of_its_runs():
    spec, counts = load_spec("paper"), []
    for stack in (STACK[:1], STACK):
        model, inputs = trainer_for(spec, stack, "meta").model, examples(spec, "meta")
        with Operations() as seen:
            fisher_traces(model, inputs)
        counts.append(seen.count)
    assert counts[0] == counts[1]
    inputs = examples(spec, "cpu")
    alone = [fisher_traces(trainer_for(spec, [one]).model, inputs) for one in STACK]
    together = fisher_traces(trainer_for(spec).model, inputs)
    torch.testing.assert_close(together, torch.cat(alone), rtol=1e-3, atol=0)


@pytest.mark.parametrize("task", ["caption", "answer"])
def test_a_reweighted_update_of_a_talking_model_stays_on_its_device(task):
    trainer = trainer_for(load_spec(f"confounded-{task}"), [RunId("adjusted", 1000)], "meta")
    assert trainer.update(trainer.batches_at(0)[0]).is_meta


@pytest.mark.parametrize("model", [{}, {"catt": {"start": "random"}}, {"mlp": 768}, HUNGRY])
@pytest.mark.parametrize("image_layers", [0, 4])
def test_the_size_of_activations_is_not_underrated(model, image_layers):
    spec = variant(model=model | {"image_layers": image_layers})
    trainer, held = trainer_for(spec, STACK[:1]), {}

    def pack(tensor):
        held[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor):
        trainer.update(trainer.batches_at(0)[0])
    assert 1 <= 32 * activation_bytes(trainer.model.spec) / sum(held.values()) <= 2.5


def test_few_parameters_do_not_make_a_stack_too_large():
    spec = variant(model=HUNGRY, training__batch=128)
    runs = [RunId(arm, seed) for seed in range(64) for arm in spec.arms]
    largest = max(map(len, plan_stacks(spec, runs, 1, on_cpu=False)))
    assert largest * training_bytes(spec.model, 128) <= GPU_BYTES


def test_workers_with_a_gpu_get_a_gpus_stacks(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "describe_worker", lambda *_: WorkerInfo(False, True, set()))
    monkeypatch.setattr(runner, "_train", lambda *_: None)
    study = run(tiny_spec(), tmp_path / "study", seeds="0-19", device="cpu", workers=1)
    assert list(map(len, study.manifest.stacks)) == [40]


def test_a_study_begun_compiled_says_that_a_gpu_goes_on_without(tmp_path, monkeypatch):
    spec, notes = tiny_spec(), []
    monkeypatch.setattr(runner, "_train", lambda *_: None)
    for on_cpu in (True, False, True):
        abilities = WorkerInfo(on_cpu, True, {spec.model})
        monkeypatch.setattr(worker, "describe_worker", Mock(return_value=abilities))
        run(spec, tmp_path / "study", seeds="0", device="cpu", workers=1, on_note=notes.append)
    assert ["without compiling" in note for note in notes] == [False, True, False]


def test_a_gpu_that_pytorch_has_no_kernels_for_is_passed_over(monkeypatch):
    ones, faults = torch.ones, []

    def on_a_gpu(*size, device):
        if faults:
            raise torch.AcceleratorError(faults[0])
        return ones(*size)

    monkeypatch.setattr("critperiod.model.device.available_devices", lambda: ["cpu", "cuda"])
    monkeypatch.setattr(torch, "ones", on_a_gpu)
    assert (choose_device("auto"), choose_device("cuda")) == ("cuda", "cuda")
    faults.append("CUDA error: no kernel image is available for execution on the device\nMore")
    assert choose_device("auto") == "cpu"
    with pytest.raises(CritperiodError, match=r"on cuda: .*no kernel image.*device\. Use --device"):
        choose_device("cuda")


def test_exact_convolutions_leave_the_callers_setting_as_it_was():
    convolutions = torch.backends.cudnn.conv
    with exact_convolutions():
        assert convolutions.fp32_precision == "ieee"
    assert (convolutions.fp32_precision, torch.backends.cudnn.allow_tf32) == ("tf32", True)


def test_another_error_is_not_taken_for_a_lack_of_memory(monkeypatch):
    monkeypatch.setattr(Trainer, "update", lambda *_: torch.ones(2) @ torch.ones(3))
    with pytest.raises(RuntimeError, match="inconsistent tensor size"):
        advance(tiny_spec(), STACK, None, 4, "cpu")


@pytest.mark.parametrize("error", FULL)
def test_a_pretrained_model_that_does_not_fit_is_named(error, tmp_path):
    loader = Mock()
    loader.from_pretrained.return_value = Mock(to=Mock(side_effect=error)), {"missing_keys": []}
    with pytest.raises(CritperiodError, match=r"memory for big.*--device cpu"):
        Loader(ModelFiles("big", tmp_path, "1"), "a model").model(loader, "cuda")


@pytest.mark.parametrize("error", FULL)
def test_a_stack_that_runs_out_of_memory_is_split(monkeypatch, error):
    spec, update, room = tiny_spec(), Trainer.update, [1]
    alone = [advance(spec, [one], None, 4, "cpu") for one in STACK]

    def cramped(trainer, inputs):
        if len(trainer.runs) > room[0] and trainer.step == 2:
            raise error
        return update(trainer, inputs)

    monkeypatch.setattr(Trainer, "update", cramped)
    state = advance(spec, STACK, None, 4, "cpu")
    assert state.progress.runs == [each.progress.runs[0] for each in alone]
    np.testing.assert_array_equal(state.arrays["weights"], [a.arrays["weights"][0] for a in alone])
    room[0] = 0
    with pytest.raises(CritperiodError, match=r"too little free memory.*training\.batch"):
        advance(spec, STACK, None, 4, "cpu")


@needs_gpu
@pytest.mark.parametrize("study", ["paper", "paper-catt"])
def test_a_gpu_gives_the_cpus_scores(study):
    ours, theirs = (Lab(study, "late", 0, 600, device=device) for device in (GPU, "cpu"))
    for edits in ([], [Edit(layer=1, source="donor", strength=0.5, heads=[1])]):
        np.testing.assert_allclose(ours.scores(edits), theirs.scores(edits), atol=2e-3)


@needs_gpu
@pytest.mark.parametrize("spec", DESIGNS)
def test_a_gpu_gives_the_cpus_20_updates(spec):
    spec = with_fields(spec, {"evaluation.every": 20, "evaluation.fisher_every": 20})
    ours, theirs = (advance(spec, STACK, None, 20, device) for device in (GPU, "cpu"))
    assert np.quantile(np.abs(ours.arrays["weights"] - theirs.arrays["weights"]), 0.99) < 2e-4
    for found, expected in zip(ours.progress.runs, theirs.progress.runs, strict=True):
        assert found.log.order_hash == expected.log.order_hash
        assert found.log.losses == pytest.approx(expected.log.losses, abs=1e-3)
        margins = [[row[3] for row in each.metrics] for each in (found, expected)]
        assert margins[0] == pytest.approx(margins[1], abs=1e-3)
        traces = [[row[2] for row in each.layers] for each in (found, expected)]
        assert traces[0] == pytest.approx(traces[1], rel=0.05)


KNOBBED = tiny_spec(
    arms__early__phases__1__frozen=["layer0"],
    arms__early__phases__2__reset_optimizer=True,
    arms__late__phases__1__shrink=0.5,
    arms__late__phases__3__rate=0.003,
)


@needs_cuda
@pytest.mark.parametrize("spec", [*DESIGNS, KNOBBED])
def test_a_recorded_update_gives_the_very_numbers_of_an_eager_one(spec, monkeypatch):
    recorded = advance(spec, STACK, None, 8, GPU)
    monkeypatch.setattr("critperiod.training.trainer.CudaGraph", lambda function, _: function)
    eager = advance(spec, STACK, None, 8, GPU)
    assert recorded.progress == eager.progress
    for name, array in eager.arrays.items():
        np.testing.assert_array_equal(recorded.arrays[name], array)


@needs_cuda
def test_an_exact_convolution_on_a_gpu_gives_the_cpus_numbers():
    random = torch.Generator().manual_seed(0)
    given = [torch.randn(64, 64, size, size, generator=random) for size in (16, 3)]
    with exact_convolutions():
        found = torch.conv2d(*(tensor.to(GPU) for tensor in given)).cpu()
    torch.testing.assert_close(found, torch.conv2d(*given), atol=1e-3, rtol=0)


@needs_cuda
def test_threads_that_share_a_gpu_get_their_own_results():
    def train(one):
        return advance(DESIGNS[0], [one], None, 30, GPU).arrays["weights"]

    with ThreadPoolExecutor(len(STACK)) as threads:  # as in a cluster's worker
        together = list(threads.map(train, STACK * 3))
    np.testing.assert_array_equal(together, list(map(train, STACK)) * 3)


@needs_cuda
def test_a_stack_is_split_when_the_gpu_really_runs_out():
    spec, stack = variant(training__batch=128), [RunId("early", seed) for seed in range(32)]
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties().total_memory
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 1.5e9) / total)
    failures = torch.cuda.memory_stats()["num_ooms"]
    try:
        cramped = advance(spec, stack, None, 3, GPU)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > failures
    whole = advance(spec, stack, None, 3, GPU)
    assert np.quantile(np.abs(cramped.arrays["weights"] - whole.arrays["weights"]), 0.99) < 1e-4
