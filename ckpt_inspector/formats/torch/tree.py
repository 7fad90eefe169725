"""The dictionaries, lists and modules around the tensors: walked for their names, and rebuilt for an export."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from ...core import limits
from ...core.errors import UnreadableError
from ...wire.pickle import Call, Dict, Global, Set, text_of
from .records import is_tensor

ORDERED_DICT = Global("collections", "OrderedDict")
DROPPED = object()

Entries = list[tuple[object, object]]


class Leaf(NamedTuple):
    """`home` is the start of `name` that leads to the container, with its dot."""

    name: str
    home: str
    record: Call


def key_text(key: object) -> str:
    return text if (text := text_of(key)) is not None else str(key) if isinstance(key, int | float | None) else "?"


def attributes(value: object) -> dict[str, object]:
    return value.state.by_text() if isinstance(value, Call) and isinstance(value.state, Dict) else {}


def is_module(value: object) -> bool:
    return {"_parameters", "_modules"} <= attributes(value).keys()


def entries(value: object) -> Entries | None:
    """The keys and values of a container, or None for anything else."""
    match value:
        case Dict():
            return value.entries
        case list() | tuple():
            return list(enumerate(value))
        case Call(target=Global(module=module), state=Dict(stored)) if module.startswith("__torch__"):
            return stored  # an object of TorchScript
        case Call(target=Global(name="OrderedDict"), args=(list(pairs),)):  # as Python 2 pickles it
            return [(pair[0], pair[1]) for pair in pairs if isinstance(pair, list | tuple) and len(pair) == 2]
        case Call() if value.entries or value.target == ORDERED_DICT:
            return value.entries
    return None


def state_dict(module: object, file: str) -> Entries:
    """What the module's state_dict() would give, without its class."""
    found: Entries = []
    pending, visits = [("", module)], 0
    while pending:
        prefix, current = pending.pop()
        visits = _counted(visits, len(prefix) // 8, file)
        parts = attributes(current)
        skipped = parts.get("_non_persistent_buffers_set")
        items = skipped.items if isinstance(skipped, Set) else next(iter(getattr(skipped, "args", ())), ())
        transient = set(map(key_text, items)) if isinstance(items, list) else set()
        own = [*(entries(parts.get("_parameters")) or ()), *(entries(parts.get("_buffers")) or ())]
        found += [(prefix + key_text(k), v) for k, v in own if is_tensor(v) and key_text(k) not in transient]
        pending += [(f"{prefix}{key_text(k)}.", child) for k, child in reversed(entries(parts.get("_modules")) or [])]
    return found


def _counted(visits: int, depth: int, file: str) -> int:
    """Containers can be shared and cyclic, so a small pickle can have endless paths."""
    limits.PICKLE_PATHS.check(visits, file)
    if depth > 5 * limits.PICKLE_NESTING.value:
        raise UnreadableError(file, "its containers hold themselves, so its tensors cannot be listed.")
    return visits + 1


class Tree:
    """Visits every path to a tensor in the same order for reading and for writing."""

    def __init__(self, root: object, file: str) -> None:
        self.root = root
        self._file = file
        self._visits = 0
        self._has_tensors: dict[int, bool] = {}

    def leaves(self) -> Iterator[Leaf]:
        self._visits = 0
        return self._leaves(self.root, "", "", ())

    def containers(self) -> Iterator[tuple[str, object]]:
        """Each that leads to a tensor, with its home."""
        pending = [("", self.root, 0)]
        while pending:
            home, value, depth = pending.pop()
            if depth < limits.NESTING.value and not is_tensor(value) and self._holds_tensors(value):
                yield home, value
                pending += [
                    (f"{home}{key_text(k)}.", item, depth + 1) for k, item in entries(value) or () if item is not value
                ]

    def rebuilt(self, place: Callable[[object], tuple[object, object]], keep: Callable[[object], bool]) -> object:
        """A copy in which `place(key)` gives each tensor's key and record in turn, and modules are state dicts.

        A record may be `DROPPED`. So is anything else that `keep` refuses.
        """
        return self._rebuilt(None, self.root, place, keep, ())[1]

    def _children(self, value: object, above: tuple[int, ...]) -> Entries | None:
        if id(value) in above or not self._holds_tensors(value):
            return None
        return state_dict(value, self._file) if is_module(value) else entries(value)

    def _holds_tensors(self, value: object) -> bool:
        if not isinstance(value, Dict | Call | list | tuple):
            return False
        if id(value) not in self._has_tensors:
            self._has_tensors[id(value)] = False  # for a cycle
            inner = (self._holds_tensors(item) for _, item in entries(value) or ())
            self._has_tensors[id(value)] = is_tensor(value) or is_module(value) or any(inner)
        return self._has_tensors[id(value)]

    def _leaves(self, value: object, home: str, key: str, above: tuple[int, ...]) -> Iterator[Leaf]:
        self._visits = _counted(self._visits, 16 * len(above), self._file)
        if isinstance(value, Call) and is_tensor(value):
            yield Leaf(home + key if above else "0", home, value)
            return
        for inner_key, item in self._children(value, above) or ():
            yield from self._leaves(item, f"{home}{key}." if above else "", key_text(inner_key), (*above, id(value)))

    def _rebuilt(
        self,
        key: object,
        value: object,
        place: Callable[[object], tuple[object, object]],
        keep: Callable[[object], bool],
        above: tuple[int, ...],
    ) -> tuple[object, object]:
        if is_tensor(value):
            return place(key)
        children = self._children(value, above)
        if children is None:
            if keep(value):
                return key, value
            if not isinstance(value, Dict | list) or id(value) in above or len(above) > limits.NESTING.value:
                return key, DROPPED
            children = entries(value) or []
        pairs = [self._rebuilt(k, item, place, keep, (*above, id(value))) for k, item in children]
        if isinstance(value, list | tuple):  # positions stay
            return key, type(value)(None if item is DROPPED else item for _, item in pairs)
        pairs = [pair for pair in pairs if pair[1] is not DROPPED]
        if isinstance(value, Dict):
            return key, Dict(pairs)
        assert isinstance(value, Call)
        if is_module(value) or value.args or not keep(replace(value, entries=[])):
            return key, Call(ORDERED_DICT, (), entries=pairs)
        is_script = isinstance(value.state, Dict) and value.state.entries is children
        return key, replace(value, state=Dict(pairs)) if is_script else replace(value, entries=pairs)
