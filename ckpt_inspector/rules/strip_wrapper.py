"""Prefixes that a wrapper around the model left on every name, and `strip-wrapper`."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..core.contents import Contents
from ..core.findings import Finding
from ..core.rules import Check, Edit, Question, Remedy
from ..core.text import counted, listed
from .rename import require_distinct

_ALWAYS_WRAPPERS = re.compile(r"(?<![^.])(?:_orig_mod|_fsdp_wrapped_module|_checkpoint_wrapped_module)\.")
_MODULE = re.compile(r"(?<![^.])module\.")


def unwrapped(contents: Contents[Any]) -> dict[str, str]:
    """The new names. A real layer can be called `module`, so that counts only where all beside it have it too."""
    names = {row.name: row.name for row in contents.tensors if row.role != "optimizer"}
    if not any("mod" in name for name in names):
        return {}
    names = {old: _ALWAYS_WRAPPERS.sub("", new) for old, new in names.items()}
    while True:
        starts = {old: new[: found.start()] for old, new in names.items() if (found := _MODULE.search(new))}
        counts = Counter(starts.values())
        wrapped = {s for s, count in counts.items() if count == sum(new.startswith(s) for new in names.values())}
        if not wrapped:
            return {old: new for old, new in names.items() if old != new}
        names |= {old: _MODULE.sub("", names[old], count=1) for old, start in starts.items() if start in wrapped}


def _strip_wrapper(contents: Contents[Any]) -> Edit[Contents[Any]]:
    if not (names := unwrapped(contents)):
        return Edit(contents)
    require_distinct((tensor.name for tensor in contents.tensors), names)
    old, new = next(iter(names.items()))
    return Edit(
        contents.renamed(names), [f"Took the wrapper's prefix off {counted(len(names), 'name')}: {old} is now {new}."]
    )


def _detect(contents: Contents[Any], question: Question) -> Iterator[Finding]:
    if contents.graph is None and (names := unwrapped(contents)):
        message = (
            f"The names in {contents.name} carry the prefix of a wrapper, such as DataParallel or torch.compile: "
            f"{listed(names, 3)}. The bare model reports every key as missing or unexpected."
        )
        yield Finding("wrapper-prefix", "warning", message, tuple(names), (STRIP_WRAPPER.propose(),))


STRIP_WRAPPER = Remedy(
    "strip-wrapper",
    "Strip the wrapper's prefix",
    "Takes `module.`, `_orig_mod.` and their like off the names.",
    "safe",
    _strip_wrapper,
)
CHECKS = (
    Check(
        "wrapper-prefix", "A model that is saved inside a wrapper has the wrapper's attribute in every name.", _detect
    ),
)
REMEDIES = (STRIP_WRAPPER,)
