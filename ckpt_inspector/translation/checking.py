"""Checks a written ONNX model: by the ONNX checker and, where it is installed, by a run in ONNX Runtime."""

from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core import progress
from ..core.dtypes import numpy_dtype
from ..core.errors import CheckpointError, ExportError
from ..core.extras import import_extra
from ..core.shapes import fits, format_shape
from ..core.text import counted, listed
from .translated import Translated


class Piecewise(NamedTuple):
    """A written model without its large weights, and a run of it that loads those of a few nodes at a time."""

    outline: Any
    run: Callable[[dict[str, np.ndarray]], list[np.ndarray]]


def check(translated: Translated, file: Path, in_pieces: Callable[[Path], Piecewise] | None = None) -> list[str]:
    """Only the whole model is ever refused: what fails in pieces is checked again as a whole."""
    if in_pieces:
        with suppress(CheckpointError):
            return _check(translated, file, in_pieces(file))
    return _check(translated, file, None)


def _check(translated: Translated, file: Path, pieces: Piecewise | None) -> list[str]:
    onnx = import_extra("onnx", "onnx", file.name)
    progress.step("Running the ONNX checker")
    try:
        onnx.checker.check_model(pieces.outline if pieces else file, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise ExportError(f"{file.name}: the ONNX checker refused the export, which was discarded: {error}") from error
    checked = [f"The ONNX {onnx.__version__} checker passed it, with full shape inference."]
    if find_spec("onnxruntime") is None:
        return [*checked, "It was not run, since ONNX Runtime is not installed."]
    feeds = translated.feeds()
    if feeds is None:
        return [*checked, "It was not run, since no sizes were found for its dynamic dimensions."]
    return [*checked, _run(translated, file, _beyond_declared(translated, feeds), pieces)]


def _beyond_declared(translated: Translated, feeds: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A graph that was built for a batch of 1 may run with no other, which a batch of 1 would not show."""
    batched = [value.name for value in translated.inputs if value.shape and value.shape[0] is None]
    if translated.data is not None or not any(translated.declared.get(name, ())[:1] == (1,) for name in batched):
        return feeds
    return feeds | {name: np.repeat(feeds[name], 2, axis=0) for name in batched}


def _failure(translated: Translated, feeds: dict[str, np.ndarray], error: Exception) -> str:
    given = listed(f"{name} {array.shape}" for name, array in feeds.items())
    own = {name: shape for name, shape in translated.declared.items() if not fits(feeds[name].shape, shape)}
    if own:
        cause = f"The graph was built for other sizes, and relies on them. Give inputs={own}."
    else:
        cause = "If the graph suits only other sizes, give those in 'inputs'."
    return f"the export does not run on {given or 'nothing'}, and was discarded. {cause} ONNX Runtime said: {error}"


def _run(translated: Translated, file: Path, feeds: dict[str, np.ndarray], pieces: Piecewise | None) -> str:
    progress.step("Running it in ONNX Runtime")
    runtime = import_extra("onnxruntime", "onnx", file.name)
    options = runtime.SessionOptions()
    options.log_severity_level = 4
    # For one run, optimising costs more than it saves.
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        if pieces:
            results = pieces.run(feeds)
        else:
            results = runtime.InferenceSession(file, options, providers=["CPUExecutionProvider"]).run(None, feeds)
    except Exception as error:  # its errors have no common base
        if "NOT_IMPLEMENTED" in str(error):
            return f"It was not run, since ONNX Runtime lacks one of its operators in that type on the CPU: {error}"
        raise ExportError(f"{file.name}: {_failure(translated, feeds, error)}") from error
    for value, result in zip(translated.outputs, results, strict=True):
        if not fits(result.shape, value.shape) or result.dtype != numpy_dtype(value.dtype):
            found = f"{result.dtype} {result.shape}, not {value.dtype} {format_shape(value.shape)}"
            raise ExportError(f"{file.name}: the export gave {value.name} as {found}, and was discarded.")
    unusual = [
        value.name for value, result in zip(translated.outputs, results, strict=True) if not np.isfinite(result).all()
    ]
    given = listed(f"{name} {array.shape}" for name, array in feeds.items())
    kind = "seeded" if translated.data is None else "the given"
    how = ", a few nodes at a time," if pieces else ""
    return (
        f"ONNX Runtime {runtime.__version__} ran it once{how} on {kind} {given or 'nothing'}, and gave "
        f"{counted(len(results), 'output')} of the inferred shapes"
        + (f"; {listed(unusual)} had NaN or infinity." if unusual else ".")
    )
