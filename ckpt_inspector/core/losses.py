"""What a checkpoint holds, and what an edit or an export fails to carry."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from .text import listed

# "metadata" is plain data, such as an epoch or a header's key; an "object" needs a class to be loaded.
PartKind = Literal["metadata", "object", "graph", "file"]
# "values" are those that a tensor had, "storage" its sparse or quantised form, and "behaviour" what the model or its
# training did.
LossKind = PartKind | Literal["tensor", "values", "precision", "storage", "shape", "tie", "collection", "behaviour"]

_MOST_SHOWN = 12


@dataclass(frozen=True)
class Part:
    """Something that a checkpoint holds besides its tensors. Its kind and name tell it from the others.

    `value` is compared with `==`: by `diff`, and to follow a part that a fix renames. Except for metadata, None
    means that it cannot be compared.
    """

    kind: PartKind
    name: str
    value: object = field(default=None, compare=False)
    is_shown: bool = field(default=True, compare=False)  # False for metadata that only the framework has use for


@dataclass(frozen=True, init=False)
class Loss:
    """`wording` is a sentence, with `{}` where the names of what is lost go."""

    kind: LossKind
    wording: str
    names: tuple[str, ...]

    def __init__(self, kind: LossKind, wording: str, names: Iterable[str] = ()) -> None:
        self.__dict__.update(kind=kind, wording=wording, names=tuple(names))

    def __str__(self) -> str:
        """With every name, so that a program can look one up."""
        return self.wording.replace("{}", listed(self.names, len(self.names)), 1)

    def brief(self) -> str:
        """With as many names as suit a screen."""
        return self.wording.replace("{}", listed(self.names, _MOST_SHOWN), 1)
