"""Names that differ from those of the model to be loaded, and `match-names`."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..analysis.matching import Pair, fits, match
from ..core.contents import Contents, Wanted
from ..core.errors import FixRefusedError, OptionError
from ..core.findings import Finding, Fix
from ..core.options import Option
from ..core.rules import Check, Edit, Question, Remedy
from ..core.tensor import Tensor
from ..core.text import counted, listed, suggestion
from .rename import require_distinct, shortened


def _model_tensors(contents: Contents[Any]) -> list[Tensor]:
    return [row for row in contents.rows if row.stored and row.role != "optimizer"]


def places_of(contents: Contents[Any], model: Contents[Any]) -> Sequence[Wanted]:
    """What another checkpoint or graph wants to be given, under names as `contents` spells them."""
    stored = [Wanted(row.name, row.shape, row.collection) for row in _model_tensors(model)]
    shapes = {place.name: place.shape for place in stored}
    places = stored if model.wanted is None else model.wanted
    return [Wanted(contents.spelled(name), shapes.get(name, shape), collection) for name, shape, collection in places]


def _pairs(contents: Contents[Any], places: Sequence[Wanted], given: dict[str, str]) -> list[Pair]:
    taken = set(given.values())
    stored = [(t.name, t.shape) for t in _model_tensors(contents) if t.name not in given]
    free = [(place.name, place.shape) for place in places if place.name not in taken]
    return [*(Pair(old, new, certain=True) for old, new in given.items()), *match(stored, free)]


def propose(contents: Contents[Any], like: Contents[Any] | None = None, like_path: str = "") -> Fix | None:
    """The fix, if it would rename anything. It is safe only when no pair is a guess."""
    places = places_of(contents, like) if like else contents.wanted or ()
    renamed = [pair for pair in _pairs(contents, places, {}) if pair.stored != pair.wanted]
    if not renamed:
        return None
    guessed = sum(not pair.certain for pair in renamed)
    note = f"Renames {counted(len(renamed), 'tensor')}" + (f"; {guessed:,} of them by a guess." if guessed else ".")
    return MATCH_NAMES.propose("", note, "review" if guessed else "safe", **({"like": like_path} if like else {}))


def _match_names(
    contents: Contents[Any], like: Contents[Any] | None, pairs: dict[str, str] | None
) -> Edit[Contents[Any]]:
    places = places_of(contents, like) if like else contents.wanted
    if places is None:
        raise FixRefusedError("there is no graph whose names to take. Give one, or a checkpoint, as 'like'.")
    by_name = {place.name: place for place in places}
    for old, new in (pairs or {}).items():
        contents.tensor(old)
        if new not in by_name:
            raise OptionError(f"the model has no parameter {new!r}. {suggestion(new, by_name)}")
    found = _pairs(contents, places, pairs or {})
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
    changes = shortened([f"Renamed {p.stored} to {p.wanted}{'' if p.certain else ' (a guess)'}." for p in renamed])
    return Edit(fitted, changes + [f"Found nothing for {listed(unmatched)}."] * bool(unmatched))


def _detect(contents: Contents[Any], question: Question) -> Iterator[Finding]:
    like = question.like
    if like is None:
        return
    places = {place.name: place for place in places_of(contents, like)}
    stored = {t.name: t.shape for t in _model_tensors(contents)}
    missing = [name for name in places if name not in stored]
    unexpected = [name for name in stored if name not in places]
    misshapen = [name for name, shape in stored.items() if name in places and not fits(shape, places[name].shape)]
    parts = [
        *[f"missing {listed(missing)}"] * bool(missing),
        *[f"unexpected {listed(unexpected)}"] * bool(unexpected),
        *[listed(f"{n} is {stored[n]}, not {places[n].shape}" for n in misshapen)] * bool(misshapen),
    ]
    if parts:
        fix = propose(contents, like, question.like_path) if missing and unexpected else None
        yield Finding(
            "unlike-model",
            "error" if missing or misshapen else "warning",
            f"{contents.name} does not fit {like.name}: {'; '.join(parts)}.",
            (*missing, *unexpected, *misshapen),
            (fix,) if fix else (),
        )


MATCH_NAMES = Remedy(
    "match-names",
    "Match the names",
    "Renames stored tensors to the names that the model wants, going by prefix, counters, kind, shape and order.",
    "review",
    _match_names,
    (
        Option("like", "checkpoint", "The graph or checkpoint to fit; left out, the checkpoint's own graph."),
        Option("pairs", "mapping", "Stored names with the names that they must get, to overrule a guess."),
    ),
)
CHECKS = (Check("unlike-model", "Names or shapes differ from those of the model given as `like`.", _detect),)
REMEDIES = (MATCH_NAMES,)
