"""Exports an MXNet model to ONNX, with no MXNet."""

from ....core.conversion import Exporter
from ....core.target import Framework
from .findings import CHECKS
from .model import export

EXPORTER = Exporter(Framework("onnx", "ONNX"), (".onnx",), export, CHECKS)
