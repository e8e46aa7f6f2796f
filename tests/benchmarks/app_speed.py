"""How quick the app is: cold start, page changes, a slider's release, a timeline, a crowd, a class.

Usage: PYTHONPATH=tests python tests/benchmarks/app_speed.py [NAME ...]
"""

import asyncio
import json
import random
import re
import statistics
import sys
import tempfile
import time

import psutil
from browsing import SCREEN, chromium, menu_link, serve, settle, visit
from visitor import Visitor
from websockets.asyncio.client import connect

from critperiod import Edit, Lab
from critperiod.analysis.notation import signed

VISITORS, MOVES, PAUSE = 100, 9, 10.0

# Seconds from now until the page has the heading, has stopped running, and has drawn every chart.
UNTIL_DRAWN = """async ([title, link]) => {
    const start = performance.now();
    link?.click();
    const drawn = () => document.querySelector('h1')?.innerText === title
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
    slider.dispatchEvent(new Event('change'));
    while (set.classList.contains('waiting')) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""

MENUS = {
    "Learn": ["Evidence"],
    "Explore models": [
        "Scenes",
        "Groups",
        "Trajectories",
        "Inside",
        "Interventions",
        "Causal test",
        "Causal attention",
        "Train your own",
    ],
    "Check foils": ["Compose a foil", "Audit a family", "Your foils", "Your model"],
}


def start(home):
    with chromium() as browser:
        page, began = browser.new_page(viewport=SCREEN), time.perf_counter()
        with serve(home) as server:
            page.goto(server.url)
            page.locator("svg[role=img]").first.wait_for()
            cold, changes = time.perf_counter() - began, {}
            time.sleep(5)  # a visitor reads the first page
            for _ in range(4):
                for menu, titles in MENUS.items():
                    for title in titles:
                        link = menu_link(page, menu, title).element_handle()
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


def release(home):
    with serve(home) as server, chromium() as browser:
        page = visit(browser.new_page(viewport=SCREEN), f"{server.url}/interventions")
        times = []
        for move in range(1, 21):
            slider = page.locator(".lab input[type=range]").nth(move % 6)
            times.append(slider.evaluate(RELEASE, move / 20))
            settle(page)
    return {"release_median_ms": statistics.median(times), "release_max_ms": max(times)}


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
            browser.new_page(viewport=SCREEN), f"{server.url}/trajectories?study=paper-film"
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


async def _visit(address, number, record):
    """Visitors spread over six checkpoints and all groups, and never repeat a setting."""
    chance, seed = random.Random(number), number % 6
    await asyncio.sleep(chance.uniform(0, PAUSE))
    async with connect(address, subprotocols=["streamlit"], max_size=None, proxy=None) as socket:
        visitor = Visitor(socket, f"seed={seed}&group={number}")
        record["arrivals"].append(await visitor.open())
        edits = [slider["edit"] for slider in visitor.panel["sliders"]]
        await asyncio.sleep(chance.uniform(0, PAUSE))
        for notch in chance.sample(range(1, 21), MOVES):
            chance.choice(edits)["strength"] = notch / 20
            seconds = await visitor.release(edits)
            record["times"].append(seconds)
            shown = visitor.panel["set"]["margin"]
            record["answers"].append((seed, [Edit(**edit) for edit in edits], shown))
            await asyncio.sleep(max(0, PAUSE - seconds))
        record["errors"] += visitor.errors


def half_crowd(home):
    return crowd(home, VISITORS // 2)


def crowd(home, visitors=VISITORS):
    record, memory = {"arrivals": [], "times": [], "answers": [], "errors": 0}, []

    async def everyone(server):
        address = server.url.replace("http", "ws") + "/_stcore/stream"
        visits = asyncio.gather(*(_visit(address, n, record) for n in range(visitors)))
        while not visits.done():
            memory.append(psutil.Process(server.pid).memory_info().rss)
            await asyncio.sleep(0.2)
        await visits

    with serve(home, "--hosted") as server:
        asyncio.run(asyncio.wait_for(everyone(server), 300))
    labs = [Lab("paper", "late", seed, 600) for seed in range(6)]
    wrong = sum(
        not shown.endswith(f"→ {signed(labs[seed].metrics(edits)['margin'])}")
        for seed, edits, shown in record["answers"]
    )
    return {
        "moves": len(record["times"]),
        "errors": record["errors"],
        "answers_unlike_a_lab_of_ones_own": wrong,
        "median_s": statistics.median(record["times"]),
        "p95_s": statistics.quantiles(record["times"], n=20)[-1],
        "slowest_arrival_s": max(record["arrivals"]),
        "peak_memory_mb": max(memory) / 1e6,
    }


def classroom(home):
    with serve(home) as server, chromium() as browser:
        page = visit(browser.new_page(viewport=SCREEN), f"{server.url}/train")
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


if __name__ == "__main__":
    for name in sys.argv[1:] or [
        "start",
        "release",
        "timeline",
        "half_crowd",
        "crowd",
        "classroom",
    ]:
        with tempfile.TemporaryDirectory() as folder:
            print(name, json.dumps(globals()[name](folder), indent=2), flush=True)
