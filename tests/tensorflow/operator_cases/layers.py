"""Convolutions, pooling, normalisation, products and activations."""

from . import Case, Fed, Seeded, Several


def image(*shape):
    return Seeded(*shape, open=range(len(shape) - 1))


def stored(*shape, **how):
    return Seeded(*shape, stored=True, **how)


X, VOLUME, FIRST = image(1, 6, 5, 2), image(1, 4, 3, 5, 2), Seeded(1, 2, 6, 5, open=(0, 2, 3))
KERNEL, ONES, TWOS = stored(3, 2, 2, 3), [1, 1, 1, 1], [1, 2, 2, 1]
PADDINGS = ["SAME", "VALID"]
EXPLICIT = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 2, 0, 1, 0, 0]}
ON_GPU = {"data_format": "NCHW", "xla": True}
STATISTICS = [stored(2), stored(2), stored(2), stored(2, within=(0.1, 2))]
_ACTIVATIONS = "Relu Relu6 Elu Selu Softplus Softsign Sigmoid Tanh LeakyRelu"
WIDE = Fed([-30.0, -3.0, -0.5, 0.0, 0.5, 3.0, 7.0, 100.0])


def spread(sizes, kernel, x, **attributes):
    return Case("Conv2DBackpropInput", sizes, kernel, x, **attributes)


def dilated(op, pads, crops, padding="VALID", given=list):
    blocks = Case("SpaceToBatchND", X, [2, 3], given(pads))
    return Case("BatchToSpaceND", Case(op, blocks, KERNEL, strides=ONES, padding=padding), [2, 3], given(crops))


CASES = [
    *(
        Case(op, X, KERNEL, strides=strides, padding=padding)
        for op in ["Conv2D", "DepthwiseConv2dNative"]
        for strides in (ONES, TWOS)
        for padding in PADDINGS
    ),
    Case("Conv2D", X, stored(1, 1, 2, 2), strides=[1, 3, 3, 1], padding="SAME", use_cudnn_on_gpu=False),
    Case("Conv2D", X, stored(2, 2, 2, 2), strides=[1, 4, 5, 1], padding="SAME"),
    Case("Conv2D", X, KERNEL, strides=ONES, padding="SAME", dilations=[1, 2, 3, 1]),
    Case("Conv2D", X, KERNEL, strides=TWOS, padding="SAME", dilations=TWOS),
    Case("Conv2D", X, KERNEL, strides=[1, 2, 1, 1], **EXPLICIT),
    Case("Conv2D", X, stored(2, 2, 1, 4), strides=TWOS, padding="SAME"),
    Case("Conv2D", X, Seeded(3, 2, 2, 1, open=()), strides=TWOS, padding="SAME"),
    Case("Conv2D", FIRST, KERNEL, strides=[1, 1, 2, 1], padding="SAME", **ON_GPU),
    Case("DepthwiseConv2dNative", X, KERNEL, strides=TWOS, **EXPLICIT),
    Case("DepthwiseConv2dNative", X, KERNEL, strides=ONES, padding="VALID", dilations=TWOS, xla=True),
    Case("DepthwiseConv2dNative", FIRST, KERNEL, strides=[1, 1, 2, 2], padding="SAME", **ON_GPU),
    *(Case("Conv3D", VOLUME, stored(2, 3, 2, 2, 2), strides=[1, 2, 1, 2, 1], padding=p) for p in PADDINGS),
    *(
        spread([1, height, 5, 2], KERNEL, image(1, 3, width, 3), strides=TWOS, padding=padding)
        for padding, width, heights in [("SAME", 3, (5, 6)), ("VALID", 2, (7, 8))]
        for height in heights
    ),
    spread(Fed([1, 5, 6, 2]), KERNEL, image(1, 3, 3, 3), strides=TWOS, padding="SAME"),
    spread(Fed([1, 8, 5, 2]), KERNEL, image(1, 3, 2, 3), strides=TWOS, padding="VALID"),
    spread(Fed([1, 6, 4, 2]), stored(1, 1, 2, 3), image(1, 2, 2, 3), strides=[1, 3, 3, 1], padding="SAME"),
    spread([1, 6, 4, 2], stored(1, 1, 2, 3), image(1, 2, 2, 3), strides=[1, 3, 3, 1], padding="SAME"),
    spread([6, 4], stored(4, 4, 1, 3), image(1, 3, 2, 3), strides=TWOS, padding="SAME", use_cudnn_on_gpu=False),
    spread([1, 4, 4, 2], KERNEL, image(1, 3, 2, 3), strides=TWOS, **EXPLICIT),
    spread([1, 3, 3, 2], KERNEL, image(1, 3, 3, 3), strides=ONES, padding="SAME", dilations=TWOS, xla=True),
    spread([1, 2, 4, 3], KERNEL, (1, 3, 2, 2), strides=[1, 1, 2, 2], padding="SAME", **ON_GPU),
    Case(
        "Conv3DBackpropInputV2",
        [1, 4, 3, 3, 1],
        stored(3, 2, 2, 1, 2),
        image(1, 2, 3, 2, 2),
        strides=[1, 2, 1, 2, 1],
        padding="SAME",
    ),
    *(dilated(op, [[2, 2], [1, 3]], [[0, 0], [0, 1]]) for op in ["Conv2D", "DepthwiseConv2dNative"]),
    dilated("Conv2D", [[0, 0], [0, 1]], [[1, 0], [0, 2]]),
    dilated("Conv2D", [[2, 2], [1, 3]], [[0, 0], [0, 1]], given=Fed),
    dilated("Conv2D", [[0, 0], [0, 1]], [[0, 0], [0, 1]], "SAME"),
    *(
        Case(op, X, ksize=[1, 3, 2, 1], strides=strides, padding=padding)
        for op in ["MaxPool", "AvgPool"]
        for strides in (ONES, TWOS)
        for padding in PADDINGS
    ),
    *(
        Case(op, X, ksize=k, strides=[1, 4, 5, 1], padding="SAME")
        for op in ["MaxPool", "AvgPool"]
        for k in (ONES, TWOS)
    ),
    *(
        Case(op, FIRST, ksize=[1, 1, 3, 2], strides=[1, 1, 2, 2], padding="SAME", **ON_GPU)
        for op in ["MaxPool", "AvgPool"]
    ),
    Case("MaxPool", X, ksize=[1, 3, 3, 1], strides=TWOS, **EXPLICIT),
    Case("MaxPool", X, ksize=[1, 1, 1, 2], strides=[1, 1, 1, 2], padding="VALID", refused="channels"),
    *(
        Case("MaxPoolWithArgmax", x, ksize=[1, *size, 1], strides=TWOS, padding=padding, include_batch_in_index=whole)
        for x, size, padding, whole in [
            (X, (3, 3), "SAME", False),
            (Case("Relu", X), (2, 2), "SAME", True),
            (X, (2, 3), "VALID", False),
        ]
    ),
    Case("MaxPoolWithArgmax", X, ksize=TWOS, strides=[1, 1, 3, 1], padding="SAME", Targmax="int64"),
    Case("AdjustContrastv2", X, 1.5),
    Case("FakeQuantWithMinMaxArgs", X),
    Case("FakeQuantWithMinMaxArgs", X, min=-0.7, max=1.1, num_bits=4, narrow_range=True),
    *(Case("FakeQuantWithMinMaxVars", X, *ends) for ends in [(-1.0, 1.0), (0.3, 2.0), (-2.0, -0.5), (0.0, 0.0)]),
    Case("FakeQuantWithMinMaxVarsPerChannel", (5, 2), [-1.0, 0.0], [0.4, 6.0], num_bits=3),
    Case("MaxPoolV2", X, [1, 3, 3, 1], TWOS, padding="SAME", data_format="NHWC"),
    *(
        Case(op, VOLUME, ksize=[1, 3, 2, 2, 1], strides=[1, 2, 1, 2, 1], padding=padding, data_format="NDHWC")
        for op in ["MaxPool3D", "AvgPool3D"]
        for padding in PADDINGS
    ),
    *(
        Case(op, X, *STATISTICS, is_training=False, epsilon=0.01, compared=1)
        for op in ["FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"]
    ),
    Case("FusedBatchNormV3", FIRST, *STATISTICS, is_training=False, data_format="NCHW", compared=1),
    Case("FusedBatchNormV3", VOLUME, *STATISTICS, is_training=False, data_format="NDHWC", compared=1),
    Case("FusedBatchNormV3", X, *STATISTICS, is_training=False, exponential_avg_factor=0.1, compared=3),
    Case("FusedBatchNormV3", X, *STATISTICS[:2], stored(0), stored(0), compared=3),
    Case("FusedBatchNormV3", FIRST, *STATISTICS, data_format="NCHW", exponential_avg_factor=0.1, compared=3),
    *(
        Case(
            "BatchNormWithGlobalNormalization",
            X,
            *STATISTICS[2:],
            *STATISTICS[:2],
            variance_epsilon=epsilon,
            scale_after_normalization=scales,
        )
        for epsilon, scales in [(0.01, False), (0.1, True)]
    ),
    Case("LRN", image(1, 2, 2, 7)),
    Case("LRN", image(1, 2, 2, 7), depth_radius=2, bias=2.0, alpha=0.1, beta=0.75),
    Case("BiasAdd", X, stored(2)),
    Case("BiasAdd", FIRST, stored(2), data_format="NCHW"),
    Case("BiasAddV1", (3, 2), stored(2)),
    *(Case("MatMul", (3, 3), stored(3, 3), transpose_a=a, transpose_b=b) for a in (False, True) for b in (False, True)),
    Case("MatMul", Seeded(2, 3, dtype="int32"), Seeded(3, 2, dtype="int32")),
    Case("BatchMatMul", (2, 3, 2), (2, 3, 4), adj_x=True),
    Case("BatchMatMulV2", (2, 1, 2, 3), (2, 4, 3), adj_y=True),
    Case("BatchMatMulV2", (2, 2, 3), stored(3, 2)),
    Case("BatchMatMulV3", (2, 3, 2), (2, 4, 3), Tout="float32", adj_x=True, adj_y=True),
    Case("Einsum", Several((2, 3, 4), stored(4, 2, 2)), equation="abc,cde->abde"),
    Case("Einsum", Several((2, 3, 4), stored(4, 2)), equation="...c,cd->...d"),
    Case("Einsum", Several((2, 3, 4)), equation="aBc->ca"),
    *(Case(op, WIDE) for op in _ACTIVATIONS.split()),
    Case("LeakyRelu", WIDE, alpha=1.5),
    *(Case(op, Seeded(5, dtype="int32")) for op in ["Relu", "Relu6"]),
    *(Case(op, shape) for op in ["Softmax", "LogSoftmax"] for shape in [(2, 3), (2, 3, 2)]),
]
