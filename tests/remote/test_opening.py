import pickle
import shutil
import threading

import fsspec
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.errors import SeveralCheckpointsError
from tests.models.folders import llama
from tests.remote.stores import CASES, assert_alike, upload
from tests.support import copy_case, expected


@pytest.mark.parametrize("case", CASES)
def test_a_store_gives_what_a_disk_gives(case, tmp_path, memory):
    folder, name = copy_case(case, tmp_path), expected(case)["open"]
    assert_alike(ci.load(f"{upload(folder, memory)}/{name}".removesuffix("/.")), ci.load(folder / name))


@pytest.mark.filterwarnings("ignore:.*does not list this folder")
@pytest.mark.parametrize("case", CASES)
def test_a_server_that_lists_nothing_gives_the_tensors_of_the_main_file(case, web):
    local = ci.load(copy_case(case, web.root) / expected(case)["open"])
    remote = ci.load(local.path.replace(str(web.root), web.url))
    assert remote.stats().equals(local.stats())
    assert (remote.graph is None) == (local.graph is None)


@pytest.mark.parametrize(
    ("case", "path"),
    [
        ("mxnet/module-epochs", "model-0002"),
        ("tensorflow/tf1_stale_state", ""),
        ("tensorflow/tf1_stale_state", "model.ckpt-100"),
        ("tensorflow/savedmodel_tf1", "export"),
        ("safetensors/safetensors_sharded", "model-00002-of-00003.safetensors"),
        ("mxnet/module-sagemaker-tar", "model.tar.gz"),
    ],
)
@pytest.mark.parametrize("has_index", [False, True])
@pytest.mark.filterwarnings("ignore:.*does not list this folder")
def test_prefixes_and_folders_open_on_the_web(web, case, path, has_index):
    folder, web.has_index = copy_case(case, web.root), has_index
    if path.endswith(".safetensors"):
        path = sorted(folder.glob("*.safetensors"))[1].name
    assert ci.load(f"{web.url}/{folder.name}/{path}").stats().equals(ci.load(folder / path).stats())


def test_an_index_page_may_give_its_links_from_the_root(web):
    folder = copy_case("safetensors/safetensors_sharded", web.root).rename(web.root / "my model")
    web.has_index = web.has_absolute_links = True
    assert ci.load(f"{web.url}/my%20model/").stats().equals(ci.load(folder).stats())
    assert not any(request.path.endswith("a.pt") for request in web.requests)


@pytest.mark.parametrize(
    "pair",
    [("00002-of-00003.safetensors", "00003-of-00003.safetensors"), ("tokenizer.json", "tokenizer_config.json")],
)
def test_shards_and_companions_are_asked_for_side_by_side(web, pair):
    llama(web.root / "model", shards=3)
    together, web.has_index = threading.Barrier(2, timeout=10), True
    web.admits = lambda request: not request.path.endswith(pair) or together.wait() >= 0
    assert ci.load(f"{web.url}/model/").diagnose() == []
    assert sum(request.path.endswith(pair) for request in web.requests) == 2
    assert not together.broken


def test_the_last_epoch_is_found_with_no_listing(web):
    folder = copy_case("mxnet/module-epochs", web.root)
    assert ci.load(f"{web.url}/{folder.name}/model-symbol.json").name == "model-0003.params"


@pytest.mark.parametrize("path", ["", "model", "model-symbol.json", "model-0150", "model-0150.params"])
def test_a_crowded_folder_costs_no_request_for_each_neighbour(web, path):
    folder, web.has_index = copy_case("mxnet/sparse-linear", web.root), True
    for epoch in range(2, 301):
        shutil.copy(folder / "model-0001.params", folder / f"model-{epoch:04}.params")
    checkpoint = ci.load(f"{web.url}/{folder.name}/{path}")
    assert checkpoint.name == ("model-0150.params" if "0150" in path else "model-0300.params")
    assert checkpoint.graph is not None
    assert len(web.requests) < 12


def test_names_that_mean_something_in_a_url(web):
    web.has_index = True
    copy_case("torch/torch_zip_sparse", web.root).joinpath("model.pt").rename(web.root / "a b#?%模.pt")
    checkpoint = ci.load(f"{web.url}/a%20b%23%3F%25%E6%A8%A1.pt")
    assert checkpoint.name == ci.load(checkpoint.path).name == "a b#?%模.pt"


def test_several_checkpoints_are_offered_and_one_in_an_archive_can_be_picked(tmp_path, memory):
    for case in ("mxnet/sparse-linear", "torch/torch_zip_sparse"):
        copy_case(case, tmp_path / "both")
    shutil.make_archive(tmp_path / "up" / "both", "zip", tmp_path / "both")
    with pytest.raises(SeveralCheckpointsError) as raised:
        ci.load(f"{upload(tmp_path / 'up', memory)}/both.zip")
    assert sorted(ci.load(choice).format for choice in raised.value.choices) == ["mxnet", "torch"]


def test_the_steps_of_a_run_are_urls(tmp_path, memory):
    checkpoint = ci.load(upload(copy_case("mxnet/module-epochs", tmp_path), memory))
    assert list(checkpoint.steps().values()) == [f"{memory}/model-000{epoch}.params" for epoch in (1, 2, 3)]
    assert checkpoint.files[0] == pickle.loads(pickle.dumps(checkpoint.files[0])) == f"{memory}/model-symbol.json"


def test_a_file_url_is_a_path(tmp_path):
    folder = copy_case("mxnet/sparse-linear", tmp_path / "a b")
    assert ci.load(folder.as_uri()).files == ci.load(f"file://{folder}").files == ci.load(folder).files


def test_what_is_not_there_is_named(web, memory):
    for url in (f"{web.url}/absent.pt", f"{memory}/absent.pt"):
        with pytest.raises(ci.CheckpointError, match=f"{url}: there is no such file"):
            ci.load(url)
    with pytest.raises(ci.CheckpointError, match="does not list this folder"):
        ci.load(f"{web.url}/")
    with pytest.raises(ci.CheckpointError, match="no protocol 'nope'"):
        ci.load("nope://a/b")


def test_a_scan_writes_to_a_store_that_refuses_listings_and_so_absent_keys(tmp_path, memory, monkeypatch):
    def refuse(*arguments, **options):
        raise PermissionError("Access Denied")

    kind = type(fsspec.filesystem("memory"))
    info = kind.info
    folder, settings = copy_case("mxnet/sparse-linear", tmp_path), {"repair": True, "output": f"{memory}/out"}
    with monkeypatch.context() as patch:
        patch.setattr(kind, "ls", refuse)
        patch.setattr(kind, "info", lambda fs, key: info(fs, key) if fs._strip_protocol(key) in fs.store else refuse())
        assert list(ci.scan(folder, table=f"{memory}/rows.csv", **settings).status) == ["copied"]
        assert ci.scan(folder, **settings).resumed.all()
        with pytest.raises(ci.CheckpointError, match="access is refused"):
            ci.scan(f"{memory}/out")
