"""Treatments from the timeline, and a user's deficit on Scenes, without a browser."""

import pytest
from headless import run_page, without_terms
from workloads import small_spec

import critperiod as cp
from critperiod.charts import scenes
from critperiod.store.writer import write_document
from critperiod.training import jobs

ALONE = {"device": "cpu", "workers": 1}


def test_a_treatment_outlasts_its_parents_growth_and_tells_the_seeds_that_it_draws(monkeypatch):
    def treated(seed):
        app = run_page("trajectories", study="tiny", treat="late", step=4, seed=seed)
        starts = [button for button in app.button if button.label.startswith("Train both")]
        app = starts[0].click().run() if starts else app
        words = " ".join(each.value for each in [*app.markdown, *app.caption])
        return bool(starts), without_terms(words).replace("\\", "")

    monkeypatch.setattr(jobs, "submit", lambda spec, *_: cp.run(spec, **ALONE))
    cp.run(small_spec(block=2, tail=2), **ALONE)
    assert treated(0)[0]
    cp.run(small_spec(block=2, tail=2, seeds="0-1"), **ALONE)
    assert (treated(0)[0], treated(1)[0]) == (False, True)
    (name,) = (name for name in cp.list_studies() if name.startswith("tiny-fork"))
    _, words = treated(0)
    assert f"Study “{name}”, seeds 0-1," in words


@pytest.mark.parametrize("recorded", [True, False])
def test_scenes_shows_what_a_users_function_made_or_no_pixels(monkeypatch, recorded):
    streams = {"relational": {"deficit": "dim"}, "control": {"deficit": "dim"}}
    spec, drawn = small_spec(block=2, tail=2, streams=streams), []
    study = cp.run(spec, deficits={"dim": lambda cells: cells.clip(0, 7)}, **ALONE)
    if not recorded:
        older = study.manifest.model_copy(update={"deficit_samples": {}})
        write_document(study.folder / "study.json", older)
    draw = scenes.pixel_picture
    monkeypatch.setattr(scenes, "pixel_picture", lambda image: drawn.append(image) or draw(image))
    assert list(run_page("scenes", study="tiny").error) == []
    assert [image.max() for image in drawn] == [7] * 8 * recorded
