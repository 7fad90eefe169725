"""`match-names`."""

from collections.abc import Sequence
from typing import Any

from ..analysis.matching import Pair, match
from ..core.contents import Contents, Wanted
from ..core.errors import FixRefusedError, OptionError
from ..core.findings import Fix
from ..core.options import Option
from ..core.rules import Edit, Remedy
from ..core.tensor import Tensor
from ..core.text import counted, listed, suggestion
from .rename import require_distinct, shortened

_MOST_EDITABLE = 500


def model_tensors(contents: Contents[Any]) -> list[Tensor]:
    return [row for row in contents.rows if row.stored and row.role != "optimizer"]


def places_of(contents: Contents[Any], model: Contents[Any]) -> Sequence[Wanted]:
    """What another checkpoint or graph wants to be given, under names as `contents` spells them."""
    stored = [Wanted(row.name, row.shape, row.collection) for row in model_tensors(model)]
    shapes = {place.name: place.shape for place in stored}
    places = stored if model.wanted is None else model.wanted
    return [Wanted(contents.spelled(name), shapes.get(name, shape), collection) for name, shape, collection in places]


def _pairs(contents: Contents[Any], places: Sequence[Wanted], given: dict[str, str]) -> list[Pair]:
    stored = [(row.name, row.shape) for row in model_tensors(contents)]
    proposed = match(stored, [place[:2] for place in places])
    if given.items() <= {(pair.stored, pair.wanted) for pair in proposed}:
        return proposed  # so a guess that was left as it was is still marked as one
    taken = set(given.values())
    rest = match([item for item in stored if item[0] not in given], [p[:2] for p in places if p.name not in taken])
    return [*(Pair(old, new, certain=True) for old, new in given.items()), *rest]


def summary(renamed: Sequence[Pair]) -> str:
    guessed = sum(not pair.certain for pair in renamed)
    return f"Renames {counted(len(renamed), 'tensor')}" + (f"; {guessed:,} of them by a guess." if guessed else ".")


def propose(contents: Contents[Any], like: Contents[Any] | None = None, like_path: str = "") -> Fix | None:
    """The fix, if it would rename anything. It is safe only when no pair is a guess; guesses are there to edit."""
    places = places_of(contents, like) if like else contents.wanted or ()
    renamed = [pair for pair in _pairs(contents, places, {}) if pair.stored != pair.wanted]
    if not renamed:
        return None
    guesses = {pair.stored: pair.wanted for pair in renamed if not pair.certain}
    options: dict[str, Any] = {"like": like_path} if like else {}
    options |= {"pairs": guesses} if 0 < len(guesses) <= _MOST_EDITABLE else {}
    return MATCH_NAMES.propose("", summary(renamed), "review" if guesses else "safe", **options)


def _match_names(
    contents: Contents[Any], like: Contents[Any] | None, pairs: dict[str, str] | None
) -> Edit[Contents[Any]]:
    places = places_of(contents, like) if like else contents.wanted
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
    if like:  # the checkpoint's own graph has to follow
        contents = contents.renamed(new_names)
    fitted = contents.fitted({pair.wanted if like else pair.stored: by_name[pair.wanted] for pair in found})
    ordered = sorted(renamed, key=lambda pair: pair.certain)
    changes = shortened(
        [f"Renamed {p.stored} to {p.wanted} ({'certain' if p.certain else 'a guess'})." for p in ordered]
    )
    return Edit(fitted, changes + [f"Found nothing for {listed(unmatched)}."] * bool(unmatched))


MATCH_NAMES = Remedy(
    "match-names",
    "Match the names",
    "Renames stored tensors to the names that the model wants, going by prefixes, scopes, counters, separators, "
    "synonyms and order, and checked by shape.",
    "review",
    _match_names,
    (
        Option("like", "checkpoint", "The graph or checkpoint to fit; left out, the checkpoint's own graph."),
        Option("pairs", "mapping", "Stored names with the names that they must get, to overrule a guess."),
    ),
)
CHECKS = ()
REMEDIES = (MATCH_NAMES,)
