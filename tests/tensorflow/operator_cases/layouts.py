"""Operators between two convolutions, through which the transposes of the layout sink."""

from . import Case, Fed, Seeded, Several

X = Seeded(2, 3, 4, 2, open=(0, 1, 2))


def stored(*shape, **how):
    return Seeded(*shape, stored=True, **how)


def conv(x, channels=2, kernel=None):
    return Case("Conv2D", x, kernel or stored(1, 1, channels, 2), strides=[1, 1, 1, 1], padding="SAME")


def batch_norm(x, *shape):
    """As `tf.nn.batch_normalization` spells it."""
    factor = Case("Mul", Case("Rsqrt", Case("AddV2", stored(*shape, within=(0.1, 2)), 0.01)), stored(*shape))
    return Case("AddV2", Case("Mul", x, factor), Case("Sub", stored(*shape), Case("Mul", stored(*shape), factor)))


Y, SHARED = conv(X), stored(1, 1, 2, 2)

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
    conv(batch_norm(Y, 2)),
    batch_norm(Y, 1, 1, 1, 2),
    batch_norm(Seeded(2, 3, 4), 3, 1),
    batch_norm(Seeded(3, 3), 3),
]
