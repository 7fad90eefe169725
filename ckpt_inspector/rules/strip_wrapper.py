"""Prefixes that a wrapper around the model left on every name, and `strip-wrapper`."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ..core.bulk import in_bulk
from ..core.contents import Contents
from ..core.dtypes import is_float
from ..core.findings import Finding, Fix, Safety
from ..core.rules import Edit, Question, check, remedy
from ..core.text import counted, listed
from ..fitting.model import places_of
from .rename import require_distinct

ALWAYS_WRAPPERS = re.compile(r"(?<![^.])(?:_orig_mod|_fsdp_wrapped_module|_checkpoint_wrapped_module)\.")
_MODULE = re.compile(r"(?<![^.])module\.")
_POSITION = re.compile(r"(?<![^.])\d+\.")


class Unwrapped(NamedTuple):
    """The new names, and those of them whose `module` may be a real layer's name."""

    names: dict[str, str]
    doubtful: list[str]

    @property
    def safety(self) -> Safety:
        return "review" if self.doubtful else "safe"

    def fix(self) -> Fix:
        note = f"A real layer can be called module too, as may be so in {listed(self.doubtful)}."
        return strip_wrapper_fix.propose("", note if self.doubtful else "", self.safety)


# Two checks and the fix all ask for it.
_known: WeakKeyDictionary[Contents, Unwrapped] = WeakKeyDictionary()


def unwrapped(contents: Contents) -> Unwrapped:
    if contents not in _known:
        _known[contents] = _unwrapped(contents)
    return _known[contents]


@in_bulk()
def _unwrapped(contents: Contents) -> Unwrapped:
    """`module` counts only where all the names beside it have it, and is certain only around the whole model."""
    rows = [row for row in contents.tensors if row.role != "optimizer"]
    if not any("mod" in row.name for row in rows):
        return Unwrapped({}, [])
    names = {row.name: ALWAYS_WRAPPERS.sub("", row.name) for row in rows}
    # A loss, a step or a generator's state may lie beside the model.
    weights = {row.name for row in rows if is_float(row.dtype or "") and row.size != 1}
    doubtful: dict[str, None] = {}
    is_found = False
    while groups := _wrapped(names):
        whole = [group for start, group in groups.items() if weights <= set(group) and not _POSITION.search(start)]
        if is_found and not whole:
            break  # a model inside DataParallel has no other inside it
        is_found = bool(whole)
        for old in chain.from_iterable(whole or groups.values()):
            names[old] = _MODULE.sub("", names[old], count=1)
            doubtful |= {} if whole else {old: None}
    return Unwrapped({old: new for old, new in names.items() if old != new}, list(doubtful))


def _wrapped(names: dict[str, str]) -> dict[str, list[str]]:
    """For each scope that holds nothing but a `module`, the keys of the names in it."""
    groups = defaultdict(list)
    for old, new in names.items():
        if found := _MODULE.search(new):
            groups[new[: found.start()]].append(old)
    ordered = sorted(names.values())

    def count(scope: str) -> int:  # a slash is the character after the scope's last, a dot
        return bisect_left(ordered, f"{scope[:-1]}/") - bisect_left(ordered, scope) if scope else len(ordered)

    return {scope: group for scope, group in groups.items() if len(group) == count(scope)}


@remedy(
    "strip-wrapper",
    "Strip the wrapper's prefix",
    "Takes `module.`, `_orig_mod.` and their like off the names. A `module.` around only a part of the model may be "
    "a real layer, and needs review.",
    "safe",
    topic="Names",
)
def strip_wrapper_fix(contents: Contents) -> Edit:
    if not (found := unwrapped(contents)).names:
        return Edit(contents)
    require_distinct((tensor.name for tensor in contents.tensors), found.names)
    old, new = next(iter(found.names.items()))
    change = f"Took the wrapper's prefix off {counted(len(found.names), 'name')}: {old} is now {new}."
    return Edit(contents.renamed(found.names), [change], safety=found.safety)


@check(
    "wrapper-prefix",
    "A model that is saved inside a wrapper has the wrapper's attribute in every name.",
    after=("unlike-model",),
)
def wrapper_prefix(contents: Contents, question: Question) -> Iterator[Finding]:
    if (found := unwrapped(contents)).names and contents.graph is None:
        if question.like and all(place.name in contents.by_name for place in places_of(contents, question.like)):
            return  # the model is wrapped too
        carry = "seem to carry" if found.doubtful else "carry"
        message = (
            f"The names in {contents.name} {carry} the prefix of a wrapper, such as DataParallel or torch.compile: "
            f"{listed(found.names, 3)}. The bare model reports every key as missing or unexpected."
        )
        yield Finding("wrapper-prefix", "warning", message, tuple(found.names), (found.fix(),))
