"""Names what a pickle holds besides its tensors."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Iterator

from ...core.errors import UnreadableError
from ...core.losses import Part
from ...core.source import Source
from ...core.text import counted
from ...wire.pickle.records import Bytes, Call, Dict, Global, LongText, Persistent, Set, text_of
from ...wire.pickle.walking import children
from .file import TorchFile
from .objects import attributes, by_text, class_of, entries, key_text
from .plain import simplified
from .records import ORDERED_DICT, decoration_of, is_tensor
from .tree import Node

_MOST_VALUES = 1_000_000  # in one file; what is larger, by sharing or in truth, is given as a digest
_MOST_KEYS = 1_000  # a larger dictionary, such as a vocabulary, is one value
_MOST_DIGESTED_BYTES = 16 << 20
_PROGRAM = ("code/", "bytecode.pkl", "models/", "serialized_exported_program.json")
_BOOKKEEPING = ("version", ".data/", "archive_", "constants.pkl", "constants/")
_TOP = "(top level)"


class _ObjectError(Exception):
    """The value needs a class."""


def parts_of(file: TorchFile) -> list[Part]:
    """An object's value is a digest of all but its tensors, so it has none if some of those may have no row."""
    parts = _Lister().parts(file.tree)
    return [Part(p.kind, p.name) if p.kind == "object" and file.unlisted_storages else p for p in parts]


def member_parts(file: TorchFile) -> Iterator[Part]:
    """The program of a whole model's archive, and the other files in its zip."""
    program = {path: member for path, member in file.others.items() if path.startswith(_PROGRAM)}
    if program:
        code = (member for path, member in sorted(program.items()) if not path.endswith(".debug_pkl"))
        yield Part("graph", file.name, _digest(code))
    for path, member in file.others.items():
        if path not in program and not path.startswith(_BOOKKEEPING):
            yield Part("file", path, _digest([member]))


def _digest(members: Iterable[Source]) -> str | None:
    """None where that would mean reading much, or what is damaged."""
    digest = hashlib.sha256()
    for member in members:
        if member.size > _MOST_DIGESTED_BYTES:
            return None
        try:
            digest.update(member.read())
        except UnreadableError:
            return None
    return digest.hexdigest()[:16]


class _Lister:
    def __init__(self) -> None:
        self._left: float = _MOST_VALUES
        self._measures: dict[int, tuple[float, bytes, object]] = {}

    def parts(self, tree: Node) -> Iterator[Part]:
        for node in tree.walk():
            value = node.value
            if node.kind == "other":
                size = self._measure(value)[0]
                if size <= self._left:
                    self._left -= size
                    yield from self._named(node.name, value)
                else:
                    yield self._object(node.name, value)
            elif node.kind == "tensor":
                assert isinstance(value, Call)
                if decoration_of(value):
                    digest = self._measure(decoration_of(value))[1].hex()
                    yield Part("object", f"{node.name} (its class and attributes)", digest)
            elif node.kind != "sequence" and not isinstance(value, Dict):
                if isinstance(value, Call) and value.target == ORDERED_DICT:
                    yield from _versions(node.home, value)
                else:
                    yield self._object(node.name, value)

    def _named(self, name: str, value: object) -> Iterator[Part]:
        """Dictionaries and objects are taken apart. A sequence of plain values is one value."""
        value, home = simplified(value), f"{name}." if name else ""
        held = entries(value)
        is_nested = not isinstance(value, list | tuple) or any(isinstance(item, Dict) for item in value)
        if not held or not is_nested or len(held) > _MOST_KEYS:
            try:
                plain = _python(value)
                # What is empty holds nothing to lose.
                yield from [] if held == [] else [Part("metadata", name or _TOP, plain)]
                return
            except _ObjectError:
                pass
        if not isinstance(value, Dict | list | tuple) and getattr(value, "target", None) != ORDERED_DICT:
            yield self._object(name, value)
        for at, (key, item) in enumerate(held or attributes(value).items()):
            yield from self._named(home + key_text(key, at), item)

    def _object(self, name: str, value: object) -> Part:
        kind = class_of(value) if isinstance(value, Call) else str(value) if isinstance(value, Global) else "data"
        return Part("object", f"{name} ({kind})" if name else kind, self._measure(value)[1].hex())

    def _measure(self, given: object) -> tuple[float, bytes]:
        """How many values it has when nothing is shared, and a digest of all but its tensors."""
        if isinstance(given, int | float | str | Global | None):
            return 1, (hex(given) if isinstance(given, int) else repr(given)).encode()
        if id(given) not in self._measures:
            self._measures[id(given)] = math.inf, b"", given  # where it leads back to itself
            value = simplified(given)
            if is_tensor(value) or isinstance(value, Persistent):
                inner = [(1.0, b"")]
            elif isinstance(value, Bytes | LongText):
                inner = [(1.0, (value.source if isinstance(value, Bytes) else value.utf8).read())]
            else:
                inner = [self._measure(child) for child in (children(value) or ([] if value is given else [value]))]
            digests = [digest for _, digest in inner]
            digest = hashlib.sha256(b"\0".join(sorted(digests) if isinstance(value, Set) else digests)).digest()[:8]
            self._measures[id(given)] = 1.0 + sum(size for size, _ in inner), digest, given
        return self._measures[id(given)][:2]


def _python(value: object) -> object:
    match value := simplified(value):
        case None | int() | float() | str():
            return value
        case LongText():
            return text_of(value)
        case Bytes(source=source):
            return source.read()
        case list() | tuple():
            return type(value)(map(_python, value))
        case Set():
            return sorted(map(_python, value.items), key=repr)
        case Dict() | Call(target=Global("collections", "OrderedDict")):
            return {key_text(key, at): _python(item) for at, (key, item) in enumerate(entries(value) or ())}
        case Call(target=Global("_codecs", "encode"), args=(text, _)):
            return (text_of(text) or "").encode("latin-1", "replace")
        case Call(target=Global("builtins" | "__builtin__", "bytearray"), args=args):
            data = _python(args[0]) if args else b""
            return data.encode("latin-1", "replace") if isinstance(data, str) else data
        case Call(target=Global("builtins" | "__builtin__", "complex"), args=(float(real), float(imaginary))):
            return complex(real, imaginary)
        case Call(target=Global("torch", "Size") | Global("collections", "Counter"), args=(held,)):
            return _python(held)
        case Call(target=Global("torch", "device"), args=args):
            return ":".join(map(key_text, args))
        case Global("torch", name) if name.islower():  # an element type, or a scheme of quantisation
            return str(value)
    raise _ObjectError


def _versions(home: str, state_dict: Call) -> Iterator[Part]:
    """A layer that finds no version of its own is loaded as one of the first, so only later ones are of note."""
    layers = by_text(attributes(state_dict).get("_metadata")).items()
    versions = (by_text(notes).get("version") for _, notes in layers)
    # Without the layers' names, so that it is still known for the same part after a rename.
    if later := Counter(version for version in versions if isinstance(version, int) and 1 < version < 1 << 31):
        counts = (f"{counted(count, 'layer')} of version {version}" for version, count in sorted(later.items()))
        yield Part("metadata", f"{home}_metadata", ", ".join(counts), is_shown=False)
