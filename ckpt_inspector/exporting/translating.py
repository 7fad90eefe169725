"""The translations that a format has: its own to ONNX, and what follows from that one."""

from dataclasses import replace
from functools import partial
from typing import Any

from ..core.conversion import ONNX, Exported, Exporter, Request
from ..core.format import Format
from ..registry import PIVOT
from ..translation.model import model_files
from . import torch_module

MOST_LOADED_BYTES = 256 << 20  # of weights that a check loads at once, which is quicker and shows more


def exporters_of(format: Format) -> tuple[Exporter, ...]:
    if format.name == ONNX.name:
        return (torch_module.exporter(PIVOT.EXPORTER, is_lowered=False),)
    found: list[Exporter] = []
    for own in format.exporters:
        if own.framework.name == ONNX.name:
            found += replace(own, export=partial(_at_opset, own)), torch_module.exporter(own, is_lowered=True)
        else:
            found.append(own)
    return tuple(found)


def exporter_named(own: Format, name: str | None) -> Exporter | None:
    return next((exporter for exporter in exporters_of(own) if exporter.framework.name == name), None)


def _at_opset(own: Exporter, contents: Any, file_name: str, request: Request) -> Exported:
    exported = own.export(contents, file_name, request)
    weights = exported.model.weights.values() if exported.model else ()
    if sum(weight.dense_nbytes or 0 for weight in weights) > MOST_LOADED_BYTES:
        exported = exported._replace(check=partial(exported.check, in_pieces=PIVOT.piecewise))
    if request.opset is None or exported.model is None:
        return exported
    model, changes = PIVOT.lowered(exported.model, request.opset, contents.name)
    return exported._replace(outputs=model_files(model, file_name), changes=exported.changes + changes, model=model)
