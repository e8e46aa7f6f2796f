import json
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import tiny_pretrained
import torch
from PIL import Image
from transformers import AutoModel, AutoModelForCausalLM, AutoProcessor, AutoTokenizer

from critperiod import CritperiodError, audit, score
from critperiod.pretrained import cache, scoring, sources

PAIRS = pd.DataFrame(
    {
        "caption": [" a red cup on a blue mat ", "a dog", "a cat"],
        "foil": ["a blue cup on a red mat", "a big dog .", "a cat "],
        "image": ["0.png", "1.png", "2.png"],
    }
)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    return SimpleNamespace(
        language=tiny_pretrained.language_model(root / "language"),
        masked=tiny_pretrained.masked_model(root / "masked"),
        CLIP=tiny_pretrained.matcher(root / "clip"),
        Siglip=tiny_pretrained.matcher(root / "siglip", "Siglip"),
    )


@pytest.fixture
def file(tmp_path):
    for number in range(20):
        noise = np.random.default_rng(number).integers(256, size=(20, 30, 3), dtype=np.uint8)
        Image.fromarray(noise).save(tmp_path / f"{number}.png")
    PAIRS.to_csv(tmp_path / "pairs.csv", index=False)
    return tmp_path / "pairs.csv"


def test_the_language_rules_are_the_models_own_loss(models, file, tmp_path):
    result = audit(file, language_model=models.language, rows=tmp_path / "rows.csv")
    model = AutoModelForCausalLM.from_pretrained(models.language)
    tokenizer = AutoTokenizer.from_pretrained(models.language)
    texts = PAIRS[["caption", "foil"]]
    tokens = texts.map(lambda text: tokenizer(text.strip(), return_tensors="pt")["input_ids"])
    means = tokens.map(lambda ids: -model(ids, labels=ids).loss.item())
    sums = means * tokens.map(lambda ids: ids.numel() - 1)
    rows = pd.read_csv(tmp_path / "rows.csv").filter(like="log_probability")
    np.testing.assert_allclose(rows, sums, atol=1e-4)
    for rule, values in (("language_model", sums), ("language_model_mean", means)):
        wins = (1 + np.sign(values["caption"] - values["foil"])) / 2
        assert result["blind"][rule] == pytest.approx(wins.mean())


@pytest.mark.parametrize("kind", ["CLIP", "Siglip"])
def test_scores_are_the_models_own_logits(kind, models, file, tmp_path):
    folder = getattr(models, kind)
    result = score(file, model=folder, out=tmp_path / "out.csv")
    model = AutoModel.from_pretrained(folder)
    processor = AutoProcessor.from_pretrained(folder, backend="pil")
    expected = []
    for *texts, name in PAIRS.to_numpy():
        with Image.open(tmp_path / name) as image, torch.no_grad():
            padded = {"padding": "max_length", "max_length": 12, "return_tensors": "pt"}
            expected.append(
                model(**processor(text=texts, images=image, **padded)).logits_per_image[0]
            )
    found = pd.read_csv(tmp_path / "out.csv")[["c0_i0", "c1_i0"]]
    np.testing.assert_allclose(found, np.array(expected), atol=1e-4)
    assert (result["groups"], result["ties"], result["group"]) == (3, 1, None)
    assert score(tmp_path / "out.csv")["one_sided"] == result["one_sided"]


def test_a_stop_loses_nothing_and_a_repeat_needs_no_model(models, file, tmp_path, monkeypatch):
    pairs = pd.DataFrame({"caption": "a dog", "foil": "a cat " * 9, "image": map(str, range(20))})
    counts = []

    def stop_once(stage, done, total):
        counts.append(done)
        if counts == [0, 8]:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        score(pairs, model=models.CLIP, images=tmp_path, on_progress=stop_once)
    result = score(pairs, model=models.CLIP, images=tmp_path, on_progress=stop_once)
    assert counts[:5] == [0, 8, 8, 16, 20]
    assert re.search(r"\bcut\b.*: 1\.", result["notes"][-1])
    monkeypatch.setattr(scoring, "_matcher", lambda *_: pytest.fail("the model was loaded"))
    (tmp_path / "0.png").rename(tmp_path / "renamed.png")
    pairs.loc[0, "image"] = "renamed"
    assert score(pairs, model=models.CLIP, images=tmp_path) == result


def test_two_models_are_compared_on_exported_groups(models, cli, tmp_path):
    cli("export-groups", "paper", "--count", 6, "--size", 32, "--out", tmp_path / "set")
    line = ["score", tmp_path / "set", "--model", models.CLIP, "--against", models.Siglip]
    status, out, error = cli(*line, "--out", tmp_path / "out.csv", "--json")
    result = json.loads(out)
    assert (status, error, result["groups"], result["against"]["groups"]) == (0, "", 6, 6)
    assert result["set"].startswith("held-out.color.")
    assert (result["columns"]["set"], result["ignored"]) == ("set", ["tag", "valid_by", "key"])
    assert score(tmp_path / "out.csv")["set"] == result["set"]
    other = score(tmp_path / "set", model=models.Siglip)
    assert result["against"]["metrics"]["one_sided"]["second"] == other["one_sided"]


def test_what_cannot_be_used_gets_one_message(models, file, cli, tmp_path, monkeypatch):
    pickled, coded = (shutil.copytree(models.language, tmp_path / name) for name in "pc")
    (pickled / "model.safetensors").rename(pickled / "pytorch_model.bin")
    own = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    (coded / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": own}))
    (coded / "own.py").write_text("raise SystemExit(7)")
    (tmp_path / "empty").mkdir()

    def message(command, *options):
        status, out, error = cli(command, file, *options)
        assert (status, out, error.count("\n")) == (1, "", 1)
        return error

    assert "no model.safetensors" in message("audit", "--language-model", pickled)
    (pickled / "model.safetensors").touch()
    (pickled / "pytorch_model.bin").rename(pickled / "adapter_model.bin")
    (pickled / "config.json").write_text('{"transformers_weights": "adapter_model.bin"}')
    assert "can run code" in message("audit", "--language-model", pickled)
    assert "code of its own" in message("audit", "--language-model", coded)
    assert "words that follow" in message("audit", "--language-model", models.masked)
    assert "neither a folder nor" in message("audit", "--language-model", "./no/such/folder")
    assert "not a CLIP-like model" in message("score", "--model", models.language)
    assert "no picture: 3" in message(
        "score", "--model", models.CLIP, "--images", tmp_path / "empty"
    )
    monkeypatch.setattr(sources, "is_installed", lambda: False)
    assert '-e ".[pretrained]"' in message("score", "--model", models.CLIP)


def scores_of(pairs, model, folder):
    score(pairs, model=model, images=folder, out=folder / "out.csv", overwrite=True)
    return pd.read_csv(folder / "out.csv")[["c0_i0", "c1_i0"]].to_numpy().tolist()


def test_a_model_that_was_trained_on_lower_case_gets_it(models, file, tmp_path):
    """The tiny tokenizer, like Gemma's, does not lower the case itself."""
    capitals = PAIRS.assign(caption=PAIRS["caption"].str.title())
    for model, is_same in ((models.Siglip, True), (models.CLIP, False)):
        found = [scores_of(pairs, model, tmp_path) for pairs in (PAIRS, capitals)]
        assert np.allclose(*found, atol=1e-4) == is_same


def test_other_weights_in_a_folder_give_other_scores(models, file, tmp_path):
    found = []
    for seed in range(2):
        folder = tiny_pretrained.matcher(tmp_path / "model", seed=seed)
        found.append(scores_of(PAIRS, tiny_pretrained.with_shard(folder, "part"), tmp_path))
    assert found[1] != found[0] == scores_of(PAIRS, models.CLIP, tmp_path)


def test_the_cache_serves_only_the_same_libraries_and_device(models, monkeypatch):
    source = sources.fetch(str(models.CLIP), print)

    def recall(device, number):
        fresh = np.full((1, 1), number, np.float32)
        return cache.cached_rows(source, device, "text", [b"a"], lambda new: [(new, fresh)]).item()

    assert [recall("cpu", 1), recall("cpu", 2), recall("cuda", 3)] == [1, 1, 3]
    monkeypatch.setattr(cache, "_library_versions", lambda: ["99"])
    assert recall("cpu", 4) == 4


def test_pairs_that_cannot_be_scored_are_counted_and_the_rest_are_scored(models, file, tmp_path):
    expected = scores_of(PAIRS, models.CLIP, tmp_path)
    (tmp_path / "1.png").write_bytes(b"no picture")
    pairs = PAIRS.copy()
    pairs.loc[3] = ["a big dog " * 5 + "on", "a big dog " * 5 + "above", "3.png"]
    for overwrite in (True, False):  # a repeat is no fault, though it tries that image again
        out = tmp_path / "out.csv"
        result = score(pairs, model=models.CLIP, images=tmp_path, out=out, overwrite=overwrite)
    assert re.search(r"past the cut: 1\..*id '3'", result["notes"][-2])
    assert re.search(r"read: 1\. '1.png'.*readable", result["notes"][-1])
    saved = pd.read_csv(tmp_path / "out.csv")
    assert saved[["id", "image"]].to_numpy().tolist() == [[0, "0.png"], [2, "2.png"]]
    assert saved[["c0_i0", "c1_i0"]].to_numpy().tolist() == expected[::2]
    for row, message in ((1, "No picture"), (3, "No pair")):
        with pytest.raises(CritperiodError, match=message):
            score(pairs.loc[[row]], model=models.CLIP, images=tmp_path)


def test_a_taken_output_is_refused_at_the_models_first_batch(models, file, tmp_path):
    out, stages = tmp_path / "out.csv", []
    out.write_text("mine")
    with pytest.raises(CritperiodError, match="exists already"):
        score(file, model=models.CLIP, out=out, on_progress=lambda *at: stages.append(at))
    assert (stages, out.read_text()) == ([("Reading images", 0, 3)], "mine")
    first = score(file, model=models.CLIP, out=out, overwrite=True)
    assert score(file, model=models.CLIP, out=out)["margin"] == first["margin"]
