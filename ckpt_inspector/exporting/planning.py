"""The first step of an export: what it will write, and what that changes and loses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..core.capabilities import IsReadByItsName
from ..core.contents import Contents, Output, Salvage, open_salvage
from ..core.conversion import ONNX, Exported, Exporter, Request
from ..core.errors import ExportError, OptionError
from ..core.format import Format
from ..core.input_names import under_own_names
from ..core.losses import Loss
from ..loading import salvage_mark
from ..loading.origin import Origin
from ..models.companions import copies_of
from ..models.contents import FolderContents
from ..rules.damage import unwrapping_changes
from ..storage.url import Location
from ..wire.archive import Archive
from .accounting import AppliedEdit, former_names, lost_by_translation, lost_by_writing
from .converting import convert
from .naming import OWN, renamed
from .translating import exporter_named


@dataclass(frozen=True)
class Plan:
    """Making one writes nothing. `edited` is what the fixes, if any, made of the checkpoint at `origin`.

    `format` reads the `outputs` back as `contents`. A translation has a check of its own instead.
    """

    origin: Origin
    edited: Contents
    has_fixes: bool
    outputs: list[Output]
    changes: list[str]
    losses: list[Loss]
    format: Format
    contents: Contents
    is_converted: bool
    translation: Exported | None
    request: Request
    is_one_file: bool  # the user named a file, and not a folder
    is_renamed: bool = False

    def as_file(self, file_name: str) -> "Plan":
        """Still in its own format, with the weights under this name and their companions named to match."""
        plan = self if file_name in self.members else self._without_folder()
        names = renamed(plan.format, [output.name for output in plan.outputs], file_name)
        if file_name not in self.members and isinstance(plan.contents, IsReadByItsName):
            plan.contents.require_file_name(file_name)
        outputs = [replace(output, name=name) for output, name in zip(plan.outputs, names, strict=True)]
        return replace(plan, outputs=outputs, is_renamed=True, is_one_file=True)

    def _without_folder(self) -> "Plan":
        """Under another name, no library finds a model's weights, and their companions have no use."""
        if not isinstance(self.contents, FolderContents) or self.contents.index_name:
            return self
        model = self.contents.models[0]
        lost = Loss("file", "The files {}, which go with an export to a folder.", self.contents.companions)
        outputs, losses = model.weights.outputs(), [*self.losses, lost]
        return replace(self, outputs=outputs, losses=losses, format=model.format, contents=model.weights)

    @property
    def folder(self) -> FolderContents | None:
        """The model's folder that it writes, if it writes one as loose files."""
        return self.contents if isinstance(self.contents, FolderContents) and not self.archive else None

    @property
    def sources(self) -> list[Location]:
        """What it must not write to. One file may replace another copy of the weights, which it does not read."""
        edited = self.edited
        if isinstance(edited, FolderContents) and not isinstance(self.contents, FolderContents):
            copies = {name for model in edited.models for name in copies_of(model, edited.companions)}
            edited = replace(edited, members=tuple(name for name in edited.members if name not in copies))
        return self.origin.files(edited)

    @property
    def entry(self) -> str:
        return self.outputs[0].name

    @property
    def salvage(self) -> Salvage | None:
        return open_salvage(self.edited)

    @property
    def archive(self) -> Archive | None:
        """The one that the members go back into."""
        return None if self.is_one_file or self.is_converted else self.origin.archive

    @property
    def members(self) -> list[str]:
        marks = [self.entry + salvage_mark.SUFFIX] if self.salvage else []
        return [output.name for output in self.outputs] + marks

    @property
    def published(self) -> list[str]:
        return [self.archive.name] if self.archive else self.members


def plan_export(
    origin: Origin,
    edited: Contents,
    history: Sequence[AppliedEdit],
    format: str | None = None,
    file_name: str = "",
    request: Request | None = None,
) -> Plan:
    """In its own format, or else converted or translated into the file `file_name`."""
    format = None if format == OWN else format
    reader, contents, exported, request = origin.format_of(edited), edited, None, request or Request()
    changes = [change for applied in history for change in applied.edit.changes]
    losses = [loss for applied in history for loss in applied.lost]
    exporter = exporter_named(reader, format)
    _refuse_unused(edited.name, request, format if exporter else None)
    if exporter:
        request = _with_shapes_of_data(exporter, edited, request)
        exported = exporter.export(edited, file_name, request)
        outputs = exported.outputs
        changes += exported.changes
        losses += lost_by_translation(edited, exported.carried, exported.losses)
    elif format is not None:
        converted = convert(edited, format, file_name)
        reader, contents, outputs = converted.format, converted.contents, converted.contents.outputs()
        changes += converted.changes
        losses += converted.losses
    elif outputs := edited.outputs():
        marks = [name for name in edited.members if name.endswith(salvage_mark.SUFFIX)]
        changes += unwrapping_changes(edited)
        losses = lost_by_writing(edited, {*marks, *(output.name for output in outputs)}, losses)
    else:
        raise ExportError(f"{edited.name}: nothing readable is left to export.")
    changes += former_names(history, losses)
    is_converted = format is not None
    is_one_file = bool(exporter.suffixes) if exporter else is_converted
    return Plan(
        origin,
        edited,
        bool(history),
        outputs,
        changes,
        losses,
        reader,
        contents,
        is_converted,
        exported,
        request,
        is_one_file,
    )


def _with_shapes_of_data(exporter: Exporter, contents: Contents, request: Request) -> Request:
    """An input of which neither the graph nor the caller tells the shape has that of its data, with an open batch."""
    if not request.data:
        return request
    data = under_own_names(request.data, contents.graph.input_specs if contents.graph else ())
    proposal = exporter.propose(contents, request := replace(request, data=data))
    if not (told := {name: data[name].shape for name in proposal.unshaped if name in data}):
        return request
    return replace(request, inputs={**request.inputs, **{n: shape and (None, *shape[1:]) for n, shape in told.items()}})


def _refuse_unused(file: str, request: Request, translation: str | None) -> None:
    if request.opset is not None and translation != ONNX.name:
        raise OptionError(f"{file}: 'opset' is for a translation to ONNX. retarget-version lowers an ONNX model.")
    if (request.outputs or request.constants) and translation is None:
        raise OptionError(
            f"{file}: 'outputs' and 'constants' are for a translation, to onnx or torch-module. "
            "For any other export, apply cut-graph first."
        )
