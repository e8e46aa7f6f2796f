"""How quick the app is, each figure beside a baseline from the same run, and as a ratio to it.

The baselines are the pages of `plain_app.py`, and training in plain PyTorch. A ratio is the app's
figure divided by the baseline's.

Usage: PYTHONPATH=tests python tests/benchmarks/app_speed.py [PART ...]
"""

import argparse
import asyncio
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
from browsing import MENUS, SCREEN, as_owner, chromium, free_port, menu_link, serve, settle, visit
from visitor import PlainVisitor, Visitor
from waiting import until_there

from critperiod import Edit, Lab

SEEDS = 6  # whose checkpoints are edited
ARRIVALS, PAUSE = 10, 10.0  # of a crowd: visitors a second, and seconds between a visitor's edits
EAGER, EAGER_SECONDS = 16, 5.0  # visitors who do not pause, and for how long
PLAIN_SERVER = (
    *(sys.executable, "-m", "streamlit", "run", Path(__file__).with_name("plain_app.py").resolve()),
    *("--server.address=127.0.0.1", "--server.fileWatcherType=none", "--logger.level=error"),
    *("--browser.gatherUsageStats=false", "--runner.postScriptGC=false"),  # as in the app
)

# Trains a preset's model, and prints a line on reaching each of the given numbers of updates.
PLAIN_TRAINING = """
import itertools, sys, torch
from critperiod.bench.baseline import PlainRun
from critperiod.spec.files import load_spec
torch.set_num_threads(1)
run = PlainRun(load_spec(sys.argv[1]))
for done, goal in itertools.pairwise([0, *map(int, sys.argv[2:])]):
    run.train(goal - done)
    print(goal, flush=True)
"""

# Seconds from now until the page has the heading, has stopped running, and has drawn every chart.
UNTIL_DRAWN = """async ([title, link]) => {
    const start = performance.now();
    link.click();
    const drawn = () => document.querySelector('h1')?.innerText.startsWith(title)
        && document.querySelector('[data-testid=stApp]').dataset.testScriptState === 'notRunning'
        && !document.querySelector('[data-testid=stSkeleton], [data-stale=true]')
        && [...document.querySelectorAll('[data-testid=stVegaLiteChart]')]
            .every(chart => !chart.checkVisibility() || chart.querySelector('svg.marks'));
    while (!drawn()) await new Promise(requestAnimationFrame);
    return (performance.now() - start) / 1000;
}"""

# Seconds from a release until the frame after the result for all puzzles is in the page.
RELEASE = """async (slider, value) => {
    const set = slider.getRootNode().querySelector('.set');
    const start = performance.now();
    slider.value = value;
    for (const kind of ['input', 'change']) slider.dispatchEvent(new Event(kind));
    await null;
    while (set.classList.contains('waiting')) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return (performance.now() - start) / 1000;
}"""

# Makes `window.took` promise the same for the next release of a plain slider.
PLAIN_RELEASE = """() => {
    const result = () => document.querySelector('[data-testid=stText]').textContent;
    const before = result();
    const time = async (done) => {
        const start = performance.now();
        while (result() === before) await new Promise(requestAnimationFrame);
        await new Promise(requestAnimationFrame);
        done((performance.now() - start) / 1000);
    };
    window.took = new Promise((done) => {
        addEventListener('pointerup', () => time(done), { capture: true, once: true });
    });
}"""


def show(name, ours, baseline=None):
    beside = f"{baseline:>10.3f}{ours / baseline:>10.3f}" if baseline else ""
    figure = f"{ours:>10}" if isinstance(ours, int) else f"{ours:>10.3f}"
    print(f"{name:<44}{figure}{beside}", flush=True)


@contextmanager
def our_server(*options):
    with tempfile.TemporaryDirectory() as home, serve(home, *options) as server:
        yield server


@contextmanager
def plain_server():
    port, env = (
        free_port(),
        {"PYTHONPATH": os.pathsep.join(str(Path(p).resolve()) for p in sys.path)},
    )
    command = (*PLAIN_SERVER, f"--server.port={port}", "--")
    with (
        tempfile.TemporaryDirectory() as home,
        serve(home, command=command, port=port, env=env) as server,
    ):
        yield server


@contextmanager
def new_tab():
    with chromium() as browser:
        page = as_owner(browser.new_page(viewport=SCREEN))
        page.set_default_timeout(120_000)
        yield page


def plain_training(preset, *updates):
    """Gives the seconds from starting a process until it has made each number of updates."""
    began = time.perf_counter()
    command = [sys.executable, "-c", PLAIN_TRAINING, preset, *map(str, updates)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        return [time.perf_counter() - began for _ in process.stdout]


def seconds(page, act, text, selector="body"):
    """Gives the seconds from `act` until the text is in the page."""
    began = time.perf_counter()
    act()
    until_there(page, selector, text)
    took = time.perf_counter() - began
    settle(page)
    return took


def _visits(start_server, first_sight, titles, link_to):
    """Gives the seconds of a cold start, and by title those of four visits to each page."""
    with new_tab() as page:
        began = time.perf_counter()
        with start_server() as server:
            page.goto(server.url)
            until_there(page, first_sight)
            cold, visits = time.perf_counter() - began, {title: [] for title in titles}
            time.sleep(5)  # a visitor reads the first page
            for title in titles * 4:
                link = link_to(page, title).element_handle()
                visits[title].append(page.evaluate(UNTIL_DRAWN, [title, link]))
                settle(page)
    return cold, visits


def pages():
    def plain_link(page, title):
        return page.get_by_test_id("stTopNavLink").filter(has_text=title).first

    titles = [title for menu in MENUS.values() for title in menu]
    cold, visits = _visits(our_server, "svg[role=img]", titles, menu_link)
    plain_cold, plain = _visits(
        plain_server, "[data-testid=stText]", ["Chart", "Slider"], plain_link
    )
    show("cold_start_s", cold, plain_cold)
    plain_first, *plain_later = plain["Chart"]
    for title, (first, *_) in visits.items():
        show(f"first_visit_s, {title}", first, plain_first)
    for title, (_, *later) in visits.items():
        show(f"later_visit_s, {title}", statistics.median(later), statistics.median(plain_later))


def _moves(start_server, path, move):
    """Gives the seconds of the first patch on each checkpoint, and of 20 more moves on the last."""
    with start_server() as server, new_tab() as page:
        first = [move(visit(page, f"{server.url}/{path}?seed={seed}"), 1) for seed in range(SEEDS)]
        return first, [move(page, number) for number in range(2, 22)]


def sliders():
    def move(page, number):
        slider = page.locator(".lab input[type=range]").nth(number % 6)  # 1 patches the first layer
        took = slider.evaluate(RELEASE, (number % 19 + 1) / 20)
        settle(page)
        return took

    def plain_move(page, number):
        box = page.get_by_test_id("stSlider").bounding_box()
        thumb = page.get_by_test_id("stSliderThumbValue").bounding_box()
        page.evaluate(PLAIN_RELEASE)
        across = box["width"] * (number % 19 + 1) / 20
        page.mouse.click(box["x"] + across, thumb["y"] + thumb["height"] + 6)
        took = page.evaluate("window.took")
        settle(page)
        return took

    first, later = _moves(our_server, "interventions", move)
    plain_first, plain_later = _moves(plain_server, "patch", plain_move)
    show("slider_s", statistics.median(later), statistics.median(plain_later))
    show("first_patch_s", statistics.median(first), statistics.median(plain_first))
    show("slowest_first_patch_s", max(first), max(plain_first))


def timeline():
    with our_server() as server, new_tab() as page:
        visit(page, f"{server.url}/trajectories?study=paper-film&group=0")
        onward = page.get_by_test_id("stNumberInputStepUp").click
        captions = [f"Puzzle {number}, and where" for number in range(1, 8)]
        show("puzzle_s", statistics.median(seconds(page, onward, each) for each in captions))
        visit(page, f"{server.url}/inside?study=paper")
        probes = []
        for seed in range(1, 4):
            page.get_by_role("combobox", name="Seed").click()
            choose = page.get_by_role("option", name=str(seed), exact=True).click
            probes.append(seconds(page, choose, f"seed {seed}, step 600"))
        show("probes_s", statistics.median(probes))


def treatment():
    with our_server() as server, new_tab() as page:
        times = []
        for seed in range(3):
            query = f"study=deprivation&seed={seed}&step=800&treat=late"
            visit(page, f"{server.url}/trajectories?{query}")
            train = page.get_by_role("button", name="Train both twins").click
            times.append(seconds(page, train, "Untreated", "svg.marks"))
    show("treatment_s", statistics.median(times), *plain_training("deprivation", 2 * 100))


def _one_pair():
    """Gives the seconds from the click to the first points, and to the end."""
    with our_server() as server, new_tab() as page:
        visit(page, f"{server.url}/train")
        time.sleep(5)  # a teacher reads the page
        began = time.perf_counter()
        page.get_by_role("button", name="Train one pair").click()
        until_there(page, ".mark-line path")
        first = time.perf_counter() - began
        until_there(page, "[data-testid=stProgress]", "Finished")
        return first, time.perf_counter() - began


def classroom():
    first, end = map(statistics.median, zip(*(_one_pair() for _ in range(3)), strict=True))
    plain_first, plain_end = plain_training("classroom", 50, 2 * 900)  # it scores every 50 updates
    show("first_points_s", first, plain_first)
    show("finished_s", end, plain_end)


async def _keep_editing(visitor, pause, duration):
    """Gives the seconds that each edit took."""
    end, times = time.perf_counter() + duration, []
    due = time.perf_counter() + random.Random(visitor.query).uniform(0, pause)
    while max(due, time.perf_counter()) < end:
        await asyncio.sleep(due - time.perf_counter())
        times.append(await visitor.edit())
        due += pause
    return times


async def _crowd(server, visitors):
    """All arrive, then each edits every 10 s. At last a few edit as fast as they are answered."""
    memory = []

    async def watch():
        while await asyncio.sleep(0.2, True):
            memory.append(psutil.Process(server.pid).memory_info().rss)

    async def arrive(number, visitor):
        await asyncio.sleep(number / ARRIVALS)
        began = time.perf_counter()
        await visitor.open()
        took = time.perf_counter() - began
        await visitor.finish_loading()
        return took

    async def edit(some, *pace):
        by_visitor = await asyncio.gather(*(_keep_editing(each, *pace) for each in some))
        return [took for times in by_visitor for took in times]

    watching = asyncio.create_task(watch())
    arrivals = await asyncio.gather(*(arrive(*each) for each in enumerate(visitors)))
    paced = await edit(visitors, PAUSE, options.seconds)
    began = time.perf_counter()
    eager = await edit(visitors[:EAGER], 0, EAGER_SECONDS)
    watching.cancel()
    return {
        "slowest_of_first_200_arrivals_s": max(arrivals[:200]),
        "slowest_arrival_s": max(arrivals),
        "median_edit_s": statistics.median(paced),
        "p95_edit_s": statistics.quantiles(paced, n=20, method="inclusive")[-1],
        "saturated_edits_per_s": len(eager) / (time.perf_counter() - began),
        "peak_memory_mb": max(memory) / 1e6,
    }


def _wrong_answers(visitors):
    """Counts the margins shown that differ from those of a lab which nobody shares."""
    labs, wrong = [Lab("paper", "late", seed, 600) for seed in range(SEEDS)], 0
    for number, visitor in enumerate(visitors):
        for positions, shown in visitor.answers:
            margin = float(re.search(r"margin (?:\S+ → )?([^<]+)", shown)[1].replace("−", "-"))
            true = labs[number % SEEDS].metrics([Edit(**each) for each in positions])["margin"]
            wrong += abs(margin - true) > 0.0051  # it is shown with two decimals
    return int(wrong)


def crowd():
    def visit_all(server, kind):
        queries = (f"seed={n % SEEDS}&group={n % 256}" for n in range(options.visitors))
        visitors = [kind(server.url, query) for query in queries]
        return visitors, asyncio.run(asyncio.wait_for(_crowd(server, visitors), 300))

    with our_server("--hosted") as server:
        visitors, figures = visit_all(server, Visitor)
    with plain_server() as server:
        _, baselines = visit_all(server, PlainVisitor)
    for name, figure in figures.items():
        show(name, figure, baselines[name])
    show("errors", sum(each.errors for each in visitors))
    show("requests_asked_to_wait", sum(each.turned_away for each in visitors))
    show("answers_checked", sum(len(each.answers) for each in visitors))
    show("wrong_answers", _wrong_answers(visitors))


if __name__ == "__main__":
    parts = {f.__name__: f for f in (pages, sliders, timeline, treatment, classroom, crowd)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--visitors", type=int, default=300, help="how many the crowd has")
    parser.add_argument("--seconds", type=float, default=20, help="how long they edit")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}; choose from {', '.join(parts)}")
    print(f"{'':<44}{'app':>10}{'baseline':>10}{'ratio':>10}")
    for name in options.parts or parts:
        parts[name]()
