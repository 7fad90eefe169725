"""Operators between two convolutions, through which the transposes of the layout sink."""

from . import Case, Fed, Seeded, Several

X = Seeded(2, 3, 4, 2, open=(0, 1, 2))


def stored(*shape, **how):
    return Seeded(*shape, stored=True, **how)


def conv(x, channels=2, kernel=None):
    return Case("Conv2D", x, kernel or stored(1, 1, channels, 2), strides=[1, 1, 1, 1], padding="SAME")


def normalised(x, mean, variance, scale, offset):
    """As `tf.nn.batch_normalization` spells it."""
    factor = Case("Mul", Case("Rsqrt", Case("AddV2", variance, 0.01)), scale)
    return Case("AddV2", Case("Mul", x, factor), Case("Sub", offset, Case("Mul", mean, factor)))


def batch_norm(x, *shape):
    return normalised(x, stored(*shape), stored(*shape, within=(0.1, 2)), stored(*shape), stored(*shape))


def layer_norm(x, axis, width):
    mean = Case("Mean", x, [axis], keep_dims=True)
    variance = Case("Mean", Case("SquaredDifference", x, mean), [axis], keep_dims=True)
    return normalised(x, mean, variance, stored(width), stored(width))


def keras3_layer_norm(x, width, axis=-1):
    def mean(value):
        return Case("Mean", value, [axis], keep_dims=True)

    centre = mean(x)
    shifted = Case("Sub", x, Case("StopGradient", centre))
    variance = Case("Maximum", Case("Sub", mean(Case("Square", shifted)), Case("Square", mean(shifted))), 0.0)
    factor = Case("Mul", Case("Rsqrt", Case("AddV2", variance, 0.01)), stored(width))
    return Case("AddV2", Case("Mul", Case("Sub", x, centre), factor), stored(width))


def keras2_layer_norm(x, width, scale=1.0):
    image = Case("Reshape", x, [1, -1, width, 1])
    rows = Case("StridedSlice", Case("Shape", image), [1], [2], [1])
    neutral = Case("Fill", rows, scale), Case("Fill", rows, 0.0)
    normal = Case("FusedBatchNormV3", image, *neutral, *neutral, epsilon=0.01, data_format="NCHW")
    return Case("AddV2", Case("Mul", Case("Reshape", normal, Case("Shape", x)), stored(width)), stored(width))


def tensordot(x, *sizes):
    rows = Case("MatMul", Case("Reshape", x, [-1, 2]), stored(2, 3))
    return Case("BiasAdd", Case("Reshape", rows, [*sizes, 3]), stored(3))


def spatial_sizes(x):
    return Case("StridedSlice", Case("Shape", x), [1], [3], [1])


def doubled(x, more, padding):
    sizes = Case("AddV2", Case("Mul", spatial_sizes(x), 2), more)
    return Case("Conv2DBackpropInput", sizes, stored(3, 3, 2, 2), x, strides=[1, 2, 2, 1], padding=padding)


def dilated(x):
    """As `tf.nn.atrous_conv2d` spells SAME."""
    filling = Case("FloorMod", Case("Sub", 2, Case("FloorMod", spatial_sizes(x), 2)), 2)
    crops = Case("Pack", Several([0, 0], filling), axis=1)
    blocks = Case("SpaceToBatchND", x, [2, 2], Case("AddV2", crops, 2))
    y = Case("Conv2D", blocks, stored(3, 3, 2, 2), strides=[1, 1, 1, 1], padding="VALID")
    return Case("BatchToSpaceND", y, [2, 2], crops)


def on_line(op, x, *inputs, axis=-3, **attributes):
    """As TensorFlow spells a layer of one dimension."""
    return Case("Squeeze", Case(op, Case("ExpandDims", x, axis), *inputs, **attributes), axis=[axis])


def dilated_line(x):
    blocks = Case("SpaceToBatchND", x, [2], [[2, 3]])
    y = on_line("Conv2D", blocks, Case("ExpandDims", stored(3, 2, 2), 0), strides=[1, 1, 1, 1], padding="VALID")
    return Case("BatchToSpaceND", y, [2], [[0, 1]])


def prelu(x, slope):
    return Case("AddV2", Case("Relu", x), Case("Mul", Case("Neg", slope), Case("Relu", Case("Neg", x))))


LINE = Seeded(2, 5, 2, open=(0, 1))
OF_ONE_SIZE = conv(Seeded(2, 3, 4, 2, open=(0,)))
Y, SHARED = conv(X), stored(1, 1, 2, 2)

# Each with the ONNX operators that it becomes, beside the transposes at both ends, whatever the image's size.
LAYERS = {
    "bias": (conv(Case("Relu", Case("BiasAdd", Y, stored(2)))), "Conv Relu Conv"),
    "residual": (conv(Case("AddV2", X, Y)), "Conv Add Conv"),
    "batch norm": (conv(batch_norm(Y, 2)), "Conv BatchNormalization Conv"),
    "layer norm": (layer_norm(Y, 3, 2), "Conv LayerNormalization"),
    "layer norm of Keras 3": (keras3_layer_norm(Y, 2), "Conv LayerNormalization"),
    "layer norm of Keras 2": (keras2_layer_norm(OF_ONE_SIZE, 2), "Conv LayerNormalization"),
    "dense on pixels": (tensordot(OF_ONE_SIZE, -1, 3, 4), "Conv MatMul Add"),
    "transposed": (Case("BiasAdd", doubled(X, 0, "SAME"), stored(2)), "ConvTranspose"),
    "transposed and valid": (doubled(X, [1, 2], "VALID"), "ConvTranspose"),
    "dilated": (Case("BiasAdd", dilated(X), stored(2)), "Conv"),
    "prelu": (conv(prelu(Y, stored(1, 1, 2))), "Conv PRelu Conv"),
    "line": (on_line("Conv2D", LINE, stored(1, 3, 2, 2), strides=[1, 1, 2, 1], padding="SAME"), "Conv"),
    "dilated line": (Case("BiasAdd", dilated_line(LINE), stored(2)), "Conv"),
    "pooled line": (
        on_line("AvgPool", LINE, axis=2, ksize=[1, 2, 1, 1], strides=[1] * 4, padding="SAME"),
        "AveragePool",
    ),
    "repeated": (conv(Case("ResizeNearestNeighbor", X, Case("Mul", spatial_sizes(X), [2, 3]))), "Resize Conv"),
}

CASES = [
    *(conv(Case("AddV2", Y, stored(*shape))) for shape in [(), (2,), (1, 1, 1, 2), (4, 1), (3, 4, 2)]),
    conv(Case("Mul", Y, Case("Sigmoid", conv(Case("Mean", Y, [1, 2], keep_dims=True))))),
    conv(Case("Sub", X, Case("Relu6", Y))),
    conv(Case("ConcatV2", Several(Y, X), -1), 4),
    conv(Case("ConcatV2", Several(Y, Y), 1)),
    conv(Case("Pad", Y, [[0, 0], [1, 0], [0, 2], [1, 0]]), 3),
    conv(Case("Pad", Y, Fed([[0, 0], [1, 0], [0, 2], [0, 0]]))),
    conv(Case("Slice", Y, [0, 1, 2, 1], [-1, 2, 1, 1]), 1),
    conv(Case("Split", 3, Y, num_split=2), 1),
    conv(Case("Tile", Y, [1, 2, 1, 3]), 6),
    conv(Case("Softmax", Y)),
    conv(Case("ExpandDims", Case("Max", Y, 1), 2)),
    conv(conv(X, kernel=SHARED), kernel=SHARED),
    Case("AddV2", conv(X, kernel=SHARED), Case("Sum", SHARED, 2)),
    *(Case("Sum", Y, axes) for axes in (0, -1, [1, 2])),
    *(Case("ArgMax", Y, axis) for axis in (1, 3)),
    Case("Shape", Y),
    Case("Reshape", Y, [-1, 24]),
    Case("Reshape", Case("Mean", Y, [1, 2], keep_dims=True), [-1, 2]),
    *(case for case, _ in LAYERS.values()),
    layer_norm(Seeded(2, 3, 3), 1, 3),
    keras3_layer_norm(Seeded(2, 3, 3), 3, axis=1),
    *(keras2_layer_norm(Seeded(2, 3, 4, open=(0, 1)), 4, scale) for scale in (1.0, 2.0)),
    tensordot(LINE, 5, -1),
    batch_norm(Y, 1, 1, 1, 2),
    batch_norm(Seeded(2, 3, 4), 3, 1),
    batch_norm(Seeded(3, 3), 3),
]
