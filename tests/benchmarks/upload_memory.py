"""A hosted server's memory, as one visitor reloads a 9.9 MB table and others then upload theirs.

Usage: PYTHONPATH=tests python tests/benchmarks/upload_memory.py [CHECKOUT]
"""

import random
import sys
import tempfile
from pathlib import Path

import psutil
from browsing import chromium, serve, settle, visit

WORDS = [f"{first}{second}o" for first in ("ba", "ki", "lu", "me", "sto") for second in "dfgnprst"]
OTHERS = 4


def table(seed):
    """Pairs of ten words, each of whose foils exchanges two of them."""
    draw, lines = random.Random(seed), ["caption,foil\n"]
    while len(lines) < 9.9e6 / 104:
        first, second, *rest = draw.choices(WORDS, k=10)
        lines.append(f"{' '.join([first, second, *rest])},{' '.join([second, first, *rest])}\n")
    return {"name": "pairs.csv", "mimeType": "text/csv", "buffer": "".join(lines).encode()}


def report(when, page, server):
    page.get_by_role("button", name="Forget pairs.csv").wait_for(timeout=120_000)
    settle(page)
    is_shown = bool(page.get_by_text("Review the pairs").count())
    gigabytes = psutil.Process(server.pid).memory_info().rss / 1e9
    print(f"{when}: {gigabytes:.2f} GB{'' if is_shown else ', and was asked to wait'}", flush=True)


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
        for seed in range(1, OTHERS + 1):
            page.close()
            page = upload(browser, server, seed)
