"""The orders in which MXNet numbers parameters, and which of them the keys of a .states file follow."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Literal

from ....core.tensor import Shape, Tensor
from .model import Key, States, slots

# By argument order; by sorted name; by the order of collect_params(); or in some way that no edit of ours changes.
Scheme = Literal["module", "sorted", "collected", "fixed"]

MOST_DEVICES = 16


@dataclass(frozen=True)
class Parameters:
    """What a checkpoint says of its parameters, statistics included."""

    rows: Mapping[str, Tensor]
    in_file: Sequence[str]
    in_graph: Sequence[str]  # in MXNet's argument order

    @property
    def names(self) -> Sequence[str]:
        return self.in_graph or self.in_file

    @property
    def trainable(self) -> list[str]:
        return [name for name in self.names if self.rows[name].role == "weight"]

    @property
    def collected(self) -> Sequence[str]:
        """The order of `collect_params()`: SymbolBlock's if there is a graph, and otherwise the file's."""
        return sorted(self.in_graph, key=lambda name: self.rows[name].role != "weight") or self.in_file

    @property
    def are_structural(self) -> bool:
        """Whether the file's names are those of `save_parameters`, which a Trainer before 2.0 does not go by."""
        return any("." in name and not self.rows[name].collection for name in self.in_file)


@dataclass(frozen=True)
class Numbering:
    """`names` also has the indices that have no state. With no `scheme` it has only what shapes alone prove.

    The `inferred` indices rest on an assumed order. It `has_rival` if another that a Trainer may follow fits as well.
    """

    scheme: Scheme | None
    names: Mapping[int, str] = field(default_factory=dict)
    inferred: frozenset[int] = frozenset()
    has_rival: bool = False

    @classmethod
    def of(cls, scheme: Scheme, order: Sequence[str], devices: int = 1) -> "Numbering":
        return cls(scheme, dict(enumerate(name for name in order for _ in range(devices))))

    def parameter(self, key: Key) -> str | None:
        return key if isinstance(key, str) else self.names.get(key)


def find_numbering(states: States, parameters: Parameters) -> Numbering:
    optimizer = states.optimizer
    if optimizer and optimizer.names:
        by_index = list(dict.fromkeys(name for _, name in sorted(optimizer.names.items())))
        return Numbering("module" if by_index == parameters.trainable else "fixed", optimizer.names)
    shapes = {key: _shape(tree) for key, tree in states.trees.items() if isinstance(key, int)}
    if not shapes:
        return Numbering(None)
    numbering, proven = _likeliest(states, shapes, parameters), _by_shape(shapes, parameters).names
    inferred = frozenset(index for index, name in numbering.names.items() if proven.get(index) != name)
    # A Trainer sorts a dictionary of parameters, but takes a list as it comes.
    lists = (parameters.in_file, parameters.in_graph, parameters.trainable) if numbering.scheme == "sorted" else ()
    has_rival = any(
        any(rival.names.get(index) != numbering.names.get(index) for index in shapes)
        for rival in (Numbering.of("fixed", order) for order in lists)
        if not _score(rival, shapes, parameters)[1]
    )
    return replace(numbering, inferred=inferred, has_rival=has_rival)


def _likeliest(states: States, shapes: Mapping[int, Shape | None], parameters: Parameters) -> Numbering:
    optimizer = states.optimizer
    if optimizer and (1, 6) <= optimizer.version < (2,) and parameters.are_structural and not parameters.in_graph:
        return _by_unseen_names(shapes, parameters)
    # If every shape belongs to some parameter, a misfit means a wrong order and not a parameter of another size.
    known = {row.shape for row in parameters.rows.values()}
    may_misfit = any(shape not in known for shape in shapes.values() if shape is not None)
    scored = [(_score(candidate, shapes, parameters), candidate) for candidate in _candidates(states, parameters)]
    (fits, misfits), best = max(scored, key=lambda pair: (pair[0][0], -pair[0][1]))
    is_credible = best.names and (not misfits or (may_misfit and fits >= misfits))
    return best if is_credible else _by_shape(shapes, parameters)


def _shape(tree: object) -> Shape | None:
    return next((array.shape for array in slots(tree).values()), None)


def _candidates(states: States, parameters: Parameters) -> Iterator[Numbering]:
    """The likeliest first: Module pickles no optimizer unless it names the parameters, and a Trainer always does."""
    optimizer = states.optimizer
    if optimizer is None:
        indices = [key for key in states.trees if isinstance(key, int)]
        for devices in range(1, MOST_DEVICES + 1):
            if set(Counter(index // devices for index in indices).values()) == {devices}:
                yield Numbering.of("module", parameters.trainable, devices)
    if optimizer is None or optimizer.version >= (1, 6):
        yield Numbering.of("sorted", sorted(parameters.names))
        if optimizer is None or optimizer.version >= (2,) or not parameters.are_structural:
            yield Numbering.of("sorted", sorted(parameters.in_file))
    if optimizer is None or optimizer.version < (1, 6):
        for order in (parameters.in_file, parameters.collected, parameters.in_graph):
            yield Numbering.of("collected", order)


def _score(numbering: Numbering, shapes: Mapping[int, Shape | None], parameters: Parameters) -> tuple[int, int]:
    """How many keys land on a weight of their own shape, and how many cannot be right."""
    fits = misfits = 0
    for index, shape in shapes.items():
        row = parameters.rows[numbering.names[index]] if index in numbering.names else None
        if row is None or row.role != "weight":
            misfits += 1
        elif shape is not None and row.shape is not None:
            fits += shape == row.shape
            misfits += shape != row.shape
    return fits, misfits


def _by_unseen_names(shapes: Mapping[int, Shape | None], parameters: Parameters) -> Numbering:
    """The Trainer sorted names such as dense0_bias that no file has. Keep what all orders that could match say."""
    blocks = groupby(parameters.in_file, lambda name: name.rpartition(".")[0])
    orders = (sorted(parameters.in_file), [name for _, block in blocks for name in sorted(block)])
    candidates = [Numbering.of("fixed", order) for order in orders]
    fitting = [candidate.names for candidate in candidates if not _score(candidate, shapes, parameters)[1]]
    agreed = {index: name for index, name in fitting[0].items() if fitting[-1][index] == name} if fitting else {}
    return Numbering("fixed", agreed or _by_shape(shapes, parameters).names)


def _by_shape(shapes: Mapping[int, Shape | None], parameters: Parameters) -> Numbering:
    """Only the keys whose shape no other key has, and just one weight."""
    owners: dict[Shape | None, list[str]] = {}
    for name in parameters.in_file:
        if parameters.rows[name].role == "weight":
            owners.setdefault(parameters.rows[name].shape, []).append(name)
    counts = Counter(shapes.values())
    alone = {index: shape for index, shape in shapes.items() if shape and counts[shape] == 1}
    return Numbering(None, {i: owners[shape][0] for i, shape in alone.items() if len(owners.get(shape, ())) == 1})
