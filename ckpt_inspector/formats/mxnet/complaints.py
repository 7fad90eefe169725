"""Reads the shape or type that a model wants out of what MXNet's loaders say.

Missing names are left to MXNet's own checks: its loaders say the same of an input or a label that they were not given.
"""

import re

from ...core.complaints import Complaint, Misfit
from ...core.rules import Symptom, error_reader
from ...core.tensor import PartialShape

_SHAPE = r"[(\[]([-\dL, ]*)[)\]]"
_TYPE = r"(?:<(?:class|type) ')?(?:numpy\.)?(\w+)(?:'>)?"
_FAILED = r"Failed loading Parameter u?'([^'%]*)' from saved params: "
_GLUON_SHAPE = rf"{_FAILED}shape incompatible,? expected {_SHAPE} vs saved {_SHAPE}"
_GLUON_TYPE = rf"{_FAILED}dtype incompatible,? expected {_TYPE} vs saved {_TYPE}"
# These come from the copy into a bound array, and name nothing. The stored shape is the first.
_COPIED = (
    rf"Incompatible attr in node at 0-th output: expected {_SHAPE}, got {_SHAPE}",
    rf"operands shape mismatch ?from\.shape = {_SHAPE} to\.shape ?= ?{_SHAPE}",
)

COPY_SYMPTOMS = (
    Symptom(_COPIED[0], "Incompatible attr in node  at 0-th output: expected [2,3], got [2,7]"),
    Symptom(_COPIED[1], "operands shape mismatchfrom.shape = (2,3) to.shape=(2,7)"),
)


def shape_in(sizes: str) -> PartialShape:
    """A size that Gluon has yet to infer is 0 or -1."""
    return tuple(size if size > 0 else None for size in map(int, re.findall(r"-?\d{1,18}", sizes)))


def misfit_in(error: str) -> Misfit | None:
    if found := re.search(_GLUON_SHAPE, error):
        return Misfit(found[1], shape_in(found[2]), shape_in(found[3]))
    if found := re.search(_GLUON_TYPE, error):
        return Misfit(found[1], dtype=found[2], stored_dtype=found[3])
    if found := re.search(_COPIED[0], error) or re.search(_COPIED[1], error):
        return Misfit("", shape_in(found[2]), shape_in(found[1]))
    return None


@error_reader(
    Symptom(
        _GLUON_SHAPE,
        "Failed loading Parameter 'fc_weight' from saved params: shape incompatible expected (5, 0) vs saved (3, 4)",
    )
)
def load_parameters(error: str) -> Complaint:
    return Complaint(misfits=tuple(filter(None, [misfit_in(error)])), framework="mxnet")


READERS = (load_parameters,)
