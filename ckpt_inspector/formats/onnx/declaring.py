"""The sizes that a graph's inputs and outputs declare, before and after `set-input-size`."""

from collections.abc import Sequence

from ...core.errors import OptionError
from ...core.shapes import InputShapes, NamedShapes
from ...core.tensor import Shape
from ...wire.protobuf import Message, remove_from
from .contents import OnnxContents
from .inference import Solution, solve
from .ordering import bodies
from .solving import UNKNOWN, Value, forget_shapes
from .tensors import graphs
from .view import described, input_spec

_MULTIPLES = (3, 5, 7, 11, 13, 17, 19, 23)  # by which the probe differs, so that no two products are alike
_STAND_INS = (2, 32)  # for a size that was open already: on the first axis, and on the others

Sizes = dict[str, tuple[int | str, ...]]


def sizes_of(contents: OnnxContents, inputs: NamedShapes) -> tuple[Sizes, Sizes]:
    """Those of every input, before and after, with a name for each that is open.

    A size that is only freed is named by its axis and old size, since the batch of two inputs is one and the same.
    """
    had, wanted, renamed = Sizes(), Sizes(), dict[str, int | str]()
    for value in contents.inputs:
        name, declared = value.name, input_spec(value).shape
        given = inputs.get(name, declared or ())
        if name in inputs and (not value.type.HasField("tensor_type") or len(given) != len(declared or given)):
            raise OptionError(f"the input is {described(value)}, and its number of axes cannot change.")
        if 0 in given:
            raise OptionError(f"a size of {name} is 0. Give a name or null to leave it open.")
        dims = value.type.tensor_type.shape.dim
        had[name] = tuple(
            (declared[axis] or dims[axis].dim_param if declared else "") or f"{name}_{axis}"
            for axis in range(len(given))
        )
        wanted[name] = tuple(
            new or (old if isinstance(old, str) else f"axis{axis}_was{old}" if axis else "batch")
            for axis, (old, new) in enumerate(zip(had[name], given, strict=True))
        )
        renamed |= {a: b for a, b in zip(had[name], wanted[name], strict=True) if isinstance(a, str) and a != b}
    # Axes that bear one name have one size, in the inputs that were not given too.
    others = {name: tuple(renamed.get(str(size), size) for size in had[name]) for name in had if name not in inputs}
    return had, wanted | others


def trial_shapes(had: Sizes, wanted: Sizes) -> tuple[dict[str, Shape], dict[str, Shape]]:
    """The inputs as the model takes them today, and the probing ones."""
    old, probe, multiples = {}, {}, dict[object, int]()
    pairs = {name: list(enumerate(zip(had[name], wanted[name], strict=True))) for name in had if had[name]}
    known = {b: a for each in pairs.values() for _, (a, b) in each if isinstance(a, int) and isinstance(b, str)}
    for name, each in pairs.items():
        sizes = []
        for axis, (a, b) in each:
            size = a if isinstance(a, int) else b if isinstance(b, int) else 0
            size = size or known.setdefault(str(b), _STAND_INS[axis > 0])
            key = b if isinstance(b, str) and b != f"{name}_{axis}" else (axis, size, isinstance(b, int) and b)
            is_fixed = isinstance(b, int) and size == b
            multiple = 1 if is_fixed else multiples.setdefault(key, _MULTIPLES[len(multiples) % len(_MULTIPLES)])
            sizes.append((size, size * multiple))
        old[name], probe[name] = (tuple(side) for side in zip(*sizes, strict=True))
    return old, probe


def declare(contents: OnnxContents, model: Message, wanted: Sizes, old: InputShapes, probe: InputShapes) -> Solution:
    """Writes the sizes of the inputs, and those that follow from them. Returns what is known for any such input."""
    graph, files = model.graph, contents.files
    fixed = {name: tuple(size if isinstance(size, int) else None for size in wanted[name]) for name in old}
    solution = solve(model, files, fixed)
    sides = [
        {name: tuple(a or b for a, b in zip(fixed[name], side[name], strict=True)) for name in old}
        for side in (old, probe)
    ]
    solved = [solve(model, files, side).values for side in sides] if sides[0] != sides[1] else [solution.values] * 2
    labels = {
        (a, b): size
        for name in old
        for size, a, b in zip(wanted[name], sides[0][name], sides[1][name], strict=True)
        if isinstance(size, str)
    }
    for value in graph.input:
        if value.name in old:
            _write(value, wanted[value.name])
    for value in graph.output:
        shapes = [each.get(value.name, UNKNOWN).shape for each in (solution.values, *solved)]
        dims = value.type.tensor_type.shape.dim
        rank = next((len(shape) for shape in shapes if shape is not None), len(dims))
        sizes: list[int | str] = []
        for axis in range(rank):
            size, a, b = (shape[axis] if shape and len(shape) == rank else None for shape in shapes)
            own = dims[axis] if axis < len(dims) else None
            stays = own.dim_value if own and a == b == own.dim_value else 0
            sizes.append(
                size or stays or labels.get((a or 0, b or 0)) or (own and own.dim_param) or f"{value.name}_{axis}"
            )
        if sizes and value.type.HasField("tensor_type"):
            _write(value, sizes)
    for value in graph.value_info:
        if value.type.HasField("tensor_type"):
            dtype = Value.of(value.type).dtype
            Value(dtype, solution.values.get(value.name, UNKNOWN).shape).declare(value.type)
    remove_from(graph.value_info, lambda value: not value.type.ByteSize())
    for inner in (each for node in graph.node for body in bodies(node) for each in graphs(body)):
        forget_shapes(inner)
    return solution


def _write(value: Message, sizes: Sequence[int | str]) -> None:
    dims = value.type.tensor_type.shape.dim
    for axis, size in enumerate(sizes):
        dim = dims[axis] if axis < len(dims) else dims.add()
        setattr(dim, "dim_value" if isinstance(size, int) else "dim_param", size)
