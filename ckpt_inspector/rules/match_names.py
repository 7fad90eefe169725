"""`match-names`."""

from collections.abc import Sequence
from typing import Annotated, Any
from weakref import WeakKeyDictionary

from ..analysis.matching import Pair, fits, match
from ..analysis.names import differ_in_prefix, is_kernel
from ..core.bulk import in_bulk
from ..core.capabilities import native_name, output_axis_of, wanted_by
from ..core.contents import Contents, Wanted
from ..core.errors import FixRefusedError, OptionError
from ..core.findings import Fix
from ..core.options import Help
from ..core.rules import Edit, remedy
from ..core.tensor import Tensor
from ..core.text import counted, listed, suggestion
from .rename import require_distinct, shortened

_MOST_EDITABLE = 500
_BASES = {  # the weakest first
    "shape": "a guess, by shape, likeness and order",
    "counter": "a guess, by the order of the counters",
    "name": "a guess, by name",
    "choice": "as given",
}
_NOT_TRANSPOSED = (
    "The model may order the axes of {} otherwise. They fit as they are, and are not transposed: compare the outputs."
)

# Several checks ask for it, and for each target again.
_for_own_graph: WeakKeyDictionary[Contents, Fix | None] = WeakKeyDictionary()


def model_tensors(contents: Contents) -> list[Tensor]:
    return [row for row in contents.rows if row.stored and row.role != "optimizer"]


def places_of(contents: Contents, model: Contents) -> Sequence[Wanted]:
    """What another checkpoint or graph wants to be given, under names as `contents` spells them."""
    stored = [Wanted(row.name, row.shape, row.collection) for row in model_tensors(model)]
    shapes = {place.name: place.shape for place in stored}
    places = stored if (wanted := wanted_by(model)) is None else wanted
    return [
        Wanted(native_name(contents, name), shapes.get(name, shape), collection) for name, shape, collection in places
    ]


def _pairs(contents: Contents, places: Sequence[Wanted], given: dict[str, str]) -> list[Pair]:
    stored = [(row.name, row.shape) for row in model_tensors(contents)]
    proposed = match(stored, [place[:2] for place in places])
    if given.items() <= {(pair.stored, pair.wanted) for pair in proposed}:
        return proposed  # so a guess that was left as it was is still marked as one
    taken = set(given.values())
    rest = match([item for item in stored if item[0] not in given], [p[:2] for p in places if p.name not in taken])
    return [*(Pair(old, new, "choice") for old, new in given.items()), *rest]


def _is_proven(contents: Contents, places: Sequence[Wanted], pairs: Sequence[Pair]) -> bool:
    """Whether this is the whole model under another prefix. Any other name may be that of another layer."""
    if not len(model_tensors(contents)) == len(pairs) == len(places):
        return False
    shapes = {place.name: place.shape for place in places}
    return differ_in_prefix([(pair.stored, pair.wanted) for pair in pairs]) and all(
        fits(contents.by_name[pair.stored].shape, shapes[pair.wanted]) for pair in pairs
    )


def _maybe_transposed(contents: Contents, like: Contents | None, pairs: Sequence[Pair]) -> list[str]:
    """The kernels that go to a framework which may order their axes otherwise. A square one fits either way."""
    is_other_order = like is not None and output_axis_of(like) != output_axis_of(contents)
    return [
        new
        for old, new, _ in pairs
        if len(contents.by_name[old].shape or ()) > 1 and (is_other_order or is_kernel(old) != is_kernel(new))
    ]


def summary(renamed: Sequence[Pair]) -> str:
    """Of pairs that are not proven."""
    by_shape = sum(pair.basis == "shape" for pair in renamed)
    rest = f"; {by_shape:,} of them have only a shape, a likeness and an order to go by" if by_shape else ""
    return f"Renames {counted(len(renamed), 'tensor')} by a guess{rest}."


def propose(contents: Contents, like: Contents | None = None, like_option: str = "") -> Fix | None:
    """The fix, if it would rename anything. The weaker guesses are in its options, to be edited."""
    if like:
        return _proposal(contents, like, like_option)
    if contents not in _for_own_graph:
        _for_own_graph[contents] = _proposal(contents, None, "")
    return _for_own_graph[contents]


@in_bulk()
def _proposal(contents: Contents, like: Contents | None, like_option: str) -> Fix | None:
    places = places_of(contents, like) if like else wanted_by(contents) or ()
    pairs = _pairs(contents, places, {})
    renamed = [pair for pair in pairs if pair.stored != pair.wanted]
    if not renamed:
        return None
    options: dict[str, Any] = {"like": like_option} if like else {}
    kernels = _maybe_transposed(contents, like, pairs)
    if not kernels and _is_proven(contents, places, pairs):
        return match_names_fix.propose("", f"Changes the prefix of {counted(len(renamed), 'name')}.", "safe", **options)
    guesses = {pair.stored: pair.wanted for pair in renamed if pair.basis != "name"}
    options |= {"pairs": guesses} if 0 < len(guesses) <= _MOST_EDITABLE else {}
    note = summary(renamed) + (f" {_NOT_TRANSPOSED.format(listed(kernels))}" if kernels else "")
    return match_names_fix.propose("", note, "review", **options)


@remedy(
    "match-names",
    "Match the names",
    "Renames stored tensors to the names that the model wants, going by prefixes, scopes, counters, separators, "
    "synonyms and order, and checked by shape. It is safe only where a prefix is added to every name, taken off or "
    "renumbered. No tensor is transposed.",
    "review",
    after=("rename",),
    topic="Names",
)
def match_names_fix(
    contents: Contents,
    *,
    like: Annotated[
        Contents | None,
        Help("The graph or checkpoint to fit; left out, the checkpoint's own graph.", label="Model to fit"),
    ] = None,
    pairs: Annotated[
        dict[str, str] | None,
        Help("Stored names with the names that they must get, to overrule a guess.", label="Own pairs"),
    ] = None,
) -> Edit:
    places = places_of(contents, like) if like else wanted_by(contents)
    if places is None and not pairs:
        raise FixRefusedError("there is no graph whose names to take. Give one, or a checkpoint, as 'like'.")
    by_name = {place.name: place for place in places or (Wanted(new, None) for new in (pairs or {}).values())}
    for old, new in (pairs or {}).items():
        contents.tensor(old)
        if new not in by_name:
            raise OptionError(f"the model has no parameter {new!r}. {suggestion(new, by_name)}")
    found = _pairs(contents, list(by_name.values()), pairs or {})
    renamed = [pair for pair in found if pair.stored != pair.wanted]
    paired = {pair.wanted for pair in found}
    unmatched = [name for name in by_name if name not in paired]
    if not renamed:
        if unmatched:
            raise FixRefusedError(f"no stored tensor has the kind and shape of {listed(unmatched)}.")
        return Edit(contents)
    new_names = {pair.stored: pair.wanted for pair in renamed}
    require_distinct((tensor.name for tensor in contents.tensors), new_names)
    kernels = _maybe_transposed(contents, like, found)
    is_safe = places is not None and not kernels and _is_proven(contents, places, found)
    if like:  # the checkpoint's own graph has to follow
        contents = contents.renamed(new_names)
    fitted = contents.with_names_of({pair.wanted if like else pair.stored: by_name[pair.wanted] for pair in found})
    ordered = sorted(renamed, key=lambda pair: list(_BASES).index(pair.basis))
    changes = [f"Renamed {old} to {new} ({'certain' if is_safe else _BASES[basis]})." for old, new, basis in ordered]
    changes = shortened(changes) + ([_NOT_TRANSPOSED.format(listed(kernels, 12))] if kernels else [])
    changes += [f"Found nothing for {listed(unmatched)}."] if unmatched else []
    return Edit(fitted, changes, safety="safe" if is_safe else "review")
