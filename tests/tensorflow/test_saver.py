import pytest

from ckpt_inspector.core.errors import FixRefusedError
from ckpt_inspector.formats.tensorflow.edits.removal import remove_variables
from ckpt_inspector.formats.tensorflow.graphs import saver
from ckpt_inspector.formats.tensorflow.graphs.graph_file import nodes_by_name, split_input
from ckpt_inspector.formats.tensorflow.graphs.variables import graph_variables
from ckpt_inspector.formats.tensorflow.schema import PROTO
from tests.support import FIXTURES

CASES = ["tf1_adam_ema", "tf1_resource", "tf1_sliced_sharded", "tf1_v1_single_file"]


def read_meta(case):
    return PROTO["MetaGraphDef"].FromString((FIXTURES / "tensorflow" / case / "model.ckpt.meta").read_bytes())


def columns(meta, *ops):
    """The key, slice and dtype of all that these ops list, once the graph is seen to be consistent."""
    nodes, found = nodes_by_name(meta), []
    for node in nodes.values():
        for name, output in map(split_input, node.input):
            assert nodes[name].op != "RestoreV2" or output < len(nodes[name].attr["dtypes"].list.type)
        if node.op in ops:
            keys, slices = (nodes[name].attr["value"].tensor.string_val for name in node.input[1:3])
            found += zip(keys, slices, node.attr["T" if node.op == "SaveSlices" else "dtypes"].list.type, strict=True)
    return sorted(found)


def saved(meta):
    return columns(meta, "SaveV2", "SaveSlices")


@pytest.mark.parametrize("case", CASES)
def test_a_default_saver_restores_each_variable_from_its_own_key(case):
    meta = read_meta(case)
    variables = [v for v in graph_variables(meta).values() if v.collection != "local"]
    assert saver.restored_keys(meta) == {node: v.key for v in variables for node in v.nodes}


@pytest.mark.parametrize("case", CASES)
def test_any_variable_can_be_taken_out_and_put_back(case):
    original = read_meta(case)
    for variable in (v for v in graph_variables(original).values() if v.collection != "local"):
        meta = read_meta(case)
        idle = saver.exclude(meta, set(variable.nodes))
        for node in meta.graph_def.node:
            if node.name in idle or idle.intersection(node.input):
                node.op, node.input[:] = "NoOp", []
        others = [column for column in saved(original) if column[0].decode() != variable.key]
        assert saved(meta) == columns(meta, "RestoreV2") == others
        assert saver.restored_keys(meta).items() == saver.restored_keys(original).items() - {
            (node, variable.key) for node in variable.nodes
        }

        saver.include(meta, [variable])
        assert saved(meta) == columns(meta, "RestoreV2") == saved(original)
        assert saver.restored_keys(meta) == saver.restored_keys(original)


def test_removing_a_variable_removes_its_users():
    meta = read_meta("tf1_adam_ema")
    remove_variables(meta, {"net/fc1/bias/Adam"})
    assert not [name for name in nodes_by_name(meta) if name.startswith("net/fc1/bias/Adam/")]
    assert len(saved(meta)) == len(saved(read_meta("tf1_adam_ema"))) - 1
    assert "train_op" not in meta.collection_def


def test_a_variable_that_initialises_another_stays():
    with pytest.raises(FixRefusedError, match="ExponentialMovingAverage:0 takes its initial value"):
        remove_variables(read_meta("tf1_adam_ema"), {"net/fc1/bias"})


def test_a_custom_key_is_read_and_replaced():
    meta = read_meta("tf1_adam_ema")
    for node in meta.graph_def.node:
        if node.name.endswith("tensor_names"):
            keys = node.attr["value"].tensor.string_val
            keys[:] = [b"step" if key == b"global_step" else key for key in keys]
    assert saver.restored_keys(meta)["global_step"] == "step"
    saver.include(meta, [graph_variables(meta)["global_step"]])
    assert saved(meta) == columns(meta, "RestoreV2") == saved(read_meta("tf1_adam_ema"))


def test_an_old_saver_is_extended_with_its_own_ops():
    meta = read_meta("tf1_trainable_only")
    next(node for node in meta.graph_def.node if node.op == "RestoreV2").op = "RestoreSlice"
    absent = [v for v in graph_variables(meta).values() if v.collection == "global"]
    saver.include(meta, absent)
    assert [node.op for node in meta.graph_def.node if "Restore" in node.op] == ["RestoreSlice"] * (1 + len(absent))
    assert absent and all(saver.restored_keys(meta)[v.key] == v.key for v in absent)


def test_an_old_saver_is_upgraded_to_read_bundles():
    def const(name, text):
        return {"name": name, "op": "Const", "attr": {"value": PROTO["AttrValue"](tensor={"string_val": [text]})}}

    reader = {
        "name": "r",
        "op": "RestoreSlice",
        "input": ["file", "key", "slice"],
        "attr": {"dt": PROTO["AttrValue"](type=1)},
    }
    nodes = [const("file", b"model"), const("key", b"w"), const("slice", b"4 0,2"), reader]
    meta = PROTO["MetaGraphDef"](graph_def={"node": nodes})
    saver.upgrade(meta)
    assert columns(meta, "RestoreV2") == [(b"w", b"4 0,2", 1)]
    assert [dim.size for dim in nodes_by_name(meta)["key"].attr["value"].tensor.tensor_shape.dim] == [1]
