"""Resizing, and moves between space, depth and the batch."""

from . import Case, Fed, Seeded

X = Seeded(1, 4, 5, 1, open=(0, 1, 2))
BLOCKS, DEEP = Seeded(2, 4, 2, 2, open=(0, 1, 2)), Seeded(4, 1, 2, 8, open=(0, 1, 2))
GRIDS = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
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
        for length, size in [(14, 46), (26, 22), (6, 74), (2, 83), (10, 15), (21, 9)]
    ),
    *(Case("ResizeBicubic", X, size, **grid) for grid in GRIDS for size in ([8, 10], [7, 3], Fed([3, 11]))),
    *(Case("ResizeArea", X, size, align_corners=a) for a in (False, True) for size in ([2, 3], Fed([7, 2]))),
    *(
        Case(op, Seeded(1, 2, 2, 1, dtype="uint8", within=(0, 255)), [3, 4])
        for op in ["ResizeBilinear", "ResizeNearestNeighbor"]
    ),
    Case("SpaceToDepth", BLOCKS, block_size=2, data_format="NHWC"),
    Case("DepthToSpace", DEEP, block_size=2, data_format="NHWC"),
    Case("SpaceToBatchND", BLOCKS, [3, 2], PADS),
    Case("SpaceToBatchND", BLOCKS, [2], Fed([[1, 1]])),
    Case("SpaceToBatch", BLOCKS, PADS, block_size=2),
    Case("BatchToSpaceND", DEEP, [2, 2], [[0, 1], [1, 0]]),
    Case("BatchToSpaceND", DEEP, [4], Fed([[1, 0]])),
    Case("BatchToSpace", DEEP, [[0, 0], [1, 1]], block_size=2),
]
