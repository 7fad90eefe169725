"""Reads the model out of what TensorFlow's restores say. Each stops at the first fault."""

import re
from dataclasses import replace

from ...core.complaints import Complaint, Misfit, shape_in
from ...core.rules import Symptom, error_reader

KEY_NOT_FOUND = (
    # After any failure a Saver looks for the object graph, and that error is chained to the real one.
    Symptom(
        r"Key (?!_CHECKPOINTABLE_OBJECT_GRAPH)(?P<subject>\S+) not found in checkpoint",
        "NotFoundError: Key model/bn/beta not found in checkpoint",
    ),
    Symptom(
        r"Tensor name \"?(?P<subject>[^\s\"]+)\"? not found in checkpoint",
        'NotFoundError: Tensor name "conv1/biases" not found in checkpoint files',
    ),
    Symptom(
        r"Tensor (?P<subject>\S+) (?:\(\S+ in \S*\) )?is not found in \S+ checkpoint",
        "ValueError: Tensor top/bias is not found in model.ckpt checkpoint {'head/bias': [7]}",
    ),
)

_MODEL, _STORED = (rf"[\[(](?P<{side}>[\d, ]*)[\])]" for side in ("model", "stored"))
OTHER_SHAPE = (
    Symptom(
        rf"lhs shape= {_MODEL} rhs shape= {_STORED}",
        "InvalidArgumentError: Assign requires shapes of both tensors to match. lhs shape= [4,5] rhs shape= [4,1001]",
    ),
    Symptom(
        rf"tensor_name = (?P<key>\S+); shape in shape_and_slice spec {_MODEL} does not match the shape stored in "
        rf"checkpoint: {_STORED}",
        "InvalidArgumentError: tensor_name = w; shape in shape_and_slice spec [4,5] does not match the shape stored in "
        "checkpoint: [4,7]",
    ),
    Symptom(
        rf"Shape of variable \S+ \({_MODEL}\) doesn't match with shape of tensor (?P<key>\S+) \({_STORED}\)",
        "ValueError: Shape of variable w:0 ((4, 5)) doesn't match with shape of tensor w ([4, 7]) from checkpoint "
        "reader.",
    ),
    Symptom(
        rf"incompatible tensor with shape {_STORED} when attempting to restore variable with shape {_MODEL}",
        "ValueError: Received incompatible tensor with shape (4, 7) when attempting to restore variable with shape "
        "(4, 5) and name dense/kernel:0.",
    ),
    Symptom(
        rf"Tensor's shape {_STORED} is not compatible with supplied shape {_MODEL}",
        "ValueError: Tensor's shape (4, 7) is not compatible with supplied shape (4, 5)",
    ),
    Symptom(
        rf"Cannot update variable with shape {_MODEL} using a Tensor with shape {_STORED}",
        "InvalidArgumentError: Cannot update variable with shape [4,5] using a Tensor with shape [4,7], shapes must be "
        "equal.",
    ),
    # TensorLayer 1 and Keras assign arrays themselves.
    Symptom(
        rf"for '[^']*Assign[^']*' \(op: 'Assign'\) with input shapes: {_MODEL}, {_STORED}",
        "ValueError: Dimension 1 in both shapes must be equal, but are 5 and 7. Shapes are [4,5] and [4,7]. for "
        "'Assign' (op: 'Assign') with input shapes: [4,5], [4,7].",
    ),
    # Any operator may say this, so it counts only below the frame that assigns.
    Symptom(
        rf"shape_safe_assign_variable_handle.{{0,600}}?Shapes {_MODEL} and {_STORED} are incompatible",
        "in shape_safe_assign_variable_handle ValueError: Shapes (4, 5) and (4, 7) are incompatible",
    ),
)


def _matches(symptoms: tuple[Symptom, ...], error: str) -> list[dict[str, str]]:
    return [match.groupdict() for symptom in symptoms for match in re.finditer(symptom.pattern, error)]


# With no subject, the findings that know why this very key is asked for come before a general fitting.
@error_reader(*(replace(each, pattern=each.pattern.replace("?P<subject>", "")) for each in KEY_NOT_FOUND))
def missing_keys(error: str) -> Complaint:
    keys = dict.fromkeys(found["subject"] for found in _matches(KEY_NOT_FOUND, error))
    return Complaint(missing=tuple(keys), framework="tensorflow")


@error_reader(*OTHER_SHAPE)
def other_shapes(error: str) -> Complaint:
    found = (
        Misfit(m.get("key", ""), shape_in(m["model"]), shape_in(m["stored"])) for m in _matches(OTHER_SHAPE, error)
    )
    return Complaint(misfits=tuple(dict.fromkeys(found)), framework="tensorflow")


_UNKNOWN_WEIGHTS = r"Weights named '([^']+)' not found in network"


@error_reader(Symptom(_UNKNOWN_WEIGHTS, "RuntimeError: Weights named 'fc/weights:0' not found in network."))
def unknown_weights(error: str) -> Complaint:
    """Of TensorLayer 2, which goes through the file and not through the model."""
    return Complaint(unexpected=tuple(dict.fromkeys(re.findall(_UNKNOWN_WEIGHTS, error))), framework="tensorflow")


READERS = (missing_keys, other_shapes, unknown_weights)
