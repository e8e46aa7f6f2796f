"""What a job loads before its first scores. Each heavy import would delay them."""

import subprocess
import sys
from pathlib import Path

import pytest

TREATMENT = """
from critperiod.store.catalog import open_study
from critperiod.store.records import RunId
from critperiod.training.forks import fork_spec
from critperiod.training.parent_state import ParentState
from pathlib import Path

spec = fork_spec(open_study("deprivation"), "late", 800, 100, "therapy", 0, {})
runs = [RunId(arm, 0) for arm in spec.arms]
assert ParentState(Path("absent"), spec, spec.parent, runs).state(runs).progress.step == 800
"""
FIRST_STRETCH = """
import gc
from critperiod.training.runner import run
from workloads import small_spec

def stop(done, total):
    if done:
        assert gc.isenabled()
        print(*sys.modules)
        sys.exit()

run(small_spec(), workers=1, on_progress=stop)
"""


@pytest.mark.parametrize(("code", "absent"), [(TREATMENT, "torch"), (FIRST_STRETCH, "pandas")])
def test_a_job_begins_without_the_libraries_that_it_does_not_need(home, code, absent):
    script = f"import sys; sys.path.append('tests')\n{code}\nprint(*sys.modules)"
    root = Path(__file__).parents[2]
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=root).split()
    assert "critperiod.store.progress" in loaded
    assert absent not in loaded
