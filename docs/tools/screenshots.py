"""Retake the pictures in docs/images: `make screenshots`."""

import tempfile
from pathlib import Path

from browsing import SCREEN, chromium, serve, visit

IMAGES = Path(__file__).parents[1] / "images"
SHOTS = {
    "timeline": "trajectories?study=paper-film&step=305",
    "lesson": "?part=three&reveal=1",
    "interventions": "interventions?edits=0:partner:0.6",
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, serve(home) as server, chromium() as browser:
        page = browser.new_page(viewport=SCREEN)
        for name, address in SHOTS.items():
            visit(page, f"{server.url}/{address}").screenshot(path=IMAGES / f"{name}.png")
