"""The export as PyTorch source, for every format that gives an ONNX model."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ...core.contents import Contents, Output
from ...core.conversion import TORCH_MODULE, Exported, Exporter, OnnxModel, Request
from ...core.errors import CheckpointError, ExportError
from ...core.findings import Finding, not_checked
from ...core.folder import LocalFolder
from ...core.rules import Check, Question
from ...core.text import counted, listed
from ...core.trial import Trial
from ...registry import STATE_DICTS
from ...torch_source.module import Module, write_module
from ...translation.translated import cut_advice, cut_fixes, described
from .cutting import cut_above

SOURCE, WEIGHTS = "model.py", "model.safetensors"
_CODE = "torch-unsupported"


def exporter(to_onnx: Exporter, is_lowered: bool) -> Exporter:
    """`is_lowered` says that the ONNX values are named after the source's nodes, and are not the source's own."""
    route = _Route(to_onnx, is_lowered)
    check = Check(_CODE, "An operator, or a value of one of its attributes, has no form in PyTorch.", route.detect)
    return Exporter(TORCH_MODULE, (), route.export, to_onnx.propose, (*to_onnx.checks, check))


@dataclass(frozen=True)
class _Route:
    to_onnx: Exporter
    is_lowered: bool

    def export(self, contents: Contents, file_name: str, request: Request) -> Exported:
        pivot = self._pivot(contents, request)
        if pivot.model is None:
            return pivot
        module, model = self._module(contents, request, pivot.model)
        if module.obstacles:
            raise ExportError(f"{_refusal(contents, module)} {cut_advice(self._cut(contents, request, module, model))}")
        converter = STATE_DICTS.converters[0]
        if odd := [tensor.name for tensor in module.tensors if not converter.accepts(tensor.dtype or "")]:
            raise ExportError(f"{contents.name}: {listed(odd)} cannot go into a state dict, which lacks their types.")
        weights = converter.contents(WEIGHTS, list(module.tensors), contents)
        return pivot._replace(
            outputs=[Output.of_bytes(SOURCE, module.source.encode()), *weights.outputs()],
            changes=[*pivot.changes, *module.changes],
            check=partial(_check, module),
            carried=set(pivot.carried) - (model.weights.keys() - set(module.carried)),
            trial=Trial.beside(__file__, source=SOURCE, weights=WEIGHTS, inputs=list(module.inputs)),
        )

    def detect(self, contents: Contents, question: Question) -> Iterator[Finding]:
        request = Request(question.inputs, is_preview=True)
        try:
            model = self._pivot(contents, request).model
        except CheckpointError as error:
            yield not_checked(f"Its operators were not compared with PyTorch's, since {error}")
            return
        if model is None:
            yield not_checked("Its operators are compared with PyTorch's only once the inputs' shapes are given.")
            return
        module, model = self._module(contents, request, model)
        if module.obstacles:
            subjects = tuple(dict.fromkeys(self._origin(obstacle.name) for obstacle in module.obstacles))
            fixes = cut_fixes(self._cut(contents, request, module, model))
            yield Finding(_CODE, "error", _refusal(contents, module), subjects, fixes)

    def _pivot(self, contents: Contents, request: Request) -> Exported:
        return self.to_onnx.export(contents, "model.onnx", replace(request, is_for_source=True))

    def _module(self, contents: Contents, request: Request, model: OnnxModel) -> tuple[Module, OnnxModel]:
        """Whoever trains a module chooses the batch, so that size is left open wherever the graph allows it."""
        write = partial(write_module, name=contents.name, traced_batch=self._traced_batch(contents, request))
        if opened := _with_open_batch(request):
            with suppress(CheckpointError):
                general = self._pivot(contents, opened).model
                if general and not (module := write(general.proto, general.weights)).obstacles:
                    return module, general
        return write(model.proto, model.weights), model

    def _traced_batch(self, contents: Contents, request: Request) -> int | None:
        """The only batch that the source takes, if it declares one."""
        with suppress(CheckpointError):
            own = self.to_onnx.propose(contents, replace(request, inputs={})).inputs
            shapes = [own.get(name) for name in request.inputs or own]
            if all(shape and len(shape) > 1 for shape in shapes[:1]):
                first = {shape[0] for shape in shapes if shape}
                first |= {shape[0] for shape in request.shapes.values() if shape and shape[0] is not None}
                return first.pop() if len(first) == 1 else None
        return None

    def _cut(self, contents: Contents, request: Request, module: Module, model: OnnxModel) -> list[str]:
        """Only one that has been tried."""
        if names := cut_above(model.proto.graph, {obstacle.position for obstacle in module.obstacles}, self._origin):
            with suppress(CheckpointError):
                rest = self._pivot(contents, replace(request, outputs=tuple(names))).model
                if rest and not write_module(rest.proto, rest.weights, contents.name).obstacles:
                    return names
        return []

    def _origin(self, value: str) -> str:
        return (self.is_lowered and value.rpartition("/")[0]) or value


def _with_open_batch(request: Request) -> Request | None:
    """The batch is the first size, if all inputs that have one agree on it."""
    first = {shape[0] for shape in request.inputs.values() if shape}
    if len(first) != 1 or not isinstance(first.pop(), int) or max(map(len, request.inputs.values())) < 2:
        return None
    return replace(request, inputs={name: shape and ["batch", *shape[1:]] for name, shape in request.inputs.items()})


def _refusal(contents: Contents, module: Module) -> str:
    return f"{contents.name} cannot be written as a PyTorch module: {described(module.obstacles)}."


def _check(module: Module, file: Path) -> list[str]:
    """The source is parsed, and never run."""
    ast.parse(file.read_bytes(), SOURCE)
    reopened = STATE_DICTS.read(LocalFolder(file.parent), WEIGHTS)
    found, wanted = ({(t.name, t.shape, t.dtype) for t in tensors} for tensors in (reopened.tensors, module.tensors))
    if reopened.damage or found != wanted:
        raise ExportError(f"{WEIGHTS}: the export did not read back as it should, and was discarded.")
    return [f"{SOURCE} parses, and {WEIGHTS} holds the names, shapes and types of its {counted(len(found), 'tensor')}."]
