"""Exports an MXNet model to ONNX, with no MXNet."""

from ....core.conversion import Exported, Exporter, Proposal, Request
from ....core.errors import ExportError, OptionError
from ....core.target import Framework
from ....core.text import listed, suggestion
from ....translation.export import exported
from ..contents import MXNetContents
from .findings import CHECKS
from .graph import translate


def _export(contents: MXNetContents, file_name: str, request: Request) -> Exported:
    inputs = request.shapes
    if contents.symbol is None:
        raise ExportError(f"{contents.name}: there is no graph beside it, and ONNX needs one.")
    for name in inputs.keys() - contents.variables.keys():
        raise OptionError(f"{contents.symbol_name} has no input {name!r}. {suggestion(name, contents.input_names)}")
    translated, prepared = translate(contents, inputs)
    result = exported(contents, translated, file_name, request)
    if not (result.outputs and (ignored := prepared.ignored_gammas())):
        return result
    # An ignored gamma is no loss: the model never used its values.
    change = f"Used ones for {listed(ignored, len(ignored))}, as MXNet does under fix_gamma."
    return result._replace(changes=[*result.changes, change], carried={*result.carried, *ignored})


def _propose(contents: MXNetContents, request: Request) -> Proposal:
    translated, _ = translate(contents, request.shapes)
    return Proposal({value.name: value.shape for value in translated.inputs}, [v.name for v in translated.outputs], {})


EXPORTER = Exporter(Framework("onnx", "ONNX"), (".onnx",), _export, _propose, CHECKS)
