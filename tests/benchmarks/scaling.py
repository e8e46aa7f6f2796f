"""Time and memory of a whole `critperiod run`, at the usual number of seeds and at ten times that.

The runs are the paper's, shortened to 50 updates, so that 200 seeds take minutes.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from tiny import variant

from critperiod.spec.files import dump_spec


def measure(folder, seeds):
    command = [sys.executable, "-m", "critperiod", "run", folder / "spec.toml", "--device", "cpu"]
    command += ["--compile", "off"]
    command += ["--seeds", f"1000-{999 + seeds}", "--out", folder / str(seeds)]
    start, parent, worker = time.perf_counter(), 0, 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                parent = max(parent, process.memory_info().rss)
                worker = max([worker, *(child.memory_info().rss for child in process.children())])
            time.sleep(0.1)
    assert process.returncode == 0
    seconds = time.perf_counter() - start
    return {
        "seeds": seeds,
        "seconds": seconds,
        "parent_mb": parent / 1e6,
        "worker_mb": worker / 1e6,
    }


if __name__ == "__main__":
    phases = [{"name": "tail", "streams": ["relational", "control"], "steps": 50}]
    spec = variant(
        arms__early__phases=phases,
        arms__late__phases=phases,
        readings={"tail": 50},
        causal_tests=[],
    )
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "spec.toml").write_text(dump_spec(spec))
        for count in (20, 200):
            print(json.dumps(measure(Path(name), count)), flush=True)
