"""From a translated graph to the files of an export, their losses and their check."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from ..analysis.data import fitted_data
from ..analysis.indices import index_ranges
from ..core.contents import Contents
from ..core.conversion import Exported, Request
from ..core.dtypes import is_float, numpy_dtype
from ..core.errors import ExportError, OptionError
from ..core.graph import InputSpec
from ..core.losses import Loss
from ..core.shapes import format_shape
from ..core.text import listed
from .checking import check
from .emitting import OPSET
from .model import model_files, onnx_model
from .translated import Translated, cut_advice, described


def exported(source: Contents, translated: Translated, file_name: str, request: Request) -> Exported:
    """A preview gets no files if they need shapes that were not given."""
    if translated.unshaped and request.is_preview:
        used = [weight.name for weight in translated.weights]
        return Exported([], translated.changes, _densified(source, used), partial(check, translated), used)
    if translated.unshaped:
        raise OptionError(
            f"{translated.name}: give the shape of {listed(translated.unshaped)} in 'inputs'; None is a dynamic size."
        )
    if absent := [weight.name for weight in translated.weights if not weight.stored]:
        raise ExportError(f"{source.name}: the values of {listed(absent)} are not stored; diagnose() says why.")
    if translated.obstacles:
        advice = cut_advice(translated.cut)
        raise ExportError(f"{translated.name} cannot be exported to ONNX: {described(translated.obstacles)}. {advice}")
    if request.data is not None:
        specs = [InputSpec(value.name, value.shape, value.dtype) for value in translated.inputs]
        unused = source.graph.inputs if source.graph else ()
        translated = replace(translated, data=fitted_data(source.name, specs, request.data, unused))
    model = onnx_model(translated, request.inputs)
    translated = replace(translated, indices=index_ranges(model.proto.graph))
    outputs, used = model_files(model, file_name), list(model.weights)
    signature = listed((f"{value.name} {format_shape(value.shape)}" for value in translated.inputs), 8)
    changes = [*translated.changes, f"Translated the graph to ONNX opset {OPSET}, with the inputs {signature}."]
    losses, checked = _densified(source, used), partial(check, translated)
    return Exported(outputs, changes, losses, checked, set(used), model, translated.feeds, values=translated.values)


def as_constant(name: str, value: np.ndarray, dtype: str) -> np.ndarray:
    """One of a request's `constants`, in the type of the input that it fixes. Only a float may be rounded."""
    with np.errstate(all="ignore"):
        typed = value.astype(numpy_dtype(dtype))
    if not np.array_equal(*((np.isfinite(typed), np.isfinite(value)) if is_float(dtype) else (typed, value))):
        raise OptionError(f"the constant {name!r} is of type {dtype}, which cannot hold {value.tolist()}.")
    return typed


def _densified(source: Contents, names: Iterable[str]) -> list[Loss]:
    sparse = [name for name in names if name in source.by_name and source.tensor(name).stype != "default"]
    return [Loss("storage", "The sparse storage of {}, which are now dense.", sparse)] if sparse else []
