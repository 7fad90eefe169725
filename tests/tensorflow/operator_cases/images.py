"""Resizing, regions, and moves between space, depth and the batch."""

from . import Case, Fed, Seeded

X = Seeded(1, 4, 5, 1, open=(0, 1, 2))
BLOCKS, DEEP = Seeded(2, 4, 2, 2, open=(0, 1, 2)), Seeded(4, 1, 2, 8, open=(0, 1, 2))
GRIDS = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
CROPS = Fed([[0.1, 0.2, 0.8, 0.7], [0.9, -0.3, 0.3, 1.2], [0.0, 0.0, 1.0, 1.0]], open=(0,))
BOXES = Fed([[0, 0, 1, 1], [0, 0.1, 1, 1.1], [1, 3, 0, 2], [0, 2.4, 1, 3.4], [5, 5, 6, 6.0]], open=(0,))
SCORES = Fed([0.8, 0.9, 0.7, 0.6, -0.2], open=(0,))
PADS = [[1, 1], [0, 2]]

CASES = [
    *(
        Case(op, X, size, **grid)
        for op in ["ResizeBilinear", "ResizeNearestNeighbor"]
        for grid in GRIDS
        for size in ([8, 10], [7, 3], [1, 9], Fed([2, 7]))
    ),
    *(
        Case("ResizeNearestNeighbor", Seeded(1, length, 1, 1, open=(1,)), [size, 1], **grid)
        for grid in GRIDS
        for length, size in [(14, 46), (26, 22), (2, 83)]
    ),
    *(Case("ResizeBicubic", X, size, **grid) for grid in GRIDS for size in ([7, 3], Fed([3, 11]))),
    *(Case("ResizeArea", X, size, align_corners=a) for a in (False, True) for size in ([2, 3], Fed([7, 2]))),
    *(
        Case(op, Seeded(1, 2, 2, 1, dtype="uint8", within=(0, 255)), [3, 4])
        for op in ["ResizeBilinear", "ResizeNearestNeighbor"]
    ),
    *(
        Case("ExtractImagePatches", BLOCKS, ksizes=[1, 2, 2, 1], strides=strides, rates=rates, padding=padding)
        for strides, rates, padding in [
            ([1, 2, 1, 1], [1, 1, 1, 1], "VALID"),
            ([1, 3, 2, 1], [1, 1, 1, 1], "SAME"),
            ([1, 1, 1, 1], [1, 2, 3, 1], "SAME"),
        ]
    ),
    Case("ExtractImagePatches", X, ksizes=[1, 1, 3, 1], strides=[1] * 4, rates=[1] * 4, padding="VALID"),
    Case("CropAndResize", BLOCKS, CROPS, Fed([1, 0, 1], open=(0,)), [3, 4], extrapolation_value=7.0),
    Case("CropAndResize", BLOCKS, CROPS, [1, 0, 1], [1, 3], method="nearest"),
    *(Case("NonMaxSuppression", BOXES, SCORES, 9, iou_threshold=overlap) for overlap in (0.3, 0.5)),
    Case("NonMaxSuppressionV2", BOXES, SCORES, 2, 0.5),
    Case("NonMaxSuppressionV3", BOXES, SCORES, Fed(9), 0.5, 0.6),
    Case("NonMaxSuppressionV4", BOXES, SCORES, 6, 0.5, 0.0, pad_to_max_output_size=True),
    *(Case("NonMaxSuppressionV5", BOXES, SCORES, 6, 0.5, 0.0, 0.0, pad_to_max_output_size=p) for p in (False, True)),
    Case("NonMaxSuppressionV5", BOXES, SCORES, 6, 0.5, 0.0, 0.5, refused="soft"),
    Case("SpaceToDepth", BLOCKS, block_size=2, data_format="NHWC"),
    Case("DepthToSpace", DEEP, block_size=2, data_format="NHWC"),
    Case("SpaceToDepth", (1, 2, 3, 6), block_size=3, data_format="NCHW", xla=True),
    Case("DepthToSpace", (1, 18, 1, 2), block_size=3, data_format="NCHW", xla=True),
    Case("SpaceToBatch", BLOCKS, [[1, 1], [0, 1]], block_size=3),
    Case("BatchToSpace", (9, 1, 1, 1), [[0, 0], [1, 0]], block_size=3),
    Case("SpaceToBatchND", BLOCKS, [3, 2], PADS),
    Case("SpaceToBatchND", BLOCKS, [2], Fed([[1, 1]])),
    Case("SpaceToBatch", BLOCKS, PADS, block_size=2),
    Case("BatchToSpaceND", DEEP, [2, 2], [[0, 1], [1, 0]]),
    Case("BatchToSpaceND", DEEP, [4], Fed([[1, 0]])),
    Case("BatchToSpace", DEEP, [[0, 0], [1, 1]], block_size=2),
]
