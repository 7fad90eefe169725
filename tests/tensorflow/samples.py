"""Small models that real TensorFlow saved, and ways to spoil them."""

import shutil
from pathlib import Path

import ckpt_inspector as ci
from ckpt_inspector.formats.tensorflow.schema import PROTO

MODELS = Path(__file__).with_name("models")


def model(name):
    return ci.load(MODELS / name)


def copy_model(name, folder):
    return Path(shutil.copytree(MODELS / name, Path(folder) / name))


def verdicts(ckpt):
    return {row.target: row.verdict for row in ckpt.verdicts().itertuples()}


def errors(ckpt, target=None, **more):
    return {f.code: f.message for f in ckpt.diagnose(target, **more) if f.severity == "error"}


def spoiled(spoil, folder):
    """The path of a checkpoint whose graph `spoil(meta, nodes)` has changed."""
    path = copy_model("static_table", folder) / "m.ckpt.meta"
    meta = PROTO["MetaGraphDef"].FromString(path.read_bytes())
    spoil(meta, {node.name: node for node in meta.graph_def.node})
    path.write_bytes(meta.SerializeToString())
    return path


# What TensorFlow 1 and 2 both refuse, by a part of our message.
FAULTS = {
    "needs the attribute T": lambda meta, nodes: nodes["y"].attr.pop("T"),
    "does not take T=string": lambda meta, nodes: setattr(nodes["y"].attr["T"], "type", 7),
    "takes float64, and is given float32": lambda meta, nodes: setattr(nodes["y"].attr["T"], "type", 2),
    "takes 2 inputs, and is given 1": lambda meta, nodes: nodes["y"].input.pop(),
    "no such output": lambda meta, nodes: nodes["y"].input.__setitem__(1, "w/read:1"),
    "one name": lambda meta, nodes: meta.graph_def.node.append(nodes["x"]),
    "in a circle": lambda meta, nodes: nodes["w/read"].input.append("^y"),
    "placed with one that is absent": lambda meta, nodes: nodes["y"].attr["_class"].list.s.append(b"loc:@gone"),
    "names a node that is absent": lambda meta, nodes: meta.collection_def["losses"].node_list.value.append("gone:0"),
    "excludes its version": lambda meta, nodes: setattr(meta.graph_def.versions, "min_consumer", 99_999),
    "is float32, and is restored as float64": lambda meta, nodes: (
        nodes["save/RestoreV2"].attr["dtypes"].list.type.__setitem__(0, 2)
    ),
}
