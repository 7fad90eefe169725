"""From a statement for each node to statements that a person would write: none is dead, and short ones are nested."""

import ast
from collections import Counter
from collections.abc import Iterator, Mapping

WIDTH = 80  # of a statement that nesting may make

_DEFERRED = (ast.Lambda, ast.ListComp, ast.GeneratorExp, ast.SetComp, ast.DictComp)


def names_in(tree: ast.AST, context: type[ast.expr_context] = ast.Load) -> Iterator[str]:
    return (node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, context))


def blocks(statement: ast.stmt) -> list[list[ast.stmt]]:
    return [block for name in ("body", "orelse") if (block := getattr(statement, name, None))]


def targets(statement: ast.stmt) -> list[ast.Name]:
    """Of an assignment to nothing but variables."""
    if not isinstance(statement, ast.Assign) or len(statement.targets) != 1:
        return []
    target = statement.targets[0]
    parts = target.elts if isinstance(target, ast.Tuple) else [target]
    names = [part for part in parts if isinstance(part, ast.Name)]
    return names if len(names) == len(parts) else []


class Substitution(ast.NodeTransformer):
    def __init__(self, expressions: Mapping[str, ast.expr]) -> None:
        self._expressions = expressions

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._expressions.get(node.id, node)


def prune(tree: ast.Module) -> None:
    """Drops what is assigned and never read."""
    loads = Counter(names_in(tree))
    while _prune(tree.body, loads):
        pass
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and not loads[node.id]:
            node.id = "_"


def _prune(block: list[ast.stmt], loads: Counter[str]) -> bool:
    kept, has_changed = [], False
    for statement in reversed(block):
        names = targets(statement)
        if names and not any(loads[name.id] for name in names):
            loads.subtract(names_in(statement))
            has_changed = True
        else:
            has_changed |= any([_prune(inner, loads) for inner in blocks(statement)])  # noqa: C419  # each is pruned
            kept.append(statement)
    block[:] = kept[::-1] or [ast.Pass()]
    return has_changed


def nest(tree: ast.Module) -> None:
    """A value that only the next statement reads moves into it, so nothing is computed in another order."""
    loads, stores = Counter(names_in(tree)), Counter(names_in(tree, ast.Store))
    _nest(tree.body, {name for name in stores if loads[name] == stores[name] == 1})


def _nest(block: list[ast.stmt], temporaries: set[str]) -> None:
    kept: list[ast.stmt] = []
    for statement in block:
        for inner in blocks(statement):
            _nest(inner, temporaries)
        while kept and isinstance(previous := kept[-1], ast.Assign):
            target = previous.targets[0]
            if not (isinstance(target, ast.Name) and target.id in temporaries and _fits(previous, target, statement)):
                break
            Substitution({target.id: previous.value}).visit(statement)
            kept.pop()
        kept.append(statement)
    block[:] = kept


def _fits(assignment: ast.Assign, target: ast.Name, statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.Assign | ast.Return) or statement.value is None:
        return False
    reader = statement.value
    if target.id not in names_in(reader) or any(isinstance(node, _DEFERRED) for node in ast.walk(reader)):
        return False
    if isinstance(reader, ast.Name) or isinstance(assignment.value, ast.Name):
        return True
    both = assignment.value, reader
    calls = [node for each in both for node in ast.walk(each) if isinstance(node, ast.Call)]
    layers = sum(ast.unparse(call.func).startswith("self.") for call in calls if isinstance(call.func, ast.Attribute))
    return len(calls) <= 3 and layers <= 2 and sum(len(ast.unparse(each)) for each in both) <= WIDTH
