"""Names for the variables of `forward`."""

import ast
from collections import Counter
from collections.abc import Mapping, Sequence

from .names import Names
from .program import Variable
from .tidying import names_in, targets

_PASSING = ("x", "y", "z")
_LONGEST_LIFE = 10  # statements, after which a reader has forgotten what `y` was


def name_variables(
    tree: ast.Module, variables: Mapping[str, Variable], arguments: Sequence[str], outputs: Mapping[str, str]
) -> list[str]:
    """Renames the placeholders, and gives the names of the arguments. `outputs` has the graph's names for some.

    A tensor that is soon used up is `x`, `y` or `z`. Any other is named after its layer, or as in the graph.
    """
    every = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    names = Names.of_variables(node.id for node in every)
    chosen = {code: names.fresh(variables[code].hint, "input") for code in arguments}
    passing = [name for name in _PASSING if name in chosen.values() or names.fresh(name, "") == name]
    stores = Counter(names_in(tree, ast.Store))
    last_read = {name: position for position, statement in enumerate(tree.body) for name in names_in(statement)}
    busy_until = {name: last_read.get(code, -1) for code, name in chosen.items()}
    for position, statement in enumerate(tree.body):
        for code in (target.id for target in targets(statement)):
            if code not in variables or code in chosen:
                continue
            free = [name for name in passing if busy_until.get(name, -1) <= position]
            is_passing = variables[code].is_tensor and stores[code] == 1 and code not in outputs
            if free and is_passing and last_read[code] - position <= _LONGEST_LIFE:
                chosen[code] = free[0]
                busy_until[free[0]] = last_read[code]
            else:
                hint = outputs.get(code) or (variables[code].is_tensor and _layer(statement))
                chosen[code] = names.fresh(hint or _short(variables[code].hint), "value")
    for node in sorted(every, key=lambda node: node.lineno):
        if node.id in variables:
            if node.id not in chosen:
                chosen[node.id] = names.fresh(_short(variables[node.id].hint), "value")
            node.id = chosen[node.id]
    return [chosen[code] for code in arguments]


def _layer(statement: ast.stmt) -> str:
    """The last one that it calls."""
    called = (ast.unparse(node.func) for node in ast.walk(statement) if isinstance(node, ast.Call))
    return next((name[5:] for name in called if name.startswith("self.") and name[5:].isidentifier()), "")


def _short(name: str) -> str:
    """`block1_add` for `net/block1/Add_output_0`, and `mul_1` for `cell/mul_1/Mul_2`, which says it twice."""
    *scope, last = name.removesuffix("_output_0").lower().split("/")[-2:]
    is_repeated = bool(scope) and last.rstrip("_0123456789") in scope[0]
    return "_".join(scope if is_repeated else [*scope, last])[-40:]
