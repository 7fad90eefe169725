"""`extract`, `transpose`, `reshape`, `concatenate` and `split`."""

import tracemalloc
from itertools import permutations

import numpy as np
import pytest
import scipy.sparse

import ckpt_inspector as ci
from ckpt_inspector.analysis import rearranging
from ckpt_inspector.analysis.fused_names import Fused, condensed, expanded
from ckpt_inspector.checkpoint import state_of
from ckpt_inspector.core.computed import repeated
from ckpt_inspector.core.errors import FixRefusedError, OptionError
from ckpt_inspector.core.tensor import Tensor
from tests.models import folders
from tests.support import copy_case, entry


def counting(*shape, dtype="float32", start=0):
    return (start + np.arange(np.prod(shape))).astype(dtype).reshape(shape)


def reopened(checkpoint, path):
    checkpoint.export(path)
    return ci.load(path)


@pytest.fixture
def tiny_blocks(monkeypatch):
    for name, size in {"BLOCK_BYTES": 100, "WINDOW_BYTES": 48, "GAP_BYTES": 16, "CHUNK_BYTES": 40}.items():
        monkeypatch.setattr(rearranging, name, size)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex128"])
@pytest.mark.usefixtures("tiny_blocks")
def test_any_run_of_any_transposition_is_as_in_numpy(dtype):
    array = counting(3, 1, 7, 5, dtype=dtype)
    tensor = state_of(ci.load({"w": array})).contents.tensor("w")
    for axes in permutations(range(4)):
        source, wanted = rearranging.transposed(tensor, axes).dense(), array.transpose(axes).tobytes()
        assert source.read() == wanted
        assert all(source.read(at, 13) == wanted[at : at + 13] for at in range(len(wanted) - 13, 0, -29))


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.usefixtures("tiny_blocks")
def test_parts_are_as_in_numpy_and_join_again(axis):
    array = counting(6, 6, 6)
    parts = ci.load({"w": array}).apply("split", name="w", to=["w", "b", "c"], axis=axis, sizes=[1, 0, 5])
    for name, wanted in zip("wbc", np.split(array, [1, 1], axis), strict=True):
        assert np.array_equal(parts.array(name), wanted)
    assert np.array_equal(parts.apply("concatenate", names=["w", "b", "c"], to="w", axis=axis).array("w"), array)


def test_a_transposition_holds_one_block_at_a_time(monkeypatch):
    monkeypatch.setattr(rearranging, "BLOCK_BYTES", 4 << 20)
    tensor = Tensor(name="w", shape=(2048, 4096), dtype="float32", data=repeated("w", np.ones(1, "float32"), 8 << 20))
    tracemalloc.start()
    size = sum(map(len, rearranging.transposed(tensor, (1, 0)).dense().chunks()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert size == 32 << 20 and peak < size / 2


@pytest.mark.parametrize("suffix", [".safetensors", ".pt", ".params", ".npz"])
def test_each_format_stores_the_results_and_loses_nothing(suffix, tmp_path):
    q, k, w = counting(2, 3), counting(4, 3, start=10), counting(2, 3, 4)
    edited = (
        reopened(ci.load({"m.q": q, "m.k": k, "m.w": w}), tmp_path / f"a{suffix}")
        .apply("extract", prefix="m.")
        .apply("concatenate", names=["k", "q"], to="kq")
        .apply("transpose", names=["w"], axes="2, 0, 1")
        .apply("reshape", match="^w$", shape=[4, -1])
        .apply("split", name="w", to=["a", "b"], axis=1)
    )
    assert not edited.export(tmp_path / f"b{suffix}").losses
    result = ci.load(tmp_path / f"b{suffix}")
    assert set(result.tensors) == {"kq", "a", "b"}
    assert np.array_equal(result.array("kq"), np.vstack([k, q]))
    assert np.array_equal(result.array("b"), w.transpose(2, 0, 1).reshape(4, 6)[:, 3:])


def test_a_folder_keeps_its_companions(tmp_path):
    folder = ci.load(folders.llama(tmp_path / "llama"))
    names = [f"layers.*.self_attn.{part}_proj.weight" for part in "qkv"]
    edited = folder.apply("extract", prefix="model.").apply("concatenate", names=names, to="layers.*.qkv")
    result = reopened(edited, tmp_path / "out")
    wanted = np.vstack([folder.array("model." + name.replace("*", "1")) for name in names])
    assert np.array_equal(result.array("layers.1.qkv"), wanted) and (tmp_path / "out/config.json").exists()


def test_stars_take_every_group_and_refuse_half_of_one():
    arrays = {f"l{n}.e{e}.{part}": counting(2, start=n + e) for n in range(3) for e in (1, 12) for part in "ab"}
    options = {"names": ["l*.e*.a", "l*.e*.b"], "to": "both.*.*"}
    assert ci.load(arrays).apply("concatenate", **options).array("both.2.12").tolist() == [14, 15, 14, 15]
    del arrays["l1.e1.a"]
    with pytest.raises(OptionError, match=r"no tensor 'l1\.e1\.a'"):
        ci.load(arrays).apply("concatenate", **options)


def test_groups_become_patterns_only_where_those_mean_no_more():
    groups = [Fused(f"l{n}.w13", (f"l{n}.w1", f"l{n}.w3")) for n in range(12)]
    stored = {name for group in groups for name in group.parts}
    [pattern] = condensed(groups, stored)
    assert pattern.parts == ("l*.w1", "l*.w3") and set(expanded(pattern, pattern.parts, stored)) == set(groups)
    assert condensed(groups[1:], stored) == groups[1:]


@pytest.mark.parametrize(
    ("fix", "options", "words"),
    [
        ("transpose", {"names": ["a"], "axes": [0, 0]}, "each of 2 axes once"),
        ("transpose", {"names": ["a"], "axes": ["x"]}, "list of whole numbers"),
        ("transpose", {}, "say which"),
        ("transpose", {"names": ["fp8.weight"]}, "quantised"),
        ("reshape", {"names": ["a"], "shape": [4, -1]}, "cannot take the shape"),
        ("concatenate", {"names": ["a", "b"], "to": "c"}, "may differ only along axis 0"),
        ("concatenate", {"names": ["a", "half"], "to": "c"}, "types differ"),
        ("concatenate", {"names": ["a", "b"], "to": "half", "axis": 1}, "several tensors would be called half"),
        ("split", {"name": "a", "to": ["x", "y"], "axis": 1}, "no 2 equal parts"),
        ("split", {"name": "a", "to": ["x", "y"], "sizes": [2, 1]}, "add up to"),
        ("split", {"name": "a", "to": ["x", "x"]}, "several tensors"),
        ("split", {"name": "a", "to": ["x", "y"], "axis": 2}, "no axis 2"),
        ("extract", {"prefix": "fp8"}, "as 'fp8.'"),
        ("extract", {"prefix": "fp9."}, "'fp8.'"),
    ],
)
def test_what_cannot_be_done_is_refused(fix, options, words):
    arrays = {"a": counting(2, 3), "b": counting(2, 4), "half": counting(2, 3, dtype="float16")}
    arrays |= {"fp8.weight": counting(4, 4), "fp8.weight_scale_inv": counting(2, 2)}
    with pytest.raises((OptionError, FixRefusedError), match=words):
        ci.load(arrays).apply(fix, **options)


def test_a_sparse_tensor_becomes_dense_and_that_is_said(tmp_path):
    dense = counting(3, 4) % 2
    edited = ci.load({"w": scipy.sparse.csr_matrix(dense)}).apply("transpose", names=["w"])
    assert list(edited.export(tmp_path / "a.npz").losses) == ["The sparse storage of w, which are now dense."]
    assert np.array_equal(edited.array("w"), dense.T)


def matrix_of(checkpoint):
    tensors = checkpoint.tensors.items()
    return next(n for n, t in tensors if t.stored and t.role != "optimizer" and len(t.shape) == 2 == len(set(t.shape)))


@pytest.mark.parametrize(
    "case",
    [
        "mxnet/gluon-export",
        "onnx/onnx_external_data",
        "tensorflow/frozen_pb",
        "tensorflow/savedmodel_tf1",
        "tensorflow/tf1_adam_ema",
    ],
)
def test_a_graph_refuses_until_the_tensors_are_extracted(case, tmp_path):
    checkpoint = ci.load(entry(case))
    name = matrix_of(checkpoint)
    with pytest.raises(FixRefusedError, match="the graph takes"):
        checkpoint.apply("transpose", names=[name])
    with pytest.raises(FixRefusedError, match="the graph needs"):
        checkpoint.apply("concatenate", names=[name, name], to="twice")
    bare = checkpoint.apply("extract").apply("transpose", names=[name])
    assert bare.graph is None and not [each for each in bare.diagnose() if each.severity == "error"]
    assert any("The graph" in loss for loss in bare.export(tmp_path / "a.safetensors").losses)
    assert np.array_equal(ci.load(tmp_path / "a.safetensors").array(name), checkpoint.array(name).T)


@pytest.mark.parametrize(
    "case", ["torch/torch_zip_training_adam", "mxnet/states-trainer-adam", "tensorflow/tf2_object_slots"]
)
def test_optimizer_state_is_transposed_with_its_parameter(case, tmp_path):
    folder = copy_case(case, tmp_path)
    for graph in folder.glob("*-symbol.json"):
        graph.unlink()
    checkpoint = ci.load(folder / entry(case).name)
    rows = state_of(checkpoint).contents.rows
    slot = next(row for row in rows if row.slot and row.slot.parameter_name and len(row.shape) == 2)
    assert np.array_equal(
        checkpoint.apply("transpose", names=[slot.slot.parameter_name]).array(slot.name), slot.array().T
    )


def test_extract_leaves_a_flat_state_dict_and_names_the_rest(tmp_path):
    checkpoint = ci.load(entry("torch/torch_zip_training_adam"))
    weights = [name for name, tensor in checkpoint.tensors.items() if tensor.role != "optimizer"]
    prefix = weights[0].partition(".")[0] + "."
    losses = " ".join(checkpoint.apply("extract", prefix=prefix).export(tmp_path / "a.pt").losses)
    [file] = state_of(ci.load(tmp_path / "a.pt")).contents.files
    assert [prefix + child.key for child in file.tree.children] == weights
    left = [name for name in (*checkpoint.tensors, *checkpoint.metadata) if not name.startswith(prefix)]
    assert "epoch" in left and all(name in losses for name in left)


def test_a_tie_holds_if_all_its_names_are_transposed_and_else_the_others_stay():
    checkpoint = ci.load(entry("torch/torch_zip_tied_views"))
    for tie in state_of(checkpoint).contents.ties:
        for name in tie:
            edited = checkpoint.apply("transpose", names=[name])
            for other in tie:
                old = checkpoint.array(other)
                assert np.array_equal(edited.array(other), old.T if other == name else old)
    matrices = [name for name, tensor in checkpoint.tensors.items() if len(tensor.shape) == 2]
    edited = checkpoint.apply("transpose", names=matrices)
    assert all(np.array_equal(edited.array(name), checkpoint.array(name).T) for name in matrices)
    assert ["embed.weight", "head.weight"] in map(sorted, state_of(edited).contents.ties)


def test_slots_that_are_named_after_their_parameter_are_split_with_it(tmp_path):
    folder = copy_case("tensorflow/tf1_adam_ema", tmp_path)
    for graph in folder.glob("*.meta"):
        graph.unlink()
    checkpoint = ci.load(next(folder.glob("*.index")))
    name = matrix_of(checkpoint)
    rows = checkpoint.tensors[name].shape[0]
    edited = checkpoint.apply("split", name=name, to=["a", "b"], sizes=[1, rows - 1])
    for slot in ("Adam", "ExponentialMovingAverage"):
        assert np.array_equal(edited.array(f"b/{slot}"), checkpoint.array(f"{name}/{slot}")[1:])
