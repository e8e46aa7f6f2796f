"""Starting a job's process, or keeping one ready, since loading PyTorch takes seconds."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

from critperiod.store.catalog import HOME_VARIABLE, home

STANDBY_SECONDS = 240  # less than joblib lets its workers idle

# On Windows, a hidden console of its own lets a job outlive the terminal. With no console at all
# (DETACHED_PROCESS), each of its workers would open a window.
_WINDOWS_FLAGS = "CREATE_NEW_PROCESS_GROUP", "CREATE_NO_WINDOW"

_LOCK = threading.Lock()
_standby: list[subprocess.Popen[bytes]] = []  # one at the most


def keep_one_ready() -> None:
    """For a few minutes. It also ends with this process, which holds its input open."""
    with _LOCK:
        if not _standby:
            _standby.append(process := _spawn())
            timer = threading.Timer(STANDBY_SECONDS, _dismiss, [process])
            timer.daemon = True
            timer.start()


def start_job_process(lock: Path, log: Path) -> subprocess.Popen[bytes]:
    with _LOCK:
        ready = _standby.pop() if _standby else None
    if ready is None or ready.poll() is not None or ready.stdin is None:
        return _spawn(str(lock), str(log))
    with ready.stdin as orders:
        orders.write(json.dumps([str(lock), str(log)]).encode())
    return ready


def _dismiss(process: subprocess.Popen[bytes]) -> None:
    with _LOCK:
        if process in _standby and process.stdin:
            _standby.clear()
            process.stdin.close()


def _spawn(*paths: str) -> subprocess.Popen[bytes]:
    process = subprocess.Popen(
        [sys.executable, "-m", "critperiod.training.background", *paths],
        stdin=subprocess.DEVNULL if paths else subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=Path(__file__).parents[2],  # `-m` then finds this very package
        env=os.environ | {HOME_VARIABLE: str(home().resolve())},
        start_new_session=True,
        creationflags=sum(getattr(subprocess, flag, 0) for flag in _WINDOWS_FLAGS),
    )
    threading.Thread(target=process.wait, daemon=True).start()  # or it would stay a zombie
    return process
