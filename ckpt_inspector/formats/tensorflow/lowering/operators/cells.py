"""The fused recurrent cells of `tf.contrib.rnn`."""

from collections.abc import Sequence

from .....translation.emitting import Value
from ..lists import TensorList, handle_of, length, list_behind
from ..looping import while_loop
from ..node import Translation
from ..table import translates


@translates("LSTMBlockCell")
def lstm_cell(t: Translation) -> list[Value]:
    return _lstm_step(t, *t.inputs)


@translates("BlockLSTM", limits="Of its outputs, only the cell states and the results have a translation.")
def lstm(t: Translation) -> list[Value | None]:
    limit, x, c, h, *weights = t.inputs

    def condition(variables: Sequence[Value]) -> list[Value]:
        return [t.op("Less", variables[0], steps)]

    def step(variables: Sequence[Value]) -> list[Value]:
        time, c, h, cs, hs = variables
        _, c, *_, h = _lstm_step(t, t.op("Gather", x, time, axis=0), c, h, *weights)
        written = (handle_of(t, list_behind(t, each).written(t, time, item)) for each, item in ((cs, c), (hs, h)))
        return [t.with_number("Add", time, 1), c, h, *written]

    steps, empty = t.cast(limit, "int32"), handle_of(t, TensorList(x.dtype, length(t, x), h.shape))
    *_, cs, hs = while_loop(t, [t.number(0, "int32"), c, h, empty, empty], condition, step)
    return [None, list_behind(t, cs).whole(t), None, None, None, None, list_behind(t, hs).whole(t)]


@translates("GRUBlockCell")
def gru_cell(t: Translation) -> list[Value]:
    x, h, gate_kernel, kernel, gate_bias, bias = t.inputs
    reset, update = _parts(t, t.op("Sigmoid", _dense(t, x, h, gate_kernel, gate_bias)), 2)
    new = t.op("Tanh", _dense(t, x, t.op("Mul", reset, h), kernel, bias))
    return [reset, update, new, t.op("Add", t.op("Mul", update, t.op("Sub", h, new)), new)]


def _lstm_step(t: Translation, x: Value, c: Value, h: Value, *weights: Value) -> list[Value]:
    kernel, to_enter, to_keep, to_show, bias = weights

    def gate(value: Value, state: Value, peephole: Value) -> Value:
        return t.op("Sigmoid", t.op("Add", value, t.op("Mul", state, peephole)) if t.attr("use_peephole") else value)

    enter, new, keep, show = _parts(t, _dense(t, x, h, kernel, bias), 4)
    enter, keep = gate(enter, c, to_enter), gate(t.with_number("Add", keep, t.attr("forget_bias")), c, to_keep)
    new = t.op("Tanh", new)
    c = t.op("Add", t.op("Mul", keep, c), t.op("Mul", enter, new))
    if (clip := t.attr("cell_clip")) > 0:
        c = t.op("Clip", c, t.number(-clip, c.dtype), t.number(clip, c.dtype))
    show, shown = gate(show, c, to_show), t.op("Tanh", c)
    return [enter, c, keep, show, new, shown, t.op("Mul", show, shown)]


def _dense(t: Translation, x: Value, h: Value, kernel: Value, bias: Value) -> Value:
    return t.op("Add", t.op("MatMul", t.op("Concat", x, h, axis=1), kernel), bias)


def _parts(t: Translation, value: Value, count: int) -> list[Value]:
    return t.ops("Split", [value.dtype] * count, value, axis=1, num_outputs=count)
