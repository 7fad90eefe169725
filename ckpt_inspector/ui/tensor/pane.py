"""The pane that shows one tensor."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import ipywidgets as w

from ...analysis.layouts import Layout
from ...analysis.stats import has_stats, known_stats
from ...core.tensor import Tensor
from ...core.text import format_bytes
from ...views.tensor import wording
from ...views.tensor.palette import Size
from ...views.tensor.plot_kinds import PLOT_KINDS, why_not_shown
from ...views.tensor.plot_request import PlotRequest, Plotted
from ...workspace.worker import ONE_AT_A_TIME, Worker
from ..controls import checkbox, close_tree, column, prose, row, set_class, set_html, set_visible, styled
from ..pane import ControlBox
from .position import Position

T = TypeVar("T")

_AROUND_A_PLOT = Size(16, 92)  # the scroll bar; the heading, the statistics and the choice of views


class TensorPane(ControlBox):
    """Description, statistics and one view of the values, in stock widgets. Each is sent as soon as it is known.

    Values are read on the `worker`. Plots are painted on the kernel's thread, since matplotlib's settings are global.
    """

    def __init__(self, worker: Worker) -> None:
        super().__init__("tensor")
        self._worker = worker
        self._request: PlotRequest | None = None
        self._plotted: Plotted | None = None
        self._size = Size(500, 130)
        self._wanted = next(iter(PLOT_KINDS))  # which outlives a tensor that it does not suit
        self._description, self._statistics, self._table, self._note = prose(), prose(), prose(), prose()
        self._details = prose()
        self._chooser = self.on_change(styled(w.ToggleButtons(), "views"), self._choose)
        self._log = self.on_change(checkbox("Log"), self._draw)
        self._sliced = self.on_change(checkbox("One slice"), self._draw)
        self._position = Position(lambda: self.act(self._draw))
        self._find = styled(self.button("Next NaN or inf", self._find_next), "repeats")
        self._read_all = self.button("Read all", self._read_whole)
        self._images = [w.Image(format="png") for _ in range(2)]
        self._plots = styled(row(), "plots")
        self._picture = styled(column(self._plots, self._table, self._note), "picture")
        options = self._log, self._sliced, self._position, self._find, self._read_all
        self._tools = styled(row(self._chooser, *options), "options")
        self.children: tuple[Any, ...] = (
            self._description,
            self._statistics,
            self._tools,
            self.status.widget,
            self._picture,
            self._details,
        )
        self.show(None)

    def go_live(self) -> None:
        """From now on, plots are as large as the room that the browser reports."""
        from .room import Room  # the static form has to work without anywidget

        room = Room()
        room.observe(lambda change: self.refresh(lambda: self._resize(*change["new"])), "size")
        self.children = (*self.children, room)

    def show(self, tensor: Tensor | None, layout: Layout | None = None) -> None:
        """Show a tensor, or a sample of a large one. If reading fails, its description stays above the error."""
        self.act(lambda: self._start(tensor, layout))

    def close(self) -> None:
        with ONE_AT_A_TIME:
            self.status.stop()
            super().close()
            self._request = self._plotted = None
            for image in self._images:
                close_tree(image)

    def act(self, action: Callable[[], object]) -> None:
        """Every action here sets controls too, which is not the user's doing."""
        super().act(lambda: self.refresh(action))

    def _run(self, label: str, work: Callable[[], T], on_done: Callable[[T], object]) -> None:
        self.status.run(self._worker, label, work, lambda result: self.refresh(lambda: on_done(result)))

    def _start(self, tensor: Tensor | None, layout: Layout | None) -> None:
        self.status.stop()
        self._request = self._plotted = None
        self._description.value = wording.description(tensor) if tensor else wording.note(wording.NOTHING_SELECTED)
        set_html(self._details, wording.details(tensor) if tensor else "")
        set_visible(self._statistics, tensor)
        reason = why_not_shown(tensor) if tensor else ""
        set_visible(self._tools, tensor and not reason)
        if tensor is None or reason:
            self._statistics.value = wording.note(reason)
            set_visible(self._picture, False)
            return
        request = PlotRequest.of(tensor, layout)
        self._take(request)
        offered = tuple(name for name, kind in PLOT_KINDS.items() if kind.suits(request))
        if offered != self._chooser.options:
            self._chooser.options = offered
        self._chooser.value = self._wanted if self._wanted in offered else offered[0]
        self._position.reset(request.extents)
        self._draw()

    def _take(self, request: PlotRequest) -> None:
        self._request, tensor = request, request.tensor
        self._statistics.value = wording.statistics(request.stats, tensor.size or 0) if has_stats(tensor) else ""

    def _take_and_draw(self, request: PlotRequest) -> None:
        self._take(request)
        self._draw()

    def _choose(self) -> None:
        self._wanted = self._chooser.value
        self._draw()

    def _read_whole(self) -> None:
        if self._request and not self._request.whole:  # not a click queued behind another
            self._run("Reading", replace(self._request, whole=True).measured, self._take_and_draw)

    def _find_next(self) -> None:
        def go_to(found: PlotRequest) -> None:
            self._position.index = PLOT_KINDS[self._chooser.value].centred(self._as_set(found))
            self._take_and_draw(found)

        if self._request:
            self._run("Searching", self._request.at_next_non_finite, go_to)

    def _resize(self, width: int, height: int) -> None:
        size = Size(max(240, width - _AROUND_A_PLOT.width), max(110, height - _AROUND_A_PLOT.height))
        self._size = Size(size.width, min(size.height, size.width * 2 // 3))
        if self._plotted and self._plotted.table and not self.status.is_busy:
            self._draw()
        elif self._plotted:
            self._paint(self._plotted)

    def _as_set(self, request: PlotRequest) -> PlotRequest:
        log, sliced, position = self._log.value, self._sliced.value, self._position.index
        return replace(request, log=log, sliced=sliced, position=position, size=self._size)

    def _draw(self) -> None:
        if self._request is None:
            return
        tensor = self._request.tensor
        if stats := known_stats(tensor):  # they may have come in since
            self._take(replace(self._request, stats=stats))
        kind, request = PLOT_KINDS[self._chooser.value], self._as_set(self._request)
        stats, axes = request.stats, kind.axes(request)
        self._position.offer(axes)
        set_visible(self._log, kind.has_log)
        set_visible(self._sliced, kind.has_slices and len(request.shape) > 2)
        set_visible(self._find, axes and stats and stats.finite < stats.count)
        set_visible(self._read_all, not request.whole)
        if not request.whole:
            self._read_all.description = f"Read all {format_bytes(tensor.nbytes or 0)}"
        self._plotted = None
        set_class(self._picture, "stale", True)
        if stats is None and has_stats(tensor):
            self._run("Reading", request.measured, self._take_and_draw)
        else:
            self._run("Plotting", lambda: kind.plotted(request), lambda plotted: self._show_picture(request, plotted))

    def _show_picture(self, request: PlotRequest, plotted: Plotted) -> None:
        self._plotted = plotted
        self._paint(plotted)
        legend = wording.legend(plotted.nan, plotted.inf, request.stats) if request.stats else ""
        set_html(self._table, plotted.table)
        set_html(self._note, legend + (wording.note(" ".join(plotted.notes)) if plotted.notes else ""))
        set_class(self._picture, "stale", False)
        set_visible(self._picture, True)

    def _paint(self, plotted: Plotted) -> None:
        for image, paint in zip(self._images, plotted.images, strict=False):
            size = Size(self._size.width // len(plotted.images), self._size.height)
            image.value, image.layout.width = paint(size), f"{size.width}px"
        self._plots.children = self._images[: len(plotted.images)]
