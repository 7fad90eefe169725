"""Makes a model ready to run, on the user's data or on seeded inputs."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import prod

import numpy as np

from ...analysis.data import fitted_data, what_it_takes
from ...analysis.indices import index_ranges
from ...analysis.samples import seeded
from ...core.conversion import OnnxModel
from ...core.dtypes import is_numeric
from ...core.errors import OptionError
from ...core.graph import InputSpec
from ...core.runnable import Computed, Runnable
from ...core.shapes import InputShapes, fits, format_shape
from ...wire.protobuf import Message, copied
from .folding import MOST_FOLDED
from .inference import solve
from .running import Arrays, RunError
from .solving import UNKNOWN, Value
from .stages import Stages, is_readable
from .tensors import PLAIN_DTYPES, to_proto
from .view import input_spec

_MOST_INPUT_ELEMENTS = 1 << 25
_FREE_SIZES = ((2, 32), (1, 64), (1, 224), (1, 16), (1, 3), (1, 1))  # of the first axis, and of the others


def prepared(
    file: str,
    model: OnnxModel,
    values: Sequence[Computed],
    data: Arrays | None,
    inputs: InputShapes,
    unused: Sequence[str] = (),
    seeds: Mapping[str, np.ndarray] = {},
) -> Runnable:
    """`values` are in any order, and may be more than are computed. `unused` are inputs that the model does without.

    `seeds` are inputs that have been seeded already.
    """
    graph = model.proto.graph
    specs = [input_spec(value) for value in graph.input]
    if data is None:
        _require_shapes(file, specs, inputs, unused)
    guesses = ({**each, **seeds} for each in seeded_choices(graph, graph.input, inputs))
    choices = guesses if data is None else [fitted_data(file, specs, data, unused)]
    # Shapes do not tell every limit to a length, such as the rows of a table of positions.
    is_guessed = data is None and any(None in (inputs.get(name, shape) or ())[1:] for name, shape, _ in specs)
    feeds, known = _first_that_fits(file, model, specs, choices, data is None, is_guessed)
    stages = Stages(file, model, known)
    live, named = stages.dependent(feeds), dict[str, Computed]()
    for each in values:
        named.setdefault(each.value, each)
    made = [name for node in graph.node for name in node.output if name in live and name in named]
    made = [name for name in made if is_readable(known.get(name, UNKNOWN))]

    def stream() -> Iterator[tuple[Computed, np.ndarray]]:
        try:
            for name, array in stages.stream(feeds, made):
                yield named[name], array
        except RunError as error:
            if "while running" not in error.cause:
                raise
            hint = "Its inputs were seeded; give 'data'" if data is None else "The data may not suit it"
            raise RunError(file, f"{error.cause}. {hint}. {what_it_takes(specs)[:-1]}") from error

    return Runnable(file, model, [named[name] for name in made], feeds, data is None, stream)


def _require_shapes(file: str, specs: Sequence[InputSpec], inputs: InputShapes, unused: Sequence[str]) -> None:
    declared = {spec.name: spec.shape for spec in specs}
    for name, shape in inputs.items():
        if name not in unused and (name not in declared or not fits(shape, declared[name])):
            raise OptionError(f"{file} has no input {name} of the shape {format_shape(shape)}. {what_it_takes(specs)}")


def _with_small_weights(model: OnnxModel) -> Message:
    """Shapes follow from them, as from the bounds of a Slice."""
    outline = copied(model.proto)
    for proto in outline.graph.initializer:
        weight = model.weights.get(proto.name)
        if weight is not None and weight.dtype in PLAIN_DTYPES and prod(proto.dims) <= MOST_FOLDED:
            proto.CopyFrom(to_proto(proto.name, weight))
    return outline


def _first_that_fits(
    file: str, model: OnnxModel, specs: Sequence[InputSpec], choices: Iterable[Arrays], is_seeded: bool, tries: bool
) -> tuple[Arrays, Mapping[str, Value]]:
    faults, outline = [], _with_small_weights(model)
    for feeds in choices:
        solved = solve(outline, {}, {name: array.shape for name, array in feeds.items()})
        if solved.mismatches:
            faults.append(f"the shapes do not fit {solved.mismatches[0].message}")
            continue
        try:
            if tries:
                outputs = [value.name for value in model.proto.graph.output]
                deque(Stages(file, model, solved.values).stream(feeds, outputs), maxlen=0)
            return feeds, solved.values
        except RunError as error:
            if "while running" not in error.cause and "ShapeInferenceError" not in error.cause:
                raise
            faults.append(f"ONNX Runtime did not run it: {error.cause}")
    cause = faults[0] if faults else "no inputs of its types and sizes can be made up"
    advice = " Give 'data', or the shapes in 'inputs'." if is_seeded else ""
    raise OptionError(f"{file}: {cause}. {what_it_takes(specs)}{advice}")


def seeded_choices(graph: Message, fed: Sequence[Message], inputs: InputShapes) -> Iterator[Arrays]:
    """Seeded values for the inputs `fed`, with one guess after another at the sizes that are left open."""
    specs, seen, ranges = [input_spec(value) for value in fed], [], index_ranges(graph)
    for first, other in _FREE_SIZES:
        shapes, named = {}, dict[str, int]()
        for value, (name, declared, dtype) in zip(fed, specs, strict=True):
            if (shape := inputs.get(name, declared)) is None or not (dtype == "string" or is_numeric(dtype or "")):
                return
            labels = {axis: dim.dim_param for axis, dim in enumerate(value.type.tensor_type.shape.dim)}
            fixed = dict(enumerate(declared or ())) if name in inputs else {}
            shapes[name] = tuple(
                size
                or fixed.get(axis)
                or named.setdefault(labels.get(axis) or f"{name}:{axis}", other if axis else first)
                for axis, size in enumerate(shape)
            )
        if shapes not in seen and sum(map(prod, shapes.values())) <= _MOST_INPUT_ELEMENTS:
            seen.append(shapes)
            yield {name: sample(name, shapes[name], dtype or "", ranges.get(name)) for name, _, dtype in specs}


def with_unread_inputs(fed: Sequence[Message], feeds: Arrays) -> Arrays:
    """The runtime wants a value even for an input that no output depends on."""
    return {
        name: feeds[name] if name in feeds else sample(name, tuple(size or 1 for size in shape or ()), dtype or "bool")
        for name, shape, dtype in map(input_spec, fed)
    }


def sample(name: str, shape: tuple[int, ...], dtype: str, indices: tuple[int, int] | None = None) -> np.ndarray:
    """Integers but `indices` are 0 or 1, which suits classes and masks. A row starts with 1, so no mask hides all."""
    if dtype == "string":
        return sample(name, shape, "int64").astype(str)
    if indices or not shape or not dtype.startswith(("int", "uint", "bool")):
        return seeded(name, shape, dtype, indices)
    values = seeded(name, shape, dtype, (0, 256 if dtype == "uint8" and len(shape) > 2 else 2))
    values[..., :1] = 1
    return values
