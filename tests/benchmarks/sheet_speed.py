"""The contact sheet with 10,000 pairs and a JPEG of 640 × 480 pixels for each, and no model.

Usage, on Linux: PYTHONPATH=tests python tests/benchmarks/sheet_speed.py [PAIRS]
"""

import io
import re
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from statistics import median, quantiles

import numpy as np
from browsing import SCREEN, as_owner, chromium, serve, settle, visit
from PIL import Image
from waiting import until_there

PER_ZIP = 1250  # so that each stays under the limit of an upload
WORDS = [f"{first}{second}o" for first in ("ba", "ki", "lu", "me", "sto") for second in "dfgnprst"]

TWELVE_PICTURES = """() => {
    const sheet = document.querySelector('.st-key-contact_sheet [data-testid*=Isolated]');
    const pictures = [...(sheet?.shadowRoot.querySelectorAll('.row img') ?? [])];
    return pictures.filter((picture) => picture.naturalWidth).length >= 12 && Date.now();
}"""
# From each key's event to just after the next frame is painted.
TIME_MARKS = """() => {
    window.delays = [];
    addEventListener('keydown', ({ key, timeStamp }) => {
        const note = () => delays.push(performance.now() - timeStamp);
        if (key === 'x') requestAnimationFrame(() => setTimeout(note));
    }, true);
}"""
SCROLL = """async (scroller) => {
    const frames = [];
    let last = await new Promise(requestAnimationFrame);
    while (frames.length < 300) {
        scroller.scrollTop += 30;
        const now = await new Promise(requestAnimationFrame);
        frames.push(now - last);
        last = now;
    }
    return frames;
}"""


def write_files(folder, count):
    """Returns the paths of a table and of its pictures' ZIP files. The pictures are noise."""
    dice = np.random.default_rng(1000)
    photographs = []
    for _ in range(50):
        noise = Image.fromarray(dice.integers(256, size=(75, 100, 3), dtype=np.uint8))
        noise.resize((640, 480)).save(file := io.BytesIO(), "JPEG", quality=60)
        photographs.append(file.getvalue())
    lines, archives = ["image,caption,foil\n"], []
    for start in range(0, count, PER_ZIP):
        archives.append(folder / f"pictures{start}.zip")
        with zipfile.ZipFile(archives[-1], "w") as archive:
            for row in range(start, min(count, start + PER_ZIP)):
                archive.writestr(f"{row}.jpg", photographs[row % len(photographs)])
                first, second, *rest = dice.choice(WORDS, 10)
                texts = " ".join([first, second, *rest]), " ".join([second, first, *rest])
                lines.append(f"{row}.jpg,{','.join(texts)}\n")
    (folder / "pairs.csv").write_text("".join(lines))
    return folder / "pairs.csv", archives


def upload(page, position, files):
    """Uploads files, and returns the time at which the server has taken the last, in seconds."""
    ends = []

    def note(response):
        if response.request.method == "PUT":
            ends.append(time.time())

    page.on("response", note)
    page.get_by_test_id("stSidebar").locator("input[type=file]").nth(position).set_input_files(
        files
    )
    while len(ends) < len(files):
        page.wait_for_timeout(10)
    page.remove_listener("response", note)
    return ends[-1]


def main(count):
    with tempfile.TemporaryDirectory() as home, serve(home) as server, chromium() as browser:
        table, archives = write_files(Path(home), count)
        size = sum(archive.stat().st_size for archive in archives)
        print(f"{count:,} pairs, and {size / 1e6:.0f} MB of pictures")
        page = as_owner(browser.new_page(viewport=SCREEN))
        page.set_default_timeout(300_000)
        visit(page, f"{server.url}/foils")

        end = upload(page, 0, [table])
        until_there(page, ".tally", f"{count:,} kept ·")
        print(f"First cards, after the table's upload: {time.time() - end:.2f} s")
        settle(page)
        end = upload(page, 1, archives)
        shown = page.wait_for_function(TWELVE_PICTURES).json_value() / 1000
        print(f"First 12 pictures, after their upload: {shown - end:.2f} s")
        settle(page)

        page.evaluate(TIME_MARKS)
        page.locator(".row .card").first.focus()
        for _ in range(40):
            page.keyboard.press("x")
            page.wait_for_timeout(100)
            page.keyboard.press("ArrowRight")
            page.wait_for_timeout(100)
        delays = page.evaluate("delays")
        print(f"A mark is shown in {median(delays):.0f} ms; the slowest in {max(delays):.0f} ms")

        frames = page.locator(".scroller").evaluate(SCROLL)
        slow = quantiles(frames, n=20)[-1]
        print(f"A frame of scrolling takes {median(frames):.0f} ms; 95% take up to {slow:.0f} ms")
        print(f"Cards that are drawn: {page.locator('.row .card').count()}")
        status = Path(f"/proc/{server.pid}/status").read_text()
        peak = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024
        print(f"The server's peak memory: {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
