"""python -m tests.agreement.sweep [NAME ...]: plants faults in MXNet's zoo, and counts how many `compare` names.

Each model is set against its ONNX export under scrambled names: as it is, as ONNX Runtime fuses it, and with one
fault of each kind. Without names, all are tried.
"""

import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import ckpt_inspector as ci
from ckpt_inspector.agreement.running import agreement
from tests.torch_source.sweep import ZOO, sample

LEAST_NAMED = 0.95
OTHER_OPERATOR = {"Relu": "Softplus", "Sigmoid": "Tanh", "Tanh": "Sigmoid", "Add": "Sub", "Mul": "Add"}


class Outcome(NamedTuple):
    model: str
    trial: str
    is_right: bool
    said: str
    has_cause: bool = True


def scramble(model, rng):
    """Deals the names out anew, so that a name misleads."""
    graph = model.graph
    names = [*(each.name for each in (*graph.input, *graph.initializer)), *(o for n in graph.node for o in n.output)]
    names = [name for name in dict.fromkeys(names) if name]
    inner = [name for name in names if name not in {each.name for each in (*graph.input, *graph.output)}]
    new = {name: f"end{at}" for at, name in enumerate(names)} | dict(
        zip(inner, rng.sample(inner, len(inner)), strict=True)
    )
    for each in (*graph.input, *graph.output, *graph.initializer):
        each.name = new[each.name]
    del graph.value_info[:]
    for node in graph.node:
        node.name = ""
        node.input[:] = [new.get(name, "") for name in node.input]
        node.output[:] = [new.get(name, "") for name in node.output]


def varying_nodes(model):
    varying = {each.name for each in model.graph.input}
    for node in model.graph.node:
        if varying.intersection(node.input) and node.op_type != "Shape":
            varying.update(node.output)
            yield node


def plant_weight(model, rng):
    weights = {t.name: t for t in model.graph.initializer if t.data_type == onnx.TensorProto.FLOAT and len(t.dims) > 1}
    tensor = weights[rng.choice([name for node in varying_nodes(model) for name in node.input if name in weights])]
    array = numpy_helper.to_array(tensor)
    is_square = array.shape[-1] == array.shape[-2] > 1
    wrong = array.swapaxes(-1, -2) if is_square else np.roll(array, 1)
    tensor.CopyFrom(numpy_helper.from_array(np.ascontiguousarray(wrong), tensor.name))
    return [name for node in model.graph.node if tensor.name in node.input for name in node.output]  # it may be shared


def wrong_attribute(node):
    given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    pads = given.get("pads", [])
    if node.op_type in ("BatchNormalization", "LayerNormalization"):
        return "epsilon", 0.1
    if node.op_type == "Conv" and len(pads) == 4 and all(pads):
        return "pads", [pads[0] + 1, pads[1] + 1, pads[2] - 1, pads[3] - 1]
    return {"Gemm": ("alpha", 0.5), "LSTM": ("clip", 0.01), "Softmax": ("axis", 0)}.get(node.op_type)


def plant_attribute(model, rng):
    node = rng.choice([node for node in varying_nodes(model) if wrong_attribute(node)])
    name, value = wrong_attribute(node)
    kept = [each for each in node.attribute if each.name != name]
    del node.attribute[:]
    node.attribute.extend([*kept, helper.make_attribute(name, value)])
    return list(node.output)


def plant_operator(model, rng):
    nodes = [node for node in varying_nodes(model) if node.op_type in OTHER_OPERATOR]
    if not nodes:
        return None
    node = rng.choice(nodes)
    node.op_type = OTHER_OPERATOR[node.op_type]
    return list(node.output)


FAULTS = {"weight": plant_weight, "attribute": plant_attribute, "operator": plant_operator}


def fuse(source, target):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath, options.log_severity_level, options.intra_op_num_threads = str(target), 4, 1
    onnxruntime.InferenceSession(source, options)


def trials(name, scratch, kinds=tuple(FAULTS)):
    rng, folder = random.Random(name), sample(name)
    with np.load(folder / "io.npz") as io:
        data = {key.removeprefix("input:"): io[key] for key in io if key.startswith("input:")}
    source, exported, port = ci.load(folder / "model-symbol.json"), scratch / "export.onnx", scratch / "port.onnx"
    source.export(exported, inputs={key: array.shape for key, array in data.items()}, overwrite=True)
    sound = onnx.load(exported)
    scramble(sound, rng)
    onnx.save(sound, port)
    fuse(port, scratch / "fused.onnx")
    for trial, other in ("sound", port), ("fused", scratch / "fused.onnx"):
        found = agreement(source, other, data)
        yield Outcome(name, trial, found.agrees, found.verdict)
    for kind in kinds:
        model = onnx.ModelProto()
        model.CopyFrom(sound)
        if (at_fault := FAULTS[kind](model, rng)) is None:
            continue
        onnx.save(model, port)
        found = agreement(ci.load(exported), port, data)
        is_named = found.first is not None and found.first.other in at_fault
        said = " ".join([found.verdict, *(cause.text for cause in found.causes)])
        yield Outcome(name, kind, is_named, said, [cause.kind for cause in found.causes[:1]] == [kind])


def main(names):
    outcomes = []
    for name in names:
        with TemporaryDirectory() as scratch:
            for outcome in trials(name, Path(scratch)):
                outcomes.append(outcome)
                verdict = "ok" if outcome.is_right and outcome.has_cause else "MISSED"
                print(name, outcome.trial, verdict, outcome.said, flush=True)
    faulty, sound = ([each for each in outcomes if (each.trial in FAULTS) == wanted] for wanted in (True, False))
    named, explained = sum(each.is_right for each in faulty), sum(each.has_cause for each in faulty)
    print(f"Of {len(faulty)} faults, {named} were named, and {explained} had the right kind of cause.")
    print(f"Of {len(sound)} sound pairs, {sum(each.is_right for each in sound)} agreed.")
    return named < LEAST_NAMED * len(faulty) or not all(each.is_right for each in sound)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ZOO))
