"""Translates a whole graph, and gathers everything that stands in the way."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from ....core import progress
from ....core.conversion import OwnValue
from ....core.errors import FixRefusedError
from ....core.shapes import InputShapes
from ....translation.emitting import Builder, Emitter, Refusal, Size, Value
from ....translation.translated import Obstacle, Translated
from ..contents import MXNetContents
from ..inference import output_names
from ..operators.lowering import Translation, translator_of
from ..operators.table import ShapeError
from ..rules.densify import densify_fix
from ..rules.strip_training_head import inference_graph
from ..settings import SettingError
from ..symbol import SymbolNode

_PROBE_SIZE = 1009  # a prime that no layer has by chance


def _prepared(contents: MXNetContents) -> tuple[MXNetContents, list[str]]:
    assert contents.symbol
    symbol, changes = inference_graph(contents.symbol.explicit())
    contents = replace(contents.without_states(), symbol=symbol)
    try:
        dense = densify_fix.edit(contents)
    except FixRefusedError:  # its sparse operators have no translation, which is said with the rest
        return contents, changes
    return dense.contents, [*changes, *dense.changes]


def translate(
    original: MXNetContents, inputs: InputShapes, constants: Mapping[str, np.ndarray] = {}
) -> tuple[Translated, MXNetContents]:
    """Also returns the model as it was translated: dense, and without its training heads.

    A node after an obstacle is still looked at, so that all unsupported operators are found at once.
    """
    contents, changes = _prepared(original)
    assert contents.symbol_name
    # A label goes with its head, unless the caller names it, and so means to feed it.
    labels = [
        Value(n, original.input_dtype(n), inputs[n])
        for n in original.input_names
        if n in inputs and n not in contents.variables
    ]
    order = {name: place for place, name in enumerate(inputs)}
    inputs = {**inputs, **{name: value.shape for name, value in constants.items()}}
    inputs = {name: shape for name, shape in inputs.items() if name in contents.variables}
    builder = Builder([*contents.variables, *(label.name for label in labels)])
    walk = _Walk(contents, inputs, constants, builder)
    fed = [*(walk.variable(name) for name in contents.input_names if name not in constants), *labels]
    fed.sort(key=lambda value: order.get(value.name, len(order)))
    changes += (f"Fixed the input {name}." for name in constants)
    outputs = [] if walk.obstacles else list(walk.outputs())
    weights = [contents.tensor(name) for name, variable in contents.variables.items() if variable.is_parameter]
    translated = Translated(
        contents.symbol_name, builder, fed, outputs, weights, walk.obstacles, changes, contents.sample_inputs
    )
    return replace(translated, values=list(walk.own_values())), contents


class _Walk:
    """Lowers the nodes in order. `values` holds each one's outputs, or None if an obstacle is in the way."""

    def __init__(
        self, contents: MXNetContents, inputs: InputShapes, constants: Mapping[str, np.ndarray], builder: Builder
    ) -> None:
        assert contents.symbol
        self.contents, self.symbol, self.inputs, self.builder = contents, contents.symbol, inputs, builder
        self.constants = constants
        self.inference = contents.infer(inputs)
        self.values: list[list[Value] | None] = []
        self.obstacles: list[Obstacle] = []
        failures = {mismatch.node: f"fails {mismatch.message}" for mismatch in self.inference.mismatches}
        for position, node in enumerate(self.symbol.nodes):
            progress.step("Translating the graph")
            self.values.append([self.variable(node.name)] if node.is_variable else None)
            try:
                if position in failures:
                    raise Refusal(failures[position])
                if not node.is_variable:
                    self.values[-1] = self._lower(position, node)
            except (Refusal, ShapeError, SettingError) as refusal:
                self.obstacles.append(Obstacle(position, node.name, node.op, str(refusal)))

    def variable(self, name: str) -> Value:
        if name in self.constants:
            return self.builder.constant(self.constants[name])
        row = self.contents.by_name.get(name)
        return Value(name, (row and row.dtype) or self.contents.input_dtype(name), self.inference.named.get(name))

    def outputs(self) -> Iterator[Value]:
        for position, index, *_ in self.symbol.heads:
            given, node = self.values[position] or [], self.symbol.nodes[position]
            if index < len(given):
                yield self.builder.output(given[index], f"{node.name}_output{index or ''}")
            else:
                cause = f"has an output {index} that is only for training"
                self.obstacles.append(Obstacle(position, node.name, node.op, cause, is_computed=True))

    def own_values(self) -> Iterator[OwnValue]:
        for node, given in zip(self.symbol.nodes, self.values, strict=True):
            for name, value in zip(output_names(node), given or (), strict=False):
                yield OwnValue(name, value.name, node.name)

    def _lower(self, position: int, node: SymbolNode) -> list[Value] | None:
        if (translator := translator_of(node.op)) is None:
            raise Refusal("has no translation")
        inputs = []
        for source, index, *_ in node.inputs:
            given, known = self.values[source], self.inference.outputs[source]
            shape = known[index] if index < len(known) else None
            if given is not None and index >= len(given):
                raise Refusal(f"takes output {index} of {self.symbol.nodes[source].name}, which is only for training")
            if given is None and shape is None:
                return None  # it cannot be judged until the obstacle before it is gone
            inputs.append(given[index] if given else Value("", "float32", shape))
        shapes, version = self.inference.outputs[position], self.symbol.version or (0, 8, 0)
        translation = Translation(self.builder, node, inputs, shapes, version, partial(self._input_size, position))
        result = translator.rule(translation)
        if unread := translation.settings.unread(translator.ignored):
            raise Refusal(f"has no translation for {', '.join(unread)}")
        outputs = [result] if isinstance(result, Value) else list(result)
        return [value._replace(shape=shapes[k]) if k < len(shapes) else value for k, value in enumerate(outputs)]

    def _input_size(self, position: int, axis: int) -> Size:
        """MXNet infers a start state's batch size backwards. Find the input that it comes from by trying each."""
        for name in self.contents.input_names:
            shape = self.variable(name).shape or ()
            for source in (source for source, size in enumerate(shape) if size is None):
                probe = {**self.inputs, name: (*shape[:source], _PROBE_SIZE, *shape[source + 1 :])}
                found = self.contents.infer(probe).outputs[position][0]
                if found is not None and found[axis] == _PROBE_SIZE:
                    return Emitter(self.builder, name).size(self.variable(name), source)
        raise Refusal("has a size that no input fixes")
