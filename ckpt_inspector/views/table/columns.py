"""The columns and marks that every table of tensors shares: in the widget, the report, the terminal and CSV."""

STORAGE = ("name", "shape", "dtype", "stype", "collection", "size")
CATEGORIES = ("dtype", "stype", "collection", "role")
MOMENTS = ("min", "max", "mean", "std")
STATISTICS = (*MOMENTS, "zeros", "nan", "inf")  # fields of `Stats`
VALUES = ("name", *MOMENTS, "zeros", "NaN/inf")
LARGEST_FIRST = ("size", "zeros", "NaN/inf")  # whoever sorts by these is looking for the most
NOT_STORED = "not stored"
SLOT_MARK = "└ "
INFERRED_MARK = "? "  # after SLOT_MARK, where the file does not name the slot's parameter
MEANINGS = {
    "dtype": "dtype is the type of the elements.",
    "stype": (
        "stype is the storage type: default is dense, row_sparse stores only some rows, "
        "and csr and the other sparse types store only the nonzeros."
    ),
    "collection": (
        "collection is the group in which the framework keeps a tensor. In MXNet, arg is learnt and aux is state, "
        "such as running means. In TensorFlow, trainable is learnt, global is saved but not learnt, "
        "and local is not saved."
    ),
    "role": "role says what a tensor is for: a weight, a running statistic, optimizer state or a constant.",
}


def sorting_hint(column: str) -> str:
    return f"Sort by {column}. {MEANINGS[column]}" if column in MEANINGS else f"Sort by {column}"
