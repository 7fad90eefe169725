"""A model in memory as something to load into: the names, shapes and types of its tensors, and never their values."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ..core import limits
from ..core.capabilities import HasAttentionHeads, HasOutputsLast, HasOwnModel, HasTies
from ..core.contents import Contents, ReadOnlyContents, Wanted
from ..core.peeking import array_or_none, entries, is_a, stored
from ..core.tensor import PartialShape, Tensor, known_shape, role_by_name
from .arrays import origin_in_memory
from .live_tensorflow import is_keras, is_trackable, keras_variables, module_variables
from .origin import Origin

# With one of these, a PyTorch module's keys are not simply those of its parameters and buffers.
_HOOKS = ("_state_dict_hooks", "_state_dict_pre_hooks", "_load_state_dict_pre_hooks")


@dataclass(frozen=True, eq=False, kw_only=True)
class LiveModel(ReadOnlyContents, HasOwnModel, HasTies, HasAttentionHeads):
    shapes: Mapping[str, PartialShape | None]
    dtypes: Mapping[str, str | None]
    shared: Sequence[Sequence[str]] = ()
    heads: int | None = None

    @property
    def wanted(self) -> Sequence[Wanted]:
        return [Wanted(name, shape) for name, shape in self.shapes.items()]

    @cached_property
    def rows(self) -> Sequence[Tensor]:
        return [
            Tensor(name=name, shape=known_shape(shape), dtype=self.dtypes.get(name), role=role_by_name(name))
            for name, shape in self.shapes.items()
        ]

    @property
    def ties(self) -> Sequence[Sequence[str]]:
        return self.shared

    @property
    def attention_heads(self) -> int | None:
        return self.heads


@dataclass(frozen=True, eq=False, kw_only=True)
class _LiveTensorFlowModel(LiveModel, HasOutputsLast):
    pass


class _Held(NamedTuple):
    """Tied tensors have the same object as their `identity`."""

    shape: PartialShape | None
    dtype: str | None
    identity: object


class _CannotTell(Exception):
    """Only the model's own code knows its keys."""


def open_model(model: Any, checkpoint: Contents | None = None) -> tuple[Origin, LiveModel] | None:
    """A model that the user has handed over, and whose methods may therefore be called. None if it is no model.

    Where its framework has several ways to name tensors, it gets the one by which `checkpoint` would be loaded.
    """
    checkpoint = checkpoint or ReadOnlyContents(name="", members=())
    if is_keras(model):  # first, since on PyTorch it has a state dict too
        return _opened(model, _described(keras_variables(model, checkpoint)), _LiveTensorFlowModel)
    if callable(getattr(model, "state_dict", None)):
        # A state dict has a new tensor under each name, so it is the parameters that show the ties.
        own = dict(_module_tensors(model, "", 0, minds_hooks=False))
        arrays = _described(dict(_arrays(model.state_dict(), "", 0)))
        return _opened(model, {name: each._replace(identity=own.get(name)) for name, each in arrays.items()})
    if callable(getattr(model, "_collect_params_with_prefix", None)):
        return _opened(model, _described(_gluon_parameters(model, checkpoint), _parameter))
    if is_trackable(model):
        return _opened(model, _described(module_variables(model, checkpoint)), _LiveTensorFlowModel)
    return peek_at_model(model)


def peek_at_model(model: object) -> tuple[Origin, LiveModel] | None:
    """A PyTorch module or a Gluon block, read from its attributes. None where that would not give its keys."""
    try:
        held = _described(dict(_module_tensors(model, "", 0, minds_hooks=True)))
        held = held or _described(dict(_block_parameters(model, "", 0, set())), _parameter)
    except _CannotTell:
        return None
    return _opened(model, held) if held else None


def _opened(model: object, held: Mapping[str, _Held], kind: type[LiveModel] = LiveModel) -> tuple[Origin, LiveModel]:
    names = defaultdict[int, list[str]](list)
    for name, each in held.items():
        if each.identity is not None:
            names[id(each.identity)].append(name)
    heads = stored(stored(model, "config"), "num_attention_heads")
    return origin_in_memory(), kind(
        name=f"the {type(model).__name__} in memory",
        members=(),
        shapes={name: each.shape for name, each in held.items()},
        dtypes={name: each.dtype for name, each in held.items()},
        shared=[group for group in names.values() if len(group) > 1],
        heads=heads if type(heads) is int else None,
    )


def _array(array: Any) -> _Held:
    try:
        shape = tuple(None if size is None else int(size) for size in array.shape)
    except (AttributeError, RuntimeError, ValueError):  # no array, or a lazy one that has no shape yet
        shape = None
    dtype = getattr(array, "dtype", None)
    return _Held(shape, None if dtype is None else str(getattr(dtype, "name", dtype)).removeprefix("torch."), array)


def _parameter(parameter: object) -> _Held:
    """Gluon's, where a size that is still to be inferred is 0 or -1."""
    sizes, dtype = stored(parameter, "_shape"), stored(parameter, "_dtype")
    shape = tuple(n if type(n) is int and n > 0 else None for n in sizes) if type(sizes) is tuple else None
    return _Held(shape, dtype if type(dtype) is str else dtype.__name__ if type(dtype) is type else None, parameter)


def _described(values: Mapping[str, Any], describe: Callable[[Any], _Held] = _array) -> dict[str, _Held]:
    return {name: describe(value) for name, value in values.items()}


def _arrays(state: Any, prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    """As a file of this state would list them. An entry such as `_extra_state` may hold several tensors, or none."""
    for key, value in state.items() if isinstance(state, Mapping) else enumerate(state):
        if stored(value, "shape") is not None:
            yield f"{prefix}{key}", value
        elif isinstance(value, Mapping | list | tuple) and depth < limits.NESTING.value:
            yield from _arrays(value, f"{prefix}{key}.", depth + 1)


def _module_tensors(module: object, prefix: str, depth: int, *, minds_hooks: bool) -> Iterator[tuple[str, Any]]:
    hooks = (stored(module, name) for name in _HOOKS if minds_hooks)
    if any(is_a(each, dict) and dict.__len__(each) for each in hooks):
        raise _CannotTell
    if depth > limits.NESTING.value:
        if minds_hooks:
            raise _CannotTell
        return
    unsaved = stored(module, "_non_persistent_buffers_set")
    for name, value in (entries(stored(module, "_parameters")) | entries(stored(module, "_buffers"))).items():
        if value is not None and not (type(unsaved) is set and name in unsaved):
            yield prefix + name, array_or_none(value)
    for name, child in entries(stored(module, "_modules")).items():
        yield from _module_tensors(child, f"{prefix}{name}.", depth + 1, minds_hooks=minds_hooks)


def _gluon_parameters(block: Any, checkpoint: Contents) -> dict[str, Any]:
    """By attribute or, in a file with no dotted name, by their own names. A shared one needs only one of its names."""
    parameters, rows = block._collect_params_with_prefix(), checkpoint.by_name
    if not any("." in name for name in rows):
        own, prefix = dict(block.collect_params().items()), getattr(block, "prefix", "")
        spellings = parameters, own, {name.removeprefix(prefix): each for name, each in own.items()}
        parameters = max(spellings, key=lambda names: len(names.keys() & rows.keys()))
    found = {id(each) for name, each in parameters.items() if name in rows}
    return {name: each for name, each in parameters.items() if name in rows or id(each) not in found}


def _block_parameters(block: object, prefix: str, depth: int, seen: set[int]) -> Iterator[tuple[str, Any]]:
    if depth > limits.NESTING.value:
        raise _CannotTell
    for name, parameter in entries(stored(block, "_reg_params")).items():
        if id(parameter) in seen:  # a shared one may be saved under any of its names
            raise _CannotTell
        seen.add(id(parameter))
        yield prefix + name, parameter
    for name, child in entries(stored(block, "_children")).items():
        yield from _block_parameters(child, f"{prefix}{name}.", depth + 1, seen)
