"""Figures as files: on white, with a caption that says where their numbers come from."""

import textwrap
from typing import Any
from xml.etree import ElementTree

import altair as alt
import vl_convert

from critperiod.charts.picture import Panels, Picture, arrange, printable, text
from critperiod.charts.style import Chart, Layouts

Drawing = Chart | Layouts | Picture | Panels

_MARGIN = 16
_LINE_HEIGHT = 16
_LETTER_WIDTH = 6.2  # of the caption, in pixels on average
_DEFAULT_WIDTH = 640  # for charts that fill whatever width a page gives them


def chart_spec(chart: Chart | Layouts) -> dict[str, object]:
    """Returns a chart as Vega-Lite with its data inline, for a page and for a file alike."""
    config: dict[str, dict[str, object]] = {
        "view": {
            "continuousWidth": _DEFAULT_WIDTH,
            "discreteWidth": _DEFAULT_WIDTH,
            "stroke": None,
        },
        "axis": {"labelFlush": False, "labelPadding": 6, "titlePadding": 8},
    }
    spec = (chart.wide if isinstance(chart, Layouts) else chart).to_dict(validate=False)
    chart_config = spec.get("config", {})
    merged = {part: chart_config.get(part, {}) | config[part] for part in config}
    return spec | {"config": chart_config | merged}


def to_svg(figure: Drawing, caption: str) -> str:
    """Returns a figure as an SVG document, on white and with the caption below it."""
    picture = _draw(figure)
    lines = textwrap.wrap(caption, int(picture.width / _LETTER_WIDTH))
    top = picture.height + 2 * _MARGIN
    width = picture.width + 2 * _MARGIN
    height = top + _LINE_HEIGHT * len(lines) + _MARGIN
    body = f'<rect width="{width:g}" height="{height:g}" fill="#fff"/>'
    body += picture.at(_MARGIN, _MARGIN)
    for number, line in enumerate(lines):
        body += text(_MARGIN, top + 8 + _LINE_HEIGHT * number, line, 12, 'fill="#555"')
    style = 'color="#1b1e24" font-family="Helvetica, Arial, sans-serif"'
    return Picture(body, width, height).svg(f'width="{width:g}" height="{height:g}" {style}')


def to_png(figure: Drawing, caption: str) -> bytes:
    return vl_convert.svg_to_png(to_svg(figure, caption), scale=2)


def to_pdf(figure: Drawing, caption: str) -> bytes:
    return vl_convert.svg_to_pdf(to_svg(figure, caption))


def _draw(figure: Drawing) -> Picture:
    if isinstance(figure, Picture):
        return figure
    if isinstance(figure, Panels):
        return arrange(*figure)
    svg = vl_convert.vegalite_to_svg(_printable(chart_spec(figure)))
    size = ElementTree.fromstring(svg).attrib
    return Picture(svg, float(size["width"]), float(size["height"]))


def _printable(spec: Any) -> Any:
    """Returns a copy of a Vega-Lite spec with no control character in any of its texts."""
    if isinstance(spec, dict):
        return {key: _printable(value) for key, value in spec.items()}
    if isinstance(spec, list):
        return list(map(_printable, spec))
    return printable(spec) if isinstance(spec, str) else spec


# Single seeds of a large study pass Altair's default of 5,000 rows.
alt.data_transformers.disable_max_rows()
