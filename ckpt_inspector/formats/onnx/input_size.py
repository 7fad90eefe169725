"""`set-input-size`."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated

from ...core.errors import FixRefusedError
from ...core.findings import Fix
from ...core.options import Help
from ...core.rules import Edit, remedy
from ...core.runnable import TryOn
from ...core.shapes import NamedShapes
from ...core.tensor import PartialShape
from ...core.text import listed
from ...wire.protobuf import Message, copied
from .building import Builder
from .contents import OnnxContents
from .declaring import declare, sizes_of, trial_shapes
from .freeing import Freed, free_sizes
from .inference import Solution, solve
from .ordering import needed_values, prune, sort_nodes
from .size_trials import try_old_size, try_other_size
from .solving import UNKNOWN
from .tensors import defined
from .trying import feeds_of
from .view import described, input_spec

_REFUSED_INPUT = re.compile(r"invalid dimensions for input: (.{1,500}?) for the following indices")
_REFUSED_AXIS = re.compile(r"index: ([0-9]{1,2}) Got: [0-9]+ Expected")


def _freeing(contents: OnnxContents, label: str, axes: Mapping[str, Collection[int]]) -> Fix:
    inputs = {
        value.name: [
            None if axis in axes[value.name] else size for axis, size in enumerate(input_spec(value).shape or ())
        ]
        for value in contents.inputs
        if value.name in axes
    }
    return set_input_size_fix.propose(label, inputs=inputs)


def _batched(contents: OnnxContents) -> dict[str, set[int]]:
    """The inputs whose first axis has the fixed size of the first input's."""
    shapes = {spec.name: spec.shape for spec in map(input_spec, contents.inputs) if len(spec.shape or ()) > 1}
    batch = next((shape[0] for shape in shapes.values() if shape), None)
    return {name: {0} for name, shape in shapes.items() if shape and batch and shape[0] == batch}


def _shortcuts(contents: OnnxContents) -> list[Fix]:
    axes = {} if contents.is_partial else _batched(contents)
    return [_freeing(contents, "Free the batch size", axes)] if axes else []


def fixes_for_feed(contents: OnnxContents, error: str) -> tuple[Fix, ...]:
    """For ONNX Runtime's complaint of an input's sizes, which names the axes."""
    found, axes = _REFUSED_INPUT.search(error), set(map(int, _REFUSED_AXIS.findall(error)))
    return _fixes(contents, found[1], axes) if found and axes and found[1] in contents.graph.inputs else ()


def fixes_for_shape(contents: OnnxContents, value: Message, given: PartialShape) -> tuple[Fix, ...]:
    """For a shape that contradicts what this input declares."""
    declared = input_spec(value).shape or ()
    if len(declared) != len(given) or value.name not in contents.graph.inputs:
        return ()
    return _fixes(contents, value.name, {k for k, size in enumerate(declared) if size and given[k] not in (None, size)})


def _fixes(contents: OnnxContents, name: str, axes: set[int]) -> tuple[Fix, ...]:
    batched = _batched(contents)
    others = batched if 0 in axes and name in batched else {}
    return (_freeing(contents, "Free those sizes", others | {name: axes}),)


@remedy(
    "set-input-size",
    "Set the input size",
    "Gives the inputs other sizes, or frees them, and rewrites the sizes that were baked into reshapes and resizes.",
    "review",
    shortcuts=_shortcuts,
    topic="Graph",
)
def set_input_size_fix(
    contents: OnnxContents,
    *,
    inputs: Annotated[
        NamedShapes, Help("The new shape of each input. A name, such as batch, frees a size.", label="Input shapes")
    ],
    data: TryOn = None,
) -> Edit[OnnxContents]:
    contents.require_whole()
    contents.require_inputs(inputs)
    had, wanted = sizes_of(contents, inputs)
    if had == wanted:
        return Edit(contents)
    old, probe = trial_shapes(had, wanted)
    sort_nodes(model := copied(contents.model))
    builder, freed = Builder(model, contents.opset), Freed()
    spared = set(defined(model.graph)) - needed_values(model.graph)  # not this fix's to drop
    if any(isinstance(a, int) and a != b for name in had for a, b in zip(had[name], wanted[name], strict=True)):
        if (before := solve(model, contents.files, old)).mismatches:
            raise FixRefusedError(f"with the sizes that it declares, the graph fails {before.mismatches[0].message}.")
        freed = free_sizes(builder, contents.files, before.values, probe)
    first = try_old_size(contents, model, old, freed, feeds_of(contents, data))
    solution = declare(contents, model, wanted, old, probe)
    if solution.mismatches:
        raise FixRefusedError(f"the graph would fail {solution.mismatches[0].message}.")
    _bake(builder, freed, solution)
    if freed.nodes:
        prune(model, spared=spared)
    result = contents.with_model(model)
    changes = [
        f"The input is now {described(value)}." for value in result.inputs if had[value.name] != wanted[value.name]
    ]
    changes += _told(freed, solution)
    changes.append(first.sentence)
    if first.is_confirmed:
        changes += try_other_size(contents, result, old, had, wanted, freed)
    return Edit(result, changes, carried=contents.by_name.keys() - result.by_name.keys())


def _bake(builder: Builder, freed: Freed, solution: Solution) -> None:
    """What is computed from sizes that are fixed becomes a constant again, which more runtimes can take."""
    makers = {node.output[0]: node for node in builder.model.graph.node if node.output}
    for output, position in freed.operands:
        node = makers[output]
        sizes = solution.values.get(node.input[position], UNKNOWN).integers
        if sizes is not None and node.input[position] in makers and makers[node.input[position]].op_type != "Constant":
            node.input[position] = builder.integers(sizes, f"{output}_sizes")
    sort_nodes(builder.model)


def _told(freed: Freed, solution: Solution) -> list[str]:
    wordings: Mapping[str, Iterable[str]] = {
        "Rewrote the sizes in {}.": freed.nodes,
        "In {} the old size allows several readings, and the usual one was taken.": freed.guessed,
        "Left the size of {} as it was, since nothing says what it follows.": freed.fixed,
        "There is no shape rule for {}, so sizes behind that were not rewritten.": solution.unknown_operators,
    }
    return [wording.format(listed(names)) for wording, names in wordings.items() if names]
