"""Reads an op layer of Keras 2 as a call of a TensorFlow function. Before 2.4 each stored a raw NodeDef."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..layers.outcome import Entry
from .calls import Call, Untranslatable, decoded

_SAME_NAME = "Abs Exp Log Log1p Sqrt Rsqrt Square Tanh Sigmoid Softplus Sin Cos Floor Erf Reciprocal"
# Each function, and its names for the node's inputs after the first.
_FUNCTIONS = {
    **{op: f"math.{op.lower()}" for op in _SAME_NAME.split()},
    **{op: f"nn.{op.lower()}" for op in ("Relu", "Relu6", "Elu", "Selu", "Softsign", "Softmax")},
    **{op: f"math.{op.lower()} y" for op in ("Add", "Pow", "Maximum", "Minimum", "Greater", "Less", "Equal")},
    **{op: f"math.reduce_{op.lower()} axis" for op in ("Mean", "Sum", "Max", "Min", "Prod")},
    **dict.fromkeys(("MatMul", "BatchMatMul", "BatchMatMulV2"), "linalg.matmul b"),
    "AddV2": "math.add y",
    "Sub": "math.subtract y",
    "Mul": "math.multiply y",
    "RealDiv": "math.truediv y",
    "Neg": "math.negative",
    "BiasAdd": "nn.bias_add bias",
    "LeakyRelu": "nn.leaky_relu",
    "Reshape": "reshape shape",
    "Transpose": "transpose perm",
    "ExpandDims": "expand_dims axis",
    "Squeeze": "squeeze",
    "Tile": "tile multiples",
    "Cast": "cast",
}
_KEYWORDS = {"keep_dims": "keepdims", "squeeze_dims": "axis", "DstT": "dtype"}
_FOLLOW_FROM_INPUTS = {"T", "SrcT", "Tidx", "Tshape", "Tperm", "Tdim", "Tmultiples", "N", "incompatible_shape_error"}
_DTYPES = {"DT_FLOAT": "float32", "DT_DOUBLE": "float64", "DT_HALF": "float16"}


def function_call(entry: Entry, call: Call) -> tuple[str, Call]:
    config = entry["config"]
    if entry["class_name"] != "TensorFlowOpLayer":
        if "function" not in config:
            raise Untranslatable(f"is of the class {entry['class_name']}, which only Keras 2 has")
        return config["function"], call
    op, inputs = config["node_def"]["op"], list(first if isinstance(first := call.args[0], list) else [first])
    for position, constant in sorted((int(key), value) for key, value in (config.get("constants") or {}).items()):
        inputs.insert(position, decoded(constant))
    attributes = {
        _KEYWORDS.get(key, key): _value(value)
        for key, value in config["node_def"].get("attr", {}).items()
        if key not in _FOLLOW_FROM_INPUTS and not key.startswith("_")
    }
    if op == "ConcatV2":
        return "concat", Call([inputs[:-1]], {"axis": inputs[-1]})
    if op == "Pack":
        return "stack", Call([inputs], attributes)
    if op == "StridedSlice" and all(isinstance(each, list) for each in inputs[1:]):
        return "__operators__.getitem", Call(inputs[:1], {"slice_spec": _key(inputs[1:], attributes)})
    if op not in _FUNCTIONS:
        raise Untranslatable(f"is a TensorFlowOpLayer of {op}, for which no operation of Keras 3 is known")
    function, *names = _FUNCTIONS[op].split()
    return function, Call(inputs[:1], attributes | dict(zip(names, inputs[1:], strict=True)))


def _value(attribute: Mapping[str, Any]) -> Any:
    match attribute:
        case {"i": number}:
            return int(number)
        case {"list": {"i": numbers}}:
            return [int(number) for number in numbers]
        case {"type": name}:
            return _DTYPES.get(name, name.removeprefix("DT_").lower())
        case {"s": "TkhXQw=="}:  # protobuf's JSON has bytes in base 64
            return "NHWC"
    return next(iter(attribute.values()), None) or None


def _key(bounds: Sequence[Sequence[int]], masks: Mapping[str, int]) -> list[Any]:
    key: list[Any] = []
    for axis, (begin, end, stride) in enumerate(zip(*bounds, strict=True)):
        flags = {
            name.removesuffix("_mask") for name, mask in masks.items() if name[-5:] == "_mask" and mask >> axis & 1
        }
        whole = slice(None if "begin" in flags else begin, None if "end" in flags else end, stride)
        key.append(
            ... if "ellipsis" in flags else None if "new_axis" in flags else begin if "shrink_axis" in flags else whole
        )
    return key
