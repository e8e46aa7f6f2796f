"""Our groups, exported for another model, and the shipped scores on them."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from headlines import check_sentence
from PIL import Image
from reference import cut

from critperiod import CritperiodError, score
from critperiod.foils.families.composing import read_caption
from critperiod.foils.families.sets import find_set
from critperiod.foils.families.shipped import SCORERS, SETS, describe_scorers, shipped_results
from critperiod.foils.scores.metrics import summarize_scores
from critperiod.model.inputs import stack_inputs
from critperiod.probe.checkpoints import load_model
from critperiod.probe.scoring import score_inputs
from critperiod.spec.world import World
from critperiod.store.catalog import open_study
from critperiod.store.study import Checkpoint


def test_scores_name_their_set_by_key_or_by_column(cli, tmp_path):
    for foil in ("shape", "color"):
        cli("export-groups", "paper", "--foil", foil, "--count", 2, "--out", tmp_path / foil)
    records = pd.read_json(tmp_path / "shape/examples.jsonl", lines=True)
    cells = {"c0_i0": 1, "c0_i1": 0, "c1_i0": 0, "c1_i1": 1}
    shape, color = (
        pd.read_csv(tmp_path / foil / "scores-template.csv").assign(**cells)
        for foil in ("shape", "color")
    )
    name = score(shape)["set"]
    assert list(shape["id"]) == list(records["key"])
    assert (score(records.assign(**cells))["set"], score(shape.assign(id=[0, 1]))["set"]) == (
        name,
        None,
    )
    other_world = World(held_out=("cyan cross",))
    assert find_set(name, [other_world, World()]) == (World(), "held-out", "shape")
    assert find_set(name, [other_world]) is None
    with pytest.raises(CritperiodError, match="different sets"):
        score(shape, against=color)


@pytest.mark.parametrize("name", SCORERS)
def test_shipped_scores_are_for_todays_groups(name):
    shipped = shipped_results(name)
    assert list(shipped) == [chosen.name for chosen in SETS.values()]
    assert {(r.name, r.scored.scores.shape, len(r.revision)) for r in shipped.values()} == {
        (SCORERS[name].model, (SCORERS[name].groups, 2, 2), 40)
    }


def test_the_finding_gives_what_they_match_beside_what_they_pass():
    scores = {
        (name, family): shipped_results(name)[group_set.name].scored.scores
        for name in SCORERS
        for family, group_set in SETS.items()
    }
    tables = (summarize_scores(value).assign(model=m, foil=f) for (m, f), value in scores.items())
    swaps = (scores[name, "color"] for name in SCORERS)
    one, other = (np.mean(s[:, 0, 0] + s[:, 1, 1] > s[:, 0, 1] + s[:, 1, 0]) for s in swaps)
    table = pd.concat(tables)
    for metric in ("text", "image", "group", "one_sided", "group_match"):
        sentence, *notes = describe_scorers(table, metric)
        check_sentence(sentence)
        drawn = table.query("model == 'SigLIP' and metric == @metric").set_index("foil")["value"]
        quoted = [float(each) / 100 for each in re.findall(r"([\d.]+)%", sentence)]
        assert quoted == pytest.approx([drawn["color-word"], drawn["color"]], abs=0.0051)
    finding = " ".join(notes)
    assert re.search(rf"group match\D*SigLIP\D*{one:.0%}\D*BLIP\D*{other:.0%}", finding)


def test_an_export_scored_by_a_shipped_model_gives_its_recorded_metrics(cli, tmp_path):
    out = tmp_path / "set"
    assert cli("export-groups", "paper", "--out", out, "--size", 80)[0] == 0
    records = [json.loads(line) for line in (out / "examples.jsonl").read_text().splitlines()]
    pixels, words = [], []
    for record in records:
        for side in "01":
            with Image.open(out / "images" / f"{record[f'image_{side}']}.png") as image:
                assert image.size == (80, 80)
                pixels.append(np.asarray(image.resize((32, 32), Image.Resampling.NEAREST)))
            words.append([read_caption(record[f"caption_{c}"]).tokens for c in "01"])

    study, checkpoint = open_study("paper"), Checkpoint("late", 0, 800)
    inputs = stack_inputs([(*cut(np.array(pixels)), np.array(words))], "cpu")
    scores = score_inputs(load_model(study, checkpoint), inputs).reshape(-1, 2, 2).tolist()
    lines = [
        json.dumps({"label": f"{record['id']}_c{c}_i{i}", "score": table[i][c]})
        for record, table in zip(records, scores, strict=True)
        for i, c in np.ndindex(2, 2)
    ]
    (tmp_path / "scores.jsonl").write_text("\n".join(np.random.default_rng(0).permutation(lines)))

    result = json.loads(cli("score", tmp_path / "scores.jsonl", "--json")[1])
    where = (
        "arm == 'late' and seed == 0 and step == 800 and split == 'held-out' and foil == 'color'"
    )
    recorded = study.metrics.query(where).iloc[0]
    assert result["groups"] == 256
    assert recorded["text"] != recorded["image"]  # so a transposition would show
    for metric in ("margin", "text", "image", "group"):
        assert result[metric] == pytest.approx(recorded[metric], abs=1e-3)


def test_an_export_overwrites_nothing_and_names_a_wrong_option(cli, tmp_path):
    (tmp_path / "mine.txt").write_text("keep")
    status, _, error = cli("export-groups", "paper", "--out", tmp_path)
    assert (status, "exists already" in error) == (1, True)
    status, _, error = cli("export-groups", "paper", "--out", tmp_path / "new", "--foil", "hue")
    assert (status, "--foil hue" in error, "color" in error) == (1, True, True)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_scores_that_were_cut_short_say_how_many_groups_are_missing(cli, tmp_path):
    cli("export-groups", "paper", "--count", 5, "--size", 32, "--out", tmp_path / "set")
    template = pd.read_csv(tmp_path / "set/scores-template.csv").fillna(1)

    def numbers_in_notes(scores):
        return [re.findall(r"\d+", note) for note in score(scores)["notes"]]

    for count, numbers in (5, []), (3, [["2", "5", "3"]]):  # unscored, exported, the first id
        template[:count].to_csv(tmp_path / "set/scores.csv", index=False)
        assert numbers_in_notes(tmp_path / "set/scores.csv") == numbers
    assert numbers_in_notes(template[:3]) == [["253", "256", "3"]]
    assert "usual size" in score(template[:3])["notes"][0]
