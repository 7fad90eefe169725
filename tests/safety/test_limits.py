import gzip
import io
import os
import pickle
import re
import shutil
import tarfile
import zipfile
from contextlib import suppress

import numpy as np
import pytest

import ckpt_inspector as ci
from ckpt_inspector.core import limits
from ckpt_inspector.core.errors import UnsupportedError
from ckpt_inspector.core.source import MemorySource
from ckpt_inspector.formats.torch import tree as torch_tree
from ckpt_inspector.wire import archive
from ckpt_inspector.wire.documents import read_json
from ckpt_inspector.wire.pickle.walking import count_paths
from tests.safety.samples import complaints
from tests.support import FIXTURES, copy_case, entry

BOUNDED = {
    "header_bytes": ("mxnet/gluon-export", "safetensors/safetensors_bf16", "tvm/relay-b64ndarrays", "tvm/tensor-cache"),
    "graph_bytes": ("tensorflow/frozen_pb", "tensorflow/tf1_resource", "onnx/onnx_external_data"),
    "nodes": (
        "mxnet/gluon-export",
        "tensorflow/frozen_pb",
        "tvm/graph-executor",
        "tvm/relay-b64ndarrays",
        "onnx/onnx_external_data",
    ),
    "tensors": (
        "mxnet/gluon-export",
        "tensorflow/tf1_resource",
        "tvm/graph-executor",
        "gguf/gguf_mixed",
        "torch/torch_zip_sparse",
    ),
    "rank": (
        "mxnet/gluon-export",
        "tensorflow/tf1_resource",
        "tvm/graph-executor",
        "gguf/gguf_mixed",
        "torch/torch_zip_sparse",
        "safetensors/safetensors_bf16",
        "tensorflow/tl2_npz_dict",
    ),
    "nesting": ("keras/functional/model.keras",),
    "pickle_operations": ("torch/torch_zip_sparse", "tensorflow/tl_npz_py3", "mxnet/states-trainer-adam"),
    "pickle_nesting": ("torch/torch_zip_sparse",),
    "pickle_paths": ("torch/torch_zip_sparse",),
    "archive_members": ("mxnet/module-sagemaker-tar",),
}


@pytest.fixture(autouse=True)
def usual_limits():
    before = ci.set_limits()
    yield
    ci.set_limits(**before)
    for limit in limits.ALL.values():
        del os.environ[limit.variable]


@pytest.mark.parametrize(("name", "case"), [(name, case) for name, cases in BOUNDED.items() for case in cases])
def test_the_refusal_tells_how_to_raise_the_limit_and_that_works(name, case):
    path = FIXTURES / case if "." in case else entry(case)
    sound, before = complaints(path), ci.set_limits(**{name: 1})
    assert f"ci.set_limits({name}=N)" in complaints(path)
    with suppress(UnsupportedError):  # if nothing at all was read
        assert "damaged-file" not in {finding.code for finding in ci.load(path).diagnose()}
    ci.set_limits(**before)
    assert complaints(path) == sound


def test_too_many_nodes_are_refused_before_they_are_parsed():
    ci.set_limits(nodes=2)
    with pytest.raises(UnsupportedError, match="may be sound"):
        read_json(MemorySource("graph.json", b'{"op" "op" "op" and no JSON'), counting=(limits.NODES, "op"))


@pytest.mark.parametrize("style", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_tar_that_is_measured_ahead_is_read_up_to_the_limit_exactly(style, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "_COUNT_AFTER", 1)
    with tarfile.open(tmp_path / "model.tar", "w", format=style) as tar:
        for number in range(6):
            member = tarfile.TarInfo("long" * 30 * (number % 2) + str(number))
            member.size = 300 * number
            tar.addfile(member, io.BytesIO(bytes(member.size)))
    source = MemorySource("model.tar", (tmp_path / "model.tar").read_bytes())
    assert archive._count_members(source, 0) == 6
    ci.set_limits(archive_members=6)
    assert len(archive.open_archive(source).members) == 6
    ci.set_limits(archive_members=5)
    with pytest.raises(UnsupportedError, match="archive_members"):
        archive.open_archive(source)


def test_shared_containers_are_counted_without_a_walk_down_each_path():
    tree, loop = [], []
    for _ in range(60):
        tree = [tree, tree]
    loop.append(loop)
    assert count_paths(tree, iter) == 2**61 - 2
    assert count_paths(loop, iter) == 1


def test_measuring_a_pickles_paths_ahead_refuses_none_that_the_walk_takes(monkeypatch):
    def is_read(most, count_after):
        monkeypatch.setattr(torch_tree, "_COUNT_AFTER", count_after)
        ci.set_limits(pickle_paths=most)
        return "pickle_paths" not in complaints(entry("torch/torch_zip_sparse"))

    least = next(most for most in range(1, 200) if is_read(most, 1000))
    assert is_read(least, 0)


def test_every_limit_is_tested():
    assert {*BOUNDED, "decompression_ratio", "hdf5_seconds"} == set(limits.ALL)


@pytest.mark.parametrize("name", ["model.params.gz", "model.tar.gz", "model.zip", "model.npz"])
def test_a_bomb_is_refused_before_it_is_unpacked(name, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_UNPACKED_BYTES", 1 << 16)
    ci.load({"zeros": np.zeros(1 << 21)}).export(plain := tmp_path / "plain" / "model.params")
    if name == "model.npz":
        np.savez_compressed(tmp_path / name, zeros=np.zeros(1 << 21))
    elif name == "model.params.gz":
        (tmp_path / name).write_bytes(gzip.compress(plain.read_bytes()))
    else:
        shutil.make_archive(tmp_path / "model", "zip" if name == "model.zip" else "gztar", plain.parent)
    assert "ci.set_limits(decompression_ratio=N)" in complaints(tmp_path / name)
    ci.set_limits(decompression_ratio=5000)
    assert ci.load(tmp_path / name).stats().zeros.sum() == 1 << 21


def test_a_constant_that_repeats_without_end_is_a_bomb_too(tmp_path):
    tensor = "dtype: DT_FLOAT tensor_shape { dim { size: 1000000000000 } } float_val: 1"
    (tmp_path / "g.pbtxt").write_text(
        f'node {{ name: "c" op: "Const" attr {{ key: "value" value {{ tensor {{ {tensor} }} }} }} }}'
    )
    assert "ci.set_limits(decompression_ratio=N)" in complaints(tmp_path / "g.pbtxt")


def test_a_file_on_which_the_hdf5_library_hangs_is_refused_and_the_next_is_read(tmp_path):
    data = (FIXTURES / "keras/functional/model.h5").read_bytes()
    objects = data.index(b"GCOL") + 16  # of the global heap, in which the library steps by each object's size
    (tmp_path / "model.h5").write_bytes(data[:objects] + bytes(16) + data[objects + 16 :])
    ci.set_limits(hdf5_seconds=1)
    assert re.search("hdf5_seconds=N|is damaged", complaints(tmp_path / "model.h5"))  # as the library's version has it
    ci.set_limits(hdf5_seconds=60)
    assert len(ci.load(FIXTURES / "keras/functional/model.h5").stats())


def test_the_environment_sets_a_limit_and_workers_inherit_it(tmp_path):
    copy_case("torch/torch_zip_sparse", tmp_path)
    ci.set_limits(tensors=1)
    assert "CKPT_INSPECTOR_MAX_TENSORS=N" in ci.scan(tmp_path, workers=1).error[0]


@pytest.mark.parametrize(
    ("values", "cause"), [({"tensor": 5}, "Did you mean"), ({"rank": 65}, "up to 64"), ({"nodes": "1"}, "whole")]
)
def test_a_wrong_limit_changes_nothing(values, cause):
    before = ci.set_limits()
    with pytest.raises(ci.CheckpointError, match=cause):
        ci.set_limits(tensors=7, **values)
    assert ci.set_limits() == before


def test_deep_nesting_is_refused(tmp_path):
    (tmp_path / "deep-symbol.json").write_text('{"arg_nodes": ' + "[" * 200_000)
    assert "deep-symbol.json" in complaints(tmp_path / "deep-symbol.json")
    with zipfile.ZipFile(tmp_path / "deep.pt", "w") as out:
        out.writestr("a/data.pkl", pickle.PROTO + b"\2)" + pickle.TUPLE1 * 100_000 + pickle.STOP)
    assert "pickle_nesting" in complaints(tmp_path / "deep.pt")


@pytest.mark.parametrize("outside", ["../secret", "/secret", "a/../../secret", "..\\secret", "C:secret"])
@pytest.mark.parametrize(
    "case",
    ["safetensors/safetensors_sharded", "tvm/tensor-cache"],
)
def test_an_index_cannot_lead_outside(case, outside, tmp_path):
    folder = copy_case(case, tmp_path)
    index = ci.load(folder).files[0]
    shard = sorted(file for file in ci.load(folder).files if file.suffix != ".json")[0]
    shard.rename(tmp_path / "secret")
    index.write_text(index.read_text().replace(shard.name, outside.replace("\\", "\\\\")))
    assert "outside its folder" in complaints(index)


def test_a_link_in_an_archive_cannot_lead_outside(tmp_path):
    folder = copy_case("mxnet/gluon-export", tmp_path)
    graph, weights = ci.load(folder).files
    with tarfile.open(tmp_path / "model.tar", "w") as tar:
        tar.add(graph, graph.name)
        link = tarfile.TarInfo(weights.name)
        link.type, link.linkname = tarfile.SYMTYPE, str(weights)
        tar.addfile(link, io.BytesIO())
    assert not ci.load(tmp_path / "model.tar").table().stored.any()
