"""From a translated graph to the files of an export, their losses and their check."""

from collections.abc import Iterable
from functools import partial

from ..core.contents import Contents
from ..core.conversion import Exported, NamedShapes
from ..core.errors import ExportError, OptionError
from ..core.losses import Loss
from ..core.shapes import InputShapes, format_shape
from ..core.text import listed
from .checking import check
from .emitting import OPSET
from .model import model_files
from .translated import Translated, described


def unlabelled(inputs: NamedShapes) -> InputShapes:
    """A size that is given as a name is dynamic."""
    return {name: tuple(size if isinstance(size, int) else None for size in shape) for name, shape in inputs.items()}


def exported(source: Contents, translated: Translated, file_name: str, inputs: NamedShapes | None) -> Exported:
    """A preview gives None for `inputs`, and gets no files if they need the shapes."""
    if translated.unshaped and inputs is None:
        used = [weight.name for weight in translated.weights]
        return Exported([], translated.changes, _densified(source, used), partial(check, translated), used)
    if translated.unshaped:
        raise OptionError(
            f"{translated.name}: give the shape of {listed(translated.unshaped)} in 'inputs'; None is a dynamic size."
        )
    if absent := [weight.name for weight in translated.weights if not weight.stored]:
        raise ExportError(f"{source.name}: the values of {listed(absent)} are not stored; diagnose() says why.")
    if translated.obstacles:
        advice = "diagnose(target='onnx') offers to cut the graph above them."
        raise ExportError(f"{translated.name} cannot be exported to ONNX: {described(translated.obstacles)}. {advice}")
    outputs, used = model_files(translated, file_name, inputs or {})
    signature = listed((f"{value.name} {format_shape(value.shape)}" for value in translated.inputs), 8)
    changes = [*translated.changes, f"Translated the graph to ONNX opset {OPSET}, with the inputs {signature}."]
    return Exported(outputs, changes, _densified(source, used), partial(check, translated), set(used))


def _densified(source: Contents, names: Iterable[str]) -> list[Loss]:
    sparse = [name for name in names if source.tensor(name).stype != "default"]
    return [Loss("storage", "The sparse storage of {}, which are now dense.", sparse)] if sparse else []
