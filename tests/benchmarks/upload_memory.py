"""A hosted server's memory, as one visitor reloads a 9.9 MB table and others then upload theirs.

Usage, on Linux: PYTHONPATH=tests python tests/benchmarks/upload_memory.py [CHECKOUT]
"""

import random
import re
import sys
import tempfile
from pathlib import Path

from browsing import chromium, serve, settle, visit

WORDS = [f"{first}{second}o" for first in ("ba", "ki", "lu", "me", "sto") for second in "dfgnprst"]
VISITORS = 5


def table(seed):
    """Pairs of ten words, each of whose foils exchanges two of them."""
    draw, lines = random.Random(seed), ["caption,foil\n"]
    while len(lines) < 9.9e6 / 104:
        first, second, *rest = draw.choices(WORDS, k=10)
        lines.append(f"{' '.join([first, second, *rest])},{' '.join([second, first, *rest])}\n")
    return {"name": "pairs.csv", "mimeType": "text/csv", "buffer": "".join(lines).encode()}


def report(when, page, server, name="pairs.csv"):
    page.get_by_role("button", name=f"Forget {name}").wait_for(timeout=120_000)
    settle(page)
    is_shown = bool(page.get_by_text("What the texts alone").count())
    status = Path(f"/proc/{server.pid}/status").read_text()
    now, peak = (int(re.search(rf"{n}:\s*(\d+)", status)[1]) * 1024 for n in ("VmRSS", "VmHWM"))
    remark = "" if is_shown else "; she is asked to wait"
    print(f"{when}: {now / 1e9:.2f} GB, peak {peak / 1e9:.2f} GB{remark}", flush=True)


def upload(browser, server, seed):
    page = visit(browser.new_page(), f"{server.url}/foils")
    page.locator("input[type=file]").first.set_input_files(table(seed))
    report(f"visitor {seed + 1} uploads", page, server)
    return page


if __name__ == "__main__":
    checkout = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[2]).resolve()
    with (
        tempfile.TemporaryDirectory() as home,
        serve(home, "--hosted", env={"PYTHONPATH": str(checkout)}) as server,
        chromium() as browser,
    ):
        page = upload(browser, server, 0)
        for count in range(1, 4):
            page.reload()
            report(f"reload {count}", page, server)
        page.locator("input[type=file]").first.set_input_files(table(9) | {"name": "new.csv"})
        report("she replaces it", page, server, "new.csv")
        upload(browser, server, 1).close()  # while the first visitor is still there
        for seed in range(2, VISITORS):
            page.close()
            page = upload(browser, server, seed)
