"""The board and the film player, each alone on a page."""

import pytest

from critperiod.widgets import BOARD_CSS, BOARD_JS, ELEMENTS_JS, FILM_PLAYER_JS, read_joined

CELL = 100  # pixels
PAGE = f"""<style>body {{ margin: 0; width: {4 * CELL}px }} {read_joined(BOARD_CSS)}</style><body>
<script>{read_joined(ELEMENTS_JS, BOARD_JS, FILM_PLAYER_JS)}
const log = {{ moves: [], releases: 0, frames: [], rests: [] }};
const board = new Board({{
  label: "Scene",
  side: 4,
  onMove: (cells) => log.moves.push(cells),
  onRelease: () => log.releases++,
}});
board.show(["one", "two"].map((name) => ({{ name, outline: "M0 0h3v3", paint: "red" }})), [4, 6]);
const button = createElement("button");
const slider = createElement("input", {{ type: "range", max: 3, value: 1 }});
new FilmPlayer({{
  button,
  slider,
  frameMs: 1000,
  drawFrame: (index) => log.frames.push(index),
  describeFrame: (index) => `frame ${{index}}`,
  onRest: (index) => log.rests.push(index),
}});
document.body.append(board.element, button, slider);
</script>"""


@pytest.fixture
def widgets(browser):
    with browser.new_context(has_touch=True, offline=True, reduced_motion="reduce") as context:
        page = context.new_page()
        page.clock.install(time=0)
        page.clock.pause_at(1000)
        page.set_content(PAGE)
        yield page


def button(page, name):
    return page.get_by_role("button", name=name)


def center(cell):
    row, column = divmod(cell, 4)
    return (column + 0.5) * CELL, (row + 0.5) * CELL


def test_a_key_jumps_over_an_object_and_changes_places_with_one_at_the_edge(widgets):
    for _ in range(3):
        button(widgets, "one").press("ArrowRight")
    button(widgets, "two").press("ArrowRight")
    button(widgets, "two").press("Alt+ArrowUp")
    assert widgets.evaluate("log.moves") == [[5, 6], [7, 6], [6, 7]]
    scene = widgets.get_by_role("application", name="Scene")
    assert button(scene, "one, row 2, column 3").count() == 1


def test_a_drag_displaces_only_the_object_that_it_ends_on_and_stays_on_the_board(widgets):
    widgets.mouse.move(*center(4))
    widgets.mouse.down()
    for cell in (5, 6, 7):
        widgets.mouse.move(*center(cell))
    widgets.mouse.move(6 * CELL, 6 * CELL)
    assert widgets.evaluate("log.moves") == [[5, 6], [6, 4], [7, 6], [15, 6]]
    assert widgets.evaluate("log.releases") == 0
    widgets.mouse.up()
    assert widgets.evaluate("[log.moves.length, log.releases]") == [4, 1]


def test_two_taps_move_an_object_without_a_drag(widgets):
    button(widgets, "two").tap()
    widgets.touchscreen.tap(*center(13))
    button(widgets, "two, row 4, column 2").wait_for()
    assert widgets.evaluate("log.moves") == [[4, 13]]


def test_a_film_plays_to_its_end_and_then_from_its_start(widgets):
    button(widgets, "Play").click()
    widgets.clock.run_for(5000)
    assert widgets.evaluate("[log.frames, log.rests]") == [[1, 2, 3], [3]]
    button(widgets, "Play").click()
    widgets.clock.run_for(1000)
    button(widgets, "Pause").click()
    widgets.clock.run_for(5000)
    assert widgets.evaluate("[log.frames, log.rests]") == [[1, 2, 3, 0, 1], [3, 1]]
    assert widgets.get_by_role("slider").get_attribute("aria-valuetext") == "frame 1"


def test_a_film_stops_when_its_slider_is_moved_or_taken_off_the_page(widgets):
    button(widgets, "Play").click()
    widgets.get_by_role("slider").press("Home")
    widgets.clock.run_for(5000)
    button(widgets, "Play").click()
    widgets.evaluate("slider.remove()")
    widgets.clock.run_for(5000)
    assert widgets.evaluate("[log.frames, log.rests]") == [[1, 0, 0], [0]]
