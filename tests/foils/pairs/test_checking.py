import csv
import io
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import tiny_pretrained
from PIL import Image

from critperiod import CritperiodError, audit, score
from critperiod.foils.pairs import checking
from critperiod.foils.pairs.checking import check_pairs, describe_time, estimate_seconds
from critperiod.foils.pairs.images import ImageFiles
from critperiod.foils.pairs.reading import read_pairs
from critperiod.foils.pairs.scoring import join_images
from critperiod.pretrained import defaults
from critperiod.pretrained.sources import fetch

THINGS = "cup", "mat", "dog", "cat", "circle", "square"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    return SimpleNamespace(
        language=tiny_pretrained.language_model(root / "language"),
        matcher=tiny_pretrained.matcher(root / "matcher"),
        answerer=tiny_pretrained.answerer(root / "answerer"),
    )


@pytest.fixture
def file(tmp_path):
    for number in range(len(THINGS)):
        noise = np.random.default_rng(number).integers(256, size=(20, 30, 3), dtype=np.uint8)
        Image.fromarray(noise).save(tmp_path / f"{number}.png")
    rows = [(f"a red {name}", f"a blue {name}", f"{n}.png") for n, name in enumerate(THINGS)]
    table = pd.DataFrame(rows, columns=["caption", "foil", "image"])
    table.to_csv(tmp_path / "pairs.csv", index=False)
    return tmp_path / "pairs.csv"


def updates(file, models):
    pairs = read_pairs(file.read_bytes(), file.name)
    sources = (fetch(str(folder), print) for folder in (models.language, models.answerer))
    return check_pairs(pairs.pairs, join_images(pairs, ImageFiles.in_folder(file.parent)), *sources)


def scored(update):
    scores = update.evidence.picture_scores
    return 0 if scores is None else np.isfinite(scores).all((1, 2)).sum()


def test_results_come_one_picture_at_a_time_and_a_stopped_run_resumes(file, models):
    first = list(islice(updates(file, models), 5))
    assert [(update.done, scored(update)) for update in first] == [
        *((0, 0), (6, 0)),  # the language model
        *((0, 0), (1, 1), (2, 2)),
    ]
    assert np.isfinite(first[1].evidence.likelihoods).all()
    again = list(updates(file, models))
    assert [update.has_computed for update in again] == [False] * 5 + [True] * 4
    assert scored(again[-1]) == 6
    assert scored(first[-1]) == 2


def test_the_time_left_follows_the_pace_after_the_model_has_loaded(file, models, monkeypatch):
    clock = iter([0, 50, 50, 150, *np.repeat(np.arange(150, 170, 2), 2)[1:]])
    monkeypatch.setattr(checking, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    left = [update.seconds_left for update in updates(file, models)]
    assert left == [None] * 4 + [8, 6, 4, 2, 0]


def test_the_default_models_have_an_estimate_before_they_run():
    work = [(defaults.LANGUAGE_MODEL, 200), (defaults.PICTURE_MODEL + "@main", 100)]
    language, picture = map(
        defaults.SECONDS_PER_PAIR.get, [defaults.LANGUAGE_MODEL, defaults.PICTURE_MODEL]
    )
    assert estimate_seconds(work) == pytest.approx(200 * language + 100 * picture)
    assert estimate_seconds([*work, ("my/model", 1)]) is None
    assert [describe_time(seconds) for seconds in (20, 70, 700, 36_000)] == [
        *("under a minute", "about 1 minute", "about 12 minutes", "about 10 hours")
    ]


@pytest.mark.parametrize("kind", ["matcher", "answerer"])
def test_the_rows_have_ranks_reasons_and_the_scores_that_score_gives(kind, file, models, cli):
    model = getattr(models, kind)
    score(file, model=model, out=file.with_name("scores.csv"))
    expected = pd.read_csv(file.with_name("scores.csv"))[["c0_i0", "c1_i0"]]
    file.with_name("1.png").unlink()
    file.with_name("4.png").write_bytes(b"no picture")
    options = "--images", file.parent, "--model", model, "--language-model", models.language
    rows = pd.read_csv(io.StringIO(cli("audit", file, *options, "--rows")[1]))
    assert sorted(rows["rank"]) == [1, 2, 3, 4, 5, 6]
    assert rows["needs_look"][[1, 4]].all()
    assert "1.png" in rows["reasons"][1]
    assert "4.png" in rows["reasons"][4]
    expected.loc[[1, 4]] = np.nan
    np.testing.assert_allclose(rows[["caption_score", "foil_score"]], expected, atol=1e-4)
    fits_foil = rows["reasons"].str.contains("fits the foil", na=False)
    assert fits_foil.tolist() == (rows["caption_score"] < rows["foil_score"]).tolist()
    found = audit(file, model=model, language_model=models.language)
    assert found["needs_look"] == rows["needs_look"].sum()
    assert found["unchecked"] == {"language": 0, "picture": 2}
    assert found["picture_model"]["name"] == str(model)


def test_pictures_are_checked_without_a_model_and_a_wrong_folder_is_refused(file, cli, tmp_path):
    file.with_name("1.png").unlink()
    file.with_name("4.png").write_bytes(b"no picture")
    rows = csv.DictReader(io.StringIO(cli("audit", file, "--images", tmp_path, "--rows")[1]))
    assert [row["id"] for row in rows if row["needs_look"] == "True"] == ["1", "4"]
    assert "2 of your 6 pairs need a look." in cli("audit", file, "--images", tmp_path)[1]
    (tmp_path / "empty").mkdir()
    with pytest.raises(CritperiodError, match="Looked in"):
        audit(file, images=tmp_path / "empty")


def test_a_repeat_may_write_its_file_again_and_new_work_may_not(file, models, tmp_path):
    rows = tmp_path / "rows.csv"
    for _ in range(2):
        audit(file, language_model=models.language, rows=rows)
    stages = []
    with pytest.raises(CritperiodError, match="exists already"):
        audit(file, model=models.answerer, rows=rows, on_progress=lambda *at: stages.append(at[1]))
    assert stages == [0]


def test_the_command_and_python_write_the_same_sheet(file, models, cli, tmp_path):
    sheet = tmp_path / "sheet.html"
    cli("audit", file, "--model", models.matcher, "--out", sheet)
    audit(file, model=models.matcher, out=sheet)  # other content would be refused
    assert sheet.read_text("utf-8").count("data:image/jpeg") == len(THINGS)
    assert "--images" in audit(file, out=tmp_path / "bare.html")["notes"][-1]
    with pytest.raises(CritperiodError, match=r"\.html"):
        audit(file, out=tmp_path / "rows.csv")
