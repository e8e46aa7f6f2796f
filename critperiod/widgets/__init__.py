"""Browser widgets that the app and the lesson's single file share, such as the model's drawing.

Each script defines one class or function and imports nothing. A page joins the scripts that it
needs into one text, because the lesson's file may not load anything.
"""

from functools import cache
from pathlib import Path

_HERE = Path(__file__).parent

ELEMENTS_JS = _HERE / "elements.js"
FILM_PLAYER_JS = _HERE / "film_player.js"
BOARD_JS = _HERE / "board.js"  # needs ELEMENTS_JS
BOARD_CSS = _HERE / "board.css"
SHEET_FOLDER = _HERE / "sheet"  # the contact sheet of foils, which is one file too
DRAWING_JS = _HERE / "model_drawing.js"  # needs ELEMENTS_JS
DRAWING_CSS = _HERE / "model_drawing.css"


@cache
def read_joined(*files: Path) -> str:
    """Returns the text of several scripts, or of several style sheets, as one."""
    return "\n".join(file.read_text("utf-8") for file in files)
