"""What a format's reader returns, its fixes edit and its writer takes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import IO, Any, Generic, NamedTuple, Self, cast

from typing_extensions import TypeVar

from .errors import ExportError, OptionError, UnreadableError
from .graph import Graph
from .losses import Part
from .source import Source
from .tensor import PartialShape, Tensor
from .text import suggestion

T_co = TypeVar("T_co", bound=Tensor, covariant=True, default=Any)


class Wanted(NamedTuple):
    """A parameter that a model wants to be given, with as much of its shape as is known."""

    name: str
    shape: PartialShape | None
    collection: str | None = None


class Salvage(NamedTuple):
    """What was wrong with the checkpoint that this is the rest of, and the tensors that are known to be lost."""

    causes: tuple[str, ...]
    lost: tuple[str, ...]


@dataclass(frozen=True)
class Output:
    """One file of an export. Outputs are written in order; `size` may be an estimate."""

    name: str
    size: int
    write: Callable[[IO[bytes]], object]

    @classmethod
    def copied(cls, name: str, source: Source) -> "Output":
        return cls(name, source.size, source.copy_to)

    @classmethod
    def of_bytes(cls, name: str, data: bytes) -> "Output":
        return cls(name, len(data), lambda out: out.write(data))


@dataclass(frozen=True, kw_only=True, eq=False)
class Contents(ABC, Generic[T_co]):
    """Immutable. A format subclasses it to add its own records, and a fix returns a `dataclasses.replace` copy.

    This is what every format has. `capabilities.py` has what only some do.
    """

    name: str  # the member to name in messages
    members: tuple[str, ...]  # the files that were read, relative to their folder
    tensors: Sequence[T_co] = ()  # what the files hold, in their order
    damage: tuple[UnreadableError, ...] = ()  # what could not be read; the rest is still shown
    wrapped: Mapping[str, str] = field(default_factory=dict)  # the members that were unpacked, and from what
    salvage: Salvage | None = None
    superseded: Collection[str] = ()  # the members whose tensors a fix has moved into other files, so no loss

    @cached_property
    def rows(self) -> Sequence[Tensor]:
        """The table: `tensors`, and whatever else the format lists, such as parameters that only the graph names."""
        return self.tensors

    @cached_property
    def graph(self) -> Graph | None:
        return None

    @cached_property
    def missing(self) -> Sequence[Tensor]:
        """The rows that ought to have values, and have none."""
        return [row for row in self.rows if not row.stored]

    def facts(self) -> dict[str, str]:
        """Lines for the summary, such as the writer's version."""
        return {}

    @abstractmethod
    def outputs(self) -> list[Output]:
        """The files of an export. The first is the entry: `load()` of it must find the others."""

    def parts(self) -> Iterable[Part]:
        """All that it holds besides tensors. What is listed here and absent from an export is reported as lost."""
        return [Part("graph", self.name)] if self.graph else []

    def notes(self) -> Mapping[str, object]:
        """Plain values that are no parts of their own: what a file's name, an object or a scalar tensor tells."""
        return {}

    @cached_property
    def plain_values(self) -> Mapping[str, object]:
        """What `ckpt.metadata` shows."""
        shown = (part for part in self.parts() if part.kind == "metadata" and part.is_shown)
        return {**self.notes(), **{part.name: part.value for part in shown}}

    def renamed(self, names: Mapping[str, str]) -> Self:
        """With tensors renamed, and whatever else refers to them. The caller keeps the names distinct."""
        return replace(
            self, tensors=tuple(replace(t, name=names[t.name]) if t.name in names else t for t in self.tensors)
        )

    def with_names_of(self, places: Mapping[str, Wanted]) -> Self:
        """With these tensors stored as the model wants them. The graph stays as it is."""
        return Contents.renamed(self, {name: place.name for name, place in places.items()})

    def with_values(self, tensors: Mapping[str, Tensor]) -> Self:
        """With the values of these tensors, which come from any format, under the names of these rows."""
        made = {name: self.as_own_tensor(name, tensor) for name, tensor in tensors.items()}
        return replace(self, tensors=(*(made.pop(tensor.name, tensor) for tensor in self.tensors), *made.values()))

    def with_slots(self, slots: Mapping[str, Tensor]) -> Self:
        """With these values for rows of optimizer state. A format that keeps it apart overrides this."""
        return self.with_values(slots)

    def as_own_tensor(self, name: str, tensor: Tensor) -> T_co:
        """Another checkpoint's tensor as one of ours. A format that subclasses `Tensor` overrides this."""
        return cast(T_co, Tensor(name=name, shape=tensor.shape, dtype=tensor.dtype, data=tensor.dense()))

    def without(self, names: Collection[str]) -> Self:
        return replace(self, tensors=tuple(tensor for tensor in self.tensors if tensor.name not in names))

    def without_graph(self) -> "Contents":
        """Asked only of contents with a graph. A format that can store tensors without one overrides this."""
        own = {tensor.name for tensor in self.tensors}
        rows = tuple(row for row in self.rows if row.name in own)
        return BareTensors(name=self.name, members=self.members, tensors=rows, damage=self.damage, salvage=self.salvage)

    def extracted(self, prefix: str, names: Collection[str]) -> Self:
        """With only these tensors, and with `prefix` taken off their names."""
        kept = self.without({tensor.name for tensor in self.tensors if tensor.name not in names})
        return kept.renamed({t.name: t.name.removeprefix(prefix) for t in kept.tensors}) if prefix else kept

    def salvaged(self) -> Self:
        """Without what is damaged."""
        return replace(self.without({tensor.name for tensor in self.tensors if not tensor.stored}), damage=())

    @cached_property
    def by_name(self) -> Mapping[str, Tensor]:
        return {row.name: row for row in self.rows}

    def tensor(self, name: str) -> Tensor:
        if not isinstance(name, str) or name not in self.by_name:
            raise OptionError(f"{self.name}: there is no tensor {name!r}. {suggestion(str(name), self.by_name)}")
        return self.by_name[name]


@dataclass(frozen=True, kw_only=True, eq=False)
class ReadOnlyContents(Contents[Tensor]):
    """Of a format that has no writer. Its tensors can still be edited, and converted."""

    def outputs(self) -> list[Output]:
        raise ExportError(f"{self.name}: this format is only read. Convert it, as by export('model.safetensors').")


@dataclass(frozen=True, kw_only=True, eq=False)
class BareTensors(ReadOnlyContents):
    """Tensors that were taken out of a graph, without which their format cannot hold them. They are of no format."""

    def outputs(self) -> list[Output]:
        raise ExportError(f"{self.name}: only its tensors are left. Convert them, as by export('model.safetensors').")


def open_salvage(contents: Contents) -> Salvage | None:
    """Its `salvage`, unless all that this lost has been filled in since."""
    lost, rows = contents.salvage.lost if contents.salvage else (), contents.by_name if contents.salvage else {}
    return None if lost and all(name in rows and rows[name].stored for name in lost) else contents.salvage


def unique_names(names: Iterable[str]) -> list[str]:
    """The names, with `#2`, `#3` and so on added to those that repeat."""
    wanted = list(names)
    taken, seen, result = set(wanted), dict[str, int](), []
    for name in wanted:
        unique = name
        if name in seen:
            while unique in taken:
                seen[name] += 1
                unique = f"{name}#{seen[name]}"
            taken.add(unique)
        seen.setdefault(name, 1)
        result.append(unique)
    return result
