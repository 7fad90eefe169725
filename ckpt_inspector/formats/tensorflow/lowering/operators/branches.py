"""Conditions that are decided before the model runs, as by a phase flag. Only the branch that is taken is lowered."""

from .....core.tensor import PartialShape
from .....translation.emitting import Refusal, Value
from ..node import NEEDS_CONSTANT, Translation
from ..scope import DEAD
from ..table import SHAPE_RULES, translates

_UNDECIDED = "chooses its branch at run time; if a flag decides, fix that in 'constants'"
_FIXED_ONLY = "The condition has to be constant."


@translates("Switch", "RefSwitch", limits=_FIXED_ONLY)
def switch(t: Translation) -> list[Value]:
    value, flag = t.inputs
    if (known := t.known(flag)) is None:
        raise Refusal(_UNDECIDED)
    return [DEAD, value] if known.all() else [value, DEAD]


@translates("Merge", "RefMerge", limits=_FIXED_ONLY)
def merge(t: Translation) -> list[Value]:
    live = [k for k, value in enumerate(t.inputs) if value is not DEAD]
    if len(live) > 1:
        raise Refusal(f"{NEEDS_CONSTANT} condition")
    return [t.inputs[live[0]], t.constant(live[0], "int32")]


def _merged_shapes(t: Translation) -> list[PartialShape | None]:
    shapes = [value.shape for value in t.inputs if value is not DEAD]
    known = [shape for shape in shapes if shape is not None]
    if len(known) < len(shapes) or len(set(map(len, known))) != 1:
        return [None, ()]
    return [tuple(sizes[0] if len(set(sizes)) == 1 else None for sizes in zip(*known, strict=True)), ()]


SHAPE_RULES.update(dict.fromkeys(("Switch", "RefSwitch"), lambda t: [t.inputs[0].shape] * 2))
SHAPE_RULES.update(dict.fromkeys(("Merge", "RefMerge"), _merged_shapes))


@translates("If", "StatelessIf", ignores=("output_shapes",))
def conditional(t: Translation) -> list[Value]:
    flag, *arguments = t.inputs
    then, otherwise = t.attr("then_branch"), t.attr("else_branch")
    if (known := t.known(flag)) is None:
        raise Refusal(_UNDECIDED)
    is_true = known.size > 0 if known.ndim else bool(known)
    return list(t.scope.call(then if is_true else otherwise, arguments))


@translates("Case", "StatelessCase", ignores=("output_shapes",), limits="The index has to be constant.")
def case(t: Translation) -> list[Value]:
    """An index that is out of range takes the last branch."""
    index, branches = t.integer(t.inputs[0], "index"), t.attr("branches")
    return list(t.scope.call(branches[index if 0 <= index < len(branches) else -1], t.inputs[1:]))
