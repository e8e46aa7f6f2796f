"""Drawings for causal attention: the front-door diagram, and what dictionary entries stand for."""

from collections.abc import Sequence

from critperiod.charts.picture import SMALLEST, Panels, Picture, arrange, text
from critperiod.charts.scenes import scene_picture
from critperiod.charts.style import ACCENT, FAIL
from critperiod.spec.vocabulary import GRID
from critperiod.world.scenes import Thing

_MIDDLE = 'text-anchor="middle"'


def front_door_diagram() -> Picture:
    """Draws the causal graph X → Z → Y, with a hidden bias that acts on both X and Y."""

    def node(x: int, y: int, name: str, meaning: str, dashes: str = "none") -> str:
        box = (
            f'<rect x="{x - 57}" y="{y - 24}" width="114" height="48" rx="8" fill="none" '
            f'stroke="currentColor" stroke-dasharray="{dashes}"/>'
        )
        title = text(x, y - 4, name, 15, f'{_MIDDLE} font-weight="700"')
        return box + title + text(x, y + 13, meaning, SMALLEST, _MIDDLE)

    def arrow(x: int, y: int, degrees: int, length: int, color: str, dashes: str = "none") -> str:
        return (
            f'<g transform="translate({x} {y}) rotate({degrees})" stroke="{color}" fill="{color}">'
            f'<path d="M0 0H{length - 8}" stroke-width="2" stroke-dasharray="{dashes}"/>'
            f'<path d="M{length} 0l-9-4v8z"/></g>'
        )

    body = node(200, 26, "Hidden bias", "“circles are red”", "5 4")
    body += node(58, 130, "X", "what is shown") + node(200, 130, "Z", "what is attended to")
    body += node(342, 130, "Y", "what is said")
    body += arrow(141, 42, 143, 102, FAIL, "5 4") + arrow(259, 42, 37, 102, FAIL, "5 4")
    body += arrow(117, 130, 0, 24, ACCENT) + arrow(259, 130, 0, 24, ACCENT)
    body += text(200, 78, "back door", 14, f'{_MIDDLE} fill="{FAIL}"')
    body += text(200, 174, "front door", 14, f'{_MIDDLE} fill="{ACCENT}"')
    return Picture(body, 400, 180)


def image_entries(entries: Sequence[Sequence[tuple[int, Thing | None, float]]]) -> Panels:
    """Draws the patches that lie nearest to each entry of the image dictionary.

    A patch is its cell in the scene, the object there and its similarity to the entry. A patch
    without an object is drawn as a dashed cell.
    """
    size = 60

    def patch(cell: int, thing: Thing | None, similarity: float) -> Picture:
        body = scene_picture((thing,) if thing else (), size).body
        side = size / GRID
        if thing is None:
            body += (
                f'<rect x="{cell % GRID * side:g}" y="{cell // GRID * side:g}" width="{side:g}" '
                f'height="{side:g}" fill="none" stroke="#fff" stroke-dasharray="3 2"/>'
            )
        return Picture(
            body + text(size / 2, size + 13, f"{similarity:.2f}", SMALLEST, _MIDDLE),
            size,
            size + 16,
        )

    rows = [arrange([patch(*nearest) for nearest in entry], len(entry), gap=3) for entry in entries]
    numbered = [
        Picture(
            text(0, 34, str(number), SMALLEST, 'font-weight="700"') + row.at(22, 1),
            row.width + 24,
            row.height,
        )
        for number, row in enumerate(rows)
    ]
    return Panels(numbered, 4, gap=14)
