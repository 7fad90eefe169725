"""Why two values part: what differs between the steps that lead to them from the last values that agree."""

from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from ..core.text import listed
from .pairing import Pair
from .result import Cause
from .sides import Side
from .weights import change, is_scaled_by_channel
from .wiring import MOVERS, Step, bodies

_MOST_STEPS = 16  # of each side, counted back from the value
_MOST_SUSPECTS = 3
_NOISE = 1e-6  # what float32 loses in one step, relative to the largest magnitude
_FOLDABLE = {"BatchNormalization", "Mul", "Div", "Add", "Sub"}


class _Part(NamedTuple):
    """A step, or one half of a layer with a bias, which the other side may have as two steps."""

    family: str
    step: Step
    operands: tuple[str, ...]
    is_bias: bool = False


class Explainer:
    """`agreeing` are the pairs that agree, and `inputs` the second model's input for each of the first."""

    def __init__(self, a: Side, b: Side, agreeing: Mapping[str, Pair], inputs: Mapping[str, str]) -> None:
        self._a, self._b, self._agreeing = a, b, agreeing
        self._partners = {name: pair.other for name, pair in agreeing.items()} | dict(inputs)

    def causes(self, name: str, other: str) -> tuple[Cause, ...]:
        found = self._between(name, other)
        if not any(cause.kind != "rounding" for cause in found):
            found = self._further_up(name) + found
        return tuple(found) or (self._unexplained(name),)

    def _further_up(self, name: str) -> list[Cause]:
        """A fault can stay within the tolerance where it is made, and grow. It shows as a leap of the error."""
        errors, leaps = dict[str, float](), dict[str, float]()
        for step in self._a.wiring.leading_to(name, set()):
            before = max((errors.get(value, 0.0) for value in step.data), default=0.0)
            for value in step.outputs:
                errors[value] = self._agreeing[value].gap.error if value in self._agreeing else before
                leaps[value] = errors[value] / (before + _NOISE)
        for value in sorted(leaps, key=leaps.__getitem__, reverse=True)[:_MOST_SUSPECTS]:
            if leaps[value] > 4 and (found := self._between(value, self._partners[value])):
                where = f" That is earlier, at {self._a.computed[value].name!r}, which is off by {errors[value]:.2g}."
                return [cause._replace(text=cause.text + where) for cause in found]
        return []

    def _unexplained(self, name: str) -> Cause:
        steps = self._a.wiring.leading_to(name, set(self._partners))
        if looping := next((step for step in steps if bodies(step.node)), None):
            return Cause("unknown", f"It may be inside the body of {looping.op}, which is not looked into.")
        return Cause("unknown", "The files show no difference here. It may be rounding that has added up.")

    def _between(self, name: str, other: str) -> list[Cause]:
        before = {value: partner for value, partner in self._partners.items() if value != name}
        ours = self._a.wiring.leading_to(name, set(before))[-_MOST_STEPS:]
        theirs = self._b.wiring.leading_to(other, set(before.values()))[-_MOST_STEPS:]
        if [step.family for step in ours] != [step.family for step in theirs]:
            kept = [[step for step in steps if step.op not in MOVERS] for steps in (ours, theirs)]
            ours, theirs = kept if any(kept) else (ours, theirs)
        a, b = _parts(ours), _parts(theirs)
        matcher = SequenceMatcher(None, [part.family for part in a], [part.family for part in b], autojunk=False)
        pairs = [(a[i + n], b[j + n]) for i, j, size in matcher.get_matching_blocks() for n in range(size)]
        only_a = [part for part in a if all(part is not x for x, _ in pairs)]
        only_b = [part for part in b if all(part is not y for _, y in pairs)]
        may_be_folded = bool(only_a or only_b) and all(part.family in _FOLDABLE for part in (*only_a, *only_b))
        weights = [cause for x, y in pairs for cause in self._operands(x, y, may_be_folded)]
        settings = [cause for x, y in pairs if not (x.is_bias or y.is_bias) for cause in self._settings(x.step, y.step)]
        operators = [_operators(only_a, only_b, may_be_folded and bool(pairs))] if only_a or only_b else []
        unfused = self._b.wiring.next_operators(other) if only_a else self._a.wiring.next_operators(name)
        if (weights or settings) and unfused == ["Add"] and [part.is_bias for part in (*only_a, *only_b)] == [True]:
            operators = []  # the other side adds its bias in the next step
        found = [*weights, *settings, *operators] if may_be_folded else [*operators, *weights, *settings]
        if not found and len(ours) == len(theirs) == 1:
            found += self._wiring(ours[0], theirs[0])
        return sorted(found, key=lambda cause: cause.kind == "rounding")

    def _settings(self, x: Step, y: Step) -> Iterator[Cause]:
        ours, theirs = self._a.settings(x), self._b.settings(y)
        names = ours.keys() | theirs.keys() if x.op == y.op else ours.keys() & theirs.keys()
        for name in sorted(names - {"transB", "momentum"}):  # the first is judged with its weight; the second trains
            if ours.get(name) != theirs.get(name):
                a, b = (each.get(name, "left at its default") for each in (ours, theirs))
                yield Cause("attribute", f"{name} of {x.op} is {a} in A, and {b} in B.")

    def _operands(self, x: _Part, y: _Part, may_be_folded: bool) -> Iterator[Cause]:
        ours = [name for name in x.operands if name not in self._a.wiring.varying]
        theirs = [name for name in y.operands if name not in self._b.wiring.varying]
        for name, other in zip_longest(ours, theirs):
            if name and other:
                if cause := self._weight(x, y, name, other, may_be_folded):
                    yield cause
            elif (name or other) and len(x.step.data) == len(y.step.data):
                side, given = ("A", name) if name else ("B", other)
                yield Cause("attribute", f"Only in {side} is {x.step.op} given {given!r}.")

    def _weight(self, x: _Part, y: _Part, name: str, other: str, may_be_folded: bool) -> Cause | None:
        stored_a, stored_b = self._a.constant(name), self._b.constant(other)
        if stored_a is None or stored_b is None:
            return None
        flips = [
            not part.is_bias and bool(side.settings(part.step).get("transB"))
            for side, part in ((self._a, x), (self._b, y))
        ]
        a, b = (array.T if flip else array for array, flip in zip((stored_a, stored_b), flips, strict=True))
        found = change(a, b)
        if found is None or (may_be_folded and (x.is_bias or y.is_bias or is_scaled_by_channel(a, b))):
            return None
        if flips[0] != flips[1] and x.step.op == y.step.op and np.array_equal(stored_a, stored_b):
            return Cause("attribute", f"transB of {x.step.op} is {flips[0]:d} in A, and {flips[1]:d} in B.")
        weight, other_weight = self._a.tensor_behind(name), self._b.tensor_behind(other)
        if a.dtype.kind in "iu" and a.ndim <= 1 and x.family not in ("Conv", "MatMul"):  # axes, sizes or padding
            return Cause("attribute", f"The operand {other_weight!r} of {y.step.op} in B {found.clause}.")
        axes = found.axes and self._b.stored_axes(other_weight, b, found.axes)
        undoing = f", which the axes {axes} undo" if axes and len(axes) > 2 else ""
        text = f"The weight {other_weight!r} in B, set against {weight!r} in A, {found.clause}{undoing}."
        if not (found.is_rounding or found.axes) and (holder := self._a.weight_equal_to(stored_b)) not in (
            None,
            weight,
        ):
            text += f" It has the values of A's {holder!r}, so weights of the two layers may have been swapped."
        return Cause("rounding" if found.is_rounding else "weight", text, weight, other_weight, axes)

    def _wiring(self, x: Step, y: Step) -> Iterator[Cause]:
        wanted = [self._partners.get(name) for name in x.data]
        if wanted == list(y.data):
            for name in x.data:
                if (pair := self._agreeing.get(name)) and pair.gap.axes:
                    text = f"In B, {y.op} reads {pair.other!r}, which is A's {name!r} only once {pair.gap.layout}."
                    yield Cause("wiring", text)
            return
        if None in wanted:
            return
        if set(wanted) != set(y.data):
            text = f"In B, {y.op} reads {listed(y.data)}, where A reads what B calls {listed(map(str, wanted))}."
            yield Cause("wiring", text)
        elif x.family not in ("Add", "Mul", "Max", "Min"):
            yield Cause("wiring", f"In B, {y.op} takes its inputs in another order.")


def _parts(steps: list[Step]) -> list[_Part]:
    parts = []
    for step in steps:
        if step.family in ("Conv", "ConvTranspose", "MatMul") and any(step.inputs[2:3]):
            parts += [_Part(step.family, step, step.inputs[:2]), _Part("Add", step, step.inputs[2:3], is_bias=True)]
        else:
            parts.append(_Part(step.family, step, step.inputs))
    return parts


def _operators(only_a: list[_Part], only_b: list[_Part], may_be_folded: bool) -> Cause:
    a, b = (listed("a bias" if part.is_bias else part.step.op for part in parts) for parts in (only_a, only_b))
    alone = f"B lacks A's {a.removeprefix('a ')}." if a else f"B has an extra {b.removeprefix('a ')}."
    text = f"A has {a} where B has {b}." if a and b else alone
    is_folded = may_be_folded and any(part.family == "BatchNormalization" for part in (*only_a, *only_b))
    return Cause("operator", text + (" If it was folded into the layer, check how." if is_folded else ""))
