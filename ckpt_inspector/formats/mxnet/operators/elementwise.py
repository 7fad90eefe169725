"""Operators that work element by element."""

from .table import Call, operator, same_shape


@operator("elemwise_add|_plus|_Plus|_add")
def _equal_shapes(call: Call) -> None:
    same_shape(call, *range(len(call.inputs)))
