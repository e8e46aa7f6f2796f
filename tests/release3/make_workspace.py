"""Writes workspace.zip with release 3, which is commit 91699fe. From the repository's root:

old=$(mktemp -d) && git archive 91699fe | tar -x -C "$old"
PYTHONPATH="$old:$old/tests" .venv/bin/python tests/release3/make_workspace.py
"""

import io
import os
import shutil
import tempfile
from pathlib import Path

from headless import run_page
from PIL import Image

# The last two rows differ only in a note, and their accent is a character of its own.
PAIRS = """image,caption,foil,note
cup.png,a red cup,a blue cup,x
horse.png,a black horse,a white horse,x
coins.png,old coins,old stamps,y
bear.png,ein Ba\u0308r,ein Huhn,su\u0308d
bear.png,ein Ba\u0308r,ein Huhn,nord
"""
REJECTED = "03"
PAIR_SCORES = {
    "with-ids.csv": "id,caption_score,foil_score\n4,14,1\n2,12,1\n1,11,20\n0,10,1\n",
    "whole-file.csv": "caption_score,foil_score\n20,1\n21,1\n22,30\n23,1\n24,1\n",
    "kept-export.csv": "caption_score,foil_score\n31,1\n32,1\n34,40\n",
}
GROUP_SCORES = "id,c0_i0,c0_i1,c1_i0,c1_i1\n5,1,0,0,1\n0,1,1,1,1\n"
CURVES = "arm,seed,step,cost\n" + "".join(
    f"{arm},{seed},{step},{cost + seed}\n"
    for arm, cost in (("early", 1), ("late", 5))
    for seed in range(6)
    for step in range(4)
)


def picture():
    Image.new("RGB", (9, 9), "red").save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def upload(app, number, name, data):
    app.file_uploader[number].set_value((name, data, "application/octet-stream")).run()


def store():
    app = run_page("score", view="images")
    upload(app, 0, "pairs.csv", PAIRS.encode())
    upload(app, 1, "horse.png", picture())
    app = run_page("foils")
    (picker,) = (picker for picker in app.selectbox if picker.label == "Break down by")
    picker.set_value("note").run()
    for pair_id in REJECTED:
        cards = [each.value for each in app.caption if each.value.startswith("Id ")]
        app.radio[[card[3] for card in cards].index(pair_id)].set_value("Reject").run()
    app = run_page("score", view="images")
    for name, text in PAIR_SCORES.items():
        upload(app, 2, name, text.encode())
    app = run_page("score")
    upload(app, 0, "groups.csv", GROUP_SCORES.encode())
    (button,) = (button for button in app.button if button.label.startswith("They are for"))
    button.click().run()
    app = run_page("evidence", view="curves")
    upload(app, 0, "curves.csv", CURVES.encode())
    app.multiselect[-1].set_value(["early", "late"]).run()
    app.text_input[-1].set_value("1, 2, 3").run()
    app.number_input[-1].set_value(0.5).run()
    app.selectbox[-1].set_value(True).run()  # lower is better


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CRITPERIOD_HOME"] = folder
        store()
        shutil.make_archive(str(Path(__file__).with_name("workspace")), "zip", folder, "workbench")
