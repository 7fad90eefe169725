"""Whether an optimizer's state still fits the weights.

Transformers saves some models in another form than they train in, such as fused experts one by one. So a shape that no
weight has proves nothing by itself.
"""

from collections import Counter
from math import prod
from typing import NamedTuple

from ...core.capabilities import SavedParameter
from ...core.tensor import Shape
from ..model import Model
from .reading import parameter_shapes
from .state import TrainingState


class Outgrown(NamedTuple):
    """State whose weights, `names`, have another length along one axis."""

    parameters: list[SavedParameter]
    names: list[str]
    axis: int
    size: int


def unlike_their_owners(state: TrainingState, model: Model) -> list[SavedParameter]:
    """The parameters whose weights a fix has given another shape, or taken away."""
    rows = model.weights.by_name
    owned = ((each, owners) for each in state.parameters if each.shape and (owners := state.owners.get(each.key)))
    return [each for each, names in owned if all(n not in rows or rows[n].shape != each.shape for n in names)]


def outgrown(state: TrainingState, model: Model) -> list[Outgrown]:
    """Only where state and weights pair off one to one, and no other explanation is left."""
    shapes = parameter_shapes(model)
    have, want = Counter(shapes.values()), Counter(each.shape for each in state.parameters if each.shape is not None)
    spare, found = have - want, []
    if len(shapes) != len(state.parameters) or _elements(have) == _elements(want):
        return []
    for old, count in (want - have).items():
        near = [(new, axes[0]) for new in spare if spare[new] == count and len(axes := _differing(old, new)) == 1]
        if len(near) != 1 or old in have or near[0][0] in want:
            return []
        [(new, axis)] = near
        names = [name for name, shape in shapes.items() if shape == new]
        found.append(Outgrown([each for each in state.parameters if each.shape == old], names, axis, new[axis]))
    return found


def surplus(state: TrainingState, model: Model) -> list[SavedParameter]:
    """The parameters of shapes that too few weights have, if the state is for more numbers than there are."""
    have = Counter(parameter_shapes(model).values())
    want = Counter(each.shape for each in state.parameters if each.shape is not None)
    extra = want - have
    return [each for each in state.parameters if each.shape in extra] if _elements(want) > _elements(have) else []


def _elements(shapes: Counter[Shape]) -> int:
    return sum(prod(shape) * count for shape, count in shapes.items())


def _differing(a: Shape, b: Shape) -> list[int]:
    return [axis for axis in range(len(a)) if a[axis] != b[axis]] if len(a) == len(b) else []
