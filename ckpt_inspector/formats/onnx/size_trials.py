"""Tries a model whose sizes were rewritten: at the old size, and at another."""

from collections.abc import Mapping

import numpy as np

from ...core.errors import FixRefusedError
from ...core.shapes import InputShapes
from ...core.tensor import Shape
from ...core.text import listed
from ...wire.protobuf import Message, copied
from .contents import OnnxContents
from .declaring import Sizes
from .freeing import Freed
from .running import Arrays, RunError, run
from .solving import forget_shapes
from .tensors import graphs
from .trying import Tried, largest_difference, run_seeded, shapes_in, try_edit

_SAME = 1e-6  # only sizes change, so the outputs must not
_MIXED = 0.02  # beyond this, samples have affected each other


def _opened(contents: OnnxContents, model: Message) -> OnnxContents:
    """The rewritten model with no size declared, so that it also takes the old inputs."""
    for graph in graphs((model := copied(model)).graph):
        forget_shapes(graph)
    return contents.with_model(model)


def try_old_size(contents: OnnxContents, model: Message, old: InputShapes, freed: Freed, feeds: Arrays | None) -> Tried:
    refusal = FixRefusedError(
        f"the old size is built into {listed(freed.repeated)}, as into a position embedding or anchors, which cannot "
        "be shown to be the same all along that axis. Export the model again."
    )
    try:
        tried = try_edit(contents, _opened(contents, model), tolerance=_SAME, inputs=old, feeds=feeds)
    except FixRefusedError as error:
        raise refusal if freed.repeated else error from None
    if freed.repeated and not tried.is_confirmed:
        raise refusal
    return tried


def try_other_size(
    contents: OnnxContents, result: OnnxContents, old: Mapping[str, Shape], had: Sizes, wanted: Sizes, freed: Freed
) -> list[str]:
    """It must run at another size. Where only the batch changed, a sample must give what it gave in the old model."""
    is_batch = all(had[name][1:] == wanted[name][1:] for name in old)
    other = {
        name: tuple(
            b if isinstance(b, int) else a + 1 if not axis else a if is_batch else 2 * a
            for axis, (a, b) in enumerate(zip(shape, wanted[name], strict=True))
        )
        for name, shape in old.items()
    }
    if other == old:
        return []
    try:
        feeds, (new, _) = run_seeded(result, other)
    except RunError as error:
        if error.is_limit:
            return [f"It was not run at another size: {error.cause}."]
        raise FixRefusedError(f"ONNX Runtime would not run it at another size: {error.cause}.") from error
    sentence = f"It also ran on {shapes_in(feeds)}, and gave {shapes_in(new)}."
    batches = {(shape[0], other[name][0]) for name, shape in old.items() if shape != other[name]}
    if not is_batch or len(batches) != 1:
        return [sentence]
    ((was, now),) = batches
    rows = np.arange(now - was, now) % now  # the last samples, since a wrong reshape may leave the first in place
    part = {name: array if old.get(name) == other.get(name) else array[rows] for name, array in feeds.items()}
    alone = run(contents, part).values
    taken = {
        name: np.take(new[name], rows, axis)
        for name, array in alone.items()
        if name in new and array.dtype.kind == "f"
        for axis in range(array.ndim)
        if array.shape[axis] == was and new[name].shape == (*array.shape[:axis], now, *array.shape[axis + 1 :])
    }
    name, worst = largest_difference({name: alone[name] for name in taken}, taken)
    if worst <= _MIXED:
        agreement = f"A sample gives the same {listed(taken)} as in the old model, within {worst:.1g}."
        return [sentence, agreement] if taken else [sentence]
    if freed.guessed:
        raise FixRefusedError(
            f"the samples of a batch would affect each other in {name}, so the old size was misread in "
            f"{listed(freed.guessed)}. Export the model again with dynamic axes, or on a batch of 2 or more."
        )
    return [sentence, f"In {name} the entries of the first axis affect each other, so that axis is no plain batch."]
