import json
import shutil
from contextlib import contextmanager
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
import tiny_pretrained
from huggingface_hub import constants, hf_api, hf_hub_download
from mock_hub import mock_hub
from PIL import Image
from tiny_token_readers import token_reader

from critperiod import CritperiodError, PictureLab, score
from critperiod.pretrained.sources import check_answerer, download_size, fetch

PIECE = 1000
PICTURES = [Image.new("RGB", (8, 8), color) for color in ("red", "blue")]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny_pretrained.language_model(tmp_path_factory.mktemp("model"))


@pytest.fixture
def hub(model, tmp_path, monkeypatch):
    with mock_hub() as hub:
        for name, value in {
            "ENDPOINT": hub.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": hub.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "downloads"),
            "HF_HUB_DISABLE_XET": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_OFFLINE": False,
            "DOWNLOAD_CHUNK_SIZE": PIECE,
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(hf_api.api, "endpoint", hub.url)
        hub.models["owner/model"] = {"main": model}
        yield hub


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def weights_sent(hub):
    return [sent for sent in hub.sent if sent[0].endswith((".safetensors", ".bin"))]


def stop_after_three_pieces(stage, done, total):
    if done == 3 * PIECE:
        raise KeyboardInterrupt


def test_a_download_names_its_size_first_and_a_copy_serves_offline(hub, model, monkeypatch):
    size, heard = download_size("owner/model"), []
    assert size == sum(map(len, contents(model).values()))
    assert weights_sent(hub) == []
    source = fetch("owner/model", lambda *said: heard.append(said))
    assert heard[0][:2] == ("Downloading owner/model, 1 MB", 0)
    assert (contents(source.folder), download_size("owner/model")) == (contents(model), 0)
    with pytest.raises(CritperiodError, match=r"cannot get owner/other.*401"):
        fetch("owner/other", print)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert fetch("owner/model", print) == source


@contextmanager
def stalled(hub):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hub, "stalls", True)
        patch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.5)
        yield


def test_a_downloaded_model_is_used_without_asking_the_hub(hub):
    source = fetch("owner/model", print)
    with stalled(hub):
        for name in ("owner/model", f"owner/model@{source.revision}"):
            assert (download_size(name), fetch(name, print)) == (0, source)
            with pytest.raises(CritperiodError, match="is a GPT2LMHeadModel"):
                check_answerer(name)
    assert hub.stalled == []


def test_a_stalled_hub_is_given_up_on(hub):
    for ask in (download_size, check_answerer):
        with (
            stalled(hub),
            pytest.raises(CritperiodError, match=r"cannot get owner/model.*timed out"),
        ):
            ask("owner/model")


def test_a_copy_that_lacks_its_tokenizer_is_completed(hub, model):
    (fetch("owner/model", print).folder / "tokenizer.json").unlink()
    assert contents(fetch("owner/model", print).folder) == contents(model)


def test_files_that_another_program_fetched_serve_until_the_hub_can_complete_them(
    hub, model, monkeypatch
):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    fetched = {"config.json", "model.safetensors"}
    for file in fetched:
        hf_hub_download("owner/model", file)
    with stalled(hub):
        assert set(contents(fetch("owner/model", print).folder)) == fetched
    assert contents(fetch("owner/model", print).folder) == contents(model)


def test_a_stopped_download_goes_on_where_it_was(hub, model, monkeypatch):
    download_size("owner/model")  # which fetches the config
    size = download_size("owner/model")
    with pytest.raises(KeyboardInterrupt):
        fetch("owner/model", stop_after_three_pieces)
    assert download_size("owner/model") == size - 3 * PIECE
    with monkeypatch.context() as offline:
        offline.setattr(constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(CritperiodError, match="cannot get owner/model"):
            fetch("owner/model", print)
    assert contents(fetch("owner/model", print).folder) == contents(model)
    assert weights_sent(hub) == [("model.safetensors", 0), ("model.safetensors", 3 * PIECE)]


def test_a_damaged_download_is_not_kept(hub, model):
    hub.garbles = True
    with pytest.raises(CritperiodError, match="arrived damaged"):
        fetch("owner/model", print)
    hub.garbles = False
    assert contents(fetch("owner/model", print).folder) == contents(model)


def test_a_gated_model_asks_for_its_license_and_a_login(hub):
    hub.gated.add("owner/model")
    with pytest.raises(CritperiodError, match=f"license at {hub.url}/owner/model.*hf auth login"):
        fetch("owner/model", print)


def test_pickled_weights_lead_to_the_hubs_own_conversion(hub, model, tmp_path):
    pickled = shutil.copytree(model, tmp_path / "pickled")
    (pickled / "model.safetensors").rename(pickled / "pytorch_model.bin")
    hub.models["owner/model"] = {"main": pickled, "refs/pr/7": model}
    hub.pull_requests[3] = "stranger"
    with pytest.raises(CritperiodError, match=r"no model\.safetensors.*owner/model@refs/pr/N$"):
        fetch("owner/model", print)
    hub.pull_requests[7] = "SFconvertbot"
    with pytest.raises(CritperiodError, match=r"name owner/model@refs/pr/7$"):
        fetch("owner/model", print)
    assert contents(fetch("owner/model@refs/pr/7", print).folder) == contents(model)
    assert weights_sent(hub) == [("model.safetensors", 0)]


def test_only_the_listed_shards_are_downloaded(hub, model, tmp_path):
    sharded = tiny_pretrained.with_shard(shutil.copytree(model, tmp_path / "sharded"), "part")
    wanted = contents(sharded)
    (sharded / "spare.safetensors").write_bytes(b"unused")
    hub.models["owner/model"] = {"main": sharded}
    assert contents(fetch("owner/model", print).folder) == wanted


@pytest.fixture(scope="module")
def llava(tmp_path_factory):
    return token_reader(tmp_path_factory.mktemp("llava"), "Llava")


def offer(hub, folder, copy, **settings):
    shutil.copytree(folder, copy)
    config = json.loads((copy / "config.json").read_bytes())
    (copy / "config.json").write_text(json.dumps(config | settings))
    hub.models["owner/model"] = {"main": copy}
    return copy


def test_a_model_comes_with_its_chat_template(hub, llava):
    hub.models["owner/model"] = {"main": llava}
    assert PictureLab("owner/model", PICTURES, "what is the color?").tokens[-2] == "Assistant"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"architectures": ["Gemma3ForConditionalGeneration"]}, "is a Gemma3.*SmolVLM, LLaVA"),
        ({"vision_config": {"model_type": "pixtral"}}, "a LLaVA whose vision_config.* is pixtral"),
        ({"text_config": {"model_type": "gemma2"}}, "is gemma2.*supported for llama, "),
        ({"quantization_config": {"bits": 4}}, "is quantized"),
    ],
)
def test_another_architecture_is_refused_before_its_weights(
    settings, message, hub, llava, tmp_path
):
    offer(hub, llava, tmp_path / "other", **settings)
    with pytest.raises(CritperiodError, match=message):
        PictureLab("owner/model", PICTURES, "what is it?")
    PICTURES[0].save(tmp_path / "a.png")
    pairs = pd.DataFrame({"image": ["a.png"], "caption": "a red cup", "foil": "a blue cup"})
    with pytest.raises(CritperiodError, match=message):
        score(pairs, model="owner/model", images=tmp_path)
    assert weights_sent(hub) == []


def test_a_model_too_large_for_the_memory_is_refused_before_its_weights(
    hub, llava, tmp_path, monkeypatch
):
    memory = SimpleNamespace(total=2 * (llava / "model.safetensors").stat().st_size)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    halved = offer(hub, llava, tmp_path / "halved", dtype="bfloat16")  # it doubles when loaded
    for name in ("owner/model", halved):
        with pytest.raises(CritperiodError, match=r"needs about .* GB of memory.*smaller model"):
            PictureLab(name, PICTURES, "what is it?")
    assert weights_sent(hub) == []
    assert fetch(str(llava), print).folder == llava
