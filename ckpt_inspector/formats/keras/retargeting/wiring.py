"""The layers of a Functional model, with the calls that join them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..layers.doubts import doubts_of_calls
from ..layers.outcome import Entry
from ..ordering import layer_order
from ..stored import entries_of, is_operation, name_of
from .calls import Call, Link, Untranslatable, decoded, links_in, node_for_2, node_for_3, read_call, with_links
from .differences import Notes
from .node_defs import function_call
from .operations import OP_LAYERS, is_bare_operation, op_layer_for, operations_for

_ENDS = ("input_layers", "output_layers")
# Keras 2 stores every argument after the first by its name.
_LATER_ARGUMENTS = {"MultiHeadAttention": ("value", "key"), "Softmax": ("mask",), "RNN": ("initial_state",)}


def is_recurrent(entry: Entry) -> bool:
    return any(word in entry["class_name"] for word in ("RNN", "LSTM", "GRU", "Bidirectional"))


def rewired(config: Entry, renames: Mapping[str, str], notes: Notes, carry: Callable[[Entry], Entry]) -> Entry:
    """The model's `layers` and its ends, for the other version. `carry` does the rest for a layer."""
    entries = {name_of(entry): entry for entry in config["layers"]}
    calls = {name: [read_call(node) for node in entry["inbound_nodes"]] for name, entry in entries.items()}
    ends = {key: decoded(config[key]) for key in _ENDS}
    inner_links = [link for each in calls.values() for call in each for link in call.links()]
    shifts = _shifts(entries, inner_links, list(links_in(ends)), notes)

    def moved(link: Link, *, is_end: bool = False) -> Link:
        # Among a model's ends, Keras 3 still counts the calls of a Functional model as Keras 2 does.
        shift = 0 if is_end and _is_functional(entries[link.layer]) else shifts.get(link.layer, 0)
        return replace(link, layer=renames.get(link.layer, link.layer), call=link.call + shift)

    layers: list[Entry] = []
    for name, entry in entries.items():
        own = [call.relinked(moved) for call in calls[name]]
        try:
            layers += _layers_for(entry, renames.get(name, name), own, notes, carry)
        except Untranslatable as reason:
            notes.refuse(name, entry["class_name"], str(reason))
            layers.append(entry)
    if notes.to == "2":
        notes.change(config.get("name", "the model"), "inbound_nodes", "joins its layers in Keras 3's notation")
    wired = {"layers": layers} | {
        key: with_links(_as_end(value, notes), lambda link: moved(link, is_end=True).triple())
        for key, value in ends.items()
    }
    if not notes.refusals:  # weights go by the order that the loader derives from the links
        places = {name: place for place, name in enumerate(layer_order({"config": wired}))}
        layers.sort(key=lambda entry: places.get(entry["name"], -1))
    return wired


def _is_functional(entry: Entry) -> bool:
    return isinstance(entry["config"], dict) and "output_layers" in entry["config"]


def _shifts(entries: Mapping[str, Entry], inner: Sequence[Link], ends: Sequence[Link], notes: Notes) -> dict[str, int]:
    """In Keras 2, building a nested model counts as its first call."""
    nested = {name: layers for name, entry in entries.items() if (layers := entries_of(entry))}
    if notes.to == "2":
        built = (
            name for name in nested if _is_functional(entries[name]) or nested[name][0]["class_name"] == "InputLayer"
        )
        return dict.fromkeys(built, 1)
    shifted = nested.keys() - {link.layer for link in (*inner, *ends) if link.call == 0}
    misread = {link.layer for link in inner} | {link.layer for link in ends if not _is_functional(entries[link.layer])}
    for name in sorted(shifted & misread):
        notes.change(name, "inbound_nodes", "is a nested model, whose calls Keras 2 counts from 1 and Keras 3 from 0")
    return dict.fromkeys(shifted, -1)


def _as_end(value: Any, notes: Notes) -> Any:
    """Keras 2 writes a lone tensor in a list, and Keras 3 would then return a list."""
    if notes.to == "2":
        return [value] if isinstance(value, Link) else value
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _layers_for(
    entry: Entry, name: str, calls: Sequence[Call], notes: Notes, carry: Callable[[Entry], Entry]
) -> list[Entry]:
    kind = entry["class_name"]
    if kind in OP_LAYERS or (notes.to == "2" and (is_operation(entry) or is_bare_operation(entry))):
        if len(calls) != 1:
            raise Untranslatable("is an operation that is called more than once")
        if notes.to == "2":
            notes.change(name, kind, "is an operation of Keras 3, which Keras 2 has as a TFOpLambda layer")
            return [op_layer_for(name, entry, calls[0], archive=notes.archive)]
        operations = operations_for(name, *function_call(entry, calls[0]), archive=notes.archive)
        notes.change(name_of(entry), kind, f"is a {kind}, which Keras 3 has as an operation")
        return operations
    carried = carry(entry)
    notes.doubt(name, doubts_of_calls(entry, [call.kwargs for call in calls]))
    nodes = [
        node_for_3(_call_for_3(entry, call, notes)) if notes.to == "3" else node_for_2(_call_for_2(entry, call))
        for call in calls
    ]
    return [carried | {"name": name, "inbound_nodes": nodes}]


def _call_for_3(entry: Entry, call: Call, notes: Notes) -> Call:
    first, keywords = call.args[0], {key: value for key, value in call.kwargs.items() if value is not None}
    if is_recurrent(entry) and isinstance(first, list):
        if entry["config"].get("num_constants"):
            raise Untranslatable("is called with constants, which the recurrent layers of Keras 3 do not take")
        first, keywords = first[0], keywords | {"initial_state": first[1:]}
    if tensors := [key for key, value in keywords.items() if any(links_in(value))]:
        notes.change(
            name_of(entry), tensors[0], f"is given the tensor `{tensors[0]}` in a way that Keras 3 cannot read"
        )
    elif isinstance(first, dict):
        notes.change(name_of(entry), "inbound_nodes", "is given a dict of tensors in a way that Keras 3 cannot read")
    return Call([first], keywords)


def _call_for_2(entry: Entry, call: Call) -> Call:
    names = _LATER_ARGUMENTS.get("RNN" if is_recurrent(entry) else entry["class_name"], ())
    args, keywords = list(call.args), dict(call.kwargs)
    if not args:
        first = next((key for key in ("inputs", "query", "sequences", "x") if key in keywords), None)
        args = [keywords.pop(first)] if first else []
    if not 1 <= len(args) <= 1 + len(names):
        raise Untranslatable("is called with arguments whose names or places Keras 2 needs, and the file lacks")
    keywords |= dict(zip(names, args[1:], strict=False))
    # Keras 3 records these whether or not they were given. Keras 2 finds masks by itself, and would obey `training`.
    implied = {"query_mask", "value_mask", "key_mask"} | ({"training"} if _is_default_mode(entry, keywords) else set())
    return Call(args[:1], {key: value for key, value in keywords.items() if key not in implied and not _is_none(value)})


def _is_default_mode(entry: Entry, keywords: Mapping[str, Any]) -> bool:
    return keywords.get("training") is False and entries_of(entry) is None


def _is_none(value: Any) -> bool:
    return value is None or (isinstance(value, list) and bool(value) and all(each is None for each in value))
