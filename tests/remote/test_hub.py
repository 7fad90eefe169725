"""hf:// URLs, through the real huggingface_hub, against a mock of the Hub on loopback."""

import json
import re
from urllib.parse import unquote

import pytest

import ckpt_inspector as ci
from tests.remote.stores import assert_alike
from tests.scanning.trees import put
from tests.servers import FileHandler, WebServer, serving
from tests.support import FIXTURES

TOKEN = "hf_madeUpToken"
_API = re.compile(
    r"/api/(?:models|datasets)/(?P<repo>[^/]+/[^/]+)(?:/(?P<verb>\w+)/(?P<revision>[^/]+)/?(?P<inner>.*))?"
)
_FILE = re.compile(
    r"/(?:datasets/)?(?P<repo>[^/]+/[^/]+)/(?P<verb>resolve)/(?P<revision>refs/pr/1|[^/]+)/(?P<inner>.*)"
)


class _Hub(FileHandler):
    """Repositories are folders. Those named `private` and `gated` need the token."""

    def do_GET(self):
        path = self.path.partition("?")[0]
        asked = _API.fullmatch(path) or _FILE.fullmatch(path)
        repository, has_token = self.server.root / asked["repo"], self.headers["Authorization"] == f"Bearer {TOKEN}"
        place = repository / unquote(asked["inner"] or "")
        if not repository.is_dir() or (repository.name == "private" and not has_token):
            self._answer(401, X_Error_Code="RepoNotFound")
        elif unquote(asked["revision"] or "main") not in ("main", "refs/pr/1"):
            self._answer(404, X_Error_Code="RevisionNotFound")
        elif not place.exists():
            self._answer(404, X_Error_Code="EntryNotFound")
        elif asked["verb"] == "tree":
            self._answer(200, json.dumps([_described(each, repository) for each in place.iterdir()]).encode())
        elif asked["verb"] != "resolve":
            self._answer(200, json.dumps({"id": asked["repo"]}).encode())
        elif repository.name == "gated" and not has_token:
            self._answer(401, X_Error_Code="GatedRepo")
        else:
            self._send_file(place, is_cut=False)

    def do_POST(self):
        self.server.requests.append(self.path)
        self._answer(400)


def _described(path, repository):
    kind, name = "directory" if path.is_dir() else "file", path.relative_to(repository).as_posix()
    return {"type": kind, "path": name, "size": path.stat().st_size, "oid": "0" * 40}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    constants = pytest.importorskip("huggingface_hub.constants")
    with serving(WebServer(tmp_path / "hub", _Hub)) as server:
        # The library builds the URL of a file from a template that it fixed at import.
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
        assert template.startswith(server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        server.options = {"endpoint": server.url, "token": False}
        yield server


@pytest.mark.parametrize("path", ["o/m", "o/m/", "o/m/saved_model.pb", "datasets/o/m", "o/m@refs/pr/1/variables"])
def test_a_saved_model_opens_at_the_top_of_a_repository(hub, path):
    put("tensorflow/savedmodel_tf2/export", hub.root / "o" / "m")
    checkpoint = ci.load(f"hf://{path}", hub.options)
    assert checkpoint.stats().equals(ci.load(FIXTURES / "tensorflow/savedmodel_tf2/export").stats())
    assert checkpoint.graph is not None


def test_a_repository_gives_what_a_disk_gives(hub, tmp_path):
    folder = put("safetensors/safetensors_sharded", hub.root / "o" / "m" / "inner")
    assert_alike(ci.load("hf://o/m", hub.options), ci.load(folder))
    rows = ci.scan("hf://o/m", repair=True, output=tmp_path / "out", workers=0, storage_options=hub.options)
    assert list(rows.output) == [str(tmp_path / "out" / "inner" / "model.safetensors.index.json")]


@pytest.mark.parametrize("inner", ["", "/model.safetensors"])
@pytest.mark.parametrize(
    ("repository", "message"),
    [
        ("o/nope", "hf://o/nope: there is no such repository, or it is private.*HF_TOKEN"),
        ("o/private", "hf://o/private: there is no such repository, or it is private.*HF_TOKEN"),
        ("o/gated", "hf://o/gated: the repository is gated.*HF_TOKEN"),
        ("o/gated@nope", "hf://o/gated@nope: the repository has no such branch"),
    ],
)
def test_a_repository_that_does_not_open_is_named_with_advice(hub, repository, inner, message):
    for name in ("private", "gated"):
        put("safetensors/safetensors_bf16", hub.root / "o" / name)
    with pytest.raises(ci.CheckpointError, match=message):
        ci.load(f"hf://{repository}{inner}", hub.options)


@pytest.mark.parametrize("name", ["private", "gated"])
def test_a_token_opens_it(hub, name):
    folder = put("safetensors/safetensors_bf16", hub.root / "o" / name)
    assert_alike(ci.load(f"hf://o/{name}", hub.options | {"token": TOKEN}), ci.load(folder))


def test_nothing_is_written_to_the_hub(hub):
    folder = put("safetensors/safetensors_bf16", hub.root / "o" / "m")
    checkpoint, options = ci.load("hf://o/m", hub.options), {"storage_options": hub.options, "workers": 0}
    for write in (
        lambda: checkpoint.export("hf://o/m/copy"),
        lambda: ci.scan(folder, repair=True, output="hf://o/m/copy", **options),
        lambda: ci.scan(folder, table="hf://o/m/rows.csv", **options),
    ):
        with pytest.raises(ci.CheckpointError, match="only read"):
            write()
    assert hub.requests == []
