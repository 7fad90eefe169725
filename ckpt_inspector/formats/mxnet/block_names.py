"""How Gluon names parameters, and the names that a block wants, as far as its first missing one shows them.

`save_parameters` names an array by its path, as in `features.0.weight`. In 1.x everything else names it by prefixes
with counters, as in `resnet0_conv3_weight`, and each counter runs on for as long as the process does.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

_LONGEST_PREFIX = 200
_LEAF = re.compile(r"[._]?(?:(?:running|moving)_(?:mean|var)|(?:(?:i2h|h2h|h2r)_)?[^._]*)\Z")
_COUNTED = re.compile(r"(?P<kind>.*\D)(?P<counter>\d{1,9})")
_STATISTIC = re.compile(r"(?:running|moving)_mean\Z")


def layer_of(name: str) -> str:
    return name[: len(name) - len(leaf_of(name))].rstrip("._")


def leaf_of(name: str) -> str:
    """Such as `weight` or `running_mean`."""
    found = _LEAF.search(name, max(0, len(name) - 100))
    return found[0].lstrip("._") if found else name


def batch_norm_names(names: Sequence[str]) -> set[str]:
    """Those of the layers that keep a running mean."""
    layers = {layer_of(name) for name in names if _STATISTIC.search(name)}
    return {name for name in names if layer_of(name) in layers}


def other_prefix(names: Sequence[str], wanted: str) -> tuple[str, str, str] | None:
    """The one of `names` that is `wanted` under another prefix, the prefix that all of them have, and the new one."""
    low, high = min(names), max(names)
    ends = [0, *(found.end() for found in re.finditer(r"[._]", low[:_LONGEST_PREFIX]))]
    for old in (low[:end] for end in ends if high.startswith(low[:end])):
        for name in names:
            rest = name.removeprefix(old)
            new = wanted.removesuffix(rest)
            if not wanted.endswith(rest) or new[-1:] not in ("", ".", "_"):
                continue
            # A new scope inside the old prefix, or another path to a lone layer, is rather a layer that was added.
            if old and (new.startswith(old) or (old.endswith(".") and "." not in rest)):
                return None
            # Gluon writes and looks for parameters in one order, so it misses the first. Python 2 kept no order.
            if name == names[0] or (old and layer_of(rest) and re.sub(r"\d", "", new) in ("", re.sub(r"\d", "", old))):
                return name, old, new
    return None


def other_counters(names: Sequence[str], wanted: str) -> dict[str, str]:
    """The new names, if `wanted` is the first of them in a process that has built the block more or fewer times."""
    counted = {name: _COUNTED.fullmatch(layer_of(name)) for name in names}
    first, asked = counted[names[0]], _COUNTED.fullmatch(layer_of(wanted))
    if not (first and asked) or (first["kind"], leaf_of(names[0])) != (asked["kind"], leaf_of(wanted)):
        return {}
    counters = defaultdict(set)
    for found in filter(None, counted.values()):
        counters[found["kind"]].add(int(found["counter"]))
    shift = int(asked["counter"]) - int(first["counter"])
    builds, rest = divmod(shift, len(counters[first["kind"]]))
    if rest and len(counters) > 1:
        return {}  # other layers were built in between, and one name does not tell how many of each kind
    shifts = {kind: builds * len(used) for kind, used in counters.items()} | {first["kind"]: shift}
    if any(min(counters[kind]) + moved < 0 for kind, moved in shifts.items()):
        return {}
    return {
        name: f"{found['kind']}{int(found['counter']) + shifts[found['kind']]}{name[found.end() :]}"
        for name, found in counted.items()
        if found
    }
