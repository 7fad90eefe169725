"""The columns and marks that every table of tensors shares: in the widget, the report, the terminal and CSV."""

STORAGE = ("name", "shape", "dtype", "stype", "collection", "size")
CATEGORIES = ("dtype", "stype", "collection", "role")
MOMENTS = ("min", "max", "mean", "std")
STATISTICS = (*MOMENTS, "zeros", "nan", "inf")  # fields of `Stats`
VALUES = ("name", *MOMENTS, "zeros", "NaN/inf")
NOT_STORED = "not stored"
SLOT_MARK = "└ "
