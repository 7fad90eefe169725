"""Conditions. Of one that is decided before the model runs, as by a phase flag, only the branch taken is lowered."""

from .....core.tensor import PartialShape
from .....translation.emitting import Refusal, Value
from ..choosing import either, guards, merged
from ..node import NEEDS_CONSTANT, Translation
from ..scope import DEAD
from ..table import SHAPE_RULES, translates

_UNDECIDED = "chooses its branch at run time; if a flag decides, fix that in 'constants'"
_FIXED_ONLY = "A condition that is an input, such as a phase flag, has to be fixed."


@translates("Switch", "RefSwitch", limits=_FIXED_ONLY)
def switch(t: Translation) -> list[Value]:
    value, flag = t.inputs
    if (known := t.known(flag)) is None:
        raise Refusal(_UNDECIDED)
    return [DEAD, value] if known.all() else [value, DEAD]


@translates("Merge", "RefMerge", limits=_FIXED_ONLY)
def merge(t: Translation) -> list[Value | None]:
    live = [k for k, value in enumerate(t.inputs) if value is not DEAD]
    if len(live) > 1:
        switches = guards(t.scope, t.node)
        if not switches or any(_is_fed(t, t.scope.value(switch.input[1])) for switch in switches):
            raise Refusal(f"{NEEDS_CONSTANT} condition")
        return merged(t, switches)
    return [t.inputs[live[0]], t.constant(live[0], "int32")]


def _is_fed(t: Translation, flag: Value) -> bool:
    return any(flag.name == value.name for value in t.scope.lowering.inputs)


def _merged_shapes(t: Translation) -> list[PartialShape | None]:
    shapes = [value.shape for value in t.inputs if value is not DEAD]
    known = [shape for shape in shapes if shape is not None]
    if len(known) < len(shapes) or len(set(map(len, known))) != 1:
        return [None, ()]
    return [tuple(sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*known, strict=True)), ()]


SHAPE_RULES.update(dict.fromkeys(("Switch", "RefSwitch"), lambda t: [t.inputs[0].shape] * 2))
SHAPE_RULES.update(dict.fromkeys(("Merge", "RefMerge"), _merged_shapes))


@translates("If", "StatelessIf", ignores=("output_shapes",), limits=_FIXED_ONLY)
def conditional(t: Translation) -> list[Value | None]:
    flag, *arguments = t.inputs
    then, otherwise = t.attr("then_branch"), t.attr("else_branch")
    if (known := t.known(flag)) is None:
        if _is_fed(t, flag):
            raise Refusal(_UNDECIDED)
        return either(t, flag, lambda is_true: t.scope.call(then if is_true else otherwise, arguments))
    is_true = known.size > 0 if known.ndim else bool(known)
    return list(t.scope.call(then if is_true else otherwise, arguments))


@translates("Case", "StatelessCase", ignores=("output_shapes",), limits="The index has to be constant.")
def case(t: Translation) -> list[Value]:
    """An index that is out of range takes the last branch."""
    index, branches = t.integer(t.inputs[0], "index"), t.attr("branches")
    return list(t.scope.call(branches[index if 0 <= index < len(branches) else -1], t.inputs[1:]))
