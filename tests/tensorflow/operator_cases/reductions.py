"""Reductions, running sums and orderings."""

import numpy as np

from . import Case, Fed, Seeded

X, FLAGS = (2, 3, 4), Seeded(2, 3, 2, dtype="bool")
TIES = Fed([[1.0, 3.0, 3.0, 0.0, 0.0], [2.0, 2.0, 1.0, 5.0, 1.0]])

CASES = [
    *(
        Case(op, x, axes, keep_dims=keep)
        for op, x in [
            *((op, X) for op in ["Sum", "Mean", "Max", "Min", "Prod", "EuclideanNorm"]),
            ("All", FLAGS),
            ("Any", FLAGS),
        ]
        for axes, keep in [(-1, False), ([0, 2], True), ([], False)]
    ),
    *(Case(op, Seeded(4, 3, dtype="int32"), 1) for op in ["Sum", "Mean", "Max", "Min", "Prod"]),
    Case("Sum", X, [0, 1, 2]),
    Case("Sum", X, Fed([1]), keep_dims=True),
    Case("Mean", X, Case("Range", 1, Case("Rank", X), 1)),
    *(Case(op, Seeded(2, 0, dtype="bool"), 1) for op in ["All", "Any"]),
    *(Case(op, TIES, 1) for op in ["ArgMax", "ArgMin"]),
    *(Case(op, X, np.int64(-2), output_type="int32") for op in ["ArgMax", "ArgMin"]),
    Case("ArgMax", FLAGS, 1),
    Case("ArgMax", Seeded(2, 5, dtype="int64"), 1),
    Case("ArgMax", X, Fed(1), refused="constant"),
    *(Case("Cumsum", X, 1, exclusive=e, reverse=r) for e in (False, True) for r in (False, True)),
    Case("Cumsum", Seeded(2, 3, dtype="int32"), -1),
    Case("TopKV2", TIES, 3, sorted=True),
    Case("TopKV2", X, Fed(2)),
    Case("TopKV2", X, 1, sorted=False, index_type="int64"),
    Case("L2Loss", X),
    Case("UnsortedSegmentSum", (4, 3), Fed([2, 0, -1, 2]), 4),
    Case("UnsortedSegmentSum", (2, 2, 3), Fed([[1, 0], [1, 1]]), Fed(2)),
]
