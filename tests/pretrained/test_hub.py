import shutil
from contextlib import contextmanager

import pytest
import tiny_pretrained
from huggingface_hub import constants, hf_api, hf_hub_download
from mock_hub import mock_hub

from critperiod import CritperiodError
from critperiod.pretrained.sources import check_answerer, download_size, fetch

PIECE = 1000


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
