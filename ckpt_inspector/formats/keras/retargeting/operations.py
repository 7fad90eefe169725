"""Arithmetic on tensors: layers that name a TensorFlow function in Keras 2, and operations in Keras 3."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..layers.outcome import Entry
from .calls import Call, Link, Untranslatable, decoded, links_in, node_for_2, node_for_3

OP_LAYERS = ("TFOpLambda", "SlicingOpLambda", "TensorFlowOpLayer", "InstanceMethod", "InstanceProperty", "ClassMethod")
_GET_ITEM = "__operators__.getitem"


@dataclass(frozen=True)
class Pair:
    """An operation of Keras 3, and the TensorFlow functions that compute the same. The first of each is written."""

    classes: Sequence[str]
    functions: Sequence[str]
    operands: Sequence[str] = ()  # TensorFlow's names for the tensors after the first
    settings: Mapping[str, tuple[str, Any]] = field(default_factory=dict)  # by its name: Keras's name, and its default
    only: Mapping[str, Any] = field(default_factory=dict)  # other arguments, each with the one value that is carried
    module: str = "numpy"


def _pair(classes: str, functions: str, *operands: str, module: str = "numpy", only: Any = (), **settings: Any) -> Pair:
    return Pair(classes.split(), functions.split(), operands, settings, dict(only), module)


_REDUCED = {"axis": ("axis", None), "keepdims": ("keepdims", False)}
_AS_STORED = dict.fromkeys(
    ("transpose_a", "transpose_b", "adjoint_a", "adjoint_b", "a_is_sparse", "b_is_sparse"), False
)
_PAIRS = (
    _pair("Add", "math.add __operators__.add", "y"),
    _pair("Add", "nn.bias_add", "bias", only={"data_format": "NHWC"}),
    _pair("Subtract", "math.subtract", "y"),
    _pair("Multiply", "math.multiply", "y"),
    _pair("TrueDivide Divide", "math.truediv math.divide realdiv", "y"),
    _pair("Power", "math.pow", "y"),
    _pair("Maximum", "math.maximum", "y"),
    _pair("Minimum", "math.minimum", "y"),
    _pair("Equal", "math.equal __operators__.eq", "y"),
    _pair("NotEqual", "math.not_equal __operators__.ne", "y"),
    _pair("Greater", "math.greater", "y"),
    _pair("GreaterEqual", "math.greater_equal", "y"),
    _pair("Less", "math.less", "y"),
    _pair("LessEqual", "math.less_equal", "y"),
    _pair("LogicalAnd", "math.logical_and", "y"),
    _pair("LogicalOr", "math.logical_or", "y"),
    _pair("Where", "where", "x", "y"),
    _pair("Matmul", "linalg.matmul", "b", only=_AS_STORED),
    _pair("Absolute Abs", "math.abs"),
    *(
        _pair(name, f"math.{name.lower()}")
        for name in ("Negative", "Exp", "Log", "Log1p", "Sqrt", "Square", "Tanh", "Sin", "Cos", "Floor", "Reciprocal")
    ),
    *(_pair(name, f"math.{name.lower()}", module="math") for name in ("Rsqrt", "Erf")),
    *(_pair(name, f"math.{name.lower()}", module="nn") for name in ("Sigmoid", "Softplus")),
    *(_pair(name, f"nn.{name.lower()}", module="nn") for name in ("Relu", "Relu6", "Selu", "Softsign")),
    _pair("Elu", "nn.elu", module="nn", only={"alpha": 1}),
    _pair("Silu", "nn.silu", module="nn", only={"beta": 1}),
    _pair("Gelu", "nn.gelu", module="nn", approximate=("approximate", False)),
    _pair("LeakyRelu", "nn.leaky_relu", module="nn", alpha=("negative_slope", 0.2)),
    _pair("Softmax", "nn.softmax", module="nn", axis=("axis", -1)),
    _pair("LogSoftmax", "nn.log_softmax", module="nn", axis=("axis", -1)),
    *(
        Pair([name], [f"math.reduce_{name.lower()}"], settings=_REDUCED)
        for name in ("Mean", "Sum", "Max", "Min", "Prod", "Std", "Any", "All")
    ),
    _pair("Clip", "clip_by_value", clip_value_min=("x_min", None), clip_value_max=("x_max", None)),
    _pair("Cast", "cast", module="core", dtype=("dtype", None)),
    _pair("Reshape", "reshape", shape=("newshape", None)),
    _pair("Transpose", "transpose", perm=("axes", None), only={"conjugate": False}),
    _pair("ExpandDims", "expand_dims", axis=("axis", None)),
    _pair("Squeeze", "squeeze", axis=("axis", None)),
    _pair("Concatenate", "concat", axis=("axis", 0)),
    _pair("Stack", "stack", axis=("axis", 0)),
    _pair("Tile", "tile", multiples=("repeats", None)),
    _pair("Split", "split", num_or_size_splits=("indices_or_sections", None), axis=("axis", 0)),
    _pair("GetItem", _GET_ITEM, "slice_spec"),
)
_BY_FUNCTION = {function: pair for pair in _PAIRS for function in pair.functions}
_BY_CLASS = {name: pair for pair in reversed(_PAIRS) for name in pair.classes}


class Step(NamedTuple):
    kind: str
    settings: Mapping[str, Any]
    operands: Sequence[Any]


def is_bare_operation(entry: Entry) -> bool:
    """In an `.h5`, Keras 3 leaves out the module, and so only the lack of `trainable` tells `+` from the layer Add."""
    is_bare = "module" not in entry and isinstance(entry["config"], dict) and "trainable" not in entry["config"]
    return is_bare and entry["class_name"] in _BY_CLASS


def with_module(entry: Entry) -> Entry:
    kind = entry["class_name"]
    return entry | {"module": f"keras.src.ops.{_BY_CLASS[kind].module}", "registered_name": kind}


def operations_for(name: str, function: str, call: Call, *, archive: bool) -> list[Entry]:
    """What computes this call of a TensorFlow function in Keras 3. The last is called `name`."""
    steps, entries = _steps(function, call, archive), list[Entry]()
    for position, (kind, settings, operands) in enumerate(steps, 1):
        own = name if position == len(steps) else f"{name}.step_{position}"
        node = node_for_3(Call([Link(entries[-1]["name"]), *operands] if entries else operands))
        entry = {"class_name": kind, "config": {"name": own, **settings}, "name": own, "inbound_nodes": [node]}
        entries.append(with_module(entry))
    return entries


def _steps(function: str, call: Call, archive: bool) -> list[Step]:
    given = {key: value for key, value in call.kwargs.items() if key != "name" and value is not None}
    if function == "math.l2_normalize" and given.keys() <= {"axis", "epsilon"} and isinstance(given.get("axis"), int):
        squares = [Step("Square", {}, call.args), Step("Sum", {"axis": given["axis"], "keepdims": True}, [])]
        scale = [Step("Maximum", {}, [given.get("epsilon", 1e-12)]), Step("Rsqrt", {}, [])]
        return [*squares, *scale, Step("Multiply", {}, call.args)]
    if not (pair := _BY_FUNCTION.get(function.removeprefix("compat.v1."))):
        raise Untranslatable(f"calls tf.{function}, for which no operation of Keras 3 is known")
    if function == _GET_ITEM:
        return _slicing(call.args[0], given.get("slice_spec"), archive)
    operands = [*call.args, *(given.pop(name, None) for name in pair.operands)]
    settings = {own: given.pop(name, default) for name, (own, default) in pair.settings.items()}
    if None in operands or any(links_in(settings)):
        raise Untranslatable(f"calls tf.{function} with arguments that are only known as the model runs")
    if others := [key for key, value in given.items() if pair.only.get(key, False) != value]:
        raise Untranslatable(f"calls tf.{function} with `{others[0]}`, which Keras 3's operation lacks")
    if isinstance(sizes := settings.get("indices_or_sections"), list):
        if any(size < 0 for size in sizes[:-1]):
            raise Untranslatable("calls tf.split with a size that is left open")
        settings["indices_or_sections"] = [sum(sizes[:end]) for end in range(1, len(sizes))]
    return [Step(pair.classes[0], settings, [_as_array(each) for each in operands])]


def _as_array(operand: Any) -> Any:
    if not isinstance(operand, list) or any(links_in(operand)):
        return operand
    dtype = {"b": "bool", "i": "int32"}.get(np.asarray(operand).dtype.kind, "float32")
    return {"class_name": "__numpy__", "config": {"value": operand, "dtype": dtype}}


def _slicing(tensor: Any, key: Any, archive: bool) -> list[Step]:
    parts = _static_key(key)
    if parts[-1:] == [...]:
        parts = parts[:-1]
    if archive or ... not in parts:
        return [Step("GetItem", {}, [tensor, parts])]
    # Keras 3 cannot read an ellipsis from an .h5. With the axes reversed, those behind it come first.
    before, behind = parts[: parts.index(...)], parts[parts.index(...) + 1 :]
    turn = Step("Transpose", {"axes": None}, [])
    start = [Step("GetItem", {}, [tensor, before]), turn] if before else [turn._replace(operands=[tensor])]
    return [*start, Step("GetItem", {}, [behind[::-1]]), turn]


def _static_key(key: Any) -> list[Any]:
    parts = key if isinstance(key, list) else [key]
    bounds = [[part.start, part.stop, part.step] if isinstance(part, slice) else [part] for part in parts]
    if not all(each is None or each is ... or isinstance(each, int) for group in bounds for each in group):
        raise Untranslatable("takes a slice whose bounds are only known as the model runs")
    return parts


def op_layer_for(name: str, entry: Entry, call: Call, *, archive: bool) -> Entry:
    """The layer that computes an operation of Keras 3 in Keras 2."""
    kind = entry["class_name"]
    if not (pair := _BY_CLASS.get(kind)):
        raise Untranslatable(f"is the operation {kind}, for which no function of TensorFlow is known")
    given = {key: value for key, value in decoded(entry["config"]).items() if key != "name" and value is not None}
    keywords = {theirs: given.pop(own, default) for theirs, (own, default) in pair.settings.items()}
    others = [*(key for key, value in given.items() if pair.only.get(key, False) != value), *call.kwargs]
    if others or len(call.args) != 1 + len(pair.operands):
        raise Untranslatable(f"is the operation {kind} with arguments that tf.{pair.functions[0]} lacks")
    operands = list(call.args)
    if kind == "GetItem":
        operands[1] = _static_key(operands[1])
        if archive and ... in operands[1]:
            raise Untranslatable("takes a slice with an ellipsis, which Keras 2 cannot read from a .keras")
    elif len(types := {link.dtype for link in links_in(operands[kind == "Where" :])}) > 1:
        raise Untranslatable(f"mixes {' and '.join(sorted(types))}, which TensorFlow does not promote")
    elif any("float" in each for each in types):
        operands = [float(each) if type(each) is int else each for each in operands]
    if isinstance(cuts := keywords.get("num_or_size_splits"), list):
        keywords["num_or_size_splits"] = [*(b - a for a, b in zip([0, *cuts], cuts, strict=False)), -1]
    call = Call(operands[:1], dict(zip(pair.operands, operands[1:], strict=True)) | keywords)
    layer_class = "SlicingOpLambda" if kind == "GetItem" else "TFOpLambda"
    return ({"module": "keras.src.layers.core.tf_op_layer", "registered_name": layer_class} if archive else {}) | {
        "class_name": layer_class,
        "config": {"name": name, "trainable": True, "dtype": "float32", "function": pair.functions[0]},
        "name": name,
        "inbound_nodes": [node_for_2(call, is_operation=True)],
    }
