"""A plan as ordinary fixes."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from ..analysis.fused_names import Fused, condensed
from ..core.bulk import in_bulk
from ..core.findings import Fix
from ..core.plan import BASES, Move, Pair, Plan
from .templates import as_table, selection

STEPS_OF_PAIRS = ("reshape", "transpose", "rename-each", "concatenate", "split")
_MOST_LISTED = 200


@in_bulk()
def as_fix(plan: Plan) -> Fix:
    """A plan that only drops is offered as that `drop`."""
    steps = tuple(_steps(plan))
    if [step.id for step in steps] == ["drop"]:
        label = "Drop the tensors that do not fit" if plan.left else "Drop the unexpected tensors"
        return replace(steps[0], label=label, note=plan.summary, plan=plan)
    note = plan.summary
    if (plan.has_graph or plan.holds_more) and any(step.id == "extract" for step in steps):
        note += f" Leaves {'the graph and any' if plan.has_graph else 'the'} training state behind."
    safety = "lossy" if any(step.safety == "lossy" for step in steps) else plan.safety
    return Fix("match-names", _options(plan), safety, "Fit to the model", note.strip(), steps, plan)


def _options(plan: Plan) -> dict[str, Any]:
    """Those with which `match-names` pairs the tensors in the same way, unless the plan was edited."""
    if not plan.like:
        return {}
    part = {"part": plan.part} if plan.other_parts else {}
    return {"like": plan.like} | part | ({"strict": True} if plan.dropped else {})


def changes_of(plan: Plan) -> list[str]:
    """A sentence for each pair that changes something, the least certain first, and then the summary."""
    ranks = {basis: rank for rank, basis in enumerate(BASES)}
    pairs = [pair for pair in plan.pairs if pair.sources != (pair.wanted,) or pair.move]
    pairs.sort(key=lambda pair: (not pair.doubt, ranks[pair.basis]))
    more = [f"Changed {len(pairs) - _MOST_LISTED:,} more."] if len(pairs) > _MOST_LISTED else []
    return [*map(_change, pairs[:_MOST_LISTED]), *more, *([plan.summary] if plan.safety != "safe" else [])]


def _change(pair: Pair) -> str:
    if not pair.transformation:
        return f"Renamed {pair.sources[0]} to {pair.wanted} ({pair.rests_on})."
    return f"Made {pair.wanted} of {', '.join(pair.sources)}: {pair.transformation} ({pair.rests_on})."


def _steps(plan: Plan) -> Iterator[Fix]:
    yield from (Fix(id, safety="safe") for id in plan.preparations)
    prefix = _prefix_to_extract(plan)
    if prefix is not None:
        # Training state changes no output, so leaving only that behind is safe. The losses name it.
        loses = plan.has_graph or not all(name.startswith(prefix) for name in plan.stored)
        yield Fix("extract", {"prefix": prefix}, "lossy" if loses else "safe")
    names = {name: name[len(prefix or "") :] for name in plan.stored if name.startswith(prefix or "")}
    dropped = [names[name] for name in plan.dropped if name in names]
    kept = dropped if plan.keeps_unplaced else []
    if dropped and not kept:
        yield Fix("drop", selection(dropped, names.values()), "lossy")
    pairs = plan.pairs
    if prefix:
        pairs = [pair._replace(sources=tuple(names[name] for name in pair.sources)) for pair in pairs]
    yield from _moving(pairs, kept)
    yield from _renaming(pairs, kept, plan.collections)
    yield from _regrouping(pairs, kept)
    if copied := plan.copied:
        yield Fix("fill-missing", {"source": plan.like, "names": copied})


def _prefix_to_extract(plan: Plan) -> str | None:
    """The scope that holds all sources and is not the model's own. With "", the tensors only leave their graph."""
    is_reshaped = any(pair.move or pair.share or len(pair.sources) > 1 for pair in plan.pairs)
    if plan.has_graph:
        loses_tensors = (plan.dropped or plan.holds_more) and not plan.keeps_unplaced
        return "" if plan.is_bound or (plan.is_leaving and (is_reshaped or loses_tensors or plan.copied)) else None
    sources = [name for pair in plan.pairs for name in pair.sources]
    ours, theirs = _shared_scopes(sources), _shared_scopes([pair.wanted for pair in plan.pairs])
    if plan.part.endswith(".") and all(name.startswith(plan.part) for name in sources):
        return plan.part
    is_nested = ours and ours[:1] != theirs[:1] and all("." in name[len(ours[0]) + 1 :] for name in sources)
    if is_nested and plan.holds_more and not plan.keeps_unplaced:
        return f"{ours[0]}."
    return "" if plan.is_bound or (plan.is_leaving and plan.holds_more and is_reshaped) else None


def _shared_scopes(names: Sequence[str]) -> list[str]:
    return os.path.commonprefix(names).split(".")[:-1]  # noqa: RUF071


def _moving(pairs: Sequence[Pair], kept: Sequence[str]) -> Iterator[Fix]:
    moved: dict[Move, dict[str, None]] = {}
    for pair in pairs:
        if pair.move:
            moved.setdefault(pair.move, {}).update(dict.fromkeys(pair.sources))
    for move, names in moved.items():
        chosen = selection(names, chain(kept, *(pair.sources for pair in pairs)))
        stages = ("reshape", "shape", move.view), ("transpose", "axes", move.axes), ("reshape", "shape", move.shape)
        yield from (Fix(id, chosen | {option: list(sizes)}) for id, option, sizes in stages if sizes is not None)


def _renaming(pairs: Sequence[Pair], kept: Sequence[str], collections: Mapping[str, str]) -> Iterator[Fix]:
    names = {
        name: name if pair.share or len(pair.sources) > 1 else pair.wanted for pair in pairs for name in pair.sources
    }
    if table := as_table(names | {name: name for name in kept}):
        tags = {new: collections[new] for old, new in names.items() if new in collections}
        yield Fix("rename-each", {"names": table} | ({"collections": tags} if tags else {}))


def _regrouping(pairs: Sequence[Pair], kept: Sequence[str]) -> Iterator[Fix]:
    """After the renaming. One step serves the same projection in every layer."""
    fused = [Fused(pair.wanted, pair.sources, pair.axis) for pair in pairs if len(pair.sources) > 1]
    shares: dict[Fused, dict[int, str]] = {}
    for pair in pairs:
        if pair.share:
            whole = Fused(pair.sources[0], (), pair.axis, pair.share.sizes)
            shares.setdefault(whole, {})[pair.share.number] = pair.wanted
    split = [whole._replace(parts=tuple(parts[n] for n in sorted(parts))) for whole, parts in shares.items()]
    if not (fused or split):
        return
    names = {*kept, *(whole.whole for whole in split), *(name for whole in fused for name in whole.parts)}
    names |= {pair.wanted for pair in pairs if not pair.share and len(pair.sources) == 1}
    for group in condensed(fused, names):
        yield Fix("concatenate", {"names": list(group.parts), "to": group.whole, "axis": group.axis})
    names = names.difference(*(whole.parts for whole in fused)) | {whole.whole for whole in fused}
    for group in condensed(split, names):
        sizes = {"sizes": list(group.sizes)} if group.sizes and len(set(group.sizes)) > 1 else {}
        yield Fix("split", {"name": group.whole, "to": list(group.parts), "axis": group.axis} | sizes)
