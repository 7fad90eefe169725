"""The model that a checkpoint is to fit."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..core.bulk import in_bulk
from ..core.capabilities import HasOwnSpelling, wanted_by
from ..core.contents import Contents, Wanted
from ..core.tensor import Tensor


class Model(NamedTuple):
    """Without `contents` it is known only from an error's text, which may leave out names and shapes.

    `option` opens the contents again, as the option of a fix.
    """

    places: Sequence[Wanted]
    contents: Contents | None = None
    option: Any = ""
    framework: str = ""  # that raised the error

    @classmethod
    @in_bulk()
    def of(cls, contents: Contents, like: Contents, option: Any = "") -> "Model":
        return cls(places_of(contents, like), like, option)

    @property
    def name(self) -> str:
        return self.contents.name if self.contents else "the model"


def model_tensors(contents: Contents) -> list[Tensor]:
    return [row for row in contents.rows if row.stored and row.role != "optimizer"]


def places_of(contents: Contents, model: Contents) -> Sequence[Wanted]:
    """What another checkpoint or graph wants to be given, under names as `contents` spells them."""
    stored = [Wanted(row.name, row.shape, row.collection) for row in model_tensors(model)]
    shapes = {place.name: place.shape for place in stored}
    places = stored if (wanted := wanted_by(model)) is None else wanted
    spelt = contents.native_name if isinstance(contents, HasOwnSpelling) else str
    return [Wanted(spelt(name), shapes.get(name, shape), collection) for name, shape, collection in places]
