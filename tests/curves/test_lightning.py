"""A matched order under the real Lightning, as the manual sets it up."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import lightning
import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch.utils.data import DataLoader

from critperiod import CritperiodError, matched_order

# Lightning gives advice as warnings, on workers, logging and resuming.
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]

order = partial(matched_order, [("x", 6), ("y", 6)], {"x": 60, "y": 60}, batch=3, seed=2)
PLANNED = list(order())
QUIET = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}


class Recorder(lightning.LightningModule):
    """Notes the planned position of each batch that it trains on."""

    def __init__(self, workers=0, count="buffer", scheduled=False):
        super().__init__()
        self.register_buffer("batches_trained", torch.tensor(0))
        self.weight, self.positions = torch.nn.Parameter(torch.zeros(1)), []
        self.workers, self.count, self.scheduled = workers, count, scheduled

    def train_dataloader(self):
        starts = {
            "buffer": lambda: int(self.batches_trained),
            "trainer": lambda: self.global_step,
            None: 0,
        }
        batches = order(start=starts[self.count])
        return DataLoader(range(120), batch_sampler=batches, num_workers=self.workers)

    def training_step(self, batch, _):
        self.batches_trained += 1
        self.positions.append(PLANNED.index(batch.tolist()))
        return self.weight.sum()

    def configure_optimizers(self):
        if self.scheduled:  # this opens the loader before the trainer's own step is restored
            assert self.trainer.estimated_stepping_batches
        return torch.optim.SGD(self.parameters(), 0.1)


def fit(model, ckpt_path=None, callbacks=(), **options):
    saving = {"callbacks": list(callbacks), "enable_checkpointing": bool(callbacks)}
    lightning.Trainer(accelerator="cpu", **QUIET, **saving, **options).fit(
        model, ckpt_path=ckpt_path
    )
    return model.positions


LOOPS = [
    {"max_epochs": 1},
    {"max_epochs": 3},
    {"max_epochs": 3, "limit_train_batches": 4},
    {"max_steps": 12, "limit_train_batches": 5},
    {"max_epochs": 4, "limit_train_batches": 3, "accumulate_grad_batches": 2},
    {"max_epochs": 3, "limit_train_batches": 4, "reload_dataloaders_every_n_epochs": 1},
]


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("loop", LOOPS, ids=str)
def test_any_epochs_train_the_plan_once(loop, workers):
    assert fit(Recorder(workers), **loop) == list(range(12))


@pytest.mark.parametrize("loop", LOOPS[1:-1], ids=str)
def test_a_second_epoch_is_refused_if_the_order_has_no_count(loop):
    with pytest.raises(CritperiodError, match="start="):
        fit(Recorder(count=None), **loop)


@pytest.mark.parametrize(("workers", "scheduled"), [(0, False), (2, False), (2, True)])
@pytest.mark.parametrize("step", [4, 6])
@pytest.mark.parametrize("loop", [LOOPS[0], LOOPS[2]], ids=str)
def test_a_checkpoint_resumes_at_its_update(loop, step, workers, scheduled, tmp_path):
    saver = ModelCheckpoint(tmp_path, "{step}", every_n_train_steps=step, save_top_k=-1)
    fit(Recorder(), callbacks=[saver], **loop)
    resumed = fit(Recorder(workers, scheduled=scheduled), tmp_path / f"step={step}.ckpt", **loop)
    assert resumed == list(range(step, 12))


def test_workers_that_fetched_before_a_checkpoint_was_restored_train_nothing(tmp_path):
    saver = ModelCheckpoint(tmp_path, "{step}", every_n_train_steps=6, save_top_k=-1)
    fit(Recorder(), callbacks=[saver], max_epochs=1)
    model = Recorder(workers=2, count="trainer", scheduled=True)
    with pytest.raises(CritperiodError, match="buffer"):
        fit(model, tmp_path / "step=6.ckpt", max_epochs=1)
    assert model.positions == []


def test_several_processes_each_get_every_batch(tmp_path):
    subprocess.run([sys.executable, __file__], cwd=tmp_path, check=True, capture_output=True)
    found = [json.loads(path.read_text()) for path in tmp_path.glob("rank*.json")]
    assert found == [list(range(12))] * 2


if __name__ == "__main__":
    model = Recorder()
    fit(model, devices=2, strategy="ddp", use_distributed_sampler=False, **LOOPS[2])
    Path(f"rank{model.global_rank}.json").write_text(json.dumps(model.positions))
