"""The one list of formats, and the checks and fixes of each. A new format is one folder, and one line here."""

from collections.abc import Mapping
from typing import Any

from . import rules
from .core.format import Format
from .core.rules import Check, Remedy
from .formats import gguf, keras, mxnet, onnx, safetensors, tensorflow, torch, tvm

FORMATS: tuple[Format, ...] = tuple(
    package.FORMAT for package in (mxnet, tensorflow, tvm, safetensors, torch, onnx, keras, gguf)
)
FRAMEWORKS = tuple({framework.name: framework for format in FORMATS for framework in format.frameworks}.values())


def checks_of(format: Format) -> list[Check[Any]]:
    """A format's check stands in for the general one of the same code."""
    return list({check.code: check for check in (*rules.CHECKS, *format.checks)}.values())


def remedies_of(format: Format) -> Mapping[str, Remedy[Any]]:
    own = {remedy.id: remedy for remedy in format.remedies}
    return own | {remedy.id: remedy for remedy in rules.REMEDIES if remedy.id not in own}
