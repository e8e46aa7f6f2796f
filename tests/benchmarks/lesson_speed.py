"""The lesson's file: its size, and the time to its first picture beside a page of that alone."""

import statistics
import tempfile
from pathlib import Path

from browsing import SCREEN, chromium

from critperiod.lesson import ready_made
from critperiod.lesson.deck import slide

# The first slide is drawn whole, so the first paint of anything is that of its pictures.
PAINTED = """() => new Promise((resolve) => new PerformanceObserver((list) => {
    for (const each of list.getEntriesByName("first-contentful-paint")) resolve(each.startTime);
}).observe({ type: "paint", buffered: true }))"""


def first_picture(browser, file, slowdown):
    with browser.new_context(viewport=SCREEN, offline=True) as context:
        page = context.new_page()
        context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": slowdown})
        page.goto(file.as_uri())
        assert page.locator("svg").first.is_visible()
        return page.evaluate(PAINTED)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        lesson, bare = ready_made.FILE, Path(folder, "bare.html")
        bare.write_text(f"<!doctype html>{slide('puzzle')['questions'][0]['picture']}", "utf-8")
        print(f"lesson: {lesson.stat().st_size / 1e6:.2f} MB")
        for slowdown in (1, 4):
            runs = [[first_picture(browser, f, slowdown) for f in (lesson, bare)] for _ in range(7)]
            whole, alone = map(statistics.median, zip(*runs, strict=True))
            print(
                f"first picture, with the CPU slowed {slowdown} times: {whole:.0f} ms, "
                f"{whole / alone:.1f} times a page of that picture alone"
            )
