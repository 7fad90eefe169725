"""`cut-graph`, for Sequential and Functional models in the spelling of either Keras."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...core.errors import FixRefusedError, OptionError
from ...core.rules import Edit
from ...core.text import listed
from ...rules import cut_graph
from .contents import KerasContents
from .groups import join
from .ordering import Call, Wiring, operands, references
from .stored import StoredLayer, entries_of, folders, name_of
from .stripping import training_losses, without_training

_CHOICE = re.compile(r"(?P<layer>.*?)(?:@(?P<call>\d{1,9}))?(?::(?P<output>\d{1,9}))?", re.DOTALL)
_STATES = {"LSTM": 2, "GRU": 1, "SimpleRNN": 1, "ConvLSTM1D": 2, "ConvLSTM2D": 2, "ConvLSTM3D": 2}

Model = dict[str, Any]


@cut_graph.cut_graph_fix.with_edit(
    explanation="Makes the chosen layers the outputs, and drops the layers, inputs and weights that they do not need. "
    "NAME:1 is a layer's second output, and NAME@1 the second call of a shared layer. The model is left uncompiled.",
    suits=lambda contents: contents.graph is not None,
)
def cut_graph_fix(contents: KerasContents, *, outputs: list[str]) -> Edit[KerasContents]:
    cut_graph.require_outputs(outputs)
    bare = without_training(contents)
    model = json.loads(json.dumps(bare.config))  # a copy in which no two nodes share a list
    if isinstance(model["config"], dict) and "output_layers" in model["config"]:
        _cut_functional(model, outputs, contents.release)
    elif len(outputs) == 1:
        _cut_sequential(model, outputs[0], contents.layers)
    else:
        _make_functional(model, contents)
        _cut_functional(model, outputs, contents.release)
    entries = entries_of(model) or []
    after = _with_folders(bare, entries) if bare.is_archive else _with_lists(bare, entries)
    kept = set(map(name_of, entries))
    removed = [layer for layer in contents.layers if layer.name not in kept]
    edit = cut_graph.cut(contents, contents, outputs, len(removed))
    changes, losses = [*edit.changes], [*edit.losses, *training_losses(contents)]
    if inputs := [layer.name for layer in removed if layer.entry.get("class_name") == "InputLayer"]:
        changes.append(f"The model no longer takes {listed(inputs)}.")
    if model.get("class_name") != contents.config.get("class_name"):
        changes.append("The Sequential became a Functional model, which can have several outputs.")
    # A path that is gone may hold another layer's weights now, so comparing names would tell the wrong ones.
    dropped = [row for layer in removed for row in layer.rows]
    losses += cut_graph.unneeded(dropped)
    carried = [row for layer in contents.layers if layer.name in kept for row in layer.rows]
    return Edit(after.with_config(model), changes, losses, carried=carried)


def _choice(text: str, entries: Mapping[str, Any]) -> tuple[str, int | None, int]:
    """The layer, its call if one is named, and its output."""
    if text in entries:
        return text, None, 0
    found = _CHOICE.fullmatch(text)
    if found and found["layer"] in entries:
        return found["layer"], int(found["call"]) if found["call"] else None, int(found["output"] or 0)
    for name, entry in entries.items():
        if any(text in (name_of(inner), f"{name}/{name_of(inner)}") for inner in _layers_inside(entry)):
            raise FixRefusedError(f"{text!r} is inside the nested model {name!r}, which is kept or dropped whole.")
    raise cut_graph.no_such_node(text, entries)


def _layers_inside(model: Any) -> Iterator[Model]:
    pending = list(entries_of(model) or ())
    while pending:
        yield (entry := pending.pop())
        pending += entries_of(entry) or ()


def _cut_sequential(model: Model, output: str, layers: Sequence[StoredLayer]) -> None:
    name, call, index = _choice(output, {layer.name: layer.entry for layer in layers})
    if call or index:
        raise OptionError(f"{name!r} is in a Sequential, so it has one call and one output.")
    if len(places := [at for at, layer in enumerate(layers) if layer.name == name]) > 1:
        raise FixRefusedError(f"the Sequential has {name!r} more than once.")
    if layers[places[0]].entry.get("class_name") == "InputLayer":
        raise OptionError(f"{name!r} is the input, so no layer would be left.")
    kept = (entries_of(model) or [])[: places[0] + 1]
    model["config"] = model["config"] | {"layers": kept} if isinstance(model["config"], dict) else kept


def _make_functional(model: Model, contents: KerasContents) -> None:
    """Nodes get the spelling of Keras 2, which needs no shapes, and which both releases read."""
    entries, is_older = entries_of(model) or [], contents.release < (3,)
    settings = model["config"] if isinstance(model["config"], dict) else {"name": "model"}
    if not entries or len(set(map(name_of, entries))) < len(entries):
        raise FixRefusedError("a Sequential that is empty, or has a layer twice, cannot be given several outputs.")
    if entries[0].get("class_name") != "InputLayer":
        entries.insert(0, _input_for(entries[0], settings, is_older))
    source: list[Any] = []
    for entry in entries:
        entry |= {"name": name_of(entry), "inbound_nodes": [[[*source, {}]]] if source else []}
        source = [entry["name"], int(is_older and _has_own_node(entry)), 0]
    ends = {"input_layers": [[entries[0]["name"], 0, 0]], "output_layers": [source]}
    model["config"] = {key: settings[key] for key in ("name", "trainable") if key in settings} | ends
    model["config"]["layers"] = entries
    model["class_name"] = "Model" if contents.release < (2, 4) else "Functional"
    model.pop("build_config", None)
    if "module" in model:
        module = "keras.src.engine.functional" if is_older else "keras.src.models.functional"
        model |= {"module": module, "registered_name": "Functional"}


def _has_own_node(entry: Model) -> bool:
    """In Keras 2, a nested model that knows its input is its own node 0."""
    first = (entries_of(entry) or [{}])[0]
    return first.get("class_name") == "InputLayer" or "batch_input_shape" in first.get("config", ())


def _input_for(first: Model, settings: Model, is_older: bool) -> Model:
    own = first["config"] if isinstance(first["config"], dict) else {}
    shape = own.get("batch_input_shape") or settings.get("build_input_shape")
    if not shape or not is_older:
        raise FixRefusedError(
            "the Sequential does not store its input's shape, which several outputs need. Choose one."
        )
    dtype = own["dtype"] if isinstance(own.get("dtype"), str) else "float32"
    config = {"batch_input_shape": shape, "dtype": dtype, "sparse": False, "name": f"{name_of(first)}_input"}
    return {"class_name": "InputLayer", "config": config} | ({"module": "keras.layers"} if "module" in first else {})


def _cut_functional(model: Model, outputs: Sequence[str], release: tuple[int, ...]) -> None:
    wiring, config = Wiring(model), model["config"]
    ends = [_end(wiring, text) for text in outputs]
    calls, order = wiring.needed_by([call for call, _ in ends])
    counts, places = Counter[str](), dict[Call, int]()
    for call in sorted(calls):  # the calls of a shared layer move up
        places[call] = counts[call.layer]
        counts[call.layer] += 1
    nodes: dict[str, list[Any]] = {name: [] for name in order}
    for call in (call for call in places if wiring.nodes[call.layer]):
        nodes[call.layer].append(node := wiring.nodes[call.layer][call.position])
        for reference in operands(node):
            source = wiring.call_of(reference)
            reference[1] += places[source] - source.position
    config["layers"] = [wiring.entries[name] | {"inbound_nodes": nodes[name]} for name in order]
    is_newer = wiring.is_keras_3 or release >= (3,)
    made = [[call.layer, places[call] + _first_end(wiring, call.layer, is_newer), index] for call, index in ends]
    # From 3.4, a list of one output makes the model return a list.
    config["output_layers"] = made[0] if len(made) == 1 and release >= (3, 4) else made
    if any(name not in nodes for name, *_ in references(config.get("input_layers"))):
        config["input_layers"] = _only(config["input_layers"], nodes)
        model.pop("build_config", None)  # which has the shapes of all former inputs


def _first_end(wiring: Wiring, layer: str, is_newer: bool) -> int:
    return int("input_layers" in wiring.entries[layer]["config"]) if is_newer else wiring.first_number(layer)


def _end(wiring: Wiring, text: str) -> tuple[Call, int]:
    name, position, index = _choice(text, wiring.entries)
    calls = max(len(wiring.nodes[name]), 1)
    if position is None and calls > 1:
        raise OptionError(f"{name!r} is called {calls} times. Choose one call, from {name}@0 to {name}@{calls - 1}.")
    if (position or 0) >= calls:
        raise OptionError(f"{name!r} has no call {position}: the last is {name}@{calls - 1}.")
    if index >= (known := _known_outputs(wiring, name)):
        raise OptionError(f"the file shows no output {index} of {name!r}: the last is {name}:{known - 1}.")
    return Call(name, position or 0), index


def _known_outputs(wiring: Wiring, name: str) -> int:
    """Those that the model uses, that a nested model declares, or that a recurrent layer returns."""
    entry = wiring.entries[name]
    settings = entry["config"] if isinstance(entry["config"], dict) else {}
    used = [each for nodes in wiring.nodes.values() for node in nodes for each in operands(node)]
    used += references(wiring.config["output_layers"])
    states = _STATES.get(str(entry.get("class_name")), 0) if settings.get("return_state") else 0
    declared = len(list(references(settings.get("output_layers"))))
    return max(1 + states, declared, *(each[2] + 1 for each in used if each[0] == name))


def _only(inputs: Any, kept: Mapping[str, Any]) -> Any:
    """The model's inputs in their nesting, without those that are gone. None if that is all of them."""
    match inputs:
        case [str(name), int(), int(), *_]:
            return inputs if name in kept else None
        case dict():
            return {key: rest for key, each in inputs.items() if (rest := _only(each, kept))} or None
        case list():
            return [rest for each in inputs if (rest := _only(each, kept))] or None
    return inputs


def _with_lists(contents: KerasContents, entries: Sequence[Model]) -> KerasContents:
    stored = contents.listed_weights
    if not stored:  # a configuration with no weights
        return contents
    return contents.with_listed_weights({name: stored[name] for name in map(name_of, entries) if name in stored})


def _with_folders(contents: KerasContents, entries: Sequence[Model]) -> KerasContents:
    old = {layer.name: layer.group for layer in contents.layers if layer.group}
    container = next(iter(old.values()), "layers/").rpartition("/")[0]
    new = {name_of(entry): join(container, own) for entry, own in zip(entries, folders(entries), strict=True) if own}
    _require_unshared(contents, new)
    kept = contents.without_paths([group for name, group in old.items() if name not in new])
    return kept.moved({old[name]: group for name, group in new.items() if name in old})


def _require_unshared(contents: KerasContents, kept: Mapping[str, str]) -> None:
    """A `.keras` stores a layer that several models share only where it is first met."""
    holders: dict[str, StoredLayer] = {}
    for layer in contents.layers:
        for entry in (layer.entry, *_layers_inside(layer.entry)):
            if (identity := entry.get("shared_object_id")) is None:
                continue
            first = holders.setdefault(str(identity), layer)
            if first is layer or layer.name not in kept:
                continue
            order = list(kept)
            has_moved = any(each.group != kept[each.name] for each in contents.layers if each.name in kept)
            if has_moved or first.name not in kept or order.index(first.name) > order.index(layer.name):
                raise FixRefusedError(
                    f"{first.name!r} and {layer.name!r} share the layer {name_of(entry)!r}, whose weights are stored "
                    "once, in a place that this cut would change. Cut this model in Keras."
                )
