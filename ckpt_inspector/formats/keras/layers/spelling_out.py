"""Takes the activations that Keras 2 lacks out of their layers, and spells them out as layers that it has.

The result is still a model of Keras 3, with the same outputs and weights. What cannot be spelled out stays, and is
refused with its layer.
"""

import copy
from itertools import count
from typing import Any

from ..ordering import references
from ..stored import entries_of, name_of
from .outcome import Change, Entry

_Step = tuple[str, dict[str, Any]]
_GATE: list[_Step] = [("Rescaling", {"scale": 1 / 6, "offset": 0.5}), ("ReLU", {"max_value": 1.0})]
_TIMES_INPUT: _Step = ("Multiply", {})
_STEPS: dict[str, list[_Step]] = {
    "hard_sigmoid": _GATE,
    "hard_silu": [*_GATE, _TIMES_INPUT],
    "hard_swish": [*_GATE, _TIMES_INPUT],
}
# Their activation is the last thing that they do.
_OWNERS = ("Activation", "Dense", "EinsumDense", "Conv1D", "Conv2D", "Conv3D", "DepthwiseConv", "SeparableConv")


def with_activations_spelled_out(model: Entry) -> tuple[Entry, list[tuple[str, Change]]]:
    """Also gives the changes, by the name of the layer."""
    edited, changes = copy.deepcopy(model), list[tuple[str, Change]]()
    pending = [edited]
    while pending:
        each = pending.pop()
        pending += (layer for layer in entries_of(each) or () if entries_of(layer))
        changes += _spell_out(each)
    return edited, changes


def _spell_out(model: Entry) -> list[tuple[str, Change]]:
    config, entries = model["config"], entries_of(model) or []
    is_functional = "output_layers" in config
    outputs = {each[0] for each in references(config.get("output_layers"))}  # losses and callers go by their names
    taken = {name_of(entry) for entry in entries}
    layers, changes, lasts = [], [], dict[str, str]()
    for entry in entries:
        layers.append(entry)
        name, steps = name_of(entry), _steps_for(entry)
        keeps_name = name in outputs and entry["class_name"] != "Activation"  # its weights are found by that
        if not steps or keeps_name or (_TIMES_INPUT in steps and not is_functional):
            continue
        activation = entry["config"]["activation"]
        if activation == "hard_sigmoid":
            text = "uses `hard_sigmoid`, whose slope is 1/5 in Keras 2 and 1/6 in Keras 3"
            changes.append((name, Change("activation", text, "silent")))
        else:
            changes.append((name, Change("activation", f"has the activation `{activation}`, which Keras 2 lacks")))
        entry["config"]["activation"], last = "linear", name
        for step in steps:
            stem = f"{name}_{step[0].lower()}"
            new = next(each for n in count() if (each := f"{stem}_{n}" if n else stem) not in taken)
            taken.add(new)
            layers.append(_layer(step, new, entry, [name, last] if step == _TIMES_INPUT else [last]))
            last = new
        if name in outputs:
            _swap_names(layers[-len(steps) - 1 :], name, last)
        else:
            lasts[name] = last
    for reference in references([entry.get("inbound_nodes") for entry in entries]):
        reference[0] = lasts.get(reference[0], reference[0])
    if changes:
        config["layers"] = layers
    return changes


def _swap_names(layers: list[Entry], first: str, last: str) -> None:
    """The last of the layers takes the name of the first, which the model's outputs go by."""
    names = {first: last, last: first}
    for layer in (layers[0], layers[-1]):
        layer["name"] = layer["config"]["name"] = names[name_of(layer)]
    for reference in references([layer["inbound_nodes"] for layer in layers[1:]]):
        reference[0] = names.get(reference[0], reference[0])


def _steps_for(entry: Entry) -> list[_Step]:
    config = entry["config"]
    if not str(entry["class_name"]).startswith(_OWNERS) or config.get("activity_regularizer"):
        return []
    return _STEPS.get(str(config.get("activation")), [])


def _layer(step: _Step, name: str, owner: Entry, sources: list[str]) -> Entry:
    """It is called as often as its `owner`."""
    header = {key: owner[key] for key in ("module", "registered_name") if key in owner}
    shared = {key: owner["config"][key] for key in ("trainable", "dtype") if key in owner["config"]}
    layer = header | {"class_name": step[0], "config": {"name": name} | shared | step[1]}
    if "inbound_nodes" not in owner:
        return layer
    nodes = []
    for call in range(len(owner["inbound_nodes"])):
        tensors = [{"class_name": "__keras_tensor__", "config": {"keras_history": [each, call, 0]}} for each in sources]
        nodes.append({"args": [tensors if len(tensors) > 1 else tensors[0]], "kwargs": {}})
    return layer | {"name": name, "inbound_nodes": nodes}
