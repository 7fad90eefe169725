"""A model in memory as something to load into: the names and shapes of its tensors, and never their values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..core import limits
from ..core.capabilities import HasOwnModel
from ..core.contents import ReadOnlyContents, Wanted
from ..core.peeking import array_or_none, entries, is_a, stored
from ..core.tensor import PartialShape
from .arrays import origin_in_memory
from .origin import Origin

# With one of these, a PyTorch module's keys are not simply those of its parameters and buffers.
_HOOKS = ("_state_dict_hooks", "_state_dict_pre_hooks", "_load_state_dict_pre_hooks")


@dataclass(frozen=True, eq=False, kw_only=True)
class LiveModel(ReadOnlyContents, HasOwnModel):
    shapes: Mapping[str, PartialShape | None]

    @property
    def wanted(self) -> Sequence[Wanted]:
        return [Wanted(name, shape) for name, shape in self.shapes.items()]


class _CannotTell(Exception):
    """Only the model's own code knows its keys."""


def open_model(model: Any) -> tuple[Origin, LiveModel] | None:
    """A model that the user has handed over, and whose `state_dict` may therefore be called. None if it is no model."""
    if callable(getattr(model, "state_dict", None)):
        return _opened(model, {key: _shape(value) for key, value in model.state_dict().items()})
    return peek_at_model(model)


def peek_at_model(model: object) -> tuple[Origin, LiveModel] | None:
    """A PyTorch module or a Gluon block, read from its attributes. None where that would not give its keys."""
    try:
        shapes = dict(_module_shapes(model, "", 0)) or dict(_block_shapes(model, "", 0, set()))
    except _CannotTell:
        return None
    return _opened(model, shapes) if shapes else None


def _opened(model: object, shapes: Mapping[str, PartialShape | None]) -> tuple[Origin, LiveModel]:
    name = f"the {type(model).__name__} in memory"
    return origin_in_memory(), LiveModel(name=name, members=(), tensors=(), shapes=shapes)


def _module_shapes(module: object, prefix: str, depth: int) -> Iterator[tuple[str, PartialShape | None]]:
    hooks = (stored(module, name) for name in _HOOKS)
    if depth > limits.NESTING.value or any(is_a(each, dict) and dict.__len__(each) for each in hooks):
        raise _CannotTell
    unsaved = stored(module, "_non_persistent_buffers_set")
    for name, value in (entries(stored(module, "_parameters")) | entries(stored(module, "_buffers"))).items():
        if value is not None and not (type(unsaved) is set and name in unsaved):
            yield prefix + name, _shape(array_or_none(value))
    for name, child in entries(stored(module, "_modules")).items():
        yield from _module_shapes(child, f"{prefix}{name}.", depth + 1)


def _block_shapes(block: object, prefix: str, depth: int, seen: set[int]) -> Iterator[tuple[str, PartialShape | None]]:
    if depth > limits.NESTING.value:
        raise _CannotTell
    for name, parameter in entries(stored(block, "_reg_params")).items():
        if id(parameter) in seen:  # a shared one may be saved under any of its names
            raise _CannotTell
        seen.add(id(parameter))
        sizes = stored(parameter, "_shape")  # a size that is still to be inferred is 0 or -1
        shape = tuple(n if type(n) is int and n > 0 else None for n in sizes) if type(sizes) is tuple else None
        yield prefix + name, shape
    for name, child in entries(stored(block, "_children")).items():
        yield from _block_shapes(child, f"{prefix}{name}.", depth + 1, seen)


def _shape(array: Any) -> PartialShape | None:
    try:
        return tuple(map(int, array.shape))
    except (AttributeError, RuntimeError):  # no array, or a lazy module's that has no shape yet
        return None
