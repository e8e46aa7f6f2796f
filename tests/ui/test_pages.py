"""Pages without a browser: many studies and many wrong addresses, quickly."""

import io
import re
import shutil
from unittest.mock import MagicMock

import pytest
from headless import live_parts, run_page, without_terms
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from tiny import tiny_spec

from critperiod import Donor, Edit, Lab, estimate, fork, intervene, list_studies, open_study, run
from critperiod.charts.export import to_png
from critperiod.findings.curves import trajectory_figure
from critperiod.model.transformer import Transformer
from critperiod.spec.edit import SOURCES
from critperiod.store.catalog import APP_FOLDER, SHIPPED
from critperiod.store.prune import prune
from critperiod.ui.lab.reproduce import python_for
from critperiod.ui.live.edits import decode, encode
from critperiod.ui.shared import url
from critperiod.ui.shared.study_menu import USER_STUDIES, main_studies, main_study_of, shipped
from critperiod.ui.shared.terms import TERMS

BY_STUDY = ["scenes", "groups", "trajectories", "interventions", "mechanism", "evidence", "inside"]
# The views of every page. A page that has none lists an empty name.
VIEWS = {
    "lesson": [""],
    "evidence": ["verdict", "all", "map", "fisher", "paper", "curves"],
    "scenes": [""],
    "groups": [""],
    "trajectories": [""],
    "inside": ["probes", "likeness", "weights"],
    "interventions": ["attention", "effects", "seeds", "code"],
    "mechanism": [""],
    "catt": ["claims", "results", "scene", "dictionaries", "streams"],
    "train": ["new", "sweep", "yours"],
    "compose": ["foil", "talk"],
    "audit": [""],
    "foils": [""],
    "score": ["groups", "siglip"],
}
ADDRESSES = [
    *((page, {"view": view}) for page, views in VIEWS.items() for view in views),
    # What other keys than `view` open.
    ("trajectories", {"study": "paper-film", "treat": "late"}),
    ("interventions", {"model": "blip"}),
    ("mechanism", {"test": "1"}),
    ("catt", {"view": "scene", "task": "answer"}),
    ("audit", {"source": "training"}),
]
JUNK = ["-1", "../nan:*:<b>", "9" * 5000]


def words(app):
    elements = [*app.markdown, *app.subheader, *app.caption]
    return without_terms(" ".join([*(each.value for each in elements), *live_parts(app).values()]))


@pytest.mark.parametrize(
    ("study", "lacking"),
    [
        ("deprivation", []),
        ("paper-onset", ["mechanism", "groups", "interventions", "inside"]),
        ("confounded", ["mechanism"]),
    ],
)
def test_other_designs_open_in_every_page_that_can_show_them(study, lacking):
    for page in BY_STUDY:
        app = run_page(page, study=study)
        assert not app.error, page
        assert (app.selectbox(key="url_study").value, len(app.warning)) == (
            ("paper-film" if page == "inside" else "paper", 1) if page in lacking else (study, 0)
        )


def test_the_picker_lists_what_a_page_can_show_under_the_main_studies(home):
    for name in ("mine", "mine-too"):  # with one title
        shutil.copytree(open_study("paper-cosine").folder, home / "studies" / name)
    assert {n for n in list_studies() if main_study_of(n) == USER_STUDIES} == {"mine", "mine-too"}
    app = run_page("scenes")
    titles = [open_study(name).spec.title for name in main_studies()]
    assert app.radio(key="url_main_study").options == [*titles, USER_STUDIES]
    app.radio(key="url_main_study").set_value(USER_STUDIES).run()
    assert app.selectbox(key="url_study").options == [
        f"{name} · Control: cosine learning rate" for name in ("mine", "mine-too")
    ]
    app = run_page("mechanism", study="deprivation-onset")
    assert "no causal test" in app.warning[0].value
    assert app.radio(key="url_main_study").value == "deprivation"
    assert USER_STUDIES not in app.radio(key="url_main_study").options
    assert app.selectbox(key="url_study").options == [
        "The main study",
        open_study("deprivation").spec.related["deprivation-film"],
    ]


def test_there_are_few_main_studies_and_every_other_shipped_one_is_a_variant():
    assert sorted(shipped()) == sorted(folder.name for folder in SHIPPED.iterdir())
    assert main_studies() == [
        "paper",
        "head-start",
        "relations",
        "deprivation",
        "treatments",
        "confounded",
    ]
    assert main_study_of("paper-catt") == "paper"  # which two main studies name
    assert main_study_of("confounded-pretraining") == "confounded"  # a variant of a variant


def test_a_users_own_catt_study_gets_the_results_view():
    model = {"width": 8, "layers": 1, "heads": 2, "mlp": 8, "catt": {"dictionary": 4}}
    related = {"paper-catt": "The *full* size", "absent": "Not here"}
    spec = tiny_spec(model=model, causal_tests=[], related=related, training__keep_every=2)
    run(spec, seeds="0-1", workers=1)
    assert run_page("catt", view="results").selectbox(key="url_catt_study").value == "confounded"
    app = run_page("catt", view="results", catt_study="tiny")
    assert (list(app.error), list(app.warning)) == ([], [])
    assert "Study “tiny”, seeds 0-1" in words(app).replace("\\", "")
    assert "rare scene" not in words(app)
    assert [each.proto.label for each in app.get("page_link")] == [r"The \*full\* size"]
    app = run_page("catt", view="dictionaries", catt_study="tiny", catt_seed=1, catt_step=2)
    assert "Study “tiny”, twin Early, seed 1, step 2." in words(app).replace("\\", "")


def test_only_a_link_from_outside_is_warned_about():
    assert "asked for step" in run_page("groups", step=310).warning[0].value
    app = run_page("groups", study="paper-film", step=310)
    app.selectbox(key="url_study").select("paper").run()
    assert (list(app.warning), "step 600" in words(app)) == ([], True)
    app.radio(key="url_main_study").set_value("confounded").run()
    assert (list(app.warning), "Study “confounded”" in words(app)) == ([], True)


def test_going_from_catt_to_plain_keeps_the_edits_that_still_fit():
    app = run_page("interventions", study="confounded", arm="catt", edits="0:zero:0.5,1:zero:1:x")
    app.selectbox(key="url_arm").select("plain").run()
    assert (list(app.warning), app.session_state["address"].values["edits"]) == ([], "0:zero:0.5")


def test_the_film_keeps_the_metric_and_foil():
    (film,) = run_page("trajectories", metric="group", foil="shape").sidebar.get("page_link")
    assert film.proto.query_string == "study=paper-film&metric=group&foil=shape"


@pytest.mark.parametrize("arm", ["plain", "plain-large", "catt"])
def test_weights_are_mixed_only_with_a_model_of_their_shape(arm):
    app = run_page("inside", study="confounded-caption", view="weights", arm=arm)
    assert (list(app.error), "halfway to" in words(app)) == ([], True)


def test_inside_shows_one_seeds_figures_under_one_seeds_headline():
    text = words(run_page("inside", study="deprivation-film", step=800, scope="one"))
    assert ("seed 20" in text, "seeds 20" in text) == (True, False)


def test_a_term_is_explained_at_its_first_use_only():
    app = run_page("evidence", study="deprivation")
    marked = re.findall(r'aria-description="(.*?)">(.*?)<', " ".join(m.value for m in app.markdown))
    assert (TERMS["extension"], "extension") in marked
    assert len(dict(marked)) == len(marked)
    explained = " ".join(caption.proto.help for caption in app.caption)
    assert TERMS["held-out"] in explained
    assert TERMS["puzzle"] not in explained  # the headline had it first


def test_every_page_is_listed():
    assert VIEWS.keys() == {script.stem for script in APP_FOLDER.glob("pages/*.py")}


@pytest.fixture
def models_only_in_their_turn(monkeypatch):
    turns, forward = MagicMock(), Transformer.forward
    turns.__exit__.return_value = False

    def forward_in_turn(*given, **keywords):
        assert turns.__enter__.call_count == turns.__exit__.call_count + 1
        return forward(*given, **keywords)

    monkeypatch.setattr("critperiod.ui.shared.turns._SMALL_MODEL_TURNS", turns)
    monkeypatch.setattr(Transformer, "forward", forward_in_turn)


@pytest.fixture
def keys_read(monkeypatch):
    """Collects the keys that pages read from the address."""
    keys, read = set(), url.read
    monkeypatch.setattr(url, "read", lambda key, *rest: keys.add(key) or read(key, *rest))
    return keys


@pytest.mark.parametrize(("page", "address"), ADDRESSES, ids=str)
def test_every_view_opens_even_with_junk_in_all_other_keys(
    page, address, keys_read, home, models_only_in_their_turn
):
    if address.get("view") == "yours":
        shutil.copytree(open_study("paper-cosine").folder, home / "studies" / "mine")
    app = run_page(page, **address, edits="0:aligned:0.5")
    assert (list(app.error), list(app.warning)) == ([], [])
    for picker in (each for each in app.pills if each.key == "url_view"):
        assert len(picker.options) == len(VIEWS[page])
    other_keys = keys_read - address.keys()
    for junk in JUNK:
        untried = set(other_keys)
        while untried:  # a refusal ends a page before it reads the rest
            keys_read.clear()
            app = run_page(page, **address, **dict.fromkeys(untried, junk))  # fails on a traceback
            assert app.session_state["address"].values.get("view", "") == address.get("view", "")
            assert app.title or page == "lesson"
            untried = untried - keys_read if untried & keys_read else set()


@pytest.mark.parametrize("page", [page for page, views in VIEWS.items() if len(views) > 1])
def test_an_unknown_view_gives_way_to_the_first(page):
    app = run_page(page, view=JUNK[1])
    assert (app.pills(key="url_view").value, len(app.warning)) == (VIEWS[page][0], 1)


@pytest.mark.parametrize("rate", [1e-3, 1e6], ids=["sound", "diverged"])
def test_a_users_small_study_opens_in_every_page(rate):
    run(tiny_spec(training__rate=rate, training__decay=1), seeds="0-2", workers=1)
    views = [(page, view) for page in BY_STUDY for view in VIEWS[page]]
    for page, view in views:
        app = run_page(page, study="tiny", view=view, step=8, edits="1:donor:1")
        assert not app.error
        assert view in ("all", "map", "paper", "curves") or "Flagged runs" in app.warning[0].value


def test_a_fork_opens_in_every_page_and_hosted_visitors_cannot_make_one(monkeypatch):
    parent = run(tiny_spec(), seeds=0, workers=1)
    child = fork(parent, "late", 4, steps=3, color_loss=0.5, examples=5, workers=1)
    for page in set(BY_STUDY) - {"mechanism"}:  # it has no causal test
        app = run_page(page, study=child.name)
        assert not app.error
        assert "restarts its optimizer" in words(app)
    assert "lost 50%" in words(run_page("scenes", study=child.name))
    monkeypatch.setenv("CRITPERIOD_HOSTED", "1")
    monkeypatch.setenv("CRITPERIOD_STUDIES", str(parent.folder))
    buttons = run_page("trajectories", study="tiny", treat="late").button
    assert [(each.label, each.disabled) for each in buttons] == [
        ("Try a treatment from here", True)
    ]


def test_the_untrained_model_of_any_run_opens():
    app = run_page("groups", study="paper-cosine", step=0)
    assert "Study “paper\\-cosine”\\, seed 0\\, step 0" in words(app)
    assert not run_page("interventions", seed=17, step=0).warning


def test_a_damaged_study_is_named_and_can_be_left(home, monkeypatch):
    copy = shutil.copytree(open_study("paper-cosine").folder, home / "studies" / "hurt")
    (copy / "runs/late/3/metrics.csv").write_text("step,")
    app = run_page("trajectories", study="hurt")
    assert app.error[0].value.replace("\\", "").startswith(f"{copy}/runs/late/3/metrics.csv is")
    monkeypatch.setenv("CRITPERIOD_HOSTED", "1")
    monkeypatch.setenv("CRITPERIOD_STUDIES", str(copy))
    assert app.run().error[0].value.replace("\\", "").startswith("…/hurt/runs/late/3/metrics.csv")
    assert not app.radio(key="url_main_study").set_value("paper").run().error


def subsets(size):
    return st.none() | st.sets(st.integers(0, size - 1), min_size=1).map(sorted)


@given(
    st.lists(
        st.builds(
            Edit,
            layer=st.integers(0, 7),
            source=st.sampled_from(list(SOURCES)),
            strength=st.integers(1, 20).map(lambda notch: notch / 20),
            heads=subsets(4),
            words=subsets(5),
            stream=st.sampled_from(["in-sample", "cross-sample"]),
        )
    )
)
def test_edits_survive_the_url(edits):
    assert decode(encode(edits)) == edits


def test_the_shown_python_reproduces_the_experiment(capsys):
    lab = Lab("paper", "early", 1, 800, foil="role", donor=Donor(seed=2, step=600))
    edits = decode("0:mean:0.3:h1,2:donor:1:w0.3")
    exec(python_for(lab, edits, 4), {})
    one, every = capsys.readouterr().out.splitlines()
    assert one == f"{lab.metrics()['margin']} {lab.metrics(edits)['margin']}"
    table = intervene("paper", "early", 800, edits, foil="role", donor=Donor(seed=2, step=600))
    assert (len(table), every) == (6, str(estimate(table["after"] - table["before"])))


@pytest.mark.parametrize(
    ("page", "key", "value", "instead"),
    [
        ("groups", "seed", "7", "shows 0"),
        ("trajectories", "study", "absent", "shows paper"),
        ("trajectories", "contrast", "late,early", "shows early,late"),
        ("interventions", "edits", "0:partner:1,0:donor:1", "shows 0:donor:1"),
        ("interventions", "edits", "0:zero:0.33", "shows 0:zero:0.35"),
        ("interventions", "edits", "9:zero:1", "needs a layer"),
        ("interventions", "edits", "0:zero:2", "up to 100%"),
        ("interventions", "edits", "0:zero:1:h9", "head"),
        ("interventions", "edits", "0:zero:1:w9", "word"),
        ("interventions", "composed", "red circle 16", "0 to 15"),
        ("train", "held_out", "red circle,pink star", "Not all of that"),
    ],
)
def test_a_value_that_cannot_be_honored_is_named(page, key, value, instead):
    (notice,) = (each.value.replace("\\", "") for each in run_page(page, **{key: value}).warning)
    assert f"{key}={value}" in notice
    assert instead in notice


def test_a_saved_figure_is_on_white():
    chart, _, _, caption = trajectory_figure(open_study("paper"), "text", "seen", "color", True)
    image = Image.open(io.BytesIO(to_png(chart, caption))).convert("RGBA")
    assert image.getpixel((2, 2)) == (255, 255, 255, 255)
    assert {(26, 128, 196, 255), (222, 106, 16, 255)} <= {c for _, c in image.getcolors(10**6)}


def test_pages_that_need_weights_start_at_a_contrast_that_has_them(home):
    prune(open_study("confounded-transfer"), home / "studies" / "few", ["0@3500@plain,catt"])
    app = run_page("groups", study="few")
    assert (list(app.error), app.selectbox(key="url_contrast").value) == ([], "catt,plain")
    app = run_page("inside", study="few", contrast="plain-unbiased,plain")
    assert "no weights in common" in app.error[0].value
    app = run_page("inside", study="few", view="weights")
    assert "this very one" in app.info[0].value
