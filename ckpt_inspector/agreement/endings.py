"""Whether two models also end alike: one may go on where the other stops, or arrange its outputs otherwise."""

from collections.abc import Collection, Iterable, Iterator, Mapping

import numpy as np

from .measuring import gap
from .pairing import Pair
from .shelf import Shelf
from .sides import Side


def unanswered(
    names: Iterable[str],
    pairs: Mapping[str, Pair],
    theirs: Shelf,
    tolerance: float,
    inputs: Collection[np.ndarray] = (),
) -> list[str]:
    """The second model's values that have no partner, and repeat neither one that has nor an input."""
    answered = {pair.other for pair in pairs.values()}

    def is_repeat(array: np.ndarray) -> bool:
        alike = (theirs[other] for other in theirs.resembling(array, tolerance) if other in answered)
        return any(gap(array, each, tolerance).error <= tolerance for group in (inputs, alike) for each in group)

    return [name for name in names if name in theirs and name not in answered and not is_repeat(theirs[name])]


def output_notes(ours: Side, theirs: Side | None, agreeing: Mapping[str, Pair]) -> Iterator[str]:
    """What a caller of the second model has to do differently, though the outputs agree."""
    pairs = {name: agreeing[name] for name in ours.wiring.outputs if name in agreeing}
    for name, pair in pairs.items():
        if pair.gap.layout:
            yield f"The output {ours.computed[name].name!r} agrees only once B's is {pair.gap.layout}."
    if theirs and any(pair.other != name for name, pair in pairs.items()):
        order = theirs.wiring.outputs
        places = [order.index(pair.other) for pair in pairs.values() if pair.other in order]
        if places != sorted(places):
            yield "B gives its outputs in another order."
