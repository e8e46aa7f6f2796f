"""Sweeps on the Train and Evidence pages, without a browser."""

import re
import shlex
import shutil

import pytest
from headless import run_page, without_terms
from workloads import small_spec

from critperiod import CritperiodError, load_spec, open_sweep
from critperiod.findings.finding import plain
from critperiod.findings.power import power, power_sentence
from critperiod.findings.sweep import VerdictMap
from critperiod.spec.files import dump_spec
from critperiod.store.catalog import user_studies
from critperiod.store.writer import locked
from critperiod.training import jobs
from critperiod.training.sweeps import sweep
from critperiod.ui.server.hosting import HOSTED_VARIABLE
from critperiod.ui.train import actions

ALONE = {"device": "cpu", "workers": 1}


def words(app):
    text = " ".join(each.value for each in [*app.markdown, *app.caption])
    return without_terms(text).replace("\\", "")


def button(app, label):
    (found,) = (button for button in app.button if button.label == label)
    return found


def brief_sweep(vary, **changes):
    return sweep(small_spec(block=2, tail=2, **changes), vary, fixed={"name": "mine"}, **ALONE)


@pytest.fixture
def submitted(monkeypatch):
    """What the page hands to the queue. Real jobs have tests of their own."""
    specs = []

    def record(spec, device, name=None):
        specs.append(spec)
        return jobs.Job(number=1, study=name or spec.study.name, seeds="0", device=device)

    monkeypatch.setattr(jobs, "submit_sweep", record)
    return specs


def test_a_map_of_four_axes_has_a_place_for_each_cell():
    figure = VerdictMap(open_sweep("designs")).figure("tail", "color")
    places = figure.chart.data[["row", "column"]]
    assert (len(places.drop_duplicates()), *places.nunique()) == (24, 6, 4)
    assert places.iloc[22].tolist() == ["color × long", "lenient × constant"]


@pytest.mark.parametrize(
    ("sweep", "title", "told"),
    [
        ("designs", "Design 3 of the lesson", "takes 50 steps. In later practice, shape is enough"),
        ("deprivation-map", "One setting of the sweep deprivation-map", "learning rate set to"),
    ],
)
def test_train_describes_a_cell_in_words(sweep, title, told):
    app = run_page("train", preset=open_sweep(sweep).cells[2].study.name)
    assert [plain(each.value) for each in app.subheader] == [title]
    assert told in words(app)


def test_train_starts_from_a_cell_and_can_change_it():
    cell = open_sweep("designs").cells[22].study
    app = run_page("train", preset=cell.name, block="100")
    assert (list(app.error), list(app.warning)) == ([], [])
    assert "trains for 1,200 steps" in words(app)
    assert "This address asked for" in run_page("train", preset="designs@nothing").warning[0].value


def test_train_starts_from_a_copy_that_has_kept_a_cells_name():
    cell = open_sweep("designs").cells[22].study
    shutil.copytree(cell.folder, user_studies() / "copy@cell")
    app = run_page("train", preset="copy@cell", block="100")
    assert list(app.error) == []
    assert "trains for 1,200 steps" in words(app)


def test_the_button_and_the_command_beside_it_mean_one_sweep(submitted, cli, tmp_path, monkeypatch):
    app = run_page("train", view="sweep", also="model.catt", also_values="none,{dictionary=8}")
    assert "6 cells, 72 runs, 64,800 updates" in words(app)
    command = shlex.split(app.code[0].value)
    button(app, "Start the sweep").click().run()

    monkeypatch.chdir(tmp_path)
    (tmp_path / "classroom.toml").write_text(dump_spec(load_spec("classroom")))
    monkeypatch.setattr("critperiod.training.sweeps.train_sweep", lambda s, *_, **__: interrupt(s))

    def interrupt(spec):
        submitted.append(spec)
        raise KeyboardInterrupt

    assert cli(*command[1:], "--device", "cpu")[2].startswith("Stopped.")
    from_page, from_command = submitted
    assert from_page == from_command
    assert from_page.axes[1].values == (None, {"dictionary": 8})


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"vary_values": "0.1,fast"}, "training.rate=fast: "),
        ({"vary": "training.rte", "vary_values": "1"}, "did you mean 'rate'"),
        ({"also": "training.rate"}, "Both axes"),
        ({"seeds": "0-999", "also": "model.layers"}, "but the limits are"),
        ({"vary": "*`$..", "vary_values": "[", "also": "none"}, "not the path"),
    ],
)
def test_a_wrong_sweep_is_explained_and_keeps_its_controls(query, cause):
    app = run_page("train", view="sweep", **query)
    assert cause in app.error[0].value.replace("\\", "")
    assert (app.selectbox(key="url_also").label, list(app.button)) == ("And also", [])


def test_a_users_sweep_shows_its_state_and_resumes_whole(submitted):
    mine = brief_sweep({"training.rate": "0.001,0.01"})
    (mine.cells[1].folder / "study.json").unlink()
    with locked(mine.folder):
        app = run_page("train", view="yours")
        assert re.search(r"terminal\D*12 of 24", app.get("progress")[0].proto.text)
    assert "**Interrupted**: 12 of 24" in app.run().get("progress")[0].proto.text
    assert "unfinished in 1" in words(app)
    button(app, "Resume").click().run()
    assert submitted == [mine.spec]


@pytest.mark.parametrize("contrasts", [[["early", "late"]], []])
def test_the_map_opens_with_cells_that_clash_or_have_no_verdict(contrasts):
    brief_sweep({"model.width": "4,8", "model.heads": "1,8"}, contrasts=contrasts)
    app = run_page("evidence", view="map", sweep="mine", cell="width-4_heads-8")
    assert (list(app.error), list(app.warning)) == ([], [])
    assert re.search(r"4 cells.*no verdict in 3.*failed in 1", words(app))
    assert re.search(r"No verdict.*failed.*width 4.*multiple", words(app))
    app.selectbox(key="url_cell").select("width-8_heads-8").run()
    assert "Study “mine@width-8_heads-8”, seed 0" in words(app)


def test_no_address_breaks_the_map():
    brief_sweep({"training.rate": "0.001"})
    for value in ("mine@..", "../nan:*:<b>"):
        app = run_page("evidence", view="map", **dict.fromkeys(("sweep", "cell", "reading"), value))
        assert (app.warning[0].value.count("This address asked for"), list(app.error)) == (3, [])


def test_a_hosted_visitor_starts_no_sweep_and_sees_no_path(monkeypatch, submitted, home):
    mine = brief_sweep({"training.rate": "0.001"})
    spec = mine.spec
    (mine.cells[0].folder / "study.json").write_text("{")
    monkeypatch.setenv(HOSTED_VARIABLE, "1")
    monkeypatch.setenv("CRITPERIOD_STUDIES", str(home / "studies" / "mine"))
    text = words(run_page("evidence", view="map", sweep="mine"))
    assert ("…/mine/rate-0.001/study.json is damaged" in text, str(home) in text) == (True, False)
    assert list(run_page("train", view="sweep").button) == []
    with pytest.raises(CritperiodError, match="This server is shared"):
        actions.train_sweep(spec, "cpu")
    assert submitted == []


def test_the_train_page_quotes_power_only_of_the_very_design():
    app, quoted = run_page("train", preset="head-start"), power_sentence(power("head-start"))
    assert f"**How many pairs of twins?** {quoted}" in words(app)
    app.number_input(key="url_tail").set_value(100).run()
    for other in (app, run_page("train", preset="classroom")):
        assert "no results" in words(other)
        assert "Resampling" not in words(other)
    assert "How many pairs of twins?" not in words(run_page("train", preset="paper-cosine"))


def test_a_sweep_can_be_saved_as_one_file():
    brief_sweep({"training.rate": "0.001"})
    buttons = run_page("train", view="yours", study="mine").sidebar.get("download_button")
    assert [(each.proto.label, each.proto.disabled) for each in buttons] == [
        ("Save as one file", False)
    ]
