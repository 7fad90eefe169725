"""Exports a TensorFlow model to ONNX, with no TensorFlow."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ....core.conversion import Exported, Exporter, Proposal, Request
from ....core.dtypes import is_float
from ....core.errors import OptionError
from ....core.findings import Finding, Fix
from ....core.rules import Check, Question
from ....core.target import Framework
from ....core.text import listed
from ....translation.export import exported
from ....translation.translated import Obstacle, Translated
from ..contents import TFContents
from ..graphs.graph_file import node_name, nodes_by_name
from .ends import defaults_to_another, inference_settings, signature_ends, upstream
from .graph import lower
from .predictions import inference_ends
from .source import held_of, meta_of, rows_of, tensors_of


def _outputs(contents: TFContents, request: Request) -> Sequence[str]:
    meta = meta_of(contents)
    if named := request.outputs or signature_ends(meta)[1]:
        return named
    assert contents.graph
    return inference_ends(meta, contents.graph, inference_settings(meta, nodes_by_name(meta), meta.graph_def.node))


def _settings(contents: TFContents, request: Request) -> dict[str, Any]:
    """Those that the request leaves open."""
    meta = meta_of(contents)
    nodes = nodes_by_name(meta)
    used = upstream(nodes, _outputs(contents, request), [*request.inputs, *request.constants])
    return inference_settings(meta, nodes, used)


def _translate(contents: TFContents, request: Request) -> Translated:
    name = contents.graph_file.name if contents.graph_file else contents.name
    ends = request.shapes, _outputs(contents, request), request.constants
    keeps = request.is_for_source, request.is_for_running
    return lower(name, meta_of(contents), tensors_of(contents), *ends, *keeps, held_of(contents))


def _export(contents: TFContents, file_name: str, request: Request) -> Exported:
    if not (outputs := _outputs(contents, request)):
        raise OptionError(f"{contents.name}: its graph does not tell where the model ends. Name that in 'outputs'.")
    settings = _settings(contents, request)
    translated = _translate(contents, request)
    fed = {value.name for value in translated.inputs}
    nodes = nodes_by_name(meta_of(contents))
    is_open = any(name in fed or defaults_to_another(nodes, name, value) for name, value in settings.items())
    if is_open or (settings and translated.obstacles):
        # The obstacles that remain at inference are the ones to report.
        translated = _translate(contents, replace(request, constants={**settings, **request.constants}))
        if not request.is_preview and not translated.obstacles:
            raise OptionError(
                f"{translated.name}: the outputs depend on {listed(settings)}, which seem to switch between training "
                f"and inference. For inference, give constants={settings}."
            )
    result = exported(contents, translated, file_name, request)
    rows, tensors = rows_of(contents), tensors_of(contents)
    used = {node.name for node in upstream(nodes, outputs, list(request.inputs))}
    # Flags, axes and the like were folded into the graph.
    used = {node for node in used & rows.keys() if contents.is_frozen or not is_float(tensors[node].dtype or "bool")}
    carried = {row for node, row in rows.items() if node in used or tensors[node].name in result.carried}
    return result._replace(carried=carried)


def _propose(contents: TFContents, request: Request) -> Proposal:
    constants = _settings(contents, request) | {name: value.tolist() for name, value in request.constants.items()}
    translated = _translate(contents, replace(request, constants=constants))
    return Proposal({v.name: v.shape for v in translated.inputs}, list(_outputs(contents, request)), constants)


def _detect(contents: TFContents, question: Question) -> Iterator[Finding]:
    file = contents.graph_file
    if file is None:
        message = f"{contents.name} has no graph, and ONNX needs one."
        yield Finding("onnx-unsupported", "error", message, (contents.name,))
        return
    request = Request(question.inputs)
    if not _outputs(contents, request):
        message = f"The operators were not checked, since {file.name} does not tell where the model ends."
        yield Finding("onnx-unsupported", "warning", message, (file.name,), unchecked=True)
        return
    settings = _settings(contents, Request())
    inputs = {name: shape for name, shape in question.inputs.items() if name not in settings}
    translated = _translate(contents, Request(inputs, constants=settings))

    def fixes(_: Sequence[Obstacle]) -> tuple[Fix, ...]:
        names = list(dict.fromkeys(map(node_name, translated.cut)))
        if not names or len(file.metas) > 1 or file.meta.HasField("object_graph_def") or set(names) - file.nodes.keys():
            return ()
        note = f"The outputs become {listed(names)}."
        return (Fix("cut-graph", {"outputs": names}, "lossy", "Cut the graph above them", note),)

    yield from translated.findings(fixes)


_CHECK = Check(
    "onnx-unsupported", "An operator, or a value of one of its settings, has no translation to ONNX.", _detect
)
EXPORTER = Exporter(Framework("onnx", "ONNX"), (".onnx",), _export, _propose, (_CHECK,))
