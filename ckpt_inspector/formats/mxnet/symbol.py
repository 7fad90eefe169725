"""A symbol graph that can be rewritten, and that keeps whatever we do not understand for the writer."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...analysis.reachability import depth_first, reachable

Entry = tuple[int, ...]  # node, output and (from 0.9) a version, which readers ignore

PREVIOUS: Entry = (-1, 0, 0)  # in a replacement, the first output of the node just before

# Before 0.9 a graph leaves these variables out, and the loader appends them as NODE_moving_mean and so on.
_IMPLIED_INPUTS = {
    "BatchNorm": (3, ("moving_mean", "moving_var")),
    "CuDNNBatchNorm": (3, ("moving_mean", "moving_inv_var")),
    "IdentityAttachKLSparseReg": (1, ("moving_avg",)),
}


@dataclass(frozen=True, slots=True)
class SymbolNode:
    """`settings` merges the file's `param`, `attr` and `attrs`. `stored` is the JSON object that it was read from."""

    op: str
    name: str
    inputs: tuple[Entry, ...] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    subgraphs: tuple["Symbol", ...] = ()
    control_deps: tuple[int, ...] = ()
    stored: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def is_variable(self) -> bool:
        return self.op == "null"

    @property
    def sources(self) -> list[int]:
        if not self.inputs:
            return [*self.control_deps]
        return [entry[0] for entry in self.inputs] + list(self.control_deps)

    def with_settings(self, changes: Mapping[str, str | None]) -> "SymbolNode":
        """A copy with some settings changed; None removes one."""
        merged = {**self.settings, **changes}
        return replace(self, settings={key: value for key, value in merged.items() if value is not None})


Rule = Callable[[SymbolNode], SymbolNode | Sequence[SymbolNode]]


@dataclass(frozen=True)
class Symbol:
    """Every node comes after its inputs. `attrs` holds pairs such as `"mxnet_version": ["int", 10901]`."""

    nodes: tuple[SymbolNode, ...]
    heads: tuple[Entry, ...]
    attrs: Mapping[str, Any] = field(default_factory=dict)
    stored: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    misspelling: str = field(default="", compare=False)  # what MXNet refuses in the text that it was read from

    @property
    def version(self) -> tuple[int, int, int] | None:
        """The writer's release; None before 0.9."""
        number = self._number("mxnet_version")
        return None if number is None else (number // 10000, number // 100 % 100, number % 100)

    @property
    def is_np_shape(self) -> bool:
        return bool(self._number("is_np_shape"))

    def with_number(self, key: str, number: int | None) -> "Symbol":
        """Set a top-level attribute, or remove it with None. Add `mxnet_version` only to an `explicit()` graph."""
        attrs = {**self.attrs, key: ["int", number]}
        return replace(self, attrs={k: value for k, value in attrs.items() if k != key or number is not None})

    def walk(self) -> Iterator[SymbolNode]:
        """Every node, those of subgraphs too."""
        return (node for graph in self.graphs() for node in graph.nodes)

    def graphs(self) -> Iterator["Symbol"]:
        """This graph and all that are nested in it."""
        yield self
        for node in self.nodes:
            for subgraph in node.subgraphs:
                yield from subgraph.graphs()

    def rewritten(self, rule: Rule, *, subgraphs: bool = True) -> "Symbol":
        """Replace each node with what `rule` returns: a node, or several of which the last takes its place.

        Inputs of the new nodes use this graph's positions; a negative one counts back from the new node itself.
        """
        nodes: list[SymbolNode] = []
        moved: list[int] = []
        for node in self.nodes:
            if subgraphs and node.subgraphs:
                node = replace(node, subgraphs=tuple(subgraph.rewritten(rule) for subgraph in node.subgraphs))
            result = rule(node)
            for new in [result] if isinstance(result, SymbolNode) else result:
                unmoved = len(nodes) == len(moved) and isinstance(result, SymbolNode)
                nodes.append(
                    new if unmoved else _renumbered(new, lambda old: len(nodes) + old if old < 0 else moved[old])
                )
            moved.append(len(nodes) - 1)
        return replace(self, nodes=tuple(nodes), heads=tuple((moved[head[0]], *head[1:]) for head in self.heads))

    def ancestors(self, positions: Iterable[int]) -> set[int]:
        """These nodes and all that they depend on."""
        return set(reachable(positions, lambda position: self.nodes[position].sources))

    def arguments(self) -> list[str]:
        """The variables that the outputs need, in MXNet's order. Settings such as `remain_locs` count in it."""
        nodes = (self.nodes[position] for position in self._depth_first(head[0] for head in self.heads))
        return [node.name for node in nodes if node.is_variable]

    def _depth_first(self, positions: Iterable[int]) -> list[int]:
        """The ancestors, each after its inputs, in the order in which MXNet lists arguments and outputs."""
        return depth_first(positions, lambda position: self.nodes[position].sources)

    def sorted(self) -> "Symbol":
        """With every node after its inputs again, once a node has been given a later one as an input."""
        return self._keeping(self._depth_first(range(len(self.nodes))))

    def pruned(self) -> "Symbol":
        """Without the top-level nodes that no output reaches."""
        return self._keeping(sorted(self.ancestors(head[0] for head in self.heads)))

    def _keeping(self, positions: Sequence[int]) -> "Symbol":
        moved = {old: new for new, old in enumerate(positions)}
        nodes = tuple(_renumbered(self.nodes[old], moved.__getitem__) for old in moved)
        return replace(self, nodes=nodes, heads=tuple((moved[head[0]], *head[1:]) for head in self.heads))

    def implied_inputs(self, node: SymbolNode) -> list[str]:
        """The variables that the loader adds to a node of a graph from before 0.9."""
        given, suffixes = _IMPLIED_INPUTS.get(node.op, (0, ()))
        applies = suffixes and len(node.inputs) == given and self.version is None
        return [f"{node.name}_{suffix}" for suffix in suffixes] if applies else []

    def explicit(self) -> "Symbol":
        """The graph as the loader sees it, with its implied variables written out."""

        def complete(node: SymbolNode) -> SymbolNode | list[SymbolNode]:
            if not (names := self.implied_inputs(node)):
                return node
            added = tuple((back, 0, 0) for back in range(-len(names), 0))
            return [*(SymbolNode("null", name) for name in names), replace(node, inputs=node.inputs + added)]

        return self if self.version else self.rewritten(complete, subgraphs=False)

    def _number(self, key: str) -> int | None:
        match self.attrs.get(key):
            case [_, int(number)]:
                return number
        return None


def _renumbered(node: SymbolNode, position: Callable[[int], int]) -> SymbolNode:
    inputs = tuple((position(entry[0]), *entry[1:]) for entry in node.inputs)
    return replace(node, inputs=inputs, control_deps=tuple(map(position, node.control_deps)))
