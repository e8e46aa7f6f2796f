"""The contact sheet of a page that runs without a browser, asked as its script would ask it."""

import json

from critperiod.ui.foils.sheet_route import SHEETS, SheetRequest


def sheet_of(app):
    shown = (json.loads(each.proto.json) for each in app.get("bidi_component"))
    (token,) = (each["token"] for each in shown if "identity" in each)
    return SHEETS[token]


def ask(app, what, *indices):
    return sheet_of(app).answer(SheetRequest(token="", ask=what, indices=indices))


def mark(app, what, *indices):
    """Rejects or keeps pairs, or undoes that. The page does not run."""
    ask(app, what, *indices)
    return app


def marks(app):
    """A letter for each pair: K if it is kept, and R if it is rejected."""
    rejected, count = ask(app, "state")["rejected"], len(ask(app, "listing")["ids"])
    return "".join("KR"[index in rejected] for index in range(count))


def finished(app):
    """The page, run again once its models have ended."""
    for run in sheet_of(app).runs.all:
        run.thread.join()
    app.run()
    assert [error.value for error in app.exception] == []
    return app


def caption_scores(app):
    """The caption's score on each card that has one, by the pair's id."""
    ids, scores = ask(app, "listing")["ids"], ask(app, "state")["findings"]["scores"]
    return {
        ids[index]: float(each["words"].split()[1][:-1].replace("−", "-"))
        for index, each in scores.items()
    }
