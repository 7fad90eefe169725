"""Looking at a stranger's objects without running their code: no property, `__getattr__`, `__repr__` or `__iter__`."""

import inspect
from collections import OrderedDict
from types import MemberDescriptorType
from typing import Any, TypeGuard, TypeVar

T = TypeVar("T")

_ARRAY_LIBRARIES = ("numpy", "torch", "mxnet", "jaxlib", "tensorflow")


def is_a(value: object, kind: type[T]) -> TypeGuard[T]:
    """`isinstance` would ask the value for its `__class__`."""
    return issubclass(type(value), kind)


def stored(owner: object, name: str) -> object:
    """An attribute as it is stored, or None. A property is given as it is, and not called."""
    value = inspect.getattr_static(owner, name, None)
    if type(value) is not MemberDescriptorType:
        return value
    try:
        return value.__get__(owner)
    except (AttributeError, TypeError):  # an empty slot
        return None


def entries(value: object) -> dict[str, object]:
    """What a dictionary holds under texts. Anything else holds nothing."""
    if not is_a(value, dict):
        return {}
    items = OrderedDict.items(value) if is_a(value, OrderedDict) else dict.items(value)
    return {key: item for key, item in items if type(key) is str}


def array_or_none(value: object) -> Any:
    """An array of one of the libraries' own classes, whose shape and values can be asked for."""
    library = type.__dict__["__module__"].__get__(type(value))
    is_known = type(library) is str and library.partition(".")[0] in _ARRAY_LIBRARIES
    return value if is_known and stored(value, "shape") is not None and not is_a(value, type) else None
