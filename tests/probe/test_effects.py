"""What holds for regions and maps in every kind of lab."""

import json
from pathlib import Path

import numpy as np
import pytest
import tiny_pretrained
from PIL import Image
from tiny_token_readers import token_reader

from critperiod import CritperiodError, Edit, Lab, PictureLab, compose
from critperiod.analysis.notation import decimal
from critperiod.pretrained.architectures import ARCHITECTURES
from critperiod.probe.effects import effect_entries

MINE = [
    compose("red circle above blue square", "blue circle above red square"),
    compose("cyan cross left of green square", "green cross left of cyan square"),
]
CHECKPOINTS = {
    "matcher": ("paper", "late", 0, 600),
    "captioner": ("confounded-caption", "catt", 0, 500),
    "answerer": ("confounded-answer", "catt", 0, 1000),
}
SOURCES = "zero", "mean", "partner", "question"


@pytest.fixture(scope="module", params=[*CHECKPOINTS, "blip", "Idefics3", "Llava", "Qwen2VL"])
def lab(request, tmp_path_factory):
    if request.param in CHECKPOINTS:
        return Lab(*CHECKPOINTS[request.param], groups=MINE)
    pixels = np.random.default_rng(0).integers(256, size=(2, 6, 6, 3), dtype=np.uint8)
    folder = tmp_path_factory.mktemp(request.param)
    is_blip = request.param == "blip"
    model = tiny_pretrained.answerer(folder) if is_blip else token_reader(folder, request.param)
    asked = [*map(Image.fromarray, pixels)], "what color is the cup?", ["red", "cyan cup"]
    return PictureLab(model, *asked, other_question="what shape is the red cup?")


def everywhere(lab, source, **narrowed):
    return [Edit(layer=layer, source=source, **narrowed) for layer in lab.layers]


def slope(lab, edits, step=0.005):
    """Each image's mean lead, differentiated along the edits by central differences."""
    moved = [[e.changed(strength=e.strength * by) for e in edits] for by in (step, -step)]
    more, less = (lab.sweep(moved).astype(float) * [[1, -1], [-1, 1]]).sum(-1).mean(1)
    return (more - less) / (2 * step)


def close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0.02, atol=2e-3)


@pytest.mark.parametrize("source", SOURCES)
def test_regions_add_up_to_the_whole_edit(lab, source):
    whole = Edit(layer=1, source=source, strength=0.8)
    parts = [whole.changed(region=region) for region in [(0, 5, 6), (1, 2, 3, 4, *range(7, 16))]]
    plain, first, second, total = (
        lab.activations(edits)["layer1.cross"] for edits in ([], parts[:1], parts[1:], [whole])
    )
    assert min(np.abs(part - plain).max() for part in (first, second)) > 1e-3
    np.testing.assert_allclose(first + second - plain, total, atol=1e-4)
    for edits in (parts, [whole.changed(region=tuple(range(16)))]):
        np.testing.assert_allclose(lab.scores(edits), lab.scores([whole]), atol=2e-4)


@pytest.mark.parametrize("source", SOURCES)
def test_the_estimates_are_the_slopes_of_exact_edits(lab, source):
    edits = everywhere(lab, source, strength=0.5)
    heads, words, places = lab.estimate(edits)
    assert places.shape == (len(lab.layers), 2, *lab.grid)
    close([heads.sum(), words.sum(), places.sum() / 2], slope(lab, edits).mean())
    for layer, edit in enumerate(edits):
        head, word = np.abs(heads[layer]).argmax(), np.abs(words[layer]).argmax()
        by_place = places[layer].reshape(2, -1)
        place = np.abs(by_place).sum(0).argmax()
        close(heads[layer, head], slope(lab, [edit.changed(heads=(head,))]).mean())
        close(words[layer, word], slope(lab, [edit.changed(words=(word,))]).mean())
        close(by_place[:, place], slope(lab, [edit.changed(region=(place,))]))


def test_an_estimate_covers_only_what_the_edits_touch(lab):
    edit = Edit(layer=1, source="partner", heads=[0, 2], words=[1, 3], region=[4, 5, 6])
    heads, words, places = lab.estimate([edit])
    assert np.argwhere(heads).tolist() == [[1, 0], [1, 2]]
    assert np.argwhere(words).tolist() == [[1, 1], [1, 3]]
    assert np.argwhere(places[:, 0]).tolist() == [[1, 1, 0], [1, 1, 1], [1, 1, 2]]
    close(heads.sum(), slope(lab, [edit]).mean())
    assert [*lab.effects([edit])][-1][["layer", "index"]].to_numpy().tolist() == [[1, 0], [1, 2]]


def test_a_source_without_places_has_no_map_of_them(lab):
    width = lab.activations()["layer0.cross"].shape[-1]
    for source in ("noise", np.linspace(-1, 1, width)):
        edits = everywhere(lab, source, strength=0.3)
        found = lab.estimate(edits)
        assert found.places is None
        close(found.heads.sum(), slope(lab, edits).mean())


@pytest.mark.parametrize("by", ["heads", "words"])
def test_exact_values_replace_the_estimates_from_the_largest_down(lab, by):
    edits = everywhere(lab, "partner")
    first, *later = lab.effects(edits, by=by)
    assert not first["exact"].any()
    np.testing.assert_allclose(first["change"], getattr(lab.estimate(edits), by).ravel())
    exact = effect_entries(lab, edits[0], lab.group_numbers, axes=[by])["change"]
    sizes = first["change"].abs()
    for table in later:
        done = table["exact"]
        np.testing.assert_allclose(table["change"], exact.where(done, first["change"]), atol=1e-4)
        assert done.all() or sizes[done].min() >= sizes[~done].max()
    assert [table["exact"].all() for table in later] == [False] * (len(later) - 1) + [True]


def test_an_estimate_is_the_mean_over_groups_in_any_part_or_branch():
    lab = Lab(*CHECKPOINTS["answerer"])
    groups = range(30)  # more than one pass takes
    for part in ("self", "cross", "mlp", "residual"):
        edits = [Edit(layer=1, source="partner", part=part, stream="cross-sample", strength=0.5)]
        heads, words, places = lab.estimate(edits, groups)
        assert (heads is None, places) == (part in ("mlp", "residual"), None)
        moved = [[edits[0].changed(strength=by)] for by in (0.01, -0.01)]
        more, less = (lab.sweep(moved, groups) * [[1, -1], [-1, 1]]).sum(-1).mean((1, 2))
        close(words.sum(), (more - less) / 0.04)


def test_a_map_is_refused_before_its_first_table():
    lab = Lab(*CHECKPOINTS["matcher"], groups=MINE)
    for edit, by, cause in [
        (Edit(layer=0, strength=0), "heads", "strength above 0"),
        (Edit(layer=0, part="mlp"), "heads", "has no heads"),
        (Edit(layer=0, source=np.ones(48)), "heads", "an array for each head"),
        (Edit(layer=0), "cells", "heads or words"),
    ]:
        with pytest.raises(CritperiodError, match=cause):
            lab.effects([edit], by=by)


def test_the_command_prints_the_labs_maps(cli):
    lab = Lab(*CHECKPOINTS["matcher"])
    edits = [Edit(layer=layer, source="partner", region=range(8)) for layer in (0, 2)]
    asked = "intervene", "paper", "--source", "partner", "--layers", "0,2", "--region", "0-7"
    first, *_, last = lab.effects(edits)
    for flags, table in [(["--estimate"], first), ([], last)]:
        found = json.loads(cli(*asked, "--map", "heads", *flags, "--json")[1])
        assert found["exact"] == (not flags)
        close([entry["change"] for entry in found["entries"]], table["change"])
        title, _, _, row = cli(*asked, "--map", "heads", *flags)[1].splitlines()
        assert ("estimated" in title) == bool(flags)
        assert row.split() == ["layer", "2", *map(decimal, table["change"][4:])]
    second_row = cli(*asked, "--map", "places")[1].splitlines()[-3]
    assert second_row.split() == ["4", *map(decimal, lab.estimate(edits).places.sum(0)[1, 1])]
    assert "not read from" in cli("intervene", "paper", "--source", "noise", "--map", "places")[2]


def test_the_command_takes_an_array_from_a_file_and_unpickles_nothing(cli, tmp_path):
    file, vector = tmp_path / "mine.npy", np.linspace(-1, 1, 48)
    np.save(file, vector)
    found = json.loads(cli("intervene", "paper", "--layers", 1, "--source", file, "--json")[1])
    lab = Lab(*CHECKPOINTS["matcher"])
    assert found["after"] == pytest.approx(lab.metrics([Edit(layer=1, source=vector)])["margin"])
    whole = file.read_bytes()
    np.save(file, np.array([{}], object))
    for content in (file.read_bytes(), b"", b"1,2,3", whole[:-9], whole.replace(b",)", b", ", 1)):
        file.write_bytes(content)
        status, _, said = cli("intervene", "paper", "--source", file)
        assert (status, "cannot read" in said) == (1, True)


def test_the_help_and_the_manual_name_every_supported_model(cli):
    manual = (Path(__file__).parents[2] / "docs/commands.md").read_text("utf-8")
    for text in (cli("intervene", "--help")[1], manual):
        assert [each.label for each in ARCHITECTURES.values() if each.label not in text] == []
