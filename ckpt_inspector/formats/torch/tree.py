"""The ways from the top of a pickle to its tensors, which give them their names."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from ...analysis.reachability import reachable
from ...core import limits
from ...core.contents import unique_names
from ...wire.pickle.records import Call, Dict, Persistent
from ...wire.pickle.walking import CONTAINERS, children, count_paths
from .objects import Entries, Module, entries, inside, is_module, key_text
from .records import ORDERED_DICT, is_tensor

# An "other" holds no tensor, or is a second way to an object. The children of a module are its state dict's entries.
Kind = Literal["tensor", "dict", "sequence", "module", "object", "other"]

_COUNT_AFTER = 50_000  # a tree with more steps is measured before the rest is built


@dataclass(eq=False, slots=True)
class Node:
    """`label` is `key` as text. `name` joins the labels from the top with dots, and is empty there."""

    key: object
    label: str
    name: str
    value: object
    kind: Kind
    children: list["Node"] = field(default_factory=list)
    is_transient: bool = False  # a module's state dict would lack it
    versions: Entries = field(default_factory=list)  # of the layers of a module that need one to be loaded

    @property
    def home(self) -> str:
        """How the names of its children start."""
        return f"{self.name}." if self.name else ""

    def walk(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)

    def leaves(self) -> list["Node"]:
        return [node for node in self.walk() if node.kind == "tensor"]

    def with_entries(self, pairs: Entries) -> object:
        """A dictionary or sequence like this one. An object gives way to a plain one."""
        value = self.value if self.kind in ("dict", "sequence") else inside(self.value)
        if self.kind == "module":
            versions = Dict([("_metadata", Call(ORDERED_DICT, (), entries=self.versions))]) if self.versions else None
            return Call(ORDERED_DICT, (), entries=pairs, state=versions)
        if isinstance(value, list | tuple):  # positions stay
            kept = dict(pairs)
            return type(value)(kept.get(position) for position in range(len(value)))
        if isinstance(value, Call):
            return replace(value, args=() if value.target == ORDERED_DICT else value.args, entries=pairs)
        return Dict(pairs)


def tree_of(root: object, file: str, constants: Entries) -> Node:
    """`constants` are further entries of the root, which is then a module."""
    walk = _Walk(file, [root, *(value for _, value in constants)])
    walk.holders.update([id(root)] if constants else [])
    top = walk.node(None, "", "", root)
    top.children += [walk.node(key, key_text(key), "", value) for key, value in constants]
    walk.finish()
    if top.kind == "tensor":
        top.name = "0"
    leaves = top.leaves()
    for leaf, name in zip(leaves, unique_names(leaf.name for leaf in leaves), strict=True):
        leaf.name = name
    return top


def _holders(roots: Iterable[object]) -> tuple[set[int], set[int]]:
    """The ids of the tensors, and of all that leads to one."""
    parents, pending, tensors = defaultdict[int, list[int]](list), list(roots), []
    while pending:
        value = pending.pop()
        if is_tensor(value):
            tensors.append(id(value))
        elif not isinstance(value, Persistent):
            for child in children(value):
                if isinstance(child, CONTAINERS):
                    if id(child) not in parents:
                        pending.append(child)
                    parents[id(child)].append(id(value))
    return set(tensors), set(reachable(tensors, parents.__getitem__))


class _Walk:
    """Follows every way through dictionaries, sequences and modules, but enters any other object only once.

    A module's plain attributes come last, and give only what has no name yet: hooks and caches repeat its weights.
    """

    def __init__(self, file: str, roots: list[object]) -> None:
        self._tensors, self.holders = _holders(roots)
        self._file = file
        self._steps = 0
        self._unmeasured = roots
        self._above: set[int] = set()
        self._seen: set[int] = set()
        self._later: list[tuple[Node, str, Module]] = []
        self._only_new = False

    def node(self, key: object, label: str, home: str, value: object) -> Node:
        node = Node(key, label, home + label, value, self._kind(value))
        self._count(node.name)
        if node.kind == "other":
            return node
        self._seen.add(id(value))
        if node.kind == "module":
            self._add_module(node, "", value)
        elif node.kind != "tensor":
            self._above.add(id(value))
            held = entries(inside(value) if node.kind == "object" else value) or []
            node.children = [self.node(k, key_text(k, at), node.home, item) for at, (k, item) in enumerate(held)]
            self._above.remove(id(value))
        return node

    def finish(self) -> None:
        self._only_new = True
        for node, prefix, module in self._later:  # which may grow meanwhile
            found = (self._entry(node, prefix, module, name, item) for name, item in module.others.items())
            node.children += [child for child in found if child.leaves()]

    def _kind(self, value: object) -> Kind:
        is_seen = id(value) in self._seen
        if id(value) not in self.holders or id(value) in self._above or (is_seen and self._only_new):
            return "other"
        if id(value) in self._tensors:
            return "tensor"
        if isinstance(value, list | tuple):
            return "sequence"
        if is_module(value):
            return "module"
        if isinstance(value, Call) and value.target != ORDERED_DICT:
            is_dict = bool(value.entries) and not {id(value.state), id(value.args)} & self.holders
            return "dict" if is_dict else "other" if is_seen else "object"
        return "dict" if isinstance(value, Dict | Call) else "object"

    def _add_module(self, node: Node, prefix: str, record: object) -> None:
        assert isinstance(record, Call)
        self._count(prefix)
        self._seen.add(id(record))
        self._above.add(id(record))
        module = Module(record)
        node.children += [self._entry(node, prefix, module, name, item) for name, item in module.own.items()]
        if module.version:
            node.versions.append((prefix.removesuffix("."), Dict([("version", module.version)])))
        self._later.append((node, prefix, module))
        for name, child in module.modules.items():
            if not is_module(child):
                module.others[name] = child
            elif id(child) not in self._above and not (self._only_new and id(child) in self._seen):
                self._add_module(node, f"{prefix}{name}.", child)
        self._above.remove(id(record))

    def _entry(self, node: Node, prefix: str, module: Module, name: str, value: object) -> Node:
        entry = self.node(prefix + name, prefix + name, node.home, value)
        entry.is_transient = name in module.transient
        return entry

    def _count(self, name: str) -> None:
        """Containers can be shared, so a small pickle can have endless paths, or long names on each."""
        self._steps += 1 + len(name) // 16
        limits.PICKLE_PATHS.check(self._steps, self._file)
        if self._steps > _COUNT_AFTER and self._unmeasured:
            limits.PICKLE_PATHS.check(count_paths(self._unmeasured, self._always_entered), self._file)
            self._unmeasured = []

    def _always_entered(self, value: object) -> Iterable[object]:
        """What the walk goes on to, however it has come to this value."""
        if value is self._unmeasured:
            return self._unmeasured
        if id(value) not in self.holders or id(value) in self._tensors:
            return ()
        if isinstance(value, Call) and is_module(value):
            return filter(is_module, Module(value).modules.values())
        is_plain = isinstance(value, list | tuple | Dict) or (isinstance(value, Call) and value.target == ORDERED_DICT)
        return (item for _, item in entries(value) or []) if is_plain else ()
