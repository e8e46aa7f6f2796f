"""Retake the pictures in docs/images: `make screenshots`."""

import io
import tempfile
from pathlib import Path

from browsing import SCREEN, as_owner, chromium, serve, visit
from PIL import Image
from playwright.sync_api import Page

from critperiod.lesson import ready_made

IMAGES = Path(__file__).parents[1] / "images"
SHOTS = {
    "lesson": "?part=design&experience=color&practice=lenient&predict=late&stop=1400&tried=23",
    "foils": "foils",
    "interventions": "interventions?edits=0:zero:1",
    "talking": "compose?view=talk&step=500&color1=green&shape1=circle&color2=red&shape2=square",
}
READY = {"lesson": ".verdict p", "foils": "img[alt*=pair]"}  # these come after the page
# Two designs, each with a step at which the film pauses.
FILMED = {"": 600, "&experience=color&practice=lenient": 600}
FRAME_MS, PAUSE_MS = 110, 1800


def film_designs(page: Page) -> None:
    """Films the result of each design while its stop moves from the first step to the last."""
    frames, times = [], []
    for query, pause in FILMED.items():
        page.goto(f"{ready_made.FILE.as_uri()}?part=design&stop=0{query}")
        page.add_style_tag(
            content=".verdict, .source, .unseen { display: none } .result { padding: 1em }"
        )
        slider = page.get_by_role("slider")
        last = int(slider.get_attribute("max") or 0)
        for index in range(last + 1):
            slider.evaluate("(s, to) => { s.value = to; s.oninput() }", index)
            frames.append(
                Image.open(io.BytesIO(page.locator(".result").screenshot())).convert("RGB")
            )
            rests = index == last or slider.get_attribute("aria-valuetext") == f"step {pause}"
            times.append(PAUSE_MS if rests else FRAME_MS)
    palette = frames[-1].quantize(method=Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(IMAGES / "design.gif", save_all=True, append_images=rest, duration=times, loop=0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, serve(home) as server, chromium() as browser:
        page = as_owner(browser.new_page(viewport=SCREEN))
        for name, address in SHOTS.items():
            visit(page, f"{server.url}/{address}")
            page.locator(READY.get(name, "h1")).first.wait_for()
            page.wait_for_timeout(1000)  # for pictures to be decoded
            page.get_by_text(home).evaluate_all("(all) => all.forEach((note) => note.remove())")
            page.screenshot(path=IMAGES / f"{name}.png")
        page.set_viewport_size({"width": 1280, "height": 540})
        film_designs(page)
