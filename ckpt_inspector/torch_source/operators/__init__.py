"""ONNX's operators as PyTorch source. A file holds one family, and declares its writers with `node.writes`."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from ..node import WRITERS, Writer


@cache
def all_writers() -> Mapping[str, Writer]:
    """Importing a family registers it, and start-up should not wait for that."""
    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return WRITERS
