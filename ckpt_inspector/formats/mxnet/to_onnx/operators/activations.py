"""Activations and the softmax family."""

import numpy as np

from .....translation.builder import Value
from ...operators.table import axis_of
from ..translation import Refusal, Translation, translates
from .axes import along

_PLAIN = {
    "relu": "Relu",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "softrelu": "Softplus",
    "softsign": "Softsign",
    "mish": "Mish",
}
_GELUS = {"gelu": "none", "gelu_erf": "none", "gelu_tanh": "tanh"}
_FLOATS = ("float16", "float32", "float64")


@translates("Activation")
def _activation(t: Translation) -> Value:
    kind = t.settings.text("act_type")
    if kind == "log_sigmoid":
        return t.op("Neg", t.op("Softplus", t.op("Neg", t.inputs[0])))
    if kind not in _PLAIN:
        raise t.settings.unreadable("act_type")
    return t.op(_PLAIN[kind], t.inputs[0])


@translates("LeakyReLU", ignores=("slope", "lower_bound", "upper_bound"))  # each kind reads its own
def _leaky_relu(t: Translation) -> Value:
    data, settings = t.inputs[0], t.settings
    match kind := settings.text("act_type"):
        case "leaky":
            return t.op("LeakyRelu", data, alpha=settings.number("slope"))
        case "rrelu":
            return t.op("LeakyRelu", data, alpha=(settings.number("lower_bound") + settings.number("upper_bound")) / 2)
        case "prelu" if len(t.inputs) == 2:
            return t.op("PRelu", data, along(t, t.inputs[1], 1, len(t.shape(data))))
        case "elu":
            return t.op("Elu", data, alpha=settings.number("slope"))
        case "selu":
            return t.op("Selu", data)
    if kind not in _GELUS:
        raise settings.unreadable("act_type")
    return t.op("Gelu", data, approximate=_GELUS[kind])


@translates("SoftmaxActivation")
def _softmax_activation(t: Translation) -> Value:
    data, mode = t.inputs[0], t.settings.text("mode")
    if mode not in ("instance", "channel"):
        raise t.settings.unreadable("mode")
    # MXNet's manual has an instance span every axis but the first; its kernel takes only the last.
    return t.op("Softmax", data, axis=1 if mode == "channel" else -1)


@translates("softmax")
def _softmax(t: Translation) -> Value:
    if not (t.settings.is_set("use_length") and t.settings.flag("use_length")):
        return _normalized(t, "Softmax", t.inputs[0])
    data, is_within = t.inputs[0], _within_lengths(t)
    result = _normalized(
        t, "Softmax", t.op("Where", is_within, data, t.constant(-np.inf, data.dtype), dtype=data.dtype)
    )
    return t.op("Where", is_within, result, t.constant(0, result.dtype), dtype=result.dtype)  # for a length of 0


@translates("log_softmax")
def _log_softmax(t: Translation) -> Value:
    return _normalized(t, "LogSoftmax", t.inputs[0])


@translates("softmin")
def _softmin(t: Translation) -> Value:
    return _normalized(t, "Softmax", t.op("Neg", t.inputs[0]))


def _normalized(t: Translation, op: str, scores: Value) -> Value:
    dtype = t.settings.text("dtype") if t.settings.is_set("dtype") else scores.dtype
    if dtype not in _FLOATS or scores.dtype not in _FLOATS:
        raise Refusal(f"has no translation from {scores.dtype} to {dtype}")
    scores = t.cast(scores, max(dtype, scores.dtype, key=_FLOATS.index))
    if t.settings.is_set("temperature") and (temperature := t.settings.number("temperature")) != 1:
        scores = t.op("Div", scores, t.constant(temperature, scores.dtype))
    return t.cast(t.op(op, scores, axis=t.settings.integer("axis")), dtype)


def _within_lengths(t: Translation) -> Value:
    if len(t.inputs) < 2:
        raise Refusal("lacks its lengths")
    data, lengths = t.inputs[0], t.cast(t.inputs[1], "int64")
    rank = len(t.shape(data))
    axis = axis_of(t.settings.integer("axis"), rank)
    places = t.op("Range", t.constant(0), t.op("Squeeze", t.sizes([t.size(data, axis)])), t.constant(1))
    if rank > 1:
        lengths = t.op("Unsqueeze", lengths, t.constant([axis]))
    return t.op("Less", along(t, places, axis, rank), lengths, dtype="bool")
