"""Names for the variables of `forward`."""

import ast
from collections import Counter
from collections.abc import Mapping, Sequence

from .names import Names
from .program import Variable
from .tidying import blocks, names_in, targets

_PASSING = ("x", "y", "z", "u", "v", "w")
_LONGEST_LIFE = 10  # statements, after which a reader has forgotten what `y` was


def name_variables(
    tree: ast.Module, variables: Mapping[str, Variable], arguments: Sequence[str], outputs: Mapping[str, str]
) -> list[str]:
    """Renames the placeholders, and gives the names of the arguments. `outputs` has the graph's names for some."""
    naming = _Naming(tree, variables, outputs)
    names = [naming.own(code, variables[code].hint, "input") for code in arguments]
    passing = [name for name in _PASSING if name in names or naming.names.fresh(name, "") == name]
    naming.block(tree.body, passing, dict(zip(names, arguments, strict=True)))
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id in variables:
            node.id = naming.chosen.get(node.id) or naming.own(node.id, variables[node.id].hint)
    return names


class _Naming:
    """A tensor that is soon used up is `x`, `y` and so on. Any other is named after its layer, or as in the graph."""

    def __init__(self, tree: ast.Module, variables: Mapping[str, Variable], outputs: Mapping[str, str]) -> None:
        self._variables, self._outputs = variables, outputs
        self._loads, self._stores = Counter(names_in(tree)), Counter(names_in(tree, ast.Store))
        self._layers: dict[str, str] = {}  # the last one that a variable's value went through alone
        self.names = Names.of_variables([*self._loads, *self._stores])
        self.chosen: dict[str, str] = {}

    def own(self, code: str, hint: str, kind: str = "value") -> str:
        self.chosen[code] = self.names.fresh(hint, kind)
        return self.chosen[code]

    def block(self, statements: list[ast.stmt], passing: Sequence[str], holders: Mapping[str, str]) -> None:
        """`holders` are the variables that have a passing name when it starts."""
        reads = [list(names_in(statement)) for statement in statements]
        loads = Counter(code for codes in reads for code in codes)
        last_read = {code: position for position, codes in enumerate(reads) for code in codes}
        busy_until = {name: last_read.get(code, -1) for name, code in holders.items()}
        for position, statement in enumerate(statements):
            for inner in blocks(statement):
                self.block(inner, [name for name in passing if busy_until.get(name, -1) < position], {})
            for code in (target.id for target in targets(statement)):
                if code not in self._variables or code in self.chosen:
                    continue
                hint, is_tensor = self._variables[code]
                if is_tensor:
                    self._layers[code] = self._layer(statement, reads[position])
                free = [name for name in passing if busy_until.get(name, -1) <= position]
                is_local = self._stores[code] == 1 and loads[code] == self._loads[code] and code not in self._outputs
                if free and is_tensor and is_local and last_read[code] - position <= _LONGEST_LIFE:
                    self.chosen[code], busy_until[free[0]] = free[0], last_read[code]
                else:
                    self.own(code, self._outputs.get(code) or self._layers.get(code) or hint)

    def _layer(self, statement: ast.stmt, reads: Sequence[str]) -> str:
        for node in ast.walk(statement):
            match node:
                case ast.Call(func=ast.Attribute(value=ast.Name(id="self"), attr=name)):
                    return name
        before = {self._layers[code] for code in reads if code in self._layers}
        return before.pop() if len(before) == 1 else ""
