"""The ways in which MXNet's APIs store the weights of a recurrent stack, and the way from each to any other.

All hold the same numbers in the same order. A fused vector is every weight and then every bias, each by layer,
direction and part, and a part is its gates one below the other. So a change of layout only cuts and joins bytes.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from typing import NamedTuple

from ...core.computed import joined
from ...core.dtypes import itemsize
from ...core.source import Slice
from ...core.tensor import PartialShape, Shape, known_shape
from .ndarray import NDArray
from .settings import as_bool, as_int
from .symbol import Symbol

LAYOUTS = {
    "fused": "as one vector, as FusedRNNCell has them",
    "gates": "gate by gate, as save_rnn_checkpoint writes them",
    "layers": "layer by layer, as unfused cells and an export from Gluon 1.x have them",
    "gluon-1": "layer by layer, as save_parameters writes them in 1.x",
    "gluon-2": "as one vector, as Gluon 2.0 has them",
}
GATE_COUNTS = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}

_VECTORS = {"fused": "parameters", "gluon-2": "rnn_param"}
_GATES = {4: ("_i", "_f", "_c", "_o"), 3: ("_r", "_z", "_o"), 1: ("",)}
_PART = re.compile(r"(?P<part>i2h|h2h|h2r)(?P<gate>_[ifcorz])?_(?:weight|bias)\Z")
_CELL = re.compile(r"(?P<direction>[lr])(?P<layer>\d{1,4})_\Z")
_GLUON_CELL = re.compile(r"_unfused\.(?P<layer>\d{1,4})\.(?:(?P<direction>[lr])_cell\.)?\Z")


class Spelling(NamedTuple):
    """What one name tells. `layer` is None for a vector, and for a lone cell, whose names have no `l0_`."""

    prefix: str
    layout: str
    layer: int | None = None
    is_reversed: bool = False


def spelling(name: str) -> Spelling | None:
    for layout, ending in _VECTORS.items():
        if name.endswith(ending):
            return Spelling(name.removesuffix(ending), layout)
    if not (part := _PART.search(name)):
        return None
    cell, layout = name[: part.start()], "gates" if part["gate"] else "layers"
    if found := _CELL.search(cell) or _GLUON_CELL.search(cell):
        layout = layout if found.re is _CELL else "gluon-1"
        return Spelling(cell[: found.start()], layout, int(found["layer"]), found["direction"] == "r")
    return Spelling(cell, layout)


@dataclass(frozen=True)
class Sizes:
    """`features` is the size of the input, which a graph may leave open."""

    gates: int
    hidden: int
    layers: int
    directions: int
    projection: int = 0
    features: int | None = field(default=None, compare=False)

    def parts(self) -> Iterable[tuple[int, str, str, str, Shape]]:
        """Layer, direction, part, kind and shape, in the order of the fused vector."""
        rows, emitted = self.gates * self.hidden, self.projection or self.hidden
        cells = list(product(range(self.layers), "lr"[: self.directions]))
        for layer, direction in cells:
            width = self.directions * emitted if layer else self.features or 0
            yield layer, direction, "i2h", "weight", (rows, width)
            yield layer, direction, "h2h", "weight", (rows, emitted)
            if self.projection:
                yield layer, direction, "h2r", "weight", (self.projection, self.hidden)
        for (layer, direction), part in product(cells, ("i2h", "h2h")):
            yield layer, direction, part, "bias", (rows,)

    def filling(self, count: int) -> "Sizes | None":
        """With the size of input at which it has this many numbers, if there is one."""
        if min(self.hidden, self.layers) < 1 or self.layers > min(count, 9999):
            return None
        fixed = sum(prod(part[-1]) for part in replace(self, features=0).parts())
        features, rest = divmod(count - fixed, self.gates * self.hidden * self.directions)
        return replace(self, features=features) if features > 0 and not rest else None


@dataclass(frozen=True)
class Stack:
    """A recurrent stack in one layout. A vector alone does not tell its `sizes`."""

    prefix: str
    layout: str
    sizes: Sizes | None
    is_lone_cell: bool = False
    vector: str = ""  # the name that a graph gives it, where that is not the usual one

    @property
    def is_vector(self) -> bool:
        return self.layout in _VECTORS

    @property
    def names(self) -> list[str]:
        return [self.vector or self.prefix + _VECTORS[self.layout]] if self.is_vector else list(self.shapes())

    def shapes(self) -> dict[str, Shape]:
        """Its arrays, in the order of the fused vector."""
        assert self.sizes
        if self.is_vector:
            return {self.names[0]: (sum(prod(part[-1]) for part in self.sizes.parts()),)}
        shapes = {}
        for layer, direction, part, kind, (rows, *rest) in self.sizes.parts():
            gates = _GATES[self.sizes.gates] if self.layout == "gates" and part != "h2r" else ("",)
            for gate in gates:
                shapes[f"{self._cell(layer, direction)}{part}{gate}_{kind}"] = (rows // len(gates), *rest)
        return shapes

    def _cell(self, layer: int, direction: str) -> str:
        if self.layout == "gluon-1":
            is_both_ways = self.sizes and self.sizes.directions == 2
            return f"{self.prefix}_unfused.{layer}." + (f"{direction}_cell." if is_both_ways else "")
        return self.prefix if self.is_lone_cell else f"{self.prefix}{direction}{layer}_"

    def laid_out(self, layout: str) -> "Stack":
        return Stack(self.prefix, layout, self.sizes, self.is_lone_cell)


def stacks_in(shapes: Mapping[str, PartialShape | None], symbol: Symbol | None) -> list[Stack]:
    """The stacks that these arrays make up whole. The graph tells the sizes of the vectors that it takes."""
    vectors = _vectors_of(symbol) if symbol else {}
    stacks = [stack for name, stack in vectors.items() if name in shapes]
    groups = defaultdict(list)
    for name in shapes:
        if name not in vectors and (spelt := spelling(name)):
            groups[spelt.prefix, spelt.layout, spelt.layer is None].append(spelt)
    for (prefix, layout, is_lone), spellings in groups.items():
        if layout in _VECTORS:
            stacks.append(Stack(prefix, layout, None))
        elif stack := _measured(Stack(prefix, layout, None, is_lone), spellings, shapes):
            stacks.append(stack)
    return stacks


def _vectors_of(symbol: Symbol) -> dict[str, Stack]:
    stacks = {}
    for node in symbol.nodes:
        if node.op not in ("RNN", "_npx_rnn") or len(node.inputs) < 2:
            continue
        source, settings = symbol.nodes[node.inputs[1][0]], node.settings
        hidden, layers, projection = (
            as_int(settings.get(key)) or 0 for key in ("state_size", "num_layers", "projection_size")
        )
        if source.is_variable and (gates := GATE_COUNTS.get(settings.get("mode", ""))):
            sizes = Sizes(gates, hidden, layers, 1 + as_bool(settings.get("bidirectional")), projection)
            spelt = spelling(source.name)
            prefix, layout = spelt[:2] if spelt and spelt.layout in _VECTORS else (source.name, "fused")
            stacks[source.name] = Stack(prefix, layout, sizes, vector=source.name)
    return stacks


def _measured(stack: Stack, spellings: list[Spelling], shapes: Mapping[str, PartialShape | None]) -> Stack | None:
    """With the sizes that its first cell shows, if all other arrays are there and agree."""
    layers, directions = 1 + max(s.layer or 0 for s in spellings), 1 + any(s.is_reversed for s in spellings)
    if layers > len(spellings):
        return None
    cell = replace(stack, sizes=Sizes(1, 1, layers, directions))._cell(0, "l")
    gate = "_o" if stack.layout == "gates" else ""  # the one gate that both kinds of cell have
    state, entry = known_shape(shapes.get(f"{cell}h2h{gate}_weight")), shapes.get(f"{cell}i2h{gate}_weight")
    if not state or len(state) != 2 or 0 in state or (entry is not None and len(entry) != 2):
        return None
    projection, hidden, *_ = (*(known_shape(shapes.get(f"{cell}h2r_weight")) or (0, state[1])), 0)
    gates = (4 if f"{cell}h2h_f_weight" in shapes else 3) if gate else state[0] // max(hidden, 1)
    if gates not in _GATES:
        return None
    stack = replace(stack, sizes=Sizes(gates, hidden, layers, directions, projection, entry[1] if entry else None))
    expected = stack.shapes()
    is_whole = len(expected) == len(spellings) and all(
        name in shapes and known_shape(shapes[name]) in (None, shape) for name, shape in expected.items()
    )
    return stack if is_whole else None


def sized(old: Stack, new: Stack, arrays: Mapping[str, NDArray]) -> tuple[Stack, Stack] | None:
    """Both with all their sizes, if the stored arrays of `old` are just what `new` needs."""
    sizes = old.sizes or new.sizes
    if sizes and old.is_vector:
        stored = arrays[old.names[0]]
        sizes = sizes.filling(stored.size or 0) if len(stored.shape or ()) == 1 else None
    if not sizes or (new.sizes and (new.sizes != sizes or new.sizes.features not in (None, sizes.features))):
        return None
    is_uniform = len({arrays[name].dtype for name in old.names}) == 1
    return (replace(old, sizes=sizes), replace(new, sizes=sizes)) if is_uniform else None


def relaid(old: Stack, new: Stack, arrays: Mapping[str, NDArray]) -> list[NDArray]:
    """The arrays of `new`, as views of those of `old`. Both must be `sized`."""
    first = arrays[old.names[0]]
    whole, width = joined(first.dense().name, [arrays[name].dense() for name in old.names]), itemsize(first.parts()[2])
    made, offset = [], 0
    for name, shape in new.shapes().items():
        made.append(
            replace(first, name=name, shape=shape, data=Slice(whole, offset, prod(shape) * width), repeats=None)
        )
        offset += prod(shape) * width
    return made
