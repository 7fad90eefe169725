"""The calls of a Functional model, and the order that Keras derives from them. Weights are loaded by that order."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...core.errors import FixRefusedError
from .stored import entries_of, name_of

Reference = list[Any]  # [layer, node, output], as it lies in a configuration


class Call(NamedTuple):
    """`position` counts from 0 in the layer's `inbound_nodes`. An input has none of those, and is its own call 0."""

    layer: str
    position: int


def references(value: Any, *, with_constants: bool = False) -> Iterator[Reference]:
    """Those in an inbound node or a model's ends, in the order in which Keras flattens them: dicts go by key."""
    pending = [value]
    while pending:
        match item := pending.pop():
            case [str(), int(node), int(), *_] if node >= 0:
                yield item
            case ["_CONSTANT_VALUE", -1, *_]:
                yield from [item] if with_constants else ()
            case {"keras_history": history}:
                pending.append(history)
            case list():
                pending += reversed(item)
            case dict():
                pending += (item[key] for key in sorted(item, reverse=True))


def operands(node: Any) -> list[Reference]:
    """Of one inbound node. Keras 2 repeats the keywords behind each item of the first argument."""
    items = list(references(node, with_constants=True))
    return [item for item in items if item[1] >= 0] + [found for item in items for found in references(item[3:])]


class Wiring:
    """A Functional model's configuration, as calls.

    Releases disagree on whether a nested model's first call is its node 0 or 1, and Keras 3 counts differently in
    `output_layers` than inside the graph. So the first numbers are taken from the file where it shows them.
    """

    def __init__(self, model: Mapping[str, Any]) -> None:
        self.config = model["config"]
        self.entries = {name_of(entry): entry for entry in entries_of(model) or ()}
        self.nodes = {name: entry.get("inbound_nodes") or [] for name, entry in self.entries.items()}
        every = [node for nodes in self.nodes.values() for node in nodes]
        self.is_keras_3 = any(isinstance(node, dict) and "args" in node for node in every)
        self._lowest: dict[str, int] = {}
        ends = [] if self.is_keras_3 else list(references(self.config.get("output_layers")))
        for name, number, *_ in (*(each for node in every for each in operands(node)), *ends):
            self._lowest[name] = min(number, self._lowest.get(name, number))

    def first_number(self, layer: str, *, as_output: bool = False) -> int:
        entry = self.entries.get(layer)
        if entries_of(entry) is None:
            return 0
        if self.is_keras_3:
            return int(as_output and "input_layers" in self.entries[layer]["config"])
        return min(self._lowest.get(layer, 1), 1)

    def call_of(self, reference: Reference, *, as_output: bool = False) -> Call:
        name, number = reference[:2]
        call = Call(name, number - self.first_number(name, as_output=as_output))
        if name not in self.nodes or not 0 <= call.position < max(len(self.nodes[name]), 1):
            raise FixRefusedError(f"the configuration refers to call {number} of {name!r}, which it does not have.")
        return call

    def sources(self, call: Call) -> list[Call]:
        nodes = self.nodes[call.layer]
        return [self.call_of(each) for each in operands(nodes[call.position])] if nodes else []

    def needed_by(self, ends: Sequence[Call]) -> tuple[list[Call], list[str]]:
        """The calls, each after its sources, and their layers in the order of `model.layers`.

        That is the farthest from the outputs first, and among equals, the first met on the way back from them.
        """
        met: dict[str, None] = {}
        finished: dict[Call, list[Call]] = {}
        entered, pending = set[Call](), [(end, False) for end in reversed(ends)]
        while pending:
            call, is_leaving = pending.pop()
            if is_leaving:
                finished[call] = self.sources(call)
            elif call not in finished:
                if call in entered:
                    raise FixRefusedError(f"the configuration has a cycle through {call.layer!r}.")
                entered.add(call)
                met.setdefault(call.layer)
                pending += [(call, True), *((source, False) for source in reversed(self.sources(call)))]
        of_call, of_layer = dict[Call, int](), dict[str, int]()
        for call, sources in reversed(finished.items()):
            depth = of_layer[call.layer] = max(of_call.get(call, 0), of_layer.get(call.layer, 0))
            for source in sources:
                of_call[source] = max(depth + 1, of_call.get(source, 0))
        return list(finished), sorted(met, key=lambda name: -of_layer[name])


def layer_order(model: Mapping[str, Any]) -> list[str]:
    """The layers that the outputs need, as `model.layers` has them once Keras has loaded this configuration."""
    if not isinstance(model["config"], dict) or "output_layers" not in model["config"]:
        return [name_of(entry) for entry in entries_of(model) or ()]
    wiring = Wiring(model)
    return wiring.needed_by([wiring.call_of(r, as_output=True) for r in references(wiring.config["output_layers"])])[1]
