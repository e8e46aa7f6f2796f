"""Evidence → Your curves, without a browser."""

import hashlib
import json

from headless import run_page
from sample_curves import curves


def test_answers_that_release_3_stored_stay_with_the_measure_that_was_chosen(home):
    data = curves().assign(loss=lambda its: -its["accuracy"]).to_csv(index=False).encode()
    digest = hashlib.sha256(data).hexdigest()
    answers = {
        "arms": ["early", "late"],
        "readings": "10, 20, 40",
        "smallest_gap": 2.0,
        "lower_is_better": True,
    }
    workspace = {
        "files": {"curves": [["mine.csv", digest]]},
        "choices": {digest: {"metric": "loss", "answers": answers}},
    }
    (home / "workbench/uploads").mkdir(parents=True)
    (home / "workbench/uploads" / digest).write_bytes(data)
    (home / "workbench/desk.json").write_text(json.dumps(workspace))

    app = run_page("evidence", view="curves")

    def picker(label):
        return next(each for each in app.selectbox if each.label == label)

    assert "Critical period" in " ".join(each.value for each in app.markdown)
    for measure, gap, lower in (("loss", 2, True), ("accuracy", None, None), ("loss", 2, True)):
        picker("Measure").set_value(measure).run()
        assert (app.number_input[0].value, picker("Better is").value) == (gap, lower)
