"""Small ONNX graphs with inputs: ONNX's own node tests, and the corners and old opsets that those leave out."""

import importlib.util
import itertools
import warnings
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.backend.test.case import node as node_tests

MODULES = """expm1 log1p
abs acos acosh add and_ argmax argmin asin asinh atan atanh bitshift bitwiseand bitwisenot bitwiseor
bitwisexor cast castlike ceil celu clip compress concat constantofshape cos cosh cumsum depthtospace det div einsum
elu equal erf exp expand eyelike flatten floor gather gatherelements gathernd gelu greater greater_or_equal gridsample
hardmax hardsigmoid hardswish identity isinf isnan leakyrelu less less_or_equal log logsoftmax matmul max mean min
mish mod mul neg nonmaxsuppression nonzero not_ onehot or_ pad pow rangeop reciprocal reduce_log_sum
reduce_log_sum_exp reducel1 reducel2 reducemax reducemean reducemin reduceprod reducesum reducesumsquare relu reshape
resize reversesequence round scatter scatterelements scatternd selu shape shrink sigmoid sign sin sinh size slice
softmax softplus softsign spacetodepth split sqrt squeeze sub sum swish tan tanh thresholdedrelu tile topk transpose
trilu unique unsqueeze upsample where xor roialign quantizelinear dequantizelinear dynamicquantizelinear"""
NEWER_MODULES = {"expm1", "log1p", "greater_or_equal", "less_or_equal"}  # which onnx 1.22 lacks

# The position of the first input that says how to compute. Models mostly store these, and the node tests feed them.
FIRST_SETTING = {
    **dict.fromkeys(["ConstantOfShape", "Range"], 0),
    **dict.fromkeys(["Clip", "CumSum", "Expand", "Gather", "OneHot", "Pad", "Pow", "Reshape", "Resize", "Slice"], 1),
    **dict.fromkeys(["Split", "Squeeze", "Tile", "TopK", "Trilu", "Unsqueeze", "Upsample"], 1),
    **dict.fromkeys(["QuantizeLinear", "DequantizeLinear"], 1),
    "NonMaxSuppression": 2,
}


class Case(NamedTuple):
    name: str
    model: onnx.ModelProto
    inputs: dict[str, np.ndarray]
    expected: list[np.ndarray] | None = None  # by ONNX's reference, for what ONNX Runtime does not run


def node_cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they divide by zero on purpose
        for module in MODULES.split():
            if module not in NEWER_MODULES or importlib.util.find_spec(f"{node_tests.__name__}.{module}"):
                importlib.import_module(f"{node_tests.__name__}.{module}")
    for test in node_tests._NodeTestCases:  # collecting them all, as the public function does, takes much longer
        given, expected = ([as_array(value) for value in values] for values in test.data_sets[0])
        if "expanded" in test.name or any(array is None for array in given + expected):
            continue
        inputs = {value.name: array for value, array in zip(test.model.graph.input, given, strict=True)}
        case = Case(test.name, test.model, inputs, expected)
        yield case
        node = test.model.graph.node[0]
        first = 1 if node.op_type.startswith("Reduce") else FIRST_SETTING.get(node.op_type, len(node.input))
        if settings := set(node.input[first:]) & set(inputs):
            yield stored(case, settings)


def as_array(value):
    array = numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value
    is_plain = isinstance(array, np.ndarray | np.generic) and array.dtype.kind in "biuf" and array.dtype.isbuiltin == 1
    return np.asarray(array) if is_plain else None


def stored(case, names):
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    del model.graph.input[:]
    model.graph.input.extend(value for value in case.model.graph.input if value.name not in names)
    model.graph.initializer.extend(numpy_helper.from_array(case.inputs[name], name) for name in sorted(names))
    inputs = {name: array for name, array in case.inputs.items() if name not in names}
    return Case(f"{case.name}_stored", model, inputs, case.expected)


class Fed(NamedTuple):
    """An input of the graph. Its sizes are left open, unless `is_fixed`."""

    array: np.ndarray
    is_fixed: bool = False


def floats(*shape, is_fixed=False):
    return Fed(np.random.default_rng(sum(shape)).normal(size=shape).astype("float32"), is_fixed)


def fed(values, dtype="int64"):
    return Fed(np.array(values, dtype), is_fixed=True)


def f32(values):
    return np.array(values, "float32")


class Op:
    """A node whose arguments are inputs (`Fed`), other nodes, None, or else constants."""

    def __init__(self, op, *arguments, outputs=1, **attributes):
        self.op, self.arguments, self.outputs, self.attributes = op, arguments, outputs, attributes


def graph(opset, last):
    nodes, inputs, declared, constants, names = [], {}, [], [], {}

    def named(item):
        if item is None:
            return ""
        if id(item) in names:
            return names[id(item)]
        name = names[id(item)] = f"v{len(names)}"
        if isinstance(item, Op):
            outputs = [name, *(f"{name}_{index}" for index in range(1, item.outputs))]
            nodes.append(helper.make_node(item.op, list(map(named, item.arguments)), outputs, **item.attributes))
        elif isinstance(item, Fed):
            inputs[name] = item.array
            shape = item.array.shape if item.is_fixed else [f"{name}_{axis}" for axis in range(item.array.ndim)]
            declared.append(
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(item.array.dtype), shape)
            )
        else:
            constants.append(numpy_helper.from_array(np.asarray(item), name))
        return name

    named(last)
    outputs = [onnx.ValueInfoProto(name=name) for name in nodes[-1].output]
    body = helper.make_graph(nodes, "case", declared, outputs, constants)
    model = helper.make_model(body, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)
    settings = " ".join(f"{name}={value}" for name, value in last.attributes.items())
    return Case(f"{last.op}-{opset} {settings}", onnx.shape_inference.infer_shapes(model), inputs)


def arithmetic():
    a, b = fed([7, -7, 7, -7, 0, 6]), fed([2, 2, -2, -2, 3, -3])
    x = floats(2, 3, 4)
    for op, settings in [("Div", {}), ("Mod", {}), ("Mod", {"fmod": 1}), ("Max", {}), ("Min", {}), ("Less", {})]:
        for left, right in [(a, b), (a, -2), (-7, b)]:
            yield 13, Op(op, left, right, **settings)
    yield 13, Op("Not", Op("Less", a, b))
    for op in ["Add", "Sub", "Mul", "Div", "Pow", "Max", "Min", "Greater", "Equal", "Sum", "Mean"]:
        yield 13, Op(op, f32(2), x)
        yield 13, Op(op, x, f32(-2))
        yield 13, Op(op, x, f32([[[[2]]]]))
    yield 13, Op("Sub", x, Op("Sub", x, Op("Neg", Op("Add", x, x))))
    yield 13, Op("Pow", Op("Neg", x), f32(2))
    yield 13, Op("Pow", f32(-2), fed([1, 2, 3], "float32"))
    yield 13, Op("Pow", fed([1, 2, 3]), f32(0.5))
    yield 13, Op("Where", Op("Less", x, f32(0)), f32(-np.inf), f32(1))
    yield 13, Op("Where", Op("Less", a, b), np.int32(1), np.int32(2))
    yield 13, Op("Where", Op("Less", a, b), np.float64(0.1), np.float64(2))
    yield 13, Op("And", Op("Less", a, b), Op("Not", Op("Equal", a, 7)))
    yield 13, Op("Cast", Op("Mul", x, f32(3)), to=onnx.TensorProto.INT32)
    yield 13, Op("Cast", a, to=onnx.TensorProto.BOOL)
    yield 7, Op("Clip", x, min=-0.5)
    yield 7, Op("Clip", x, min=0.0, max=6.0)
    yield 13, Op("Clip", x, floats(), f32(0.5))
    yield 13, Op("Softplus", fed([-100, 0, 15, 25, 100], "float32"))
    yield 13, Op("Sign", fed([-2, 0, 3], "float32"))
    yield 13, Op("MatMul", fed([[1, 2]], "int32"), fed([[3], [4]], "int32"))
    for opset, op, axis in itertools.product([7, 11, 13], ["Softmax", "LogSoftmax", "Hardmax"], [None, 0, 2]):
        yield opset, Op(op, x, axis=axis)


def reductions():
    x, whole = floats(2, 3, 4), fed([[-7, 2, 1], [4, 4, -1]], "int32")
    kinds = ["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp"]
    for kind, axes, keepdims in itertools.product(kinds, [None, [0, -1]], [0, 1]):
        yield 11, Op(f"Reduce{kind}", x, axes=axes, keepdims=keepdims)
    for kind in kinds[:-1]:
        yield 18, Op(f"Reduce{kind}", whole, [1], keepdims=0)
        yield 18, Op(f"Reduce{kind}", x, noop_with_empty_axes=1)
    for last in (0, 1):
        yield 13, Op("ArgMax", whole, axis=1, select_last_index=last)
        yield 13, Op("TopK", whole, [2], largest=last, outputs=2)
        yield 14, Op("CumSum", whole, 1, exclusive=1, reverse=last)
    yield 7, Op("TopK", x, k=2, axis=1, outputs=2)


def shapes():
    x = floats(2, 3, 4)
    shape = Op("Shape", x)
    batch = Op("Gather", shape, 0)
    yield 13, Op("Reshape", x, [0, -1])
    yield 13, Op("Reshape", x, Op("Concat", Op("Unsqueeze", batch, [0]), [-1], axis=0))
    yield 13, Op("Reshape", x, Op("Concat", Op("Mul", Op("Slice", shape, [0], [2]), [2, 1]), [-1], axis=0))
    yield 13, Op("Reshape", x, Op("Slice", shape, [-1], [-9], [0], [-1]))
    yield 13, Op("Reshape", fed([3]), np.array([], "int64"))
    yield 13, Op("Div", Op("Sub", shape, 9), 2)
    yield 13, Op("Div", Op("Sub", batch, 9), 2)
    yield 13, Op("Mod", Op("Sub", batch, 9), 4, fmod=1)
    yield 13, Op("Div", x, Op("Sqrt", Op("Cast", batch, to=onnx.TensorProto.FLOAT)))
    yield 13, Op("Cast", shape, to=onnx.TensorProto.INT32)
    yield 13, Op("ReduceProd", shape, keepdims=0)
    yield 13, Op("Where", Op("Equal", shape, 3), [1, 1, 1], shape)
    yield 13, Op("Gather", shape, [2, -3])
    yield 13, Op("Range", 0, batch, 1)
    yield 13, Op("Range", batch, 0, 1)
    yield 13, Op("Expand", floats(3, 1), shape)
    yield 13, Op("Expand", x, [1, 1])
    yield 13, Op("ConstantOfShape", shape)
    yield 13, Op("Tile", x, shape)
    yield 7, Op("Unsqueeze", x, axes=[4, 0])
    yield 11, Op("Unsqueeze", x, axes=[-1, 1, -3])
    yield 7, Op("Squeeze", floats(1, 3, 1), axes=[0, 2])
    yield 13, Op("Squeeze", floats(1, 3, 1, is_fixed=True))
    yield 7, Op("Split", x, axis=2, split=[1, 3], outputs=2)
    yield 7, Op("Split", x, axis=2, outputs=2)
    yield 7, Op("Split", x, axis=2)
    yield 18, Op("Split", floats(7), num_outputs=3, outputs=3)
    for axis in range(4):
        yield 7, Op("Flatten", x, axis=axis)
    for mode in ["DCR", "CRD"]:
        yield 13, Op("DepthToSpace", floats(2, 8, 2, 3), blocksize=2, mode=mode)
    yield 13, Op("SpaceToDepth", floats(2, 3, 4, 6), blocksize=2)


def indexing():
    x = floats(2, 3, 4)
    ends = [-(2**63), -9, -2, 0, 3, 2**62, 2**63 - 1]
    for start, end, step in itertools.product([-9, -1, 1, 9], ends, [2, -1, -2]):
        yield 13, Op("Slice", floats(2, 5), [start], [end], [-1], [step])
    yield 7, Op("Slice", x, starts=[1, -3], ends=[9, -1], axes=[0, 2])
    yield 13, Op("Slice", x, [0], Op("Slice", Op("Shape", x), [0], [1]), [2])
    for axis, indices in itertools.product([0, 1, -1], [-1, [1, -2], fed([[0, -1]], "int32"), fed(1)]):
        yield 13, Op("Gather", x, indices, axis=axis)
    yield 13, Op("GatherElements", x, fed([[[-1, 0]]], "int32"), axis=2)
    yield 13, Op("GatherND", x, fed([[[-1], [0]], [[1], [2]]]), batch_dims=1)
    yield 13, Op("GatherND", x, fed([[[1], [0], [3]], [[1], [2], [-1]]]), batch_dims=2)
    for reduction in ["add", "mul", "max", "min"]:
        yield 18, Op("ScatterND", x, fed([[0, -1], [0, 2], [1, 0]]), floats(3, 4), reduction=reduction)
    yield 11, Op("OneHot", fed([[0, -1, 3, -4]]), 3, f32([0.5, 2]), axis=1)
    yield 9, Op("OneHot", fed([0, 2, 5]), [3], f32([0, 1]))
    yield 10, Op("ReverseSequence", x, fed([1, 3]), batch_axis=0, time_axis=1)


def padding():
    x = floats(2, 3, 4, 5)
    amounts = [[0, 0, 1, 2, 0, 0, 2, 1], [0, 1, 2, 0, 0, 2, 1, 0], [1, 0, 0, 1, 0, 0, 0, 0], [0, 0, 0, -1, 0, 0, 0, 2]]
    for mode, pads in itertools.product(["constant", "reflect", "edge", "wrap"], amounts):
        yield 19, Op("Pad", x, pads, mode=mode)
    yield 7, Op("Pad", x, pads=amounts[0], value=1.5)
    yield 18, Op("Pad", x, [1, 2], f32(-np.inf), [-3])


def resizing():
    x = floats(1, 2, 5, 6)
    placements = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "half_pixel_symmetric"]
    roundings = ["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]
    modes = [{"mode": "linear"}, {"mode": "cubic"}, *({"nearest_mode": rounding} for rounding in roundings)]
    targets = [[f32([1, 1, 2, 3])], [f32([1, 1, 0.7, 1.7])], [None, [1, 2, 1, 14]], [None, [1, 2, 15, 4]]]
    for placement, mode, target in itertools.product(placements, modes, targets):
        yield 19, Op("Resize", x, None, *target, coordinate_transformation_mode=placement, **mode)
    for mode in ["nearest", "linear"]:
        yield 7, Op("Upsample", x, scales=[1.0, 1.0, 2.0, 1.5], mode=mode)
        yield 9, Op("Upsample", x, f32([1, 1, 2, 2]), mode=mode)
        yield 10, Op("Resize", x, f32([1, 1, 0.6, 2.5]), mode=mode)
        yield 13, Op("Resize", x, None, f32([1, 2, 2, 1]), mode=mode)
        yield 13, Op("Resize", x, None, None, Op("Mul", Op("Shape", x), [1, 1, 2, 2]), mode=mode)
        yield 11, Op("Resize", floats(1, 2, 5, 6, is_fixed=True), f32([]), f32([]), [1, 2, 10, 12], mode=mode)
    nearest = {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": "floor"}
    yield 11, Op("Resize", x, f32([]), f32([]), [1, 2, 8, 4], **nearest)


def regions():
    x = floats(2, 3, 8, 9)
    boxes = [[0, 0, 8, 7], [1, 3, 5, 5], [-5, -3, 30, 4.5], [4, 4, 2, 2], [40, 40, 50, 50]]
    for scale in [1.0, 0.5]:
        rows = fed([[index % 2, *box] for index, box in enumerate(boxes)], "float32")
        yield 13, Op("MaxRoiPool", x, rows, pooled_shape=[3, 2], spatial_scale=scale)
        for opset, samples in itertools.product([10, 16], [0, 2]):
            settings = {"output_height": 3, "output_width": 2, "sampling_ratio": samples, "spatial_scale": scale}
            yield opset, Op("RoiAlign", x, fed(boxes, "float32"), fed([0, 1, 0, 1, 0]), **settings)


def corner_cases():
    for family in (arithmetic, reductions, shapes, indexing, padding, resizing, regions):
        for index, (opset, last) in enumerate(family()):
            case = graph(opset, last)
            yield case._replace(name=f"{family.__name__} {index}: {case.name}")
