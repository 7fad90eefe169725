"""What real MXNet is given, to check a checkpoint."""

from typing import TYPE_CHECKING

from ...core.shapes import InputShapes
from ...core.trial import Trial
from .samples import input_dtype, sample_inputs

if TYPE_CHECKING:
    from .contents import MXNetContents


def trial(contents: "MXNetContents", inputs: InputShapes) -> Trial:
    """It is run only if the shape of every input is known, and every weight is there."""
    feeds, labels = None, {}
    if contents.symbol and contents.params and not contents.missing:
        given = {name: shape for name, shape in inputs.items() if name in contents.variables}
        shapes = contents.infer(given).inputs
        data = {name: shape for name, shape in shapes.items() if not name.endswith("label") or name in given}
        known = {name: (shape, input_dtype(contents, name)) for name, shape in data.items() if shape is not None}
        if len(known) == len(data) and (feeds := sample_inputs(contents, known)) is not None:
            inference = contents.infer({name: array.shape for name, array in feeds.items()})
            labels = {name: shape for name, shape in inference.inputs.items() if name not in feeds}
            if inference.mismatches or any(shape is None or None in shape for shape in labels.values()):
                feeds = None
    return Trial.beside(
        __file__,
        feeds,
        params=contents.params and contents.params.name,
        symbol=contents.symbol and contents.symbol_name,
        np_shape=contents.is_np_shape,
        labels=labels,
    )
