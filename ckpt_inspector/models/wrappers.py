"""What wrappers left in the names of a model's weights. While there is any, other checks have nothing to go by."""

import re
from weakref import WeakKeyDictionary

from ..core.contents import Contents
from ..rules.strip_wrapper import Unwrapped, unwrapped
from .model import Model

# What a PeftModel adds to the names of the model inside it.
_PEFT = re.compile(r"^(?:base_model\.model\.)+|(?<=\.)base_layer\.")

_FOUND = WeakKeyDictionary[Contents, Unwrapped]()


def bare_names(model: Model) -> Unwrapped:
    """The names that its library's loader expects, for those that differ. Both are without the model's `prefix`."""
    if model.weights not in _FOUND:
        found = unwrapped(model.weights)
        if model.library != "peft":
            names = {row.name: _PEFT.sub("", found.names.get(row.name, row.name)) for row in model.weights.tensors}
            found = found._replace(names={old: new for old, new in names.items() if old != new})
        _FOUND[model.weights] = found
    return _FOUND[model.weights]


def is_wrapped(model: Model) -> bool:
    """Whether its names carry a wrapper for certain. The finding `wrapper-prefix` then says so."""
    found = bare_names(model)
    return len(found.names) > len(found.doubtful)
