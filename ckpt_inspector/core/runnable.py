"""A model that is ready to run, with the inputs that it is to run on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from .conversion import OnnxModel
from .options import Help
from .text import listed


class Computed(NamedTuple):
    """A tensor that a model computes from its inputs."""

    name: str  # as its own framework calls it
    value: str  # as the ONNX model does
    node: int | None  # the position of its maker in the checkpoint's graph; None inside a function


@dataclass(frozen=True)
class Runnable:
    """`model` has its nodes sorted and its functions inlined, and computes `values` in their framework's own layout.

    `stream()` runs it, and gives the values in that order. It holds only a few at a time, and so should its caller.
    One that turns out to be no tensor is left out. It raises a `CheckpointError` where the runtime stops.
    """

    name: str  # of the file
    model: OnnxModel
    values: Sequence[Computed]
    feeds: Mapping[str, np.ndarray]  # in the order of the model's inputs
    is_seeded: bool
    stream: Callable[[], Iterator[tuple[Computed, np.ndarray]]]

    @property
    def ran_on(self) -> str:
        """Such as `seeded x (2, 16)`."""
        shapes = listed(f"{name} {array.shape}" for name, array in self.feeds.items())
        return f"{'seeded' if self.is_seeded else 'the given'} {shapes}" if shapes else "no inputs"


Pair = tuple[str, np.ndarray, np.ndarray]  # a name, the new model's value and the original's


def namesakes(ours: Runnable, theirs: Runnable) -> Iterator[Pair]:
    """The values that both have. Only one that the original, `theirs`, computes sooner is held for a while."""
    shared = {each.name for each in ours.values} & {each.name for each in theirs.values}
    coming = ((each.name, array) for each, array in theirs.stream() if each.name in shared)
    early = dict[str, np.ndarray]()
    for each, array in ours.stream():
        while each.name in shared and each.name not in early and (arrival := next(coming, None)):
            early[arrival[0]] = arrival[1]
        if each.name in early:
            yield each.name, array, early.pop(each.name)


RunOn = Annotated[
    Runnable | None,
    Help("An .npz of real inputs, by name. What would overflow float16 on them stays in float32.", is_data=True),
]
TryOn = Annotated[
    Runnable | None,
    Help("An .npz of real inputs that the model takes now, to try the edit on in place of seeded ones.", is_data=True),
]
