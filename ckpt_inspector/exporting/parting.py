"""Where an export that gives other outputs first parts from what it was made from."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from ..core.capabilities import part_trial_of
from ..core.contents import Contents
from ..core.conversion import ONNX, Request
from ..core.errors import CheckpointError
from ..core.format import Format
from ..core.runnable import Computed, Pair, namesakes
from ..registry import PIVOT
from .runnables import runnable
from .translating import exporter_named
from .trial_process import Refused, run_trial
from .verifying import Located, gap, tolerance_for


def after_edits(format: Format, export: Contents, original: Contents, feeds: Mapping[str, np.ndarray]) -> str:
    """Both run in ONNX Runtime. Edits keep the names of the values that they keep."""

    def pairs() -> Iterator[Pair]:
        yield from namesakes(runnable(format, export, feeds), runnable(format, original, feeds))

    return _first(pairs())


def after_translation(
    format: Format, source: Contents, request: Request, feeds: Mapping[str, np.ndarray], original: Located, python: str
) -> str:
    """The real framework gives its inner values, and ONNX Runtime those of the translation."""

    def pairs() -> Iterator[Pair]:
        exporter = exporter_named(format, ONNX.name)
        assert exporter
        exported = exporter.export(source, "model.onnx", replace(request, opset=None, is_for_running=True))
        assert exported.model
        values = [Computed(name, value, None) for name, value, _ in exported.values]
        ours = PIVOT.prepared(source.name, exported.model, values, feeds, {})
        names = tuple(each.name for each in ours.values)
        if (trial := part_trial_of(original.contents, replace(request, outputs=names), feeds)) is None:
            return
        trial = replace(trial, job={**trial.job, "values": names})
        sentence, outputs = run_trial(python, original.folder, trial, "Verifying: finding the layer")
        if outputs is None:
            raise Refused(sentence)
        theirs = dict(zip(names, outputs, strict=True))
        yield from ((each.name, array, theirs.pop(each.name)) for each, array in ours.stream())

    return _first(pairs())


def _first(pairs: Iterable[Pair]) -> str:
    """A value of another shape is in another layout, or was not given, and is passed over."""
    try:
        for name, found, wanted in pairs:
            is_comparable = found.shape == wanted.shape and found.dtype.kind in "biuf"
            if is_comparable and (share := gap(found, wanted)) > tolerance_for(found):
                return f"The first value that differs is {name!r}, by {share:.1e} of its largest magnitude."
    except (CheckpointError, Refused) as error:
        return f"The layer at which they part was not found: {error}"
    return "The layer at which they part was not found: no inner value that could be compared differs."
