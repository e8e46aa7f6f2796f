"""Drawings for causal attention: the front-door diagram, and what dictionary entries stand for."""

from collections.abc import Sequence

from critperiod.charts.picture import Picture, arrange, text
from critperiod.charts.scenes import scene_picture
from critperiod.charts.style import ACCENT, FAIL
from critperiod.spec.vocabulary import GRID
from critperiod.world.scenes import Thing

_MIDDLE = 'text-anchor="middle"'


def front_door_diagram() -> Picture:
    def node(x: int, y: int, name: str, meaning: str, dashes: str = "none") -> str:
        box = (
            f'<rect x="{x - 60}" y="{y - 24}" width="120" height="48" rx="8" fill="none" '
            f'stroke="currentColor" stroke-dasharray="{dashes}"/>'
        )
        title = text(x, y - 4, name, 15, f'{_MIDDLE} font-weight="700"')
        return box + title + text(x, y + 13, meaning, 11.5, _MIDDLE)

    def arrow(x: int, y: int, degrees: int, length: int, color: str, dashes: str = "none") -> str:
        return (
            f'<g transform="translate({x} {y}) rotate({degrees})" stroke="{color}" fill="{color}">'
            f'<path d="M0 0H{length - 8}" stroke-width="2" stroke-dasharray="{dashes}"/>'
            f'<path d="M{length} 0l-9-4v8z"/></g>'
        )

    body = node(231, 26, "Hidden bias", "“circles are red”", "5 4") + node(
        61, 130, "X", "image and caption"
    )
    body += node(231, 130, "Z", "what is attended to") + node(401, 130, "Y", "the score")
    body += arrow(169, 42, 146, 110, FAIL, "5 4") + arrow(293, 42, 34, 110, FAIL, "5 4")
    body += arrow(123, 130, 0, 46, ACCENT) + arrow(293, 130, 0, 46, ACCENT)
    body += text(231, 78, "back door", 13, f'{_MIDDLE} fill="{FAIL}"')
    body += text(231, 174, "front door", 13, f'{_MIDDLE} fill="{ACCENT}"')
    return Picture(body, 462, 180)


def image_entries(entries: Sequence[Sequence[tuple[int, Thing | None, float]]]) -> Picture:
    """For each entry, its nearest patches in their cells; a dashed cell is a blank one."""
    size = 60

    def patch(cell: int, thing: Thing | None, similarity: float) -> Picture:
        body, side = scene_picture((thing,) if thing else (), size).body, size / GRID
        if thing is None:
            body += (
                f'<rect x="{cell % GRID * side:g}" y="{cell // GRID * side:g}" width="{side:g}" '
                f'height="{side:g}" fill="none" stroke="#fff" stroke-dasharray="3 2"/>'
            )
        return Picture(
            body + text(size / 2, size + 12, f"{similarity:.2f}", 11, _MIDDLE), size, size + 14
        )

    rows = [arrange([patch(*near) for near in entry], len(entry), gap=3) for entry in entries]
    numbered = [
        Picture(
            text(0, 34, str(n), 12, 'font-weight="700"') + row.at(22, 1), row.width + 24, row.height
        )
        for n, row in enumerate(rows)
    ]
    return arrange(numbered, 4, gap=14)
