"""Activations, dropout and the softmax family."""

import numpy as np

from ....translation.emitting import Refusal, Value
from .lowering import Translation, translates
from .shapes import passed_through, shape_of
from .sizes import axis_of, size_at
from .table import ShapeCall, operator, pairs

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


@operator("Activation|_npx_activation")
@operator("Dropout|_npx_dropout", defaults=pairs("p=0.5 mode=training axes=() cudnn_off=False"))
@operator("SoftmaxActivation", defaults=pairs("mode=instance"))
def _keeps_shape(call: ShapeCall) -> None:
    passed_through(call)


@translates("Activation")
def _activation_to_onnx(t: Translation) -> Value:
    kind = t.settings.choice("act_type", (*_PLAIN, "log_sigmoid"))
    if kind == "log_sigmoid":
        return t.op("Neg", t.op("Softplus", t.op("Neg", t.inputs[0])))
    return t.op(_PLAIN[kind], t.inputs[0])


@translates("Dropout", ignores=("p", "axes"), limits="`mode=always` is random at inference too.")
def _dropout_to_onnx(t: Translation) -> Value:
    if t.settings.text("mode") == "always" and t.settings.number("p") > 0:
        raise Refusal("with mode=always is random at inference too")
    return t.inputs[0]


@translates("SoftmaxActivation")
def _softmax_activation_to_onnx(t: Translation) -> Value:
    data, mode = t.inputs[0], t.settings.choice("mode", ("instance", "channel"))
    # MXNet's manual has an instance span every axis but the first; its kernel takes only the last.
    return t.op("Softmax", data, axis=1 if mode == "channel" else -1)


@operator("LeakyReLU|_npx_leaky_relu", defaults=pairs("act_type=leaky slope=0.25 lower_bound=0.125 upper_bound=0.334"))
def _leaky_relu(call: ShapeCall) -> None:
    shape = passed_through(call)
    if call.settings.text("act_type") != "prelu" or shape is None or len(shape) < 2 or shape[1] is None:
        return
    # The slopes are broadcast, so only a vector of several has to match several channels.
    slopes = shape_of(call, 1)
    if slopes in (None, (None,)) or (shape[1] > 1 and size_at(slopes, 1, 0) not in (None, 1)):
        call.need(1, (shape[1],))


@translates("LeakyReLU", ignores=("slope", "lower_bound", "upper_bound"))  # each kind reads its own
def _leaky_relu_to_onnx(t: Translation) -> Value:
    data, settings = t.inputs[0], t.settings
    match settings.text("act_type"):
        case "leaky":
            return t.op("LeakyRelu", data, alpha=settings.number("slope"))
        case "rrelu":
            return t.op("LeakyRelu", data, alpha=(settings.number("lower_bound") + settings.number("upper_bound")) / 2)
        case "prelu" if len(t.inputs) == 2:
            return t.op("PRelu", data, t.along(t.inputs[1], 1, t.rank(data)))
        case "elu":
            return t.op("Elu", data, alpha=settings.number("slope"))
        case "selu":
            return t.op("Selu", data)
    return t.op("Gelu", data, approximate=_GELUS[settings.choice("act_type", _GELUS)])


@operator(
    "softmax|_npx_softmax",
    "log_softmax|_npx_log_softmax",
    "softmin",
    defaults=pairs("axis=-1 temperature=None dtype=None use_length=False"),
)
@operator(
    "masked_softmax|_npx_masked_softmax",
    "masked_log_softmax|_npx_masked_log_softmax",
    defaults=pairs("axis=-1 temperature=None normalize=True"),
)
def _softmax(call: ShapeCall) -> None:
    if shape := passed_through(call):
        axis = axis_of(call.settings.integer("axis"), len(shape))
        if call.settings.flag("use_length"):
            call.need(1, (*shape[:axis], *shape[axis + 1 :]) or (1,))


@translates("softmax")
def _softmax_to_onnx(t: Translation) -> Value:
    if not t.settings.flag("use_length"):
        return _normalized(t, "Softmax", t.inputs[0])
    data, is_within = t.inputs[0], _within_lengths(t)
    result = _normalized(t, "Softmax", t.op("Where", is_within, data, t.constant(-np.inf, data.dtype)))
    return t.op("Where", is_within, result, t.constant(0, result.dtype))  # for a length of 0


@translates("log_softmax", "softmin")
def _other_softmax_to_onnx(t: Translation) -> Value:
    x = t.inputs[0]
    return _normalized(t, "Softmax", t.op("Neg", x)) if t.node.op == "softmin" else _normalized(t, "LogSoftmax", x)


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
    rank = t.rank(data)
    axis = axis_of(t.settings.integer("axis"), rank)
    places = t.along(t.count_to(t.size(data, axis)), axis, rank)
    return t.op("Less", places, t.unsqueeze(lengths, [axis] if rank > 1 else []))
