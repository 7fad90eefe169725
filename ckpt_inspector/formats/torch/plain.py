"""Takes out of a pickle all that a safe torch.load refuses, and keeps every tensor."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import PurePosixPath, PureWindowsPath

from ...wire.pickle.arrays import scalar_of
from ...wire.pickle.records import Bytes, Call, Dict, Global, Set, text_of
from ...wire.pickle.walking import globals_in
from .globals import is_allowed, runs_code
from .objects import Entries, attributes, class_of, entries, is_module
from .records import ORDERED_DICT
from .tree import Node

DROPPED = object()

_LARGEST_INT = 1 << 2039  # that the short opcode holds


def simplified(value: object) -> object:
    """The one spelling of what pickles spell in several ways: text, bytes, sets, paths, enums, scalars, OmegaConf."""
    match value:
        case Bytes("str", source):
            try:
                return source.read().decode()
            except UnicodeDecodeError:
                return Bytes("bytes", source)
        case Call(target=Global("builtins" | "__builtin__", "bytes"), args=()):
            return Call(Global("_codecs", "encode"), ("", "latin1"))
        case Call(target=Global("builtins" | "__builtin__", "set" | "frozenset"), args=(list(items),)):
            return Set(items)
        case Call(target=Global("torch.torch_version", "TorchVersion"), args=(str(version),)):
            return version
        case Call() if class_of(value).startswith("omegaconf."):
            # Lightning builds the model from these. A container keeps its items in _content, and a node its _val.
            fields = attributes(value)
            if held := [fields[name] for name in ("_content", "_val") if name in fields]:
                return _named_value(held[0])
    if isinstance(scalar := scalar_of(value), complex):
        return Call(Global("__builtin__", "complex"), (scalar.real, scalar.imag))
    return _named_value(value) if scalar is None else scalar


def _named_value(value: object) -> object:
    """A path as its text, and a member of an enum as its value, or as its name where only that is stored."""
    if not isinstance(value, Call) or value.state is not None or value.entries or value.items:
        return value
    match value.target, value.args:
        case Global("pathlib" | "pathlib._local", kind), parts if all(isinstance(part, str) for part in parts):
            return str((PureWindowsPath if "Windows" in kind else PurePosixPath)(*map(str, parts)))
        case Global("builtins" | "__builtin__", "getattr"), (Global(), str(name)) if name.isupper():
            return name
        case Global(name=name) as kind, (str() | int() | float() as held,) if name[:1].isupper():
            return value if is_allowed(kind) or runs_code(kind) else held
    return value


class Plainer:
    """`tensor(node)` gives the plain record of a tensor, or `DROPPED`."""

    def __init__(self, tensor: Callable[[Node], object]) -> None:
        self._tensor = tensor
        self._made: dict[int, tuple[object, object]] = {}  # with the original, so that its id is not used again

    def node(self, node: Node) -> object:
        """An object that holds tensors gives way to a dictionary or tuple of its fields, a module to its state dict."""
        if node.kind == "other":
            return self.value(node.value)
        if node.kind == "tensor":
            return self._tensor(node)
        pairs = [(self._key(c.key, c.label), self.node(c)) for c in node.children if not c.is_transient]
        made = node.with_entries([pair for pair in pairs if pair[1] is not DROPPED])
        return self._as_dict(made, made.entries) if isinstance(made, Call) else made

    def value(self, value: object) -> object:
        if id(value) not in self._made:
            self._made[id(value)] = value, DROPPED  # where it leads back to itself
            self._made[id(value)] = value, self._plain(simplified(value))
        return self._made[id(value)][1]

    def _plain(self, value: object) -> object:
        match value:
            case list() | tuple():
                return type(value)(None if item is DROPPED else item for item in map(self.value, value))
            case Set():
                return Set([item for item in map(self.value, value.items) if item is not DROPPED])
            case Dict() | Call(target=Global("collections", "defaultdict")):
                return Dict(self._pairs(value.entries))
            case Call() if (held := entries(value)) is not None:
                return self._as_dict(value, self._pairs(held))
            case Call() if all(map(is_allowed, globals_in(value))) and not value.items:
                return replace(value, args=tuple(map(self.value, value.args)))
            case Call() if (fields := attributes(value)) and not is_module(value):  # a Namespace, a dataclass
                return Dict(self._pairs(list(fields.items())))
            case Call(opcode="NEWOBJ", state=None, args=(_, _, *_)) if not value.items:  # a named tuple
                return self.value(value.args)
            case int() if abs(value) >= _LARGEST_INT:
                return DROPPED
        return DROPPED if isinstance(value, Call) or not all(map(is_allowed, globals_in(value))) else value

    def _pairs(self, pairs: Entries) -> Entries:
        made = ((self._key(key, str(at)), self.value(item)) for at, (key, item) in enumerate(pairs))
        return [pair for pair in made if pair[1] is not DROPPED]

    def _key(self, key: object, label: str) -> object:
        """One that is an object gives way to the label that it goes by."""
        plain = self.value(key)
        is_whole = not isinstance(key, tuple) or all(self.value(item) is not DROPPED for item in key)
        return plain if plain is not DROPPED and is_whole else text_of(key) or label

    def _as_dict(self, call: Call, pairs: Entries) -> object:
        if call.target != ORDERED_DICT:
            return Dict(pairs)
        state = self.value(call.state)
        return Call(ORDERED_DICT, (), entries=pairs, state=state if isinstance(state, Dict) else None)
