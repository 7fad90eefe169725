"""Layers, pooling, normalisation and arithmetic on shapes compute in PyTorch what they do in ONNX Runtime."""

import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest

from tests.support import run_in
from tests.torch_source.building import module_of
from tests.torch_source.operator_cases import Op, f32, fed, floats, graph
from tests.torch_source.test_operators import fault

PADDINGS = [
    *({"auto_pad": mode} for mode in ("VALID", "SAME_UPPER", "SAME_LOWER")),
    *({"pads": pads} for pads in ([1, 1, 1, 1], [0, 1, 2, 0], [2, 0, 0, 1], [2, 2, 2, 2])),
]


def weight(*shape):
    return np.random.default_rng(len(shape)).uniform(0.5, 1.5, shape).astype("float32")


def convolutions():
    x = floats(2, 4, 7, 8)
    for padding, strides, kernel in itertools.product(PADDINGS, ([1, 1], [2, 3]), ((3, 3), (4, 3))):
        yield 11, Op("Conv", x, weight(6, 2, *kernel), weight(6), group=2, strides=strides, **padding)
        yield 11, Op("ConvTranspose", x, weight(4, 3, *kernel), weight(6), group=2, strides=strides, **padding)
    for padding in PADDINGS[3:]:
        yield 7, Op("Conv", x, weight(3, 4, 3, 2), dilations=[2, 3], **padding)
        yield 7, Op("ConvTranspose", x, weight(4, 3, 3, 2), dilations=[2, 3], **padding)
        yield 11, Op("ConvTranspose", x, weight(4, 3, 3, 3), strides=[2, 3], output_padding=[1, 2], **padding)
    for size in ([14, 16], [15, 17], [16, 13]):
        fixed = floats(2, 4, 7, 8, is_fixed=True)
        yield 11, Op("ConvTranspose", fixed, weight(4, 3, 3, 3), strides=[2, 2], output_shape=size)
    for op in ("Conv", "ConvTranspose"):
        yield 11, Op(op, floats(2, 4, 9), weight(4, 4, 3), strides=[2], auto_pad="SAME_UPPER")
        yield 11, Op(op, floats(2, 4, 3, 4, 5), weight(4, 4, 2, 2, 2), pads=[0, 1, 0, 1, 1, 0])
        yield 11, Op(op, x, floats(4, 4, 3, 3, is_fixed=True), weight(4), strides=[2, 2])
    yield 11, Op("Conv", x, weight(3, 4, 1, 1), strides=[2, 3], auto_pad="SAME_UPPER")
    yield 11, Op("Conv", x, Op("Transpose", weight(3, 2, 4, 5), perm=[3, 2, 0, 1]))
    for bias in (weight(6, 1, 1), weight(1, 6, 1, 1), weight(6), weight(1, 1, 6, 1, 1)):
        yield 11, Op("Add", Op("Conv", x, weight(6, 4, 3, 3)), bias)


def pooling():
    x = floats(2, 3, 7, 8)
    for padding, strides, ceil_mode in itertools.product(PADDINGS, ([1, 1], [2, 3], [3, 2]), (0, 1)):
        settings = {"kernel_shape": [3, 4], "strides": strides, "ceil_mode": ceil_mode, **padding}
        yield 12, Op("MaxPool", x, **settings)
        yield 18, Op("LpPool", x, p=3, **settings)
        for counted in (0, 1):
            yield 19, Op("AveragePool", x, count_include_pad=counted, **settings)
    for padding in PADDINGS[3:]:
        yield 12, Op("MaxPool", x, kernel_shape=[3, 3], dilations=[2, 1], strides=[2, 2], ceil_mode=1, **padding)
    yield 12, Op("MaxPool", x, outputs=2, kernel_shape=[3, 2], strides=[2, 2], pads=[1, 0, 1, 0], ceil_mode=1)
    yield 12, Op("MaxPool", floats(2, 3, 9), outputs=2, kernel_shape=[2])
    for op in ("MaxPool", "AveragePool"):
        yield 7, Op(op, floats(2, 3, 9), kernel_shape=[2], pads=[0, 1])
        yield 7, Op(op, floats(2, 3, 4, 5, 6), kernel_shape=[2, 2, 3], strides=[2, 2, 2], auto_pad="SAME_UPPER")
    for op in ("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool"):
        yield 7, Op(op, x)
        yield 7, Op(op, floats(2, 3, 4))


def dense():
    x, matrix = floats(4, 4), weight(4, 4)
    for flipped, alpha, bias in itertools.product((0, 1), (1.0, 0.5), (weight(3), weight(1, 3), weight(4, 1), f32(2))):
        yield 7, Op("Gemm", x, weight(3, 4), bias, transA=flipped, transB=1, alpha=alpha)
        yield 11, Op("Gemm", x, weight(4, 3), bias, transA=flipped, beta=alpha)
    for left, bias in itertools.product((floats(4), floats(2, 3, 4)), (weight(3), weight(1, 3), weight(3, 1))):
        yield 13, Op("Add", bias, Op("MatMul", left, weight(4, 3)))
    yield 13, Op("MatMul", weight(3, 4), x)
    yield 13, Op("Gemm", Op("MatMul", x, matrix), matrix, transB=1)
    yield 13, Op("MatMul", Op("Add", Op("MatMul", x, matrix), weight(4)), matrix)
    yield 13, Op("MatMul", Op("Gather", matrix, fed([[0, -1], [2, 3]])), Op("Transpose", matrix))
    yield 13, Op("MatMul", fed([[1, 2]], "float64"), weight(2, 3).astype("float64"))


def normalisation():
    for shape in ((5, 4), (2, 4, 3), (2, 4, 3, 5), (2, 4, 3, 2, 2)):
        x, scale, bias = floats(*shape), weight(4), -weight(4)
        yield 7, Op("BatchNormalization", x, scale, bias, weight(4) - 1, weight(4), epsilon=0.1, spatial=1)
        yield 15, Op("BatchNormalization", x, fed([1, 2, 3, 4], "float32"), bias, scale, scale)
        yield 9, Op("PRelu", x, weight(4, *[1] * (len(shape) - 2)))
        yield 9, Op("PRelu", x, weight(shape[-1]))
        yield 9, Op("PRelu", x, weight(1))
        yield 17, Op("LayerNormalization", x, weight(shape[-1]), weight(shape[-1]), epsilon=0.1)
        yield 17, Op("LayerNormalization", x, weight(*shape[1:]), axis=1)
        yield 23, Op("RMSNormalization", x, weight(shape[-1]))
        yield 7, Op("LpNormalization", x, p=1, axis=1)
        if len(shape) > 2:
            yield 7, Op("InstanceNormalization", x, scale, bias, epsilon=0.1)
            yield 21, Op("GroupNormalization", x, scale, bias, num_groups=2)
    yield 13, Op("MeanVarianceNormalization", floats(2, 4, 3, 5))
    yield 7, Op("LRN", floats(2, 6, 3, 5), size=3, alpha=0.5, beta=0.6, bias=2.0)
    yield 7, Op("Dropout", floats(2, 3), ratio=0.3)
    yield 13, Op("Dropout", floats(2, 3), f32(0.3))


def idioms():
    """Each as it is usually spelt, and with a change that makes it something else."""
    x = floats(2, 4, 4, is_fixed=True)
    for half in (f32(0.5), f32(0.51), f32([[[[0.5]]]])):
        erf = Op("Add", Op("Erf", Op("Div", x, f32(2**0.5))), f32(1))
        cubic = Op("Add", x, Op("Mul", f32(0.044715), Op("Pow", x, f32(3))))
        tanh = Op("Add", f32(1), Op("Tanh", Op("Mul", f32((2 / np.pi) ** 0.5), cubic)))
        yield 13, Op("Mul", Op("Mul", x, erf), half)
        yield 13, Op("Mul", x, Op("Mul", half, tanh))
        for slope in (weight(4, 1), weight(4)):
            yield 13, Op("Add", Op("Relu", x), Op("Mul", Op("Mul", slope, Op("Sub", x, Op("Abs", x))), half))
    yield 13, Op("Add", Op("Relu", x), Op("Mul", Op("Neg", weight(4, 1)), Op("Relu", Op("Neg", x))))
    yield 13, Op("Add", Op("Max", x, f32(0)), Op("Mul", weight(1), Op("Min", f32(0), x)))
    yield 13, Op("Mul", Op("Sigmoid", x), x)
    yield 13, Op("Mul", Op("Sigmoid", Op("Neg", x)), x)
    for axis, scale in itertools.product((-1, 1), (weight(4), weight(1, 1, 4), weight(4, 1))):
        mean = Op("ReduceMean", x, axes=[axis])
        centred = Op("Sub", x, mean)
        deviation = Op("Sqrt", Op("Add", Op("ReduceMean", Op("Pow", centred, f32(2)), axes=[axis]), f32(0.1)))
        factor = Op("Mul", Op("Reciprocal", deviation), scale)
        yield 11, Op("Add", Op("Mul", Op("Div", centred, deviation), scale), weight(4))
        yield 11, Op("Add", Op("Mul", x, factor), Op("Sub", weight(4), Op("Mul", mean, factor)))


def sizes():
    x = floats(2, 3, 4)
    shape = Op("Shape", x)
    last = Op("Gather", shape, -1)
    for op, number in itertools.product(("Add", "Sub", "Mul", "Div", "Max", "Min"), (1, -3)):
        yield 13, Op(op, shape, number)
        yield 13, Op(op, [number, 7], last)
    yield 13, Op("Reshape", x, Op("Concat", [-1], Op("Unsqueeze", Op("Div", last, 2), [0]), axis=0))
    yield 9, Op("Reshape", x, Op("Concat", Op("Slice", shape, starts=[0], ends=[-2]), [-1], axis=0))
    yield 13, Op("Slice", shape, [-1], [-9], [0], [-1])
    yield 13, Op("Cast", Op("ReduceProd", Op("Slice", shape, [1], [9]), keepdims=0), to=6)
    yield 15, Op("Shape", x, start=1, end=-1)
    yield 13, Op("Add", last, Op("Div", Op("Slice", [7, -7, 9], [0], [2]), 2))


@pytest.mark.judge
def test_pytorch_computes_what_onnx_runtime_does(tmp_path):
    families = convolutions, pooling, dense, normalisation, idioms, sizes
    cases = [graph(*each) for family in families for each in family()]
    modules = [module_of(case.model) for case in cases]
    assert [module.obstacles for module in modules if module.obstacles] == []
    jobs = [
        (module.source, {t.name: t.array() for t in module.tensors}, [case.inputs[name] for name in module.inputs])
        for case, module in zip(cases, modules, strict=True)
    ]
    (tmp_path / "jobs").write_bytes(pickle.dumps(jobs))
    run_in("modern", Path(__file__).with_name("run_operator_cases.py"), tmp_path / "jobs", tmp_path / "results")
    results = pickle.loads((tmp_path / "results").read_bytes())
    faults = ((case.name, fault(got, case)) for case, got in zip(cases, results, strict=True))
    wrong = [f"{name}: {text}" for name, text in faults if text]
    assert not wrong, "\n".join(wrong)
