"""The rounding of a model that was trained to be quantized."""

from .....translation.emitting import Value
from ..node import Translation
from ..table import translates


@translates("FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxVars", "FakeQuantWithMinMaxVarsPerChannel")
def fake_quantization(t: Translation) -> Value:
    """The range is shifted so that 0 is one of its steps. QuantizeLinear would round halves the other way."""
    x, *ends = t.inputs
    low, high = ends or (t.number(t.attr(name), x.dtype) for name in ("min", "max"))
    first, last = int(t.attr("narrow_range")), 2 ** t.attr("num_bits") - 1
    t.report("Wrote fake quantization as plain rounding, through which no gradient passes.")

    def rounded(value: Value) -> Value:
        return t.op("Floor", t.with_number("Add", value, 0.5))

    step = t.with_number("Div", t.op("Sub", high, low), last - first)
    is_empty = t.with_number("Equal", step, 0)  # a range that training never set
    divisor = t.op("Where", is_empty, t.number(1, x.dtype), step)
    zero = t.op("Sub", t.number(first, x.dtype), t.op("Div", low, divisor))
    zero = rounded(t.with_number("Min", t.with_number("Max", zero, first), last))
    low, high = (t.op("Mul", t.op("Sub", t.number(end, x.dtype), zero), step) for end in (first, last))
    above = t.op("Sub", t.op("Max", t.op("Min", x, high), low), low)
    return t.op("Add", t.op("Mul", rounded(t.op("Mul", above, t.op("Reciprocal", divisor))), step), low)
