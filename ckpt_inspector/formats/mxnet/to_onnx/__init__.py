"""Exports an MXNet model to ONNX, with no MXNet."""

from dataclasses import replace

from ....core.conversion import ONNX, Exported, Exporter, Proposal, Request
from ....core.errors import ExportError, OptionError
from ....core.text import listed
from ....translation.export import as_constant, exported
from ....translation.translated import Translated
from ..contents import MXNetContents
from ..inference import output_names
from .boundary import bounded
from .findings import CHECKS, cut_above
from .graph import translate


def _translated(contents: MXNetContents, request: Request) -> tuple[Translated, MXNetContents, MXNetContents]:
    """Also the part that the request asks for: as MXNet would run it, and as it was translated."""
    if contents.symbol is None:
        raise ExportError(f"{contents.name}: there is no graph beside it, and a translation needs one.")
    part = bounded(contents, request)
    for name in (name for name in request.constants if name not in part.input_names):
        raise OptionError(f"{contents.symbol_name}: {name!r} is no input that the outputs need, so it cannot be fixed.")
    constants = {name: as_constant(name, value, part.input_dtype(name)) for name, value in request.constants.items()}
    translated, prepared = translate(part, request.shapes, constants)
    cut = cut_above(part, prepared, translated.obstacles) if translated.obstacles else ()
    return replace(translated, cut=cut), part, prepared


def _export(contents: MXNetContents, file_name: str, request: Request) -> Exported:
    translated, part, prepared = _translated(contents, request)
    result = exported(contents, translated, file_name, request)._replace(part=None if part is contents else part)
    if not (result.outputs and (ignored := prepared.ignored_gammas())):
        return result
    # An ignored gamma is no loss: the model never used its values.
    change = f"Used ones for {listed(ignored, len(ignored))}, as MXNet does under fix_gamma."
    return result._replace(changes=[*result.changes, change], carried={*result.carried, *ignored})


def _propose(contents: MXNetContents, request: Request) -> Proposal:
    translated, part, _ = _translated(contents, request)
    assert part.symbol
    heads = [(part.symbol.nodes[position], index) for position, index, *_ in part.symbol.heads]
    outputs = [
        dict(enumerate(output_names(node))).get(index, node.name) if index else node.name for node, index in heads
    ]
    constants = {name: value.tolist() for name, value in request.constants.items()}
    return Proposal({value.name: value.shape for value in translated.inputs}, request.outputs or outputs, constants)


EXPORTER = Exporter(ONNX, (".onnx",), _export, _propose, CHECKS)
