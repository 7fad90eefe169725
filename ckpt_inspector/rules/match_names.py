"""`match-names`: to another model by a plan, or to the checkpoint's own graph by renaming alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any
from weakref import WeakKeyDictionary

from ..analysis.matching import Pair, match
from ..analysis.names import differ_in_prefix, is_kernel
from ..core.bulk import in_bulk
from ..core.capabilities import wanted_by
from ..core.contents import Contents, Wanted
from ..core.errors import FixRefusedError, OptionError
from ..core.findings import Fix
from ..core.options import Help
from ..core.plan import BASES
from ..core.rules import Edit, remedy
from ..core.shapes import fits
from ..core.text import counted, listed, suggestion
from ..fitting.model import Model, model_tensors
from ..fitting.planning import plan_for
from ..fitting.steps import as_fix, changes_of
from .rename import require_distinct, shortened

_MOST_EDITABLE = 500
_NOT_TRANSPOSED = (
    "The model may order the axes of {} otherwise. They fit as they are, and are not transposed: compare the outputs."
)

# Several checks ask for it, and for each target again.
_for_own_graph: WeakKeyDictionary[Contents, Fix | None] = WeakKeyDictionary()


@remedy(
    "match-names",
    "Match the names",
    "Gives stored tensors the names that the model wants, going by prefixes, scopes, counters, separators, synonyms "
    "and order, and checked by shape. For another model it also picks the part that holds it, and transposes, fuses "
    "and splits as the two frameworks demand. It is safe only where the names differ by a prefix, a wrapper or a "
    "known spelling.",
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
    part: Annotated[
        str | None, Help("The prefix of the tensors to use, such as `ema.`, where the file holds several models.")
    ] = None,
    heads: Annotated[
        int | None,
        Help(
            "The number of attention heads, to reorder q and k between Meta's and Transformers' Llama.",
            label="Attention heads",
        ),
    ] = None,
    strict: Annotated[
        bool, Help("Also drop the tensors that the model has no place for.", label="Drop what has no place")
    ] = False,
) -> Edit:
    if like is None:
        if part is not None or heads is not None or strict:
            raise OptionError("'part', 'heads' and 'strict' need a model, given as 'like'.")
        return _to_own_graph(contents, pairs or {})
    if heads is not None and heads < 1:
        raise OptionError(f"there cannot be {heads} attention heads.")
    plan = plan_for(contents, Model.of(contents, like), part=part, heads=heads, given=pairs)
    plan = replace(plan, keeps_unplaced=not strict)
    fix = as_fix(plan)
    steps = fix.steps if fix.id == match_names_fix.id else (fix,)
    if not plan.pairs or all(step.id in plan.preparations for step in steps):
        if plan.left:
            raise FixRefusedError(f"no stored tensor has the kind and shape of {listed(plan.left)}.")
        return Edit(contents)
    return Edit(contents, changes_of(plan), safety=fix.safety, steps=steps)


def propose(contents: Contents) -> Fix | None:
    """For the own graph, if it would rename anything. The weaker guesses are in its options, to be edited."""
    if contents not in _for_own_graph:
        _for_own_graph[contents] = _proposal(contents)
    return _for_own_graph[contents]


@in_bulk()
def _proposal(contents: Contents) -> Fix | None:
    places = wanted_by(contents) or ()
    pairs = _pairs(contents, places, {})
    renamed = [pair for pair in pairs if pair.stored != pair.wanted]
    if not renamed:
        return None
    kernels = _maybe_transposed(contents, pairs)
    if not kernels and _is_proven(contents, places, pairs):
        return match_names_fix.propose("", f"Changes the prefix of {counted(len(renamed), 'name')}.", "safe")
    guesses = {pair.stored: pair.wanted for pair in renamed if pair.basis != "name"}
    options: dict[str, Any] = {"pairs": guesses} if 0 < len(guesses) <= _MOST_EDITABLE else {}
    by_shape = sum(pair.basis == "shape" for pair in renamed)
    rest = f"; {by_shape:,} of them have only a shape, a likeness and an order to go by" if by_shape else ""
    note = f"Renames {counted(len(renamed), 'tensor')} by a guess{rest}."
    note += f" {_NOT_TRANSPOSED.format(listed(kernels))}" if kernels else ""
    return match_names_fix.propose("", note, "review", **options)


def _to_own_graph(contents: Contents, pairs: Mapping[str, str]) -> Edit:
    places = wanted_by(contents)
    if places is None and not pairs:
        raise FixRefusedError("there is no graph whose names to take. Give one, or a checkpoint, as 'like'.")
    by_name = {place.name: place for place in places or (Wanted(new, None) for new in pairs.values())}
    for old, new in pairs.items():
        contents.tensor(old)
        if new not in by_name:
            raise OptionError(f"the model has no parameter {new!r}. {suggestion(new, by_name)}")
    found = _pairs(contents, list(by_name.values()), pairs)
    renamed = [pair for pair in found if pair.stored != pair.wanted]
    paired = {pair.wanted for pair in found}
    unmatched = [name for name in by_name if name not in paired]
    if not renamed:
        if unmatched:
            raise FixRefusedError(f"no stored tensor has the kind and shape of {listed(unmatched)}.")
        return Edit(contents)
    require_distinct((tensor.name for tensor in contents.tensors), {pair.stored: pair.wanted for pair in renamed})
    kernels = _maybe_transposed(contents, found)
    is_safe = places is not None and not kernels and _is_proven(contents, places, found)
    fitted = contents.with_names_of({pair.stored: by_name[pair.wanted] for pair in found})
    ordered = sorted(renamed, key=lambda pair: list(BASES).index(pair.basis))
    changes = [f"Renamed {old} to {new} ({'certain' if is_safe else BASES[basis]})." for old, new, basis in ordered]
    changes = shortened(changes) + ([_NOT_TRANSPOSED.format(listed(kernels, 12))] if kernels else [])
    changes += [f"Found nothing for {listed(unmatched)}."] if unmatched else []
    return Edit(fitted, changes, safety="safe" if is_safe else "review")


def _pairs(contents: Contents, places: Sequence[Wanted], given: Mapping[str, str]) -> list[Pair]:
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


def _maybe_transposed(contents: Contents, pairs: Sequence[Pair]) -> list[str]:
    """The kernels whose names are those of a framework with another order of axes. A square one fits either way."""
    return [
        new for old, new, _ in pairs if len(contents.by_name[old].shape or ()) > 1 and is_kernel(old) != is_kernel(new)
    ]
