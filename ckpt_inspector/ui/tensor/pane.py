"""The pane that shows one tensor."""

import ipywidgets as widgets

from ...analysis.histogram import histogram
from ...analysis.stats import value_stats
from ...analysis.values import Values
from ...core import progress
from ...core.dtypes import is_numeric
from ...core.errors import CheckpointError
from ...core.sparse import Sparse
from ...core.tensor import Tensor
from ...core.text import format_bytes
from . import wording

SAMPLE_ABOVE_BYTES = 32 << 20
PLOTS_WIDTH_PX = 520


class TensorPane(widgets.VBox):  # type: ignore[misc]
    """Description, statistics, histogram and sparsity pattern, in stock widgets."""

    def __init__(self) -> None:
        self._tensor: Tensor | None = None
        self._description, self._statistics, self._note = widgets.HTML(), widgets.HTML(), widgets.HTML()
        self._histogram, self._pattern = widgets.Image(format="png"), widgets.Image(format="png")
        self._plots = widgets.HBox(layout={"flex_flow": "row wrap", "align_items": "flex-start"})
        self._read_all = widgets.Button(layout={"width": "max-content"})
        self._read_all.on_click(lambda _: self._read_whole())
        self._bar = widgets.FloatProgress(max=1)
        super().__init__(layout={"min_width": "0"})
        self.add_class("ckpt-tensor")
        self.show(None)

    def show(self, tensor: Tensor | None) -> None:
        """Read and show a tensor, or a sample of a very large one. If reading fails, its description stays."""
        self._tensor = tensor
        if tensor is None:
            self._say("Select a tensor to see its values.")
            return
        self._description.value = wording.description(tensor)
        if not tensor.stored:
            self._say("Its values are not in the checkpoint.")
        elif not is_numeric(tensor.dtype or ""):
            self._say(f"There are no statistics for {tensor.dtype} values.")
        elif not tensor.size:
            self._say("It has no elements.")
        else:
            try:
                self._read(tensor, whole=(tensor.nbytes or 0) <= SAMPLE_ABOVE_BYTES)
            except BaseException:
                self._say("Its values were not read.")  # in place of the previous tensor's numbers
                raise

    def close(self) -> None:
        texts = self._description, self._statistics, self._note
        for part in (*texts, self._histogram, self._pattern, self._plots, self._read_all, self._bar):
            part.close()
            part.layout.close()
            if hasattr(part, "style"):
                part.style.close()
        self.layout.close()
        super().close()

    def _say(self, text: str) -> None:
        self._note.value = wording.note(text)
        self.children = [self._note] if self._tensor is None else [self._description, self._note]

    def _read(self, tensor: Tensor, whole: bool) -> None:
        from ...analysis.pattern import pattern  # SciPy and matplotlib are slow to import
        from .plots import histogram_png, pattern_png

        data, shape, dtype = tensor.parts()
        everything = Values.of(tensor)
        values = everything if whole else everything.sample()
        sparse = isinstance(data, Sparse)
        with progress.task(f"Reading {tensor.name}", values.source.size * (3 if sparse and whole else 2)):
            stats = value_stats(values)
            bars = histogram(values, stats)
            nonzeros = pattern(data, shape, dtype) if isinstance(data, Sparse) and whole else None

        width = PLOTS_WIDTH_PX // 2 if bars and nonzeros else PLOTS_WIDTH_PX
        images = []
        if bars:
            title = ("Stored values" if sparse else "Values") + ("" if whole else " (sample)")
            images.append(_filled(self._histogram, histogram_png(bars, title, width), width))
        if nonzeros:
            images.append(_filled(self._pattern, pattern_png(nonzeros, width), width))
        self._plots.children = images

        notes = []
        if not whole:
            notes.append(f"These figures are for a sample: {stats.count:,} of {tensor.size:,} values.")
            notes += ["Read all to see the pattern."] if sparse else []
        if dtype.startswith("complex"):
            notes.append("Complex values are shown by magnitude.")
        if nonzeros and len(shape) > 2:
            notes.append("In the pattern, the axes after the first count as one.")
        if not stats.finite:
            notes.append("No value is finite.")
        self._note.value = wording.note(" ".join(notes))
        self._statistics.value = wording.statistics(stats)
        self._read_all.description = f"Read all {format_bytes(tensor.nbytes or 0)}"
        extras = ([self._note] if notes else []) + ([] if whole else [self._read_all])
        self.children = [self._description, self._statistics, *extras, self._plots]

    def _read_whole(self) -> None:
        """The button's work. No caller is there to show its progress and errors, so the pane does."""
        if self._tensor is None or self._read_all not in self.children:  # a click queued behind another
            return
        sampled = self.children
        self._bar.value = 0
        self.children = [self._bar if child is self._read_all else child for child in sampled]
        try:
            with progress.watch(self._advance):
                self._read(self._tensor, whole=True)
        except CheckpointError as error:
            self._say(str(error))
        finally:
            if self._bar in self.children:  # interrupted
                self.children = sampled

    def _advance(self, task: progress.Task) -> None:
        self._bar.value = round(task.done / max(1, task.total), 2)  # an unchanged value sends no message


def _filled(image: widgets.Image, png: bytes, width_px: int) -> widgets.Image:
    image.value = png
    image.layout.width, image.layout.max_width, image.layout.margin = f"{width_px}px", "100%", "4px 0 0 0"
    return image
