import json
import struct

import numpy as np
import pytest

import ckpt_inspector as ci
from tests.mxnet.building import exported_graph, finding, node
from tests.support import FIXTURES, copy_case, entry

LIST = struct.pack("<QQQ", 0x112, 0, 1)
V2 = struct.pack("<Ii", 0xF993FAC9, 0)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (struct.pack("<Ii", 0xF993FAC9, 7), "at byte 24 claims the storage type 7"),
        (V2 + struct.pack("<i", 99), "claims 99 dimensions"),
        (V2 + struct.pack("<iq", 1, -5), r"claims the shape \(-5,\)"),
        (V2 + struct.pack("<iqiii", 1, 1, 1, 0, 77), "claims the element type 77"),
        (V2 + struct.pack("<iqiii", 1, 1 << 60, 1, 0, 0), "cut short: it ends at byte 56"),
        (V2 + struct.pack("<iqiiifQ", 1, 1, 1, 0, 0, 1.0, 3), "lists 3 names"),
    ],
)
def test_each_damage_has_its_message(record, message, tmp_path):
    (tmp_path / "x.params").write_bytes(LIST + record)
    with pytest.raises(ci.CheckpointError, match=f"x.params: .*{message}.*salvage"):
        ci.load(tmp_path / "x.params").export(tmp_path / "out")


def test_an_array_with_no_contents_and_trailing_bytes_survive(tmp_path):
    data = LIST + V2 + struct.pack("<iQQ", 0, 1, 1) + b"w" + b"extra"
    (tmp_path / "x.params").write_bytes(data)
    ckpt = ci.load(tmp_path / "x.params")
    assert finding(ckpt, "blank-array").subjects == ("w",) and not ckpt.tensors["w"].stored
    assert ckpt.export(tmp_path / "out").files[0].read_bytes() == data


def test_a_cut_file_shows_and_salvages_its_whole_arrays(tmp_path):
    whole = ci.load(entry("mxnet/v2-nameless-list"))
    (tmp_path / "cut.nd").write_bytes(whole.files[0].read_bytes()[:190])
    ckpt = ci.load(tmp_path / "cut.nd")
    first = ckpt.diagnose(error="MXNetError: Check failed: fi->Read(data): Invalid NDArray file format")[0]
    assert first.explains_error and "ends at byte 190" in first.message and "Whole: 2 of 2" in first.message
    assert "partial" in ckpt.apply(first.fixes[0]).export(tmp_path / "out").losses[0]
    np.testing.assert_array_equal(ci.load(tmp_path / "out").array("1"), whole.array("1"))


@pytest.mark.parametrize("opened", ["model-symbol.json", "model-0001.params", "model", "."])
def test_an_lfs_pointer_is_named_with_its_real_size(opened, tmp_path):
    folder = copy_case("mxnet/sparse-linear", tmp_path)
    (folder / "model-0001.params").write_text(
        "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 2097152\n"
    )
    ckpt = ci.load(folder / opened)
    message = finding(ckpt, "damaged-file").message
    assert all(part in message for part in ("model-0001.params", "Git LFS", "2.0 MiB", "git lfs pull"))
    assert len(ckpt.graph.nodes) == 6


@pytest.mark.parametrize(
    ("opened", "epoch"), [(".", 3), ("model", 3), ("model-symbol.json", 3), ("model-0002", 2), ("model-0001.params", 1)]
)
def test_epochs(opened, epoch):
    names = [path.name for path in ci.load(FIXTURES / "mxnet/module-epochs" / opened).files]
    assert names == ["model-symbol.json", f"model-000{epoch}.params"]


@pytest.mark.parametrize(
    ("symbol", "params"),
    [
        ("resnet-50-symbol.json", "resnet-50-0000.params"),
        ("resnet-50-symbol.json", "resnet-50.params"),
        ("net.json", "net.params"),
        ("M-SYMBOL.JSON", "M-0001.PARAMS"),
        ("model-symbol.json", "model-0001 (1).params"),
        ("symbol.json", "params"),
    ],
)
def test_companions_are_found(symbol, params, tmp_path):
    folder = copy_case("mxnet/sparse-linear", tmp_path)
    (folder / "model-symbol.json").rename(folder / symbol)
    (folder / "model-0001.params").rename(folder / params)
    for opened in (symbol, params, "."):
        assert [path.name for path in ci.load(folder / opened).files] == [symbol, params]


@pytest.mark.parametrize("absent", ["model-symbol.json", "model-0001.params"])
def test_either_file_opens_alone_with_a_warning(absent, tmp_path):
    folder = copy_case("mxnet/v1-module", tmp_path)
    (folder / absent).unlink()
    ckpt = ci.load(folder)
    assert finding(ckpt, "absent-companion").severity == "warning"
    assert len(ckpt.table()) == 8 and not any(f.severity == "error" for f in ckpt.diagnose())


def test_what_we_do_not_understand_survives_an_edit(tmp_path):
    path = copy_case("mxnet/legacy-param-graph", tmp_path) / "model-symbol.json"
    graph = json.loads(path.read_text())
    graph["note"], graph["nodes"][1]["remark"] = [1], "kept"
    path.write_text(json.dumps(graph), encoding="utf-16")
    after = exported_graph(ci.load(path).apply("strip-training-head"), tmp_path / "out")
    assert after["note"] == [1] and node(after, "conv1_weight") == graph["nodes"][1]
    assert node(after, "softmax")["param"] == {"axis": "-1"}


@pytest.mark.parametrize("inputs", [[[5, 0, 0]], [[-1, 0, 0]], [["a", 0]], [7]])
def test_an_edge_to_nowhere_is_refused(inputs, tmp_path):
    graph = {"nodes": [{"op": "relu", "name": "r", "inputs": inputs}], "heads": [[0, 0]]}
    (tmp_path / "g.json").write_text(json.dumps(graph))
    with pytest.raises(ci.CheckpointError, match=r"g\.json: .*r refers to"):
        ci.load(tmp_path / "g.json")


def test_fortran_order_and_big_endian_members(tmp_path):
    values = np.arange(24, dtype="float32").reshape(2, 3, 4)
    with (tmp_path / "x.params").open("wb") as file:
        np.savez_compressed(file, fortran=np.asfortranarray(values), big=values.astype(">f4"))
    ci.load(tmp_path / "x.params").export(tmp_path / "out")
    for name in ("fortran", "big"):
        np.testing.assert_array_equal(np.load(tmp_path / "out/x.params")[name], values)


def test_a_flipped_bit_in_a_zip_is_not_given_a_fresh_checksum(tmp_path):
    with (tmp_path / "x.params").open("wb") as file:
        np.savez(file, w=np.zeros(1000))
    data = bytearray((tmp_path / "x.params").read_bytes())
    data[4000] ^= 1
    (tmp_path / "x.params").write_bytes(data)
    with pytest.raises(ci.CheckpointError, match="checksum"):
        ci.load(tmp_path / "x.params").export(tmp_path / "out")


def test_arrays_with_the_same_header_keep_their_own_values_and_a_cut_one_its_shape(tmp_path):
    arrays = [V2 + struct.pack("<iqiii2f", 1, 2, 1, 0, 0, value, value) for value in range(3)]
    data = struct.pack("<QQQ", 0x112, 0, 3) + b"".join(arrays)
    (tmp_path / "whole.params").write_bytes(data + struct.pack("<Q", 0))
    (tmp_path / "cut.params").write_bytes(data[:-1])
    whole, cut = (ci.load(tmp_path / f"{name}.params").tensors.values() for name in ("whole", "cut"))
    assert [tensor.array().tolist() for tensor in whole] == [[0, 0], [1, 1], [2, 2]]
    assert [(tensor.shape, tensor.stored) for tensor in cut] == [((2,), True), ((2,), True), ((2,), False)]
