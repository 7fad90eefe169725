"""Finds what is lost between two contents by comparing them, so that no fix or format has to remember to say it."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ..core.capabilities import export_losses_of, ties_of
from ..core.contents import Contents
from ..core.losses import Loss, Part, PartKind
from ..core.rules import Edit
from ..core.tensor import Quantised, Tensor
from ..core.text import listed

_PART_WORDING: dict[PartKind, str] = {
    "metadata": "The metadata {}.",
    "object": "The objects {}.",
    "graph": "The graph in {}.",
    "file": "The files {}.",
}


@dataclass(frozen=True)
class AppliedEdit:
    before: Contents = field(repr=False)
    edit: Edit = field(repr=False)

    @cached_property
    def new_names(self) -> Mapping[str, str]:
        return successors(self.before, self.edit.contents)

    @cached_property
    def lost(self) -> tuple[Loss, ...]:
        """What the fix told of, and whatever else is gone."""
        before, after, names = self.before, self.edit.contents, self.new_names
        absent = (name for name in _held(before) if name not in names and name not in self.edit.carried)
        gone = Loss("tensor", "The tensors {}.", absent)
        return tuple(_added(self.edit.losses, [gone, *_lost_around_tensors(before, after, names)]))


def lost_by_conversion(source: Contents, result: Contents, title: str) -> list[Loss]:
    """`title` is that of the new format."""
    names = successors(source, result)
    pairs = [(source.by_name[old], result.by_name[new]) for old, new in names.items()]

    def where(differs: Callable[[Tensor, Tensor], object]) -> list[str]:
        return [old.name for old, new in pairs if differs(old, new)]

    found = [
        *_left_out(source, names, f"The tensors {{}}, of types that {title} lacks."),
        Loss("storage", "The sparse storage of {}, which are now dense.", where(lambda a, b: a.stype != b.stype)),
        Loss(
            "storage",
            "The quantisation of {}, which are now float32.",
            where(lambda a, b: isinstance(a.data, Quantised) and a.dtype != b.dtype),
        ),
        Loss("shape", "The shapes of {}, which the format cannot hold.", where(lambda a, b: a.shape != b.shape)),
        Loss("collection", "The collections of {}.", where(lambda a, b: a.collection and not b.collection)),
        *_lost_around_tensors(source, result, names),
    ]
    return _added(export_losses_of(result), found)


def lost_by_translation(source: Contents, carried: Collection[str], told: Sequence[Loss]) -> list[Loss]:
    """A translation keeps the graph, and the tensors in `carried`."""
    parts = [part for part in source.parts() if part.kind != "graph"]
    unused = _left_out(source, carried, "The tensors {}, which the translated graph does not use.")
    return _added(told, [*unused, *_as_losses(parts)])


def lost_by_writing(contents: Contents, written: Collection[str], told: Sequence[Loss]) -> list[Loss]:
    """Of an export in the same format, whose files are `written`."""
    files = [name for name in contents.members if name not in written and name not in contents.superseded]
    wording = "The files {}, which were read and are not written under these names."
    return _added([*told, *export_losses_of(contents)], [Loss("file", wording, files)])


def lost_on_reopening(written: Contents, reopened: Contents, told: Sequence[Loss]) -> list[Loss]:
    """The last word: what was meant to be written, against what the files turn out to hold."""
    return _added(told, list(_lost_around_tensors(written, reopened, {name: name for name in reopened.by_name})))


def former_names(history: Sequence[AppliedEdit], losses: Sequence[Loss]) -> list[str]:
    """A sentence that leads from the names in `losses` back to the source's, where a fix has renamed those."""
    mentioned, pairs = {name for loss in losses for name in loss.names}, dict[str, str]()
    source_names: dict[str, str] = {}
    for applied in history if mentioned else ():
        # A loss names what a fix dropped as it was then called, and another tensor may have moved up to that name.
        mentioned -= applied.before.by_name.keys() - applied.new_names.keys() - pairs.keys()
        source_names = {new: source_names.get(old, old) for old, new in applied.new_names.items()}
        pairs |= {new: old for new, old in source_names.items() if new != old and new in mentioned}
    said = listed((f"{new} was {old}" for new, old in pairs.items()), len(pairs))
    return [f"Of the names under the losses, {said} in the source."] if pairs else []


def successors(before: Contents, after: Contents) -> dict[str, str]:
    """The new name of each tensor that is still there: the one with its bytes, else its name, else its form."""
    old, new = _held(before), _held(after)
    names = {name: name for name, tensor in old.items() if name in new and new[name].data is tensor.data}
    keys: Sequence[Callable[[Tensor], Hashable]] = (
        lambda tensor: id(tensor.data),
        lambda tensor: tensor.name,
        lambda tensor: (tensor.shape, tensor.dtype),
    )
    for key in keys:
        taken, waiting = set(names.values()), defaultdict[Hashable, deque[str]](deque)
        for name, tensor in new.items():
            if name not in taken:
                waiting[key(tensor)].append(name)
        for name, tensor in old.items():
            if name not in names and (candidates := waiting.get(key(tensor))):
                names[name] = candidates.popleft()
    return {name: names[name] for name in old if name in names}


def _held(contents: Contents) -> dict[str, Tensor]:
    """What the files hold, whether we can read it or not. That leaves out the rows that only a graph names."""
    listed = {tensor.name for tensor in contents.tensors}
    return {row.name: row for row in contents.rows if row.stored or row.name in listed}


def _left_out(source: Contents, carried: Collection[str], wording: str) -> list[Loss]:
    gone = [tensor for name, tensor in _held(source).items() if name not in carried]
    unread = dict.fromkeys(row.name for row in (*source.missing, *gone) if not row.stored and row.name not in carried)
    own = {tensor.name for tensor in source.tensors}
    beside = [tensor for tensor in gone if tensor.name not in own]
    return [
        Loss("tensor", "The tensors {}, whose values are absent or were not read.", unread),
        Loss("tensor", wording, (tensor.name for tensor in gone if tensor.stored and tensor.name in own)),
        Loss("tensor", "The optimizer state {}.", (t.name for t in beside if t.role == "optimizer")),
        Loss(
            "tensor",
            "The tensors {}, which are not the model's state.",
            (t.name for t in beside if t.role != "optimizer"),
        ),
    ]


def _lost_around_tensors(before: Contents, after: Contents, names: Mapping[str, str]) -> Iterator[Loss]:
    group_of = {name: number for number, group in enumerate(ties_of(after)) for name in group}
    untied = []
    for group in ties_of(before):
        kept = [name for name in group if name in names]
        if len({group_of.get(names[name], name) for name in kept}) > 1:
            untied += kept
    yield Loss("tie", "The shared storage of {}, which are now copies.", untied)
    absent = _absent_parts(list(before.parts()), list(after.parts()))
    # What one format keeps inside an object, another may have as a row.
    yield from _as_losses([p for p in absent if p.kind != "object" or p.name in names or p.name not in after.by_name])


def _absent_parts(before: Sequence[Part], after: Sequence[Part]) -> list[Part]:
    old, new = set(before), set(after)
    # A part with a new name is the same if it has the same value. A graph that is written to another file has none.
    renamed = Counter(_essence(part) for part in after if part not in old)
    absent = []
    for part in (part for part in before if part not in new):
        if renamed[_essence(part)] and (part.value is not None or part.kind == "graph"):
            renamed[_essence(part)] -= 1
        else:
            absent.append(part)
    return absent


def _essence(part: Part) -> Hashable:
    return part.kind, None if part.kind == "graph" else repr(part.value)


def _as_losses(parts: Sequence[Part]) -> list[Loss]:
    return [Loss(kind, text, (p.name for p in parts if p.kind == kind)) for kind, text in _PART_WORDING.items()]


def _added(told: Sequence[Loss], found: Sequence[Loss]) -> list[Loss]:
    """The losses that were `told`, and of those `found` the names that they leave out."""
    named = {(loss.kind, name) for loss in told for name in loss.names}
    rest = (Loss(loss.kind, loss.wording, (n for n in loss.names if (loss.kind, n) not in named)) for loss in found)
    return [*told, *(loss for loss in rest if loss.names)]
