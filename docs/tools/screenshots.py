"""Retake the pictures in docs/images: `make screenshots`."""

import io
import tempfile
from pathlib import Path

from browsing import SCREEN, as_owner, chromium, serve, visit
from PIL import Image
from playwright.sync_api import Page

from critperiod import Lab
from critperiod.charts.export import to_svg
from critperiod.charts.groups import picks_picture
from critperiod.findings.provenance import provenance

IMAGES = Path(__file__).parents[1] / "images"
SHOTS = {
    "interventions": "interventions?edits=0:partner:0.6",
    "talking": "compose?view=talk&step=500&color1=green&shape1=circle&color2=red&shape2=square",
}
FRAME_MS, LAST_FRAME_MS = 450, 2000


def draw_example() -> None:
    lab = Lab("paper", "late", 0, 600)
    picture = picks_picture(lab.groups, 0, lab.scores()[0])
    source = provenance(lab.study, [0], 600, arm="late")
    (IMAGES / "example.svg").write_text(to_svg(picture, source), "utf-8")


def film_timeline(page: Page) -> None:
    """The slider shows a frame on `input`, without a round trip to the server."""
    slider, frames = page.locator(".scrubber input"), []
    for index in range(int(slider.get_attribute("max") or 0) + 1):
        slider.evaluate("(s, to) => { s.value = to; s.dispatchEvent(new Event('input')) }", index)
        frames.append(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))
    palette = frames[-1].quantize(method=Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    times = [FRAME_MS] * len(rest) + [LAST_FRAME_MS]
    first.save(IMAGES / "timeline.gif", save_all=True, append_images=rest, duration=times, loop=0)


if __name__ == "__main__":
    draw_example()
    with tempfile.TemporaryDirectory() as home, serve(home) as server, chromium() as browser:
        page = as_owner(browser.new_page(viewport=SCREEN))
        visit(page, f"{server.url}/?part=tail&reveal=1&guess_tail=early").locator(
            ".deck[aria-busy=false]"
        ).wait_for()
        page.screenshot(path=IMAGES / "lesson.png")
        for name, address in SHOTS.items():
            visit(page, f"{server.url}/{address}").screenshot(path=IMAGES / f"{name}.png")
        page.set_viewport_size({**SCREEN, "height": 1040})  # the puzzles lie below the chart
        film_timeline(visit(page, f"{server.url}/trajectories?study=paper-film&metric=text"))
