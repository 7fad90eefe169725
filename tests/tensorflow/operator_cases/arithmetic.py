"""Element-wise operators, comparisons, choices and casts."""

import numpy as np

from . import Case, Fed, Seeded, Several

X, ROW = (2, 3), (3,)
POSITIVE, UNIT = Seeded(2, 3, within=(0.2, 4)), Seeded(2, 3, within=(-0.9, 0.9))
INTEGERS, FLAGS = Seeded(2, 3, dtype="int32"), Seeded(2, 3, dtype="bool")
HALVES = Fed([-2.5, -1.5, -0.5, -0.2, 0.0, 0.5, 1.5, 2.5, 2.7])
UNUSUAL = Fed([np.nan, np.inf, -np.inf, 0.0, 1.0])
DIVIDENDS, DIVISORS = [7, -7, 7, -7, 6, -6, 0, 1], [2, 2, -2, -2, 3, 3, -5, 9]

_ANY = "Abs Neg Sign Square Exp Expm1 Sin Cos Tan Atan Sinh Cosh Asinh Erf Erfc Reciprocal Inv ZerosLike OnesLike"
_BINARY = "Add AddV2 Sub Mul RealDiv Maximum Minimum SquaredDifference Atan2"
_DIVISIONS = "Div FloorDiv FloorMod Mod TruncateDiv TruncateMod"
_COMPARISONS = "Equal NotEqual Less LessEqual Greater GreaterEqual"

CASES = [
    *(Case(op, X) for op in _ANY.split()),
    *(Case(op, POSITIVE) for op in ["Log", "Log1p", "Sqrt", "Rsqrt"]),
    *(Case(op, UNIT) for op in ["Asin", "Acos", "Atanh"]),
    Case("Acosh", Seeded(2, 3, within=(1, 5))),
    *(Case(op, INTEGERS) for op in ["Abs", "Neg", "Sign", "Square", "Round", "Invert", "ZerosLike", "OnesLike"]),
    *(Case(op, HALVES) for op in ["Floor", "Ceil", "Round", "Rint"]),
    *(Case(op, UNUSUAL) for op in ["IsNan", "IsInf", "IsFinite", "ZerosLike"]),
    Case("ZerosLike", FLAGS),
    *(Case(op, X, ROW) for op in _BINARY.split()),
    *(Case(op, INTEGERS, 3) for op in ["AddV2", "Sub", "Mul", "Maximum", "Minimum"]),
    Case("Atan2", Fed([0.0, 0.0, 0.0, 1.0, -1.0]), Fed([0.0, 1.0, -1.0, 0.0, 0.0])),
    Case("Pow", POSITIVE, ROW),
    Case("Pow", X, 3.0),
    Case("Pow", INTEGERS, 2),
    *(
        Case(op, Fed(DIVIDENDS, dtype), Fed(DIVISORS, dtype))
        for op in _DIVISIONS.split()
        for dtype in ["int32", "float32"]
    ),
    Case("FloorDiv", Fed([2**60 + 1, -(2**60) - 1], "int64"), np.int64(2)),
    Case("TruncateMod", Fed([2**60 + 1, -(2**60) - 1], "int64"), np.int64(2)),
    Case("DivNoNan", Fed([1.0, 0.0, 3.0]), Fed([0.0, 0.0, 2.0])),
    Case("MulNoNan", Fed([np.inf, np.nan, 3.0]), Fed([0.0, 0.0, 2.0])),
    *(Case(op, Fed([0.0, 0.0, 3.0]), Fed([0.0, -1.0, 2.0])) for op in ["Xdivy", "Xlogy", "Xlog1py"]),
    Case("AddN", Several(X, X, X)),
    Case("AddN", Several(INTEGERS, INTEGERS)),
    Case("AddN", Several(X)),
    Case("ClipByValue", X, -0.5, 0.5),
    Case("ClipByValue", X, Seeded(2, 3, within=(-1, 0)), Seeded(2, 3, within=(0, 1))),
    *(Case(op, Fed([1, 2, 3]), 2) for op in _COMPARISONS.split()),
    *(Case(op, UNUSUAL, 1.0) for op in _COMPARISONS.split()),
    Case("Equal", FLAGS, True),
    Case("Equal", X, ROW, incompatible_shape_error=False),
    Case("NotEqual", X, (4,), incompatible_shape_error=False, refused="incompatible_shape_error"),
    Case("LogicalNot", FLAGS),
    *(Case(op, FLAGS, Seeded(3, dtype="bool")) for op in ["LogicalAnd", "LogicalOr"]),
    *(Case(op, INTEGERS, 5) for op in ["BitwiseAnd", "BitwiseOr", "BitwiseXor"]),
    Case("Select", FLAGS, X, X),
    Case("Select", Fed([True, False, True]), (3, 3, 3), (3, 3, 3)),
    Case("Select", Fed(False), X, X),
    Case("SelectV2", Fed([True, False, True]), (3, 3), 0.5),
    Case("SelectV2", FLAGS, Seeded(2, 3, dtype="bool"), True),
    Case("SelectV2", FLAGS, INTEGERS, 1),
    *(Case("Cast", HALVES, DstT=dtype) for dtype in ["int32", "int64", "bool", "float16", "float64", "float32"]),
    Case("Cast", FLAGS, DstT="float32"),
    Case("Cast", Fed([3, 200, 300]), DstT="uint8"),
    Case("Cast", INTEGERS, DstT="float32", Truncate=False),
    Case("Cast", X, DstT="float16", Truncate=True, refused="Truncate"),
]
