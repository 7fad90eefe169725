"""What wrappers left in the names of a model's weights. While there is any, other checks have nothing to go by."""

import re
from weakref import WeakKeyDictionary

from ..rules.strip_wrapper import ALWAYS_WRAPPERS, Unwrapped, unwrapped
from .model import Model

# What a PeftModel adds to the names of the model inside it.
_PEFT = re.compile(r"^(?:base_model\.model\.)+|(?<=\.)base_layer\.")
_ADAPTER = re.compile(r"\.(?:lora_(?:embedding_)?[AB]|lora_magnitude_vector|modules_to_save)\.")
# The libraries' own models have such layers, and nobody wraps the items of a list one by one.
_REAL_MODULE = re.compile(r"\.\d+\.module\.")

_FOUND = WeakKeyDictionary[Model, Unwrapped]()


def bare_names(model: Model) -> Unwrapped:
    """The names that its library's loader expects, for those that differ. Both are without the model's `prefix`."""
    if model not in _FOUND:
        _FOUND[model] = _bare_names(model)
    return _FOUND[model]


def is_wrapped(model: Model) -> bool:
    """Whether its names carry a wrapper for certain. The finding `wrapper-prefix` then says so."""
    found = bare_names(model)
    return len(found.names) > len(found.doubtful)


def adapter_tensors(model: Model) -> list[str]:
    """Those of an adapter that was saved in among the weights of a whole model."""
    return [] if model.library == "peft" else [t.name for t in model.weights.tensors if _ADAPTER.search(t.name)]


def _bare_names(model: Model) -> Unwrapped:
    found = unwrapped(model.weights)
    real = {old: ALWAYS_WRAPPERS.sub("", old) for old in found.doubtful if _REAL_MODULE.search(old)}
    names, doubtful = found.names | real, dict.fromkeys(old for old in found.doubtful if old not in real)
    for tensor in model.weights.tensors if model.library != "peft" else ():
        name = names.get(tensor.name, tensor.name)
        if "base_" in name and (bare := _PEFT.sub("", name)) != name:
            names[tensor.name] = bare
            if "auto_map" in model.config:  # its own code may build PEFT's layers in
                doubtful[tensor.name] = None
    return Unwrapped({old: new for old, new in names.items() if old != new}, list(doubtful))
