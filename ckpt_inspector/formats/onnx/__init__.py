"""ONNX, with external data and subgraphs, through the onnx package."""

from ...core.format import Format
from ...core.target import Framework
from . import contents, members, rules

FORMAT = Format(
    name="onnx",
    title="ONNX",
    probe=members.probe,
    find=members.find,
    read=contents.read,
    frameworks=(Framework("onnx", "ONNX"),),
    checks=rules.CHECKS,
)
