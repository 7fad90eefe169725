"""One call of a layer, read from either version's `inbound_nodes` and written for either."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

_CONSTANT = "_CONSTANT_VALUE"  # stands for the layer, where a first argument in Keras 2 is no tensor


class Untranslatable(Exception):
    """Its text follows a layer's name, and says what the other version cannot express."""


@dataclass(frozen=True)
class Link:
    """One output of one call of a layer. Only Keras 3 records its type."""

    layer: str
    call: int = 0
    output: int = 0
    dtype: str = ""

    def triple(self) -> list[Any]:
        return [self.layer, self.call, self.output]


@dataclass(frozen=True)
class Call:
    """Arguments are links and Python values, in any nesting of lists and dicts."""

    args: Sequence[Any]
    kwargs: Mapping[str, Any] = field(default_factory=dict)

    def links(self) -> Iterator[Link]:
        return links_in([list(self.args), dict(self.kwargs)])

    def relinked(self, change: Callable[[Link], Link]) -> "Call":
        return Call(*with_links([list(self.args), dict(self.kwargs)], change))


def links_in(value: Any) -> Iterator[Link]:
    if isinstance(value, Link):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from links_in(item)


def with_links(value: Any, change: Callable[[Link], Any]) -> Any:
    return _mapped(value, lambda leaf: change(leaf) if isinstance(leaf, Link) else leaf)


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return {key: _mapped(item, change) for key, item in value.items()} if isinstance(value, dict) else change(value)


def decoded(value: Any) -> Any:
    """Any release's spelling of tensors, tuples, arrays and slices as plain values."""
    match value:
        case [str(layer), int(call), int(output)] | [str(layer), int(call), int(output), dict()] if layer != _CONSTANT:
            return Link(layer, call, output)
        case [str(layer), -1, constant, *_] if layer == _CONSTANT:
            return decoded(constant)
        case {"class_name": "__keras_tensor__", "config": {"keras_history": [layer, call, output]} as config}:
            return Link(layer, call, output, str(config.get("dtype")))
        case {"class_name": "__tuple__" | "__numpy__" | "__tensor__", "config": {"value": inner}}:
            return decoded(inner)
        case {"class_name": "__tuple__", "items": inner} | {"class_name": "__tuple__", "config": inner}:
            return decoded(inner)
        case {"class_name": "__ellipsis__"}:
            return ...
        case {"class_name": "__slice__", "config": {"start": start, "stop": stop, "step": step}} | {
            "start": start,
            "stop": stop,
            "step": step,
        }:
            return slice(*map(decoded, (start, stop, step)))
        case list():
            return [decoded(item) for item in value]
        case dict():
            return {key: decoded(item) for key, item in value.items()}
    return value


def read_call(node: Any) -> Call:
    match node:
        case {"args": args, "kwargs": dict(kwargs)}:
            return Call([decoded(each) for each in _untupled(args)], decoded(kwargs))
    first = decoded(node)
    is_wrapped = isinstance(first, list) and len(first) == 1
    return Call([first[0] if is_wrapped else first], decoded(_keywords(node)))


def _untupled(args: Any) -> Any:
    return args["config"]["value"] if isinstance(args, dict) else args


def _keywords(node: Any) -> dict[str, Any]:
    """Keras 2 repeats them behind each tensor of the first argument."""
    match node:
        case [str(), int(), _, dict(keywords)]:
            return keywords
        case [first, *_]:
            return _keywords(first)
        case dict() if node:
            return _keywords(node.get("items") or next(iter(node.values())))
    return {}


def node_for_3(call: Call) -> dict[str, Any]:
    return {"args": _mapped(list(call.args), _leaf_for_3), "kwargs": _mapped(dict(call.kwargs), _leaf_for_3)}


def _leaf_for_3(leaf: Any) -> Any:
    if isinstance(leaf, Link):  # the loader wants a shape and a type, and then takes the real tensor's
        config = {"shape": [None], "dtype": leaf.dtype or "float32", "keras_history": leaf.triple()}
        return {"class_name": "__keras_tensor__", "config": config}
    if isinstance(leaf, slice):
        return {"class_name": "__slice__", "config": _mapped(_bounds(leaf), _leaf_for_3)}
    return {"class_name": "__ellipsis__", "config": {}} if leaf is ... else leaf


def node_for_2(call: Call, *, is_operation: bool = False) -> Any:
    """`call` has one positional argument. An operation's is stored as it is, and a layer's in a list."""
    (first,), keywords = call.args, _mapped(dict(call.kwargs), _leaf_for_2)
    if not any(links_in(first)):
        return [_CONSTANT, -1, first, keywords]
    node = _mapped(first, lambda x: [*x.triple(), keywords] if isinstance(x, Link) else [_CONSTANT, -1, x, keywords])
    return [node] if isinstance(first, Link) and not is_operation else node


def _leaf_for_2(leaf: Any) -> Any:
    if isinstance(leaf, slice):
        return _mapped(_bounds(leaf), _leaf_for_2)
    if leaf is ...:
        return {"class_name": "__ellipsis__", "config": {}}
    return leaf.triple() if isinstance(leaf, Link) else leaf


def _bounds(part: slice) -> dict[str, Any]:
    return {"start": part.start, "stop": part.stop, "step": part.step}
