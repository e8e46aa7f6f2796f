"""The queue in which the models' background runs take turns."""

import threading
import weakref

import pytest

from critperiod.ui.workspace import hosted, model_runs
from critperiod.ui.workspace.model_runs import BackgroundRun
from critperiod.ui.workspace.storage import Workspace


@pytest.fixture
def finish():
    """Keeps one run at work until it is called."""
    may_end = threading.Event()
    busy = BackgroundRun("busy", (), may_end.wait)
    yield may_end.set
    may_end.set()
    busy.thread.join()


def test_runs_know_their_place_and_work_in_order(finish):
    done = []
    runs = [BackgroundRun("m", n, lambda n=n: done.append(n)) for n in range(3)]
    assert (runs[0].stage, runs[2].stage) == ("Waiting for 1 other", "Waiting for 3 others")
    runs[1].stop()
    assert (runs[2].stage, done) == ("Waiting for 2 others", [])
    finish()
    runs[2].thread.join()
    assert (done, [run.is_done for run in runs]) == ([0, 2], [True, False, True])


def test_a_stopped_run_lets_go_of_its_work_while_another_is_busy(finish):
    def work():
        pytest.fail("a stopped run has worked")

    run, held = BackgroundRun("m", (), work), weakref.ref(work)
    del work
    run.stop()
    run.thread.join(60)
    assert (run.thread.is_alive(), held()) == (False, None)


def test_a_full_queue_refuses_a_run_until_one_leaves(finish, monkeypatch):
    monkeypatch.setattr(model_runs, "MAX_QUEUED", 2)
    waiting, refused = (BackgroundRun("m", n, list) for n in range(2))
    assert (waiting.is_running, "try again" in refused.problem) == (True, True)
    waiting.stop()
    later = BackgroundRun("m", 2, list)
    finish()
    later.thread.join()
    assert (later.is_done, refused.is_done) == (True, False)


def test_a_workspace_that_is_dropped_stops_its_runs(finish, monkeypatch):
    search, check = (BackgroundRun("m", n, list) for n in range(2))
    workspace = Workspace(head_search=search, runs={("job", "m"): check}, last_used=0)
    monkeypatch.setattr(hosted, "_visitors", {"old": workspace})
    hosted._drop_unused("new")
    assert (search.is_running, check.is_running, workspace.head_search) == (False, False, None)
