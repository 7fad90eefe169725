"""Slices, gathers, scatters and masks."""

import numpy as np

from . import Case, Fed, Seeded, Several

X = Seeded(3, 4, 5, open=(0, 1, 2))
BOXES, SCORES = Seeded(20, 4, within=(0, 1)), Seeded(20)


def _random_slices(count):
    """Every kind of entry in every order, with bounds beyond both ends."""
    random = np.random.RandomState(0)
    for _ in range(count):
        kinds = list(random.choice(["range", "range", "shrink_axis"], random.randint(1, 4)))
        for extra in ("ellipsis", "new_axis", "new_axis"):
            if random.uniform() < 0.35:
                kinds.insert(random.randint(len(kinds) + 1), extra)
        masks = {
            f"{mask}_mask": sum(1 << n for n, kind in enumerate(kinds) if kind == mask)
            for mask in ("ellipsis", "new_axis", "shrink_axis")
        }
        ranges = sum(1 << n for n, kind in enumerate(kinds) if kind == "range")
        masks |= {mask: int(random.randint(64)) & ranges for mask in ("begin_mask", "end_mask")}
        begin = [int(random.randint(-7, 7) if kind == "range" else random.randint(-3, 3)) for kind in kinds]
        end = [int(random.randint(-7, 7)) if kind == "range" else b + 1 for kind, b in zip(kinds, begin, strict=True)]
        steps = [int(random.choice([1, 1, 2, -1, -2])) if kind == "range" else 1 for kind in kinds]
        yield Case("StridedSlice", X, begin, end, steps, **masks)


CASES = [
    *_random_slices(30),
    Case("StridedSlice", X, [-9], [0], [-1], end_mask=1),
    Case("StridedSlice", X, [0], [0], [-1], begin_mask=1, end_mask=1),
    Case("StridedSlice", X, [2], [2**31 - 1], [-1]),
    Case("StridedSlice", X, [0, -1], [0, 0], [1, 1], begin_mask=1, end_mask=1, shrink_axis_mask=2),
    Case("StridedSlice", X, Fed([1, -1]), Fed([3, 0]), [1, 1], shrink_axis_mask=2),
    Case("StridedSlice", X, Fed([0, 3, -9]), Fed([2, 0, 0]), [1, -2, -1], begin_mask=1, end_mask=4),
    Case("StridedSlice", X, [0, 0], [1, 1], [1, 1], new_axis_mask=1, shrink_axis_mask=3),
    Case("StridedSlice", X, [0], [2], Fed([1]), refused="constant"),
    Case("StridedSlice", Case("Shape", X), [1], [3], [1]),
    Case("Slice", X, [0, 1, 2], [-1, 2, -1]),
    Case("Slice", X, [0, 0, 0], [-1, -1, -1]),
    Case("Slice", X, Fed([0, 1, 2]), [-1, 2, 0]),
    Case("Slice", X, [1, 1, 2], Fed([-1, 2, 1])),
    Case("Gather", X, Fed([[2, 0]]), validate_indices=False),
    Case("GatherV2", Seeded(6, 3, stored=True), Seeded(2, 4, dtype="int32", within=(0, 6)), 0),
    Case("GatherV2", X, 2, -1),
    Case("GatherV2", X, Fed([3, 0], "int64"), 1),
    Case("GatherV2", X, Seeded(3, 2, dtype="int32", within=(0, 4)), 1, batch_dims=1),
    Case("GatherV2", X, Seeded(3, 2, 2, dtype="int32", within=(0, 5)), 2, batch_dims=1),
    Case("GatherV2", X, Seeded(3, 4, 2, dtype="int32", within=(0, 5)), -1, batch_dims=-1),
    Case("GatherV2", X, Seeded(3, dtype="int32", within=(0, 5)), 2, batch_dims=1),
    Case("GatherNd", X, Fed([[2, 1], [0, 3]])),
    Case("GatherNd", X, [1, 2, 3]),
    Case("ScatterNd", Fed([[1], [3], [1]]), (3, 2), [4, 2]),
    Case("TensorScatterUpdate", (4, 2), Fed([[1], [3]]), (2, 2)),
    *(Case(f"TensorScatter{how}", (4, 2), Fed([[1], [3], [1]]), (3, 2)) for how in ["Add", "Sub", "Max", "Min"]),
    *(Case("OneHot", Fed([[0, 2], [-1, 5]]), 3, 2.0, -1.0, axis=axis) for axis in (-1, 0, 1)),
    Case("OneHot", Fed(1, "int64"), Fed(3), 1, 0),
    Case("OneHot", Fed([1, 0], "uint8"), 2, True, False),
    Case("ReverseV2", X, [0, -1]),
    Case("ReverseV2", X, []),
    Case("ReverseSequence", X, Fed([4, 0, 2]), seq_dim=1, batch_dim=0),
    Case("ReverseSequence", X, Fed([1, 3, 2, 3], "int64"), seq_dim=0, batch_dim=1),
    Case("ReverseSequence", X, Fed([1, 5, 2, 3]), seq_dim=2, batch_dim=1),
    Case("Roll", X, [1, -7, 2], [0, 2, 0]),
    Case("Roll", X, Fed(2), -1),
    Case("Where", Seeded(3, 4, dtype="bool")),
    Case("Where", Fed([0.0, 2.0, -1.0])),
    *(Case("MatrixBandPart", X, below, above) for below, above in [(-1, 0), (0, -1), (1, 2), (-1, -1)]),
    Case("MatrixBandPart", Seeded(3, 3, dtype="bool"), Fed(-1), Fed(1)),
    Case("MatrixDiag", (2, 3)),
    Case("MatrixDiagV2", (3,), 0, -1, -1, 0.5),
    Case("MatrixDiagV3", (2, 3), 0, -1, -1, 0.0, align="LEFT_RIGHT"),
    Case("MatrixDiagV3", (2, 3), 1, -1, -1, 0.0, refused="main diagonal"),
    Case("DynamicPartition", (4, 2), Fed([2, 0, 2, 0], open=[0]), num_partitions=3),
    Case("DynamicPartition", (2, 2, 3), Fed([[1, 0], [1, 1]]), num_partitions=2),
    Case("DynamicPartition", (3,), Fed(1), num_partitions=2),
    Case("DynamicStitch", Several(Fed([[3, 0]]), Fed(1), Fed([2, 3])), Several((1, 2, 3), (3,), (2, 3))),
    Case("ParallelDynamicStitch", Several(Fed([], open=[0]), Fed([1, 0], open=[0])), Several((0, 3), (2, 3))),
    Case("NonMaxSuppressionV2", BOXES, SCORES, 20, 0.2),
    Case("NonMaxSuppressionV3", BOXES, SCORES, 20, 0.3, 0.1),
    Case("NonMaxSuppressionV3", BOXES, SCORES, Fed(3), 0.3, -np.inf),
]
