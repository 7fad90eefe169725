"""Any checkpoint with a graph as a model that runs: ONNX as it is, and the others through their translation."""

from collections.abc import Mapping

import numpy as np

from ..analysis.data import Data, read_data, require_names, what_it_takes
from ..core.contents import Contents
from ..core.conversion import ONNX, Exporter, NamedShapes, Request
from ..core.errors import CheckpointError, ExportError, OptionError
from ..core.format import Format
from ..core.graph import InputSpec
from ..core.input_names import under_own_names
from ..core.runnable import Computed, Runnable
from ..core.text import listed
from ..registry import PIVOT
from .requests import checked_request
from .translating import exporter_named


def can_run(format: Format, contents: Contents) -> bool:
    return contents.graph is not None and (format.name == ONNX.name or exporter_named(format, ONNX.name) is not None)


def inputs_of(format: Format, contents: Contents) -> list[InputSpec]:
    """What the model takes at inference, with as much as is known of each."""
    exporter = _exporter(format, contents)
    assert contents.graph
    if exporter is None:
        return list(contents.graph.input_specs)
    return _specs(contents, exporter.propose(contents, Request()).inputs)


def runnable(
    format: Format, contents: Contents, data: Data | None = None, inputs: NamedShapes | None = None
) -> Runnable:
    """Without `data` the inputs are seeded, in the shapes `inputs` or else the graph's own."""
    exporter, request = _exporter(format, contents), checked_request(contents.name, inputs)
    arrays = None if data is None else read_data(data)
    if arrays is not None and contents.graph:
        arrays = under_own_names(arrays, contents.graph.input_specs)
    if exporter is None:
        return PIVOT.runnable(contents, arrays, request.shapes)
    return _translated(exporter, contents, arrays, request)


def _exporter(format: Format, contents: Contents) -> Exporter | None:
    if not can_run(format, contents):
        cause = f"{format.title} graphs have no translation to ONNX" if contents.graph else "it has no graph"
        raise CheckpointError(f"{contents.name} cannot be run, since {cause}. Export it to ONNX with its framework.")
    return exporter_named(format, ONNX.name)


def _specs(contents: Contents, shapes: Mapping[str, tuple[int | None, ...] | None]) -> list[InputSpec]:
    dtypes = {spec.name: spec.dtype for spec in contents.graph.input_specs} if contents.graph else {}
    return [InputSpec(name, shape, dtypes.get(name)) for name, shape in shapes.items()]


def _translated(
    exporter: Exporter, contents: Contents, data: Mapping[str, np.ndarray] | None, request: Request
) -> Runnable:
    assert contents.graph
    proposal = exporter.propose(contents, request)
    specs, constants, shapes = _specs(contents, proposal.inputs), dict(proposal.constants), dict(request.inputs)
    unused = [*contents.graph.inputs, *constants]
    if data is not None:
        data = {name if name in proposal.inputs else name.removesuffix(":0"): each for name, each in data.items()}
        require_names(contents.name, specs, data, unused)
        constants |= {name: data[name] for name in constants if name in data}
        shapes = {name: data[name].shape for name in proposal.inputs}
    elif proposal.unshaped:
        raise OptionError(
            f"{contents.name} does not tell the shape of {listed(proposal.unshaped)}. Give 'data', or that in 'inputs'."
        )
    if unvalued := [name for name, value in constants.items() if value is None]:
        raise OptionError(f"{contents.name}: no value at inference is known for {listed(unvalued)}. Give it in 'data'.")
    fixed = {name: np.asarray(value) for name, value in constants.items()}
    try:
        exported = exporter.export(contents, "model.onnx", Request(shapes, constants=fixed, is_for_running=True))
    except (ExportError, OptionError) as error:
        cut = " Before a run, the fix cut-graph sets those." if "outputs" in str(error) else ""
        raise type(error)(f"{error}{cut} {what_it_takes(specs)}") from error
    assert exported.model
    # The format knows best which sizes suit its graph, and which of its floats are lengths or indices.
    suited = (exported.feeds() if data is None else None) or {}
    shapes |= {name: array.shape for name, array in suited.items()}
    floats = {name: array for name, array in suited.items() if array.dtype.kind == "f"}
    positions = {node.name: at for at, node in enumerate(contents.graph.nodes)}
    values = [Computed(name, value, positions.get(node)) for name, value, node in exported.values]
    return PIVOT.prepared(contents.name, exported.model, values, data, Request(shapes).shapes, unused, floats)
