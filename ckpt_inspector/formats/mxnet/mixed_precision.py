"""Keeps the part of a graph that would overflow a narrower type in float32, between Cast nodes."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import count

from .inference import output_names
from .ndarray import DTYPES
from .symbol import Entry, Symbol, SymbolNode


def declared_dtypes(symbol: Symbol, stored: Mapping[str, str | None]) -> dict[str, str]:
    """Of the inputs and computed values, without a run: a node gives the type that it names, or else that it takes."""
    types: list[str] = []
    for node in symbol.nodes:
        if node.is_variable:
            codes = {str(code): dtype for code, dtype in enumerate(DTYPES)}
            types.append(stored.get(node.name) or codes.get(node.settings.get("__dtype__", "")) or "float32")
        elif (named := node.settings.get("dtype", "None")) != "None":
            types.append(named)
        else:
            types.append(types[node.inputs[0][0]] if node.inputs else "float32")
    pairs = zip(symbol.nodes, types, strict=True)
    return {name: dtype for node, dtype in pairs for name in output_names(node) if name not in stored}


class WidePart:
    """The nodes that give or take one of the values `wide`.

    `symbol` is explicit, `dtypes` are those of its inputs and computed values, and `weights` its float32 parameters.
    """

    def __init__(
        self, symbol: Symbol, dtypes: Mapping[str, str], wide: Collection[str], weights: Collection[str]
    ) -> None:
        self._symbol = symbol
        self._floats, large = set[Entry](), set[Entry]()  # of the inputs and the computed values
        self.nodes = set[int]()
        for position, node in enumerate(symbol.nodes):
            taken = [entry[:2] for entry in node.inputs]
            for index, name in enumerate(output_names(node)):
                # One that was not measured is a weight in another form, or passes its input on as Dropout does.
                same = taken[0] if taken and name not in dtypes else None
                is_weight = same is not None and symbol.nodes[same[0]].name in weights
                if dtypes.get(name) == "float32" or same in self._floats or is_weight:
                    self._floats.add((position, index))
                if name in wide or same in large:
                    large.add((position, index))
                    self.nodes.add(position)
            if large.intersection(taken):
                self.nodes.add(position)
        self.values = [output_names(symbol.nodes[position])[index] for position, index in sorted(large)]

    def is_like(self, other: "WidePart") -> bool:
        return (self.nodes, self._floats) == (other.nodes, other._floats)

    @property
    def operators(self) -> list[str]:
        return [node.name for at, node in enumerate(self._symbol.nodes) if at in self.nodes and not node.is_variable]

    @property
    def variables(self) -> set[str]:
        """The inputs that are too large, and the parameters of the part."""
        nodes = self._symbol.nodes
        taken = {entry[0] for at in self.nodes for entry in nodes[at].inputs if entry[:2] not in self._floats}
        return {nodes[at].name for at in taken | self.nodes if nodes[at].is_variable}

    def with_casts(self, symbol: Symbol, dtype: str, statistics: Collection[str]) -> Symbol:
        """`symbol` has the same nodes. `statistics` are taken as float32 by nodes of either type."""
        positions, names, kept = count(), {node.name for node in symbol.nodes}, self.variables

        def converted(node: SymbolNode) -> list[SymbolNode]:
            is_wide, casts = next(positions) in self.nodes, dict[int, SymbolNode]()
            for slot, entry in enumerate(node.inputs):
                source = symbol.nodes[entry[0]]
                is_float = entry[:2] in self._floats or (source.name in kept and source.name not in statistics)
                if is_float and is_wide != (entry[0] in self.nodes or (source.is_variable and source.name in kept)):
                    to = "float32" if is_wide else dtype
                    name = f"{node.name}_in{slot}_{to}"
                    while name in names:
                        name += "_"
                    names.add(name)
                    casts[slot] = SymbolNode("Cast", name, (entry,), {"dtype": to})
            back = {slot: (place - len(casts), 0, 0) for place, slot in enumerate(casts)}
            inputs = tuple(back.get(slot, entry) for slot, entry in enumerate(node.inputs))
            return [*casts.values(), replace(node, inputs=inputs)]

        return symbol.rewritten(converted, subgraphs=False)
