"""ONNX's operators as PyTorch source. A file holds one family, and declares its writers with `node.writes`."""

from collections.abc import Mapping
from functools import cache

from ...core.discovery import modules_in
from ..node import WRITERS, Writer


@cache
def all_writers() -> Mapping[str, Writer]:
    """Importing a family registers it, and start-up should not wait for that."""
    modules_in(__name__)
    return WRITERS
