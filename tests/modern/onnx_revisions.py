"""A model of one node for each revision of an operator that the lowering has to undo, or to refuse."""

import numpy as np
from onnx import helper, numpy_helper

_RANDOM = np.random.default_rng(0)


def floats(*shape):
    return _RANDOM.normal(size=shape).astype("f4")


def ints(*values):
    return np.array(values, "i8")


IMAGE, SEQUENCE, HEADS = floats(2, 4, 5, 6), floats(2, 5, 8), floats(2, 2, 5, 4)


def one_node(op, opset, x, *constants, outputs=1, free=False, **attributes):
    """With its input. A constant of None is an input that is left out. `free` leaves the input's sizes open."""
    names = ["" if each is None else f"c{k}" for k, each in enumerate(constants)]
    results = [f"y{k}" for k in range(outputs)]
    shape = [f"d{k}" for k in range(x.ndim)] if free else x.shape
    graph = helper.make_graph(
        [helper.make_node(op, ["x", *names], results, "it", **attributes)],
        "g",
        [helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), shape)],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [numpy_helper.from_array(np.asarray(c), name) for name, c in zip(names, constants, strict=True) if name],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=11), x


LOWERED = {
    "gelu": one_node("Gelu", 20, SEQUENCE),
    "gelu tanh": one_node("Gelu", 20, SEQUENCE, approximate="tanh"),
    "layer norm": one_node("LayerNormalization", 17, SEQUENCE, floats(8), floats(8), outputs=3),
    "layer norm far from zero": one_node("LayerNormalization", 20, SEQUENCE + 30, floats(5, 8), axis=1),
    "rms norm": one_node("RMSNormalization", 23, SEQUENCE, floats(8), epsilon=0.1),
    "group norm": one_node("GroupNormalization", 21, IMAGE, floats(4), floats(4), num_groups=2),
    "mish": one_node("Mish", 22, SEQUENCE),
    "swish": one_node("Swish", 24, SEQUENCE, alpha=0.5),
    "attention": one_node("Attention", 23, HEADS, floats(*HEADS.shape), floats(*HEADS.shape), is_causal=1),
    "rotary": one_node("RotaryEmbedding", 23, HEADS, floats(2, 5, 2), floats(2, 5, 2)),
    "affine grid": one_node("AffineGrid", 20, floats(2, 2, 3), ints(2, 1, 4, 5)),
    "affine volume": one_node("AffineGrid", 20, floats(2, 3, 4), ints(2, 1, 3, 4, 5), align_corners=1),
    "crop": one_node("CenterCropPad", 18, SEQUENCE, ints(3, 11), axes=[1, 2]),
    "uneven split": one_node("Split", 18, SEQUENCE, outputs=3, num_outputs=3, axis=-1),
    "split of a free size": one_node("Split", 18, SEQUENCE, outputs=3, free=True, num_outputs=3, axis=-1),
    "mean": one_node("ReduceMean", 18, IMAGE, ints(1, -1), keepdims=0),
    "max of all": one_node("ReduceMax", 20, IMAGE),
    "max of none": one_node("ReduceMax", 20, IMAGE, noop_with_empty_axes=1),
    "pad with axes": one_node("Pad", 21, IMAGE, ints(1, 2, 3, 0), np.float32(7), ints(-1, 1)),
    "pad that wraps": one_node("Pad", 19, IMAGE, ints(1, 2, 3, 0), None, ints(-1, 1), free=True, mode="wrap"),
    "resize by scales": one_node("Resize", 19, IMAGE, None, np.float32([2, 3]), axes=[3, 2], mode="linear"),
    "resize to sizes": one_node("Resize", 18, IMAGE, None, None, ints(7, 9), axes=[2, 3], antialias=0),
    "average pool": one_node("AveragePool", 22, IMAGE, kernel_shape=[2, 2], dilations=[1, 1]),
    "max pool": one_node("MaxPool", 22, IMAGE, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1),
    "cast": one_node("Cast", 24, SEQUENCE, to=6, saturate=1),
    "reshape": one_node("Reshape", 25, SEQUENCE, ints(0, -1)),
    "shape": one_node("Shape", 21, SEQUENCE, start=1),
    "identity": one_node("Identity", 25, SEQUENCE),
    "quantise": one_node("QuantizeLinear", 21, SEQUENCE, np.float32(0.1), output_dtype=3),
}
# These came after opset 15, so they go no further back than to 19.
LOWERED_TO_19 = {
    "grid sample": one_node("GridSample", 22, IMAGE, floats(2, 3, 3, 2), mode="cubic"),
    "dft": one_node("DFT", 20, floats(2, 4, 8, 1)),
}
REFUSED = {
    "RegexFullMatch": one_node("RegexFullMatch", 20, np.array(["a"], object), pattern="a"),
    "Resize with antialias 1": one_node("Resize", 18, IMAGE, None, None, ints(2, 4, 2, 2), mode="linear", antialias=1),
    "AveragePool with dilations": one_node("AveragePool", 19, IMAGE, kernel_shape=[2, 2], dilations=[2, 2]),
    "MaxPool with ceil_mode": one_node("MaxPool", 22, IMAGE, kernel_shape=[1, 1], strides=[2, 2], ceil_mode=1),
    "RoiAlign with coordinate_transformation_mode": one_node("RoiAlign", 16, IMAGE, floats(1, 4), ints(0)),
    "ScatterND with reduction max": one_node("ScatterND", 18, floats(3), ints([0]), floats(1), reduction="max"),
    "Cast of tensor(float8e4m3fn)": one_node("Cast", 19, SEQUENCE, to=17),
    "ReduceMax of tensor(bool)": one_node("ReduceMax", 20, SEQUENCE > 0),
}
