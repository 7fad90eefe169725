"""The pane that shows one tensor."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import ipywidgets as w

from ...analysis.stats import has_stats, known_stats, tensor_stats, value_stats
from ...analysis.values import Values
from ...core import progress
from ...core.tensor import Tensor
from ...core.text import format_bytes
from ...views.tensor import wording
from ...views.tensor.palette import WIDTH_PX
from ...views.tensor.plot_kinds import PLOT_KINDS, PlotRequest, Plotted, is_small, why_not_shown
from ...views.tensor.window import next_non_finite
from ...workspace.worker import ONE_AT_A_TIME
from ..controls import checkbox, close_tree, column, prose, row, set_html, set_visible, styled, stylesheet
from ..pane import ControlBox
from .position import Position


class TensorPane(ControlBox):
    """Description, statistics and one view of the values, in stock widgets. Each is sent as soon as it is known."""

    def __init__(self) -> None:
        super().__init__("tensor")
        self._request: PlotRequest | None = None
        self._wanted = next(iter(PLOT_KINDS))  # which outlives a tensor that it does not suit
        self._found: tuple[int, ...] | None = None
        self._description, self._statistics, self._table, self._note = prose(), prose(), prose(), prose()
        self._chooser = self.on_change(styled(w.ToggleButtons(), "views"), self._choose)
        self._log = self.on_change(checkbox("Log scale"), self._draw)
        self._sliced = self.on_change(checkbox("One slice", tooltip="Only the last two axes"), self._draw)
        self._position = Position(lambda: self.act(self._draw))
        self._find = self.button("Next NaN or inf", self._find_next)
        self._read_all = self.button("Read all", self._read_whole)
        self._images = [w.Image(format="png") for _ in range(2)]
        self._plots = styled(row(), "plots")
        self._picture = styled(column(self._plots, self._table, self._note), "picture")
        options = styled(row(self._log, self._sliced, self._position, self._find, self._read_all), "options")
        self._body = column(self._chooser, options, self._picture)
        style = stylesheet(Path(__file__).with_name("tensor.css"))
        self.children = (style, self._description, self._statistics, self.status.widget, self._body)
        self.show(None)

    def show(self, tensor: Tensor | None, output_axis: int = 0) -> None:
        """Show a tensor, or a sample of a large one. If reading fails, its description stays above the error."""
        self.act(lambda: self._start(tensor, output_axis))

    def close(self) -> None:
        with ONE_AT_A_TIME:
            super().close()
            self._request = None
            for image in self._images:
                close_tree(image)

    def act(self, action: Callable[[], object]) -> None:
        """Every action here sets controls too, which is not the user's doing."""
        with ONE_AT_A_TIME:
            super().act(lambda: self.refresh(action))
            if self.status.error:
                set_visible(self._picture, False)

    def _start(self, tensor: Tensor | None, output_axis: int) -> None:
        self._request = self._found = None
        hint = wording.note("Select a tensor to see its values.")
        self._description.value = wording.description(tensor) if tensor else hint
        set_visible(self._statistics, tensor)
        reason = why_not_shown(tensor) if tensor else ""
        if tensor is None or reason:
            self._statistics.value = wording.note(reason)
            set_visible(self._body, False)
            return
        request = PlotRequest(tensor, output_axis, whole=is_small(tensor))
        try:
            self._measure(request)
        except BaseException:
            set_visible(self._body, False)
            raise
        offered = tuple(name for name, kind in PLOT_KINDS.items() if kind.suits(request))
        if offered != self._chooser.options:
            self._chooser.options = offered
        self._chooser.value = self._wanted if self._wanted in offered else offered[0]
        self._position.reset(request.shape)
        set_visible(self._body, True)
        self._draw()

    def _measure(self, request: PlotRequest) -> None:
        tensor = request.tensor
        stats = known_stats(tensor)
        if stats is None:
            self._statistics.value = wording.statistics(None) if has_stats(tensor) else ""
        if stats is None and has_stats(tensor):
            stats = tensor_stats(tensor) if request.whole else value_stats(Values.of(tensor).sample())
        if stats:
            self._statistics.value = wording.statistics(stats, tensor.size or 0)
        self._request = replace(request, stats=stats)

    def _choose(self) -> None:
        self._wanted = self._chooser.value
        self._draw()

    def _read_whole(self) -> None:
        if self._request and not self._request.whole:  # not a click queued behind another
            self._measure(replace(self._request, whole=True))
            self._draw()

    def _find_next(self) -> None:
        if request := self._request:
            with progress.task(f"Searching {request.tensor.name}", request.tensor.nbytes or 0):
                self._found = next_non_finite(request.tensor, self._found)
            self._position.index = self._found or self._position.index
            self._draw()

    def _draw(self) -> None:
        if self._request is None:
            return
        if not self._request.whole and known_stats(self._request.tensor):  # they may have come in since
            self._measure(self._request)
        kind = PLOT_KINDS[self._chooser.value]
        request = replace(self._request, log=self._log.value, sliced=self._sliced.value, position=self._position.index)
        tensor, stats, axes = request.tensor, request.stats, kind.axes(request)
        self._position.offer(axes)
        set_visible(self._log, kind.has_log)
        set_visible(self._sliced, kind.has_slices and len(request.shape) > 2)
        set_visible(self._find, axes and stats and stats.finite < stats.count)
        set_visible(self._read_all, not request.whole)
        if not request.whole:
            self._read_all.description = f"Read all {format_bytes(tensor.nbytes or 0)}"
        self._picture.add_class("ckpt-stale")
        with progress.task(f"Plotting {tensor.name}", tensor.nbytes or 0):
            self._show_picture(request, kind.draw(request))
        self._picture.remove_class("ckpt-stale")

    def _show_picture(self, request: PlotRequest, picture: Plotted) -> None:
        for image, png in zip(self._images, picture.images, strict=False):
            image.value, image.layout.width = png, f"{WIDTH_PX // len(picture.images)}px"
        self._plots.children = self._images[: len(picture.images)]
        notes, stats = list(picture.notes), request.stats
        if picture.images and (request.tensor.dtype or "").startswith("complex"):
            notes.append("Complex values are shown by magnitude.")
        if stats and not stats.finite:
            notes.append("No value is finite.")
        legend = wording.legend(picture.nan, picture.inf, stats) if stats else ""
        set_html(self._table, picture.table)
        self._note.value = legend + wording.note(" ".join(notes))
        set_visible(self._note, legend or notes)
        set_visible(self._picture, True)
