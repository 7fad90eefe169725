"""What to export, where to, and what would be lost."""

from collections.abc import Callable
from typing import Any

import ipywidgets as w

from ...core.conversion import ONNX
from ...core.errors import CheckpointError
from ...core.target import Target
from ...core.text import listed
from ...exporting.naming import OWN
from ...exporting.planning import Plan
from ...storage.url import shown
from ...views import markup
from ...views.folder_listing import typed_path
from ...views.screen_words import for_the_screen
from ...workspace import Workspace
from ...workspace.export import choices, wording
from ...workspace.export.boundary import Boundary, question_html
from ...workspace.export.request import ExportRequest
from ..controls import checkbox, column, named, prose, row, set_html, set_visible, short_path, styled, text_box
from ..inputs import InputsPane
from ..pane import Pane
from ..status import Status
from .boundary import BoundaryFields


class ExportForm(Pane):
    def __init__(self, workspace: Workspace, on_edit: Callable[[], object]) -> None:
        super().__init__(workspace, "export-form")
        self._is_in_view = False
        self._target: Target | None = None  # the one that the format was last chosen for
        self._proposed = ""  # while the path is this, it follows the model and the format
        self._planned_for: object = None
        self._plan: Plan | None = None
        self._planning = Status()  # apart from `status`, which each keystroke clears

        self._format = styled(named(self.on_change(w.Dropdown(), self._change_format), "Format"), "format")
        self._carried, self._files, self._losses = prose(), prose(), styled(prose(), "losses")
        self._shapes = column()
        self._path = self.on_change(named(text_box("Folder or file to export to"), "Save to"), self._show_files)
        self._overwrite = checkbox("Overwrite")
        self._python = named(text_box("Optional: the path of a Python that has the framework"), "Verify with")
        self.on_change(self._python, self._show_shapes)
        self._data = named(text_box("Optional: an .npz of real inputs, by name"), "Run it on")
        self._data_line = styled(prose(markup.text("Run it on")), "label"), self._data
        self._boundary = fields = BoundaryFields(
            lambda box: self.on_change(self.on_change(box, on_edit), self._preview)
        )
        self._translation_lines = (
            *_labelled("Inputs", row(fields.inputs)),
            *_labelled("Outputs", row(fields.outputs)),
            *_labelled("Constants", row(fields.constants)),
        )
        self._opset_line = _labelled("Opset", row(fields.opset))
        self.children = (
            *_labelled("Format", row(self._format, self._carried), self._shapes),
            *self._translation_lines,
            *self._opset_line,
            *_labelled("Save to", row(self._path, self._overwrite), self._files),
            *_labelled("Would lose", self._losses, self._planning.widget),
            *_labelled("Verify with", row(self._python, *self._data_line), self.status.widget),
        )
        for control in (self._format, self._path, self._overwrite, self._python, self._data):
            self.on_change(control, on_edit)
        workspace.observe(on_edit, "shapes")
        self.follow(self._start_afresh, "opened")
        self.follow(self._follow_workspace, "checkpoint", "findings", "shapes")

    def set_in_view(self, is_in_view: bool) -> None:
        self._is_in_view = is_in_view
        self.refresh(self._follow_workspace)

    def request(self) -> ExportRequest:
        workspace, python = self.workspace, typed_path(self._python.value)
        data = typed_path(self._data.value) if self._runs_the_model() else ""
        return ExportRequest(workspace.current, self._format.value, self._read_boundary(), python or None, data or None)

    def _runs_the_model(self) -> bool:
        checkpoint, format = self.workspace.current, self._format.value
        is_verified = format == OWN and bool(checkpoint.graph and typed_path(self._python.value))
        return is_verified or choices.is_translation(checkpoint, format)

    def _read_boundary(self) -> Boundary:
        shapes, is_translation = (
            self.workspace.inputs,
            choices.is_translation(self.workspace.current, self._format.value),
        )
        return (
            self._boundary.read(shapes, self._format.value == ONNX.name) if is_translation else Boundary.typed(shapes)
        )

    def take_destination(self) -> tuple[str, bool]:
        """The path, and whether to overwrite."""
        typed = typed_path(self._path.value)
        self.refresh(lambda: setattr(self._path, "value", shown(typed)))  # a saved notebook keeps what widgets show
        return choices.destination(typed, self.workspace.current, self._format.value), self._overwrite.value

    def _start_afresh(self) -> None:
        self._path.value = self._data.value = self._proposed = ""
        self._overwrite.value = False
        self._boundary.clear()
        self._planned_for = None
        if checkpoint := self.workspace.checkpoint:
            self._format.options = [(label, name) for name, label in choices.formats(checkpoint).items()]
            self._target = self.workspace.target
            self._format.value = choices.format_for(checkpoint, self._target)

    def _follow_workspace(self) -> None:
        if self.workspace.checkpoint is None:
            self._planning.stop()
            self._plan = None
        elif self._is_in_view:
            if self._target != self.workspace.target:
                self._target = self.workspace.target
                self._format.value = choices.format_for(self.workspace.current, self._target)
                self._match_path()
            self._preview()

    def _change_format(self) -> None:
        self.refresh(self._match_path)
        self.refresh(self._preview)

    def _match_path(self) -> None:
        if (typed := typed_path(self._path.value)) and typed != self._proposed:
            self._path.value = choices.following(typed, self.workspace.current, self._format.value)
        else:
            self._propose_path()

    def _propose_path(self) -> None:
        free = self.workspace.unused_path(*choices.proposed_name(self.workspace.current, self._format.value))
        self._path.value = self._proposed = short_path(free)

    def _preview(self) -> None:
        checkpoint, format = self.workspace.current, self._format.value
        self._show_shapes()
        wanted = checkpoint, format, self._read_boundary()
        if wanted == self._planned_for:
            return
        self._planned_for, self._plan = wanted, None
        if self._path.value == self._proposed:
            self._propose_path()
        self._carried.value = markup.muted(wording.carried(checkpoint, format))
        self._planning.clear()
        self._show_files()
        self._planning.run(
            self.workspace.spare_worker(),
            "Working it out",
            lambda: wording.previewed(*wanted),
            self._show_plan,
            on_end=lambda: set_html(self._losses, ""),
        )

    def _show_plan(self, preview: wording.Preview) -> None:
        self._plan, proposal, refusal = preview
        if proposal and (question := question_html(proposal)):
            self._carried.value = question
        if refusal:
            set_html(self._losses, wording.objection_html(refusal))
        else:
            set_html(self._losses, wording.losses_html(self._plan) if self._plan else markup.muted("Not known yet."))
        self._show_files()
        self._boundary.show(proposal)  # last, since constants that it fills in start another preview

    def _show_shapes(self) -> None:
        """A translation is made for them, and a verification runs the model on them."""
        is_asked = choices.is_translation(self.workspace.current, self._format.value)
        is_used = is_asked or (self._format.value == OWN and typed_path(self._python.value))
        for line in self._translation_lines:
            set_visible(line, is_asked)
        for line in self._data_line:
            set_visible(line, self._runs_the_model())
        for line in self._opset_line:
            set_visible(line, is_asked and self._format.value == ONNX.name)
        is_used = is_used and not (is_asked and self._boundary.inputs.value.strip())
        if is_used and not self._shapes.children:
            self._shapes.children = (InputsPane(self.workspace),)
        set_visible(self._shapes, is_used)

    def _show_files(self) -> None:
        """Say what the path comes to while it is typed, since that is not always just the file that it names."""
        typed, format = typed_path(self._path.value), self._format.value
        try:
            path = choices.destination(typed, self.workspace.current, format)
            if choices.is_folder(format):
                note = markup.muted(
                    f"A folder with {listed(self._plan.published)}."
                    if self._plan and self._plan.outputs
                    else "A folder."
                )
            elif format != OWN:
                note = markup.muted(f"The file {shown(path)}." if path != typed else "One file.")
            else:
                note = markup.muted(wording.files_at(self._plan, path) if self._plan else "\N{NO-BREAK SPACE}")
        except CheckpointError as error:
            note = wording.objection_html(for_the_screen(str(error)))
        self._files.value = note


def _labelled(label: str, *lines: Any) -> tuple[Any, Any]:
    return styled(prose(markup.text(label)), "label"), column(*lines)
