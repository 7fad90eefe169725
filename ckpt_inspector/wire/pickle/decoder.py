"""The pickle stack machine, building records where Python's would import and call."""

from dataclasses import dataclass
from typing import Any

from ...core import limits
from ...core.errors import DamagedError, UnsupportedError
from ...core.source import Cursor, Source
from .opcodes import has_more_opcodes, read_opcode
from .records import Call, Dict, Global, Persistent, Set
from .walking import CONTAINERS, children

_HIGHEST_PROTOCOL = 5
_COUNT_AFTER = 100_000  # a pickle with more operations is measured before the rest is built
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}


@dataclass(frozen=True, eq=False, repr=False)
class Pickle:
    value: object
    globals: tuple[Global, ...]  # all that loading would import, in order, whether or not it ends up in `value`
    protocol: int  # as declared; protocols 0 and 1 declare nothing, and give 0
    end: int  # the offset after its last byte
    persistent: tuple[Persistent, ...] = ()  # every reference to something outside it
    opcodes: frozenset[str] = frozenset()  # the names of those that it uses


def read_pickle(source: Source, start: int = 0) -> Pickle:
    """Decode the one pickle that begins at `start`."""
    cursor = Cursor(source, start)
    machine, opcodes = _Machine(cursor), set[str]()
    for done in range(limits.PICKLE_OPERATIONS.value):
        if done == _COUNT_AFTER and has_more_opcodes(cursor, limits.PICKLE_OPERATIONS.value - done):
            break
        offset = cursor.position
        try:
            name, argument = read_opcode(cursor)
            opcodes.add(name)
            if name == "STOP":
                value = machine.pop()
                _height(value, 0, {}, source.name)
                asked, persistent = tuple(machine.globals), tuple(machine.persistent)
                return Pickle(value, asked, machine.protocol, cursor.position, persistent, frozenset(opcodes))
            machine.step(name, argument)
        except ValueError as error:
            cause = f"its pickle cannot be read at byte {offset:,} ({error}), so it is damaged."
            raise DamagedError(source.name, f"{cause} Copy or download it again.") from error
    raise limits.PICKLE_OPERATIONS.exceeded(source.name)


class _Machine:
    """A step that makes no sense raises ValueError."""

    def __init__(self, cursor: Cursor) -> None:
        self.globals: dict[Global, None] = {}
        self.persistent: list[Persistent] = []
        self.protocol = 0
        self._cursor = cursor
        self._stack: list[object] = []  # since the last mark
        self._below: list[list[object]] = []
        self._memo: dict[int, object] = {}

    def step(self, name: str, argument: Any) -> None:
        match name:
            case "MEMOIZE":
                self._memo[len(self._memo)] = self._top()
            case "PUT" | "BINPUT" | "LONG_BINPUT":
                if not 0 <= argument < 1 << 32:  # larger ones could be chosen to collide
                    raise ValueError("a memo index is out of range")
                self._memo[argument] = self._top()
            case "MARK":
                limits.PICKLE_NESTING.check(len(self._below), self._cursor.source.name)
                self._below.append(self._stack)
                self._stack = []
            case "POP" if self._stack:
                self.pop()
            case "POP" | "POP_MARK":
                self._marked()
            case "APPEND" | "APPENDS" | "ADDITEMS":
                items = [self.pop()] if name == "APPEND" else self._marked()
                top = self._top()
                (top if isinstance(top, list) else _expect(top, Set, Call).items).extend(items)
            case "SETITEM" | "SETITEMS":
                entries = _pairs(self._last(2) if name == "SETITEM" else self._marked())
                _expect(self._top(), Dict, Call).entries.extend(entries)
            case "BUILD":
                state = self.pop()
                _expect(self._top(), Call).state = state
            case "PROTO":
                if argument > _HIGHEST_PROTOCOL:
                    raise UnsupportedError.variant(self._cursor.source.name, f"pickle protocol {argument}")
                self.protocol = argument
            case "FRAME":
                self._cursor.source.require(self._cursor.position, argument)
            case "NEXT_BUFFER" | "READONLY_BUFFER":
                raise UnsupportedError.variant(self._cursor.source.name, "a pickle whose data was kept out of band")
            case _:
                value = self._value(name, argument)  # first, since it may leave a mark and so change the stack
                self._stack.append(value)

    def _value(self, name: str, argument: Any) -> object:
        match name:
            case "GET" | "BINGET" | "LONG_BINGET":
                if argument not in self._memo:
                    raise ValueError("it refers to a value that was never stored")
                return self._memo[argument]
            case "DUP":
                return self._top()
            case "TUPLE1" | "TUPLE2" | "TUPLE3":
                return tuple(self._last(int(name[-1])))
            case "TUPLE":
                return tuple(self._marked())
            case "LIST" | "EMPTY_LIST":
                return self._marked() if name == "LIST" else []
            case "DICT" | "EMPTY_DICT":
                return Dict(_pairs(self._marked()) if name == "DICT" else [])
            case "FROZENSET" | "EMPTY_SET":
                return Set(self._marked(), frozen=True) if name == "FROZENSET" else Set()
            case "GLOBAL":
                return self._asked(argument)
            case "STACK_GLOBAL":
                return self._asked(Global(*(_expect(part, str) for part in self._last(2))))
            case "EXT1" | "EXT2" | "EXT4":  # a global by its number in the writer's registry
                return self._asked(Global("copyreg", f"extension {argument}"))
            case "REDUCE" | "NEWOBJ":
                target, args = self._last(2)
                return Call(target, _expect(args, tuple), opcode="REDUCE" if name == "REDUCE" else "NEWOBJ")
            case "NEWOBJ_EX":
                target, args, kwargs = self._last(3)
                return Call(target, _expect(args, tuple), _expect(kwargs, Dict), opcode="NEWOBJ")
            case "INST":
                return Call(self._asked(argument), tuple(self._marked()), opcode="OBJ")
            case "OBJ":
                target, *rest = self._marked()
                return Call(target, tuple(rest), opcode="OBJ")
            case "PERSID" | "BINPERSID":
                self.persistent.append(Persistent(argument if name == "PERSID" else self.pop()))
                return self.persistent[-1]
        return _CONSTANTS.get(name, argument)  # what remains are literals

    def pop(self) -> object:
        return self._last(1)[0]

    def _top(self) -> object:
        if not self._stack:
            raise ValueError("a value is missing")
        return self._stack[-1]

    def _last(self, count: int) -> list[object]:
        if len(self._stack) < count:
            raise ValueError("a value is missing")
        values = self._stack[-count:]
        del self._stack[-count:]
        return values

    def _marked(self) -> list[object]:
        if not self._below:
            raise ValueError("a mark is missing")
        values, self._stack = self._stack, self._below.pop()
        return values

    def _asked(self, name: Global) -> Global:
        self.globals[name] = None
        return name


def _expect(value: object, *kinds: type[Any]) -> Any:
    if not isinstance(value, kinds):
        raise ValueError(f"a {type(value).__name__} stands where a {kinds[0].__name__} belongs")
    return value


def _pairs(values: list[object]) -> list[tuple[object, object]]:
    if len(values) % 2:
        raise ValueError("a key has no value")
    return list(zip(values[::2], values[1::2], strict=True))


def _height(value: object, depth: int, heights: dict[int, int], file: str) -> int:
    """Bounds the nesting, so that readers may recurse. A shared value is walked once, and a cycle adds nothing."""
    if id(value) not in heights:
        limits.PICKLE_NESTING.check(depth, file)
        heights[id(value)] = height = 0
        for child in children(value):
            if isinstance(child, CONTAINERS):
                height = max(height, 1 + _height(child, depth + 1, heights, file))
        heights[id(value)] = height
    limits.PICKLE_NESTING.check(depth + heights[id(value)], file)
    return heights[id(value)]
