"""What a loader's error says of the model that it was loading into."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from .tensor import PartialShape, Shape


class Misfit(NamedTuple):
    """A tensor that the model wants in another shape or type. What the text does not give is left empty.

    Without a `name`, the tensor is looked for by its `stored_shape`. Types are named as in the table, such as float32.
    """

    name: str = ""
    shape: PartialShape | None = None
    stored_shape: PartialShape | None = None
    dtype: str = ""
    stored_dtype: str = ""


@dataclass(frozen=True)
class Complaint:
    """Names are as the loader spells them. `lists_all` is false of a loader that stops at the first fault.

    `framework` is that of the model, which tells how its kernels are laid out.
    """

    missing: tuple[str, ...] = ()
    unexpected: tuple[str, ...] = ()
    misfits: tuple[Misfit, ...] = ()
    lists_all: bool = False
    framework: str = ""

    def __bool__(self) -> bool:
        return bool(self.missing or self.unexpected or self.misfits)


def shape_in(sizes: str) -> Shape:
    """However the loader sets the numbers apart."""
    return tuple(map(int, re.findall(r"\d{1,18}", sizes)))


def merged(complaints: Iterable[Complaint]) -> Complaint:
    """What several readers found in one text."""
    found = list(filter(None, complaints))
    return Complaint(
        tuple(dict.fromkeys(name for each in found for name in each.missing)),
        tuple(dict.fromkeys(name for each in found for name in each.unexpected)),
        tuple(dict.fromkeys(misfit for each in found for misfit in each.misfits)),
        bool(found) and all(each.lists_all for each in found),
        next((each.framework for each in found if each.framework), ""),
    )
