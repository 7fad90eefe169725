"""What the user's failing statement was given, and where that came from. The code is read, and never run."""

import ast
import linecache
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from types import FrameType, ModuleType

from ..core.peeking import entries, is_a, stored
from .clues import Clue, text_of

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_JOINING = ("join", "joinpath", "Path", "str", "fspath", "expanduser", "abspath", "resolve", "absolute", "as_posix")
_MOST_FOLLOWED = 50


class Code:
    """The statements of a frame's function in order or, at a notebook's top level, those of all its cells."""

    def __init__(self, frame: FrameType, line: int, cells: Sequence[str]) -> None:
        source = "".join(linecache.getlines(frame.f_code.co_filename))
        is_top = frame.f_code.co_name.startswith(("<module>", "<cell"))
        own = list(_statements(_body(source) if is_top else _function_at(_body(source), line)))
        at = max((i for i, cell in enumerate(cells) if is_top and cell.strip() == source.strip()), default=None)
        before, after = ([], []) if at is None else (_of_cells(cells[:at]), _of_cells(cells[at + 1 :]))
        self._statements = [*before, *own, *after]
        self._first = len(before)
        self._failing = self._first + sum(statement.lineno <= line for statement in own) - 1
        self._statement = self._statements[self._failing] if self._failing >= self._first else ast.Pass()
        self._bound = [_names(statement, ast.Store) for statement in self._statements]
        self._variables: Mapping[str, object] = {**entries(frame.f_globals), **frame.f_locals}

    def leads(self) -> list[list[Clue]]:
        """Those in the failing statement, and those behind its arguments."""
        given = _names(self._statement, ast.Load) - _called(self._statement)
        return [list(self._clues(self._statement, self._failing)), self._behind(given)]

    def background(self) -> list[Clue]:
        """What went into the objects that the failing statement calls, such as a model that was loaded earlier."""
        return self._behind(_called(self._statement))

    def bystanders(self) -> list[Clue]:
        """What the cell or function named before it failed, whether or not that has to do with the failure."""
        earlier = reversed(range(self._first, self._failing))
        return [clue for at in earlier for clue in self._clues(self._statements[at], at)]

    def _behind(self, names: set[str]) -> list[Clue]:
        clues, wanted, followed = list[Clue](), self._objects(names, self._failing), 0
        for at in reversed(range(self._failing)):
            statement = self._statements[at]
            changed = _called(statement) if isinstance(statement, ast.Expr) else set()
            if wanted & (self._bound[at] | changed) and (followed := followed + 1) <= _MOST_FOLLOWED:
                clues += self._clues(statement, at)
                wanted = wanted - self._bound[at] | self._objects(_names(statement, ast.Load), at)
        return clues

    def _objects(self, names: set[str], at: int) -> set[str]:
        """Where a module or a finished path came from says nothing more."""
        values = {name: self._variable(name, at) for name in names}
        return {name for name, value in values.items() if not is_a(value, ModuleType) and text_of(value) is None}

    def _clues(self, node: ast.AST, at: int, call: str = "", name: str = "", epoch: object = None) -> Iterator[Clue]:
        if (value := self._value(node, at)) is not None:
            yield Clue(value, name or _last_name(node), call, epoch if type(epoch) is int else None)
        elif isinstance(node, ast.Call):
            arguments = [*(("", each) for each in node.args), *((k.arg or "", k.value) for k in node.keywords)]
            numbers = (self._value(each, at) for key, each in arguments[1:] if key in ("", "epoch", "step"))
            epoch = next(numbers, None)
            for index, (key, argument) in enumerate(arguments):
                # A loader takes its path first. What follows, such as ["data"], is no folder.
                callee = _last_name(node.func) if index == 0 else ""
                yield from self._clues(argument, at, callee, key, epoch)
            yield from self._clues(_receiver(node), at)
        elif isinstance(node, ast.Subscript):
            yield from self._clues(node.value, at, call)
        elif not isinstance(node, ast.JoinedStr):
            for child in ast.iter_child_nodes(node):
                yield from self._clues(child, at)

    def _variable(self, name: str, at: int) -> object:
        """Its value when statement `at` ran: as it is now, unless it has been assigned since."""
        if not any(name in bound for i, bound in enumerate(self._bound[at:], at) if i != self._failing):
            return self._variables.get(name)
        last = next((i for i in reversed(range(at)) if name in self._bound[i]), None)
        if last is None:
            return self._variables.get(name) if at == self._failing else None
        match self._statements[last]:
            case ast.Assign([ast.Name()], value):
                return self._value(value, last)
        return self._variables.get(name) if at == self._failing else None

    def _value(self, node: ast.AST, at: int) -> object:
        """Of a literal, a variable, or the usual ways to put a path together. Otherwise None."""
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name, ast.Load()):
                return self._variable(name, at)
            case ast.Attribute(owner, name) if (holder := self._value(owner, at)) is not None:
                return stored(holder, name)
            case ast.Subscript(owner, index):
                items, key = self._value(owner, at), self._value(index, at)
                if type(items) is list and type(key) is int:
                    return items[key] if -len(items) <= key < len(items) else None
                return entries(items).get(key) if type(key) is str else None
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
                return -number
        with suppress(TypeError, ValueError, LookupError):
            return self._text(node, at)
        return None

    def _text(self, node: ast.AST, at: int) -> str | None:
        def plain(*parts: ast.AST) -> list[str | int]:
            values = [value if type(value := self._value(part, at)) is int else text_of(value) for part in parts]
            if None in values:
                raise ValueError
            return [value for value in values if value is not None]

        match node:
            case ast.FormattedValue(value, -1, specification):
                return format(plain(value)[0], str(plain(specification)[0]) if specification else "")
            case ast.JoinedStr(parts):
                return "".join(map(str, plain(*parts)))
            case ast.BinOp(left, ast.Add() | ast.Div() as operator, right):
                first, second = plain(left, right)
                if isinstance(first, str) and isinstance(second, str):
                    return first + second if isinstance(operator, ast.Add) else _joined(first, second)
            case ast.BinOp(ast.Constant(str(template)), ast.Mod(), right):
                return template % tuple(plain(*right.elts) if isinstance(right, ast.Tuple) else plain(right))
            case ast.Call(ast.Attribute(ast.Constant(str(template)), "format"), arguments, []):
                return template.format(*plain(*arguments))
            case ast.Call(function, arguments, []) if _last_name(function) in _JOINING:
                owner = text_of(self._value(_receiver(node), at)) if _last_name(function) != "join" else None
                return _joined(*filter(None, [owner]), *map(str, plain(*arguments)))
        return None


def _joined(first: str, *rest: str) -> str:
    return os.path.join(first, *rest)  # noqa: PTH118  # a Path would fold the slashes of a URL


def _body(source: str) -> list[ast.stmt]:
    try:
        return ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError):
        return []


def _of_cells(cells: Sequence[str]) -> list[ast.stmt]:
    return [statement for cell in cells for statement in _statements(_body(cell))]


def _function_at(body: list[ast.stmt], line: int) -> list[ast.stmt]:
    scopes = (node for statement in body for node in ast.walk(statement) if isinstance(node, _SCOPES))
    return [body, *(scope.body for scope in scopes if scope.lineno <= line <= (scope.end_lineno or 0))][-1]


def _statements(body: Sequence[ast.AST]) -> Iterator[ast.stmt]:
    """Simple ones. The head of a `with` or a `for` counts as an assignment."""
    for node in body:
        match node:
            case ast.With(items):
                for item in items:
                    targets = [item.optional_vars] if item.optional_vars else []
                    yield ast.Assign(targets, item.context_expr, lineno=item.context_expr.lineno)
            case ast.For(target, items):
                yield ast.Assign([ast.Tuple([target], ast.Store())], ast.Constant(None), lineno=items.lineno)
            case ast.If(test) | ast.While(test):
                yield ast.Expr(test, lineno=test.lineno)
            case ast.stmt() if not hasattr(node, "body") and not isinstance(node, ast.Match):
                yield node
        if not isinstance(node, _SCOPES):
            blocks = ast.stmt | ast.ExceptHandler | ast.match_case
            yield from _statements([child for child in ast.iter_child_nodes(node) if isinstance(child, blocks)])


def _names(node: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, use)}


def _called(statement: ast.stmt) -> set[str]:
    calls = (node for node in ast.walk(statement) if isinstance(node, ast.Call))
    receivers = (receiver for call in calls if not isinstance(receiver := _receiver(call), ast.Call))
    return {name for receiver in receivers for name in _names(receiver, ast.Load)}


def _receiver(call: ast.Call) -> ast.expr:
    return call.func.value if isinstance(call.func, ast.Attribute) else call.func


def _last_name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""
