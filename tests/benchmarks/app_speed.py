"""How quick the app is: cold start, page changes, a slider's release, a timeline, a crowd, a class.

`release` and `crowd` measure release 2 too, in the same run.

Usage: PYTHONPATH=tests python tests/benchmarks/app_speed.py [NAME ...] [--old CHECKOUT]
"""

import argparse
import asyncio
import io
import json
import random
import re
import statistics
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

import psutil
from browsing import MENUS, SCREEN, as_owner, chromium, menu_link, serve, settle, visit
from visitor import Visitor

from critperiod import Edit, Lab

ROOT, BASELINE = Path(__file__).resolve().parents[2], "d537b3e"
UNITS = ("_ms", "_s", "_mb")
PAUSE, SEEDS, EAGER = 10.0, 6, 16  # seconds between a visitor's edits; visitors who do not pause

# Seconds from now until the page has the heading, has stopped running, and has drawn every chart.
UNTIL_DRAWN = """async ([title, link]) => {
    const start = performance.now();
    link?.click();
    const drawn = () => document.querySelector('h1')?.innerText.startsWith(title)
        && document.querySelector('[data-testid=stApp]').dataset.testScriptState === 'notRunning'
        && !document.querySelector('[data-testid=stSkeleton], [data-stale=true]')
        && [...document.querySelectorAll('[data-testid=stVegaLiteChart]')]
            .every(chart => !chart.checkVisibility() || chart.querySelector('svg.marks'));
    while (!drawn()) await new Promise(requestAnimationFrame);
    return (performance.now() - start) / 1000;
}"""

# Milliseconds from a release until the frame after the set's new result is in the page.
RELEASE = """async (slider, value) => {
    const set = slider.getRootNode().querySelector('.set');
    const start = performance.now();
    slider.value = value;
    for (const kind of ['input', 'change']) slider.dispatchEvent(new Event(kind));
    await null;
    while (set.classList.contains('waiting')) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""


def start(home):
    with chromium() as browser:
        page, began = as_owner(browser.new_page(viewport=SCREEN)), time.perf_counter()
        with serve(home) as server:
            page.goto(server.url)
            page.locator("svg[role=img]").first.wait_for()
            cold, changes = time.perf_counter() - began, {}
            time.sleep(5)  # a visitor reads the first page
            for _ in range(4):
                for titles in MENUS.values():
                    for title in titles:
                        link = menu_link(page, title).element_handle()
                        changes.setdefault(title, []).append(
                            page.evaluate(UNTIL_DRAWN, [title, link])
                        )
                        settle(page)
    return {
        "cold_start_s": cold,
        "first_visit_s": {title: round(times[0], 2) for title, times in changes.items()},
        "warm_change_s": {
            t: round(statistics.median(times[1:]), 2) for t, times in changes.items()
        },
    }


def release(home, checkout):
    with serve(home, env={"PYTHONPATH": str(checkout)}) as server, chromium() as browser:
        page = visit(as_owner(browser.new_page(viewport=SCREEN)), f"{server.url}/interventions")
        times = []
        for move in range(1, 21):
            slider = page.locator(".lab input[type=range]").nth(move % 6)
            times.append(slider.evaluate(RELEASE, move / 20))
            settle(page)
    return {"median_ms": statistics.median(times), "max_ms": max(times)}


def timeline(home):
    """Another group on a film's timeline, a fresh checkpoint's probes, and a treatment."""

    def seconds(act, done):
        began = time.perf_counter()
        act()
        done.wait_for(timeout=120_000)
        took = time.perf_counter() - began
        settle(page)
        return took

    with serve(home) as server, chromium() as browser:
        page = visit(
            as_owner(browser.new_page(viewport=SCREEN)),
            f"{server.url}/trajectories?study=paper-film",
        )
        onward = page.get_by_test_id("stNumberInputStepUp").click
        groups = [seconds(onward, page.get_by_text(f"Group {n}, and where")) for n in range(1, 8)]
        visit(page, f"{server.url}/inside?study=paper")
        probes = []
        for seed in range(1, 4):
            page.get_by_role("combobox", name="Seed").click()
            choose = page.get_by_role("option", name=str(seed), exact=True).click
            probes.append(seconds(choose, page.get_by_text(f"seed {seed}, step 600, held-out")))
        treatments = []
        for seed in range(3):
            visit(
                page, f"{server.url}/trajectories?study=deprivation&seed={seed}&step=800&treat=late"
            )
            train = page.get_by_role("button", name="Train both twins").click
            curves = page.locator("svg.marks").filter(has_text="Untreated")
            treatments.append(seconds(train, curves))
    times = {"group_s": groups, "pair_and_untrained_probes_s": probes, "treatment_s": treatments}
    return {name: statistics.median(each) for name, each in times.items()}


async def _keep_editing(visitor, seed, pause, seconds):
    """Gives a row for each edit: how long it took, the seed, the edits and what was shown."""
    chance, end, rows = random.Random(visitor.query), time.perf_counter() + seconds, []
    due = time.perf_counter() + chance.uniform(0, pause)
    while max(due, time.perf_counter()) < end:
        await asyncio.sleep(due - time.perf_counter())
        slider = chance.choice(visitor.sliders)
        slider["strength"] = chance.choice(
            [n / 20 for n in range(1, 21) if n / 20 != slider["strength"]]
        )
        took, shown = await visitor.release()
        rows.append((took, seed, [Edit(**each) for each in visitor.sliders], shown))
        due += pause
    return rows


async def _crowd(server, count, seconds):
    """All arrive, then each edits every 10 s. At last a few edit as fast as they are answered."""
    visitors = [Visitor(server.url, f"seed={n % SEEDS}&group={n % 256}") for n in range(count)]
    memory = []

    async def watch():
        while await asyncio.sleep(0.2, True):
            memory.append(psutil.Process(server.pid).memory_info().rss)

    async def arrive(number):
        await asyncio.sleep(number / 10)
        began = time.perf_counter()
        await visitors[number].open()
        return time.perf_counter() - began

    async def edit(some, *pace):
        editing = (_keep_editing(each, n % SEEDS, *pace) for n, each in enumerate(some))
        return [row for rows in await asyncio.gather(*editing) for row in rows]

    watching = asyncio.create_task(watch())
    arrivals = await asyncio.gather(*map(arrive, range(count)))
    paced, began = await edit(visitors, PAUSE, seconds), time.perf_counter()
    eager = await edit(visitors[:EAGER], 0, seconds / 4)
    watching.cancel()
    times = [row[0] for row in paced]
    return paced + eager, {
        "edits": len(paced),
        "errors": sum(each.errors for each in visitors),
        "turned_away": sum(each.turned_away for each in visitors),
        "median_s": statistics.median(times),
        "p95_s": statistics.quantiles(times, n=20, method="inclusive")[-1],
        "slowest_arrival_s": max(arrivals),
        "peak_memory_mb": max(memory) / 1e6,
        "saturated_edits_per_s": len(eager) / (time.perf_counter() - began),
    }


def crowd(home, checkout):
    with serve(home, "--hosted", env={"PYTHONPATH": str(checkout)}) as server:
        visits = _crowd(server, options.visitors, options.seconds)
        rows, figures = asyncio.run(asyncio.wait_for(visits, 300))
    labs, crossed = [Lab("paper", "late", seed, 600) for seed in range(SEEDS)], 0
    for _, seed, edits, shown in rows:
        margin = float(re.search(r"margin (?:\S+ → )?([^<]+)", shown)[1].replace("−", "-"))
        crossed += abs(margin - labs[seed].metrics(edits)["margin"]) > 0.0051  # it has two decimals
    return figures | {"answers_checked": len(rows), "answers_unlike_a_lab_of_ones_own": crossed}


def classroom(home):
    with serve(home) as server, chromium() as browser:
        page = visit(as_owner(browser.new_page(viewport=SCREEN)), f"{server.url}/train")
        time.sleep(10)  # a teacher reads the page
        began = time.perf_counter()
        page.get_by_role("button", name="Train one pair").click()
        page.locator(".mark-line path").first.wait_for(state="attached", timeout=120_000)
        first = time.perf_counter() - began
        both_past_the_tail = re.compile(r"1,\d\d\d of 1,800")
        page.get_by_text(both_past_the_tail).wait_for(timeout=120_000)
        tail = time.perf_counter() - began
        page.get_by_text("Finished").wait_for(timeout=120_000)
        return {"first_points_s": first, "tail_s": tail, "finished_s": time.perf_counter() - began}


def unpack_baseline(folder):
    archive = subprocess.check_output(["git", "archive", BASELINE], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def measure(name, *given):
    with tempfile.TemporaryDirectory() as home:
        return globals()[name](home, *given)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument(
        "names", nargs="*", default=["release", "crowd", "start", "timeline", "classroom"]
    )
    parser.add_argument("--old", type=Path, help=f"a checkout; by default {BASELINE}, from git")
    parser.add_argument("--visitors", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=30, help="how long they edit")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        old = options.old.resolve() if options.old else unpack_baseline(folder)
        for name in options.names:
            if name in ("release", "crowd"):
                before, now = measure(name, old), measure(name, ROOT)
                ratios = {key: now[key] / before[key] for key in now if key.endswith(UNITS)}
                figures = {"old": before, "new": now, "new_to_old": ratios}
            else:
                figures = measure(name)
            print(name, json.dumps(figures, indent=2), flush=True)
