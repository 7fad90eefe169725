"""How a checkpoint's tensors become those of a model. `fitting/` makes a plan, and turns it into recipe steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, permutations
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

from .errors import OptionError
from .frames import frame
from .safety import Safety
from .shapes import fits, format_shape
from .tensor import PartialShape, Shape
from .text import counted, listed, suggestion

if TYPE_CHECKING:
    import pandas as pd

Status = Literal["guess", "left", "dropped", "chosen", "certain"]  # what needs a look comes first
Basis = Literal["same", "prefix", "spelling", "name", "counter", "shape", "choice"]

BASES: Mapping[Basis, str] = {  # the weakest first
    "shape": "a guess, by shape, likeness and order",
    "counter": "a guess, by the order of the counters",
    "name": "a guess, by name",
    "choice": "as given",
    "spelling": "certain: another spelling of the name",
    "prefix": "certain: the whole model under another prefix",
    "same": "certain: the same name",
}
_MOST_ORDERS = 720  # of six axes


class Move(NamedTuple):
    """A tensor is reshaped to `view`, transposed to `axes`, and reshaped to `shape`. None leaves a stage out."""

    axes: tuple[int, ...] | None = None
    view: Shape | None = None
    shape: Shape | None = None

    def of(self, shape: Shape) -> Shape:
        seen = shape if self.view is None else self.view
        moved = seen if self.axes is None else tuple(seen[axis] for axis in self.axes)
        return moved if self.shape is None else self.shape

    def __str__(self) -> str:
        stages = ("reshape to", self.view), ("transpose", self.axes), ("reshape to", self.shape)
        return ", ".join(f"{verb} {list(sizes)}" for verb, sizes in stages if sizes is not None)


class Share(NamedTuple):
    """Part `number`, from 0, of a tensor that is split into `sizes`."""

    number: int
    sizes: tuple[int, ...]


class Pair(NamedTuple):
    """One tensor of the model, and what it is made of.

    Each source is moved. Then several are concatenated along `axis`, or one is split along it to give a `share`.
    `doubt` is what the transformation assumes.
    """

    sources: tuple[str, ...]
    wanted: str
    basis: Basis
    move: Move | None = None
    axis: int = 0
    share: Share | None = None
    doubt: str = ""

    @property
    def transformation(self) -> str:
        """Empty where the values stay as they are."""
        stages = [str(self.move)] if self.move else []
        if len(self.sources) > 1:
            stages.append(f"concatenate along axis {self.axis}")
        if self.share:
            stages.append(f"part {self.share.number + 1} of {len(self.share.sizes)} along axis {self.axis}")
        return ", ".join(stages)

    @property
    def rests_on(self) -> str:
        return BASES[self.basis] + (f"; {self.doubt}" if self.doubt else "")

    @property
    def is_certain(self) -> bool:
        return self.basis in ("same", "prefix", "spelling") and not self.doubt


class Row(NamedTuple):
    """A line of a plan's table: a pair, a stored tensor that is dropped, or one of the model's that is left."""

    status: Status
    sources: tuple[str, ...]
    source_shapes: tuple[Shape | None, ...]
    transformation: str
    wanted: str | None
    shape: PartialShape | None
    rests_on: str


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Plan:
    """Each stored tensor is a source or `dropped`, and each of the model's is paired or `left` as the model has it."""

    stored: Mapping[str, Shape | None]
    wanted: Mapping[str, PartialShape | None]
    pairs: Sequence[Pair]
    reasons_to_drop: Mapping[str, str] = field(default_factory=dict)
    reasons_to_leave: Mapping[str, str] = field(default_factory=dict)
    usual_moves: Mapping[str, Move] = field(default_factory=dict)  # of stored tensors, for pairs that are edited
    to_copy: frozenset[str] = frozenset()  # the model's tensors to take from its file, if they are left
    part: str = ""  # the prefix under which the sources were looked for
    other_parts: tuple[str, ...] = ()  # those under which the model is found too
    caveats: tuple[str, ...] = ()  # what is not carried, in sentences
    like: Any = ""  # what opens the model's file, as the option of a fix
    collections: Mapping[str, str] = field(default_factory=dict)  # of the model's tensors, where the format has such
    preparations: tuple[str, ...] = ()  # the format's own fixes, to come first
    keeps_unplaced: bool = False  # what is `dropped` stays under its name, unless it is outside the part
    has_graph: bool = False
    is_leaving: bool = False  # the model is of another format, so it has no use for the graph
    is_bound: bool = False  # to a saved object that knows the tensors by name, so they have to be taken out of it
    holds_more: bool = False  # than `stored`, such as an optimizer's state or an epoch

    @cached_property
    def dropped(self) -> Mapping[str, str]:
        """With the reason for each."""
        used = {name for pair in self.pairs for name in pair.sources}
        reasons = self.reasons_to_drop
        return {name: reasons.get(name, "the model has no place for it") for name in self.stored if name not in used}

    @cached_property
    def left(self) -> Mapping[str, str]:
        """With the reason for each."""
        made, reasons = {pair.wanted for pair in self.pairs}, self.reasons_to_leave
        return {name: reasons.get(name, "nothing stored fits it") for name in self.wanted if name not in made}

    @property
    def copied(self) -> list[str]:
        return [name for name in self.left if name in self.to_copy]

    @property
    def safety(self) -> Safety:
        if (self.dropped and not self.keeps_unplaced) or self.is_bound:
            return "lossy"
        is_proven = not (self.dropped or self.left or self.caveats) and all(pair.is_certain for pair in self.pairs)
        return "safe" if is_proven else "review"

    @property
    def summary(self) -> str:
        """What the plan does and assumes, in sentences."""
        renamed = [pair for pair in self.pairs if pair.sources != (pair.wanted,)]
        guesses = sum(pair.basis in ("name", "counter", "shape") for pair in renamed)
        by_shape = sum(pair.basis == "shape" for pair in renamed)
        said = []
        if self.other_parts:
            said.append(f"Takes {self.part or 'the model'} whole, and nothing of {listed(self.other_parts)}")
        if renamed:
            share = "" if not guesses else " by a guess" if guesses == len(renamed) else f", {guesses:,} by a guess"
            weak = f"; {by_shape:,} of them have only a shape, a likeness and an order to go by" if by_shape else ""
            said.append(f"Renames {counted(len(renamed), 'tensor')}{share}{weak}")
        if moved := [pair.wanted for pair in self.pairs if pair.move or pair.share or len(pair.sources) > 1]:
            said.append(f"Rearranges the values of {listed(moved)}")
        doubts: dict[str, list[str]] = {}
        for pair in self.pairs:
            if pair.doubt:
                doubts.setdefault(pair.doubt, []).append(pair.wanted)
        said += [f"Check {listed(names, 3)}: {doubt}" for doubt, names in doubts.items()]
        if self.dropped:
            said.append(f"{'Has no place for' if self.keeps_unplaced else 'Drops'} {listed(self.dropped)}")
        if copied := self.copied:
            said.append(f"Leaves {listed(copied)} as the model has them, by copying them from it: train those anew")
        if absent := [name for name in self.left if name not in self.to_copy and not is_counter(name)]:
            said.append(f"Has nothing for {listed(absent)}: a lenient load leaves them as the model has them")
        return " ".join([*(f"{sentence.removesuffix('.')}." for sentence in said), *self.caveats])

    def rows(self) -> list[Row]:
        """By status, with the weakest guesses first."""
        ranks = {basis: rank for rank, basis in enumerate(BASES)}
        rows = [
            Row(
                "certain" if pair.is_certain else "chosen" if pair.basis == "choice" and not pair.doubt else "guess",
                pair.sources,
                tuple(self.stored[name] for name in pair.sources),
                pair.transformation,
                pair.wanted,
                self.wanted[pair.wanted],
                pair.rests_on,
            )
            for pair in sorted(self.pairs, key=lambda pair: (not pair.doubt, ranks[pair.basis]))
        ]
        rows += (Row("left", (), (), "", name, self.wanted[name], why) for name, why in self.left.items())
        rows += (
            Row("dropped", (name,), (self.stored[name],), "", None, None, why) for name, why in self.dropped.items()
        )
        order = get_args(Status)
        return sorted(rows, key=lambda row: order.index(row.status))

    def table(self) -> "pd.DataFrame":
        return frame(self.rows(), Row._fields)

    def with_pair(self, wanted: str, sources: Sequence[str] | str, axes: Sequence[int] | None = None) -> "Plan":
        """With `wanted` made of these tensors, which other pairs give up. With none, it is left as the model has it.

        Several are concatenated. Without `axes`, they are transposed as was first planned, or as the shapes demand.
        """
        names = (sources,) if isinstance(sources, str) else tuple(sources)
        if wanted not in self.wanted:
            raise OptionError(f"the model has no parameter {wanted!r}. {suggestion(wanted, self.wanted)}")
        for name in names:
            if name not in self.stored:
                raise OptionError(f"there is no tensor {name!r}. {suggestion(name, self.stored)}")
        if len(set(names)) < len(names):
            raise OptionError(f"{wanted} cannot be made of the same tensor twice.")
        old = next((pair for pair in self.pairs if pair.wanted == wanted), None)
        if old and old.sources == names and axes is None:
            return self
        taken = {*names, *(old.sources if old else ())}  # so the shares of one tensor go together
        pairs = [pair for pair in self.pairs if taken.isdisjoint(pair.sources)]
        if names:
            order = {name: position for position, name in enumerate(self.wanted)}
            pairs = sorted([*pairs, self._chosen(wanted, names, axes)], key=lambda pair: order[pair.wanted])
        return replace(self, pairs=pairs)

    def _chosen(self, wanted: str, names: tuple[str, ...], axes: Sequence[int] | None) -> Pair:
        shapes, goal = [self.stored[name] or () for name in names], self.wanted[wanted]
        rank = len(shapes[0])
        if axes and sorted(axes) != list(range(rank)):
            raise OptionError(f"{list(axes)} is no order of the {rank} axes of {names[0]}.")
        # A square kernel fits either way, so it keeps the move that the plan had for it.
        planned = [self.usual_moves[names[0]]] if names[0] in self.usual_moves else []
        orders = [tuple(axes or range(rank))] if axes is not None else islice(permutations(range(rank)), _MOST_ORDERS)
        moves = [None if order == tuple(range(rank)) else Move(order) for order in orders]
        if axes is None:
            moves = [*planned, *moves]
        for move in moves if all(len(shape) == rank for shape in shapes) else ():
            moved = [move.of(shape) if move else shape for shape in shapes]
            for axis in range(rank) if len(names) > 1 else (0,):
                if (whole := joined(moved, axis)) is not None and fits(whole, goal):
                    return Pair(names, wanted, "choice", move, axis)
        given = listed(f"{name} {format_shape(shape)}" for name, shape in zip(names, shapes, strict=True))
        raise OptionError(f"{wanted} is {format_shape(goal)}, which cannot be made of {given} in this way.")

    def __repr__(self) -> str:
        return f"<Plan of {counted(len(self.pairs), 'pair')}, {self.safety}. {self.summary}>"


def joined(shapes: Sequence[Shape], axis: int) -> Shape | None:
    """The shape of their concatenation, if there is one."""
    first = shapes[0]
    if len(shapes) == 1:
        return first
    if len({(len(shape), shape[:axis], shape[axis + 1 :]) for shape in shapes}) > 1 or axis >= len(first):
        return None
    return (*first[:axis], sum(shape[axis] for shape in shapes), *first[axis + 1 :])


def is_counter(name: str) -> bool:
    """PyTorch's count of a batch norm's batches. No output depends on it, and a plain dict loads without it."""
    return name.endswith("num_batches_tracked")
