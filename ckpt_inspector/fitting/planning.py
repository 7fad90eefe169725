"""Makes the plan that takes a checkpoint to a model."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ..analysis.names import Name, differ_in_prefix
from ..core.bulk import in_bulk
from ..core.capabilities import HasPortableForm, attention_heads_of, header_metadata_of, output_axis_of, ties_of
from ..core.contents import Contents
from ..core.errors import FixRefusedError
from ..core.plan import Basis, Pair, Plan, is_counter
from ..core.shapes import format_shape
from ..core.tensor import Shape
from . import conventions
from .forms import Side
from .model import Model, model_tensors
from .pairing import pair_up
from .parts import choose_part
from .spelling import aliases, plain

_MOST_IN_A_LAYER = 8


@in_bulk()
def plan_for(
    contents: Contents,
    model: Model,
    *,
    part: str | None = None,
    heads: int | None = None,
    given: Mapping[str, str] | None = None,
) -> Plan:
    """`part` is the prefix of the tensors to use, and `given` are stored names with the places that they must get."""
    like, given = model.contents, given or {}
    if given:
        unasked = plan_for(contents, model, part=part, heads=heads)
        if given.items() <= {(pair.sources[0], pair.wanted) for pair in unasked.pairs}:
            return unasked  # so a guess that was left as it was is still marked as one
    stored, wanted = _in_order_of_use(contents), {place.name: place.shape for place in model.places}
    chosen = choose_part(stored, wanted, part)
    recurrent = conventions.foreign_recurrent(chosen.names, wanted)
    unused, filled = {*recurrent, *given}, {*recurrent, *given.values()}
    is_last = output_axis_of(like or contents) == -1
    if model.framework:
        is_last = model.framework in ("tensorflow", "keras")
    ours = Side(
        stored,
        aliases([name for name in chosen.names if name not in unused], contents, chosen.prefix),
        contents,
        output_axis_of(contents) == -1,
    )
    theirs = Side(wanted, aliases([name for name in wanted if name not in filled], like), like, is_last)

    pairs, misfits = pair_up(ours, theirs)
    if like is None:
        counters = _counters_following(pairs, stored, wanted)
        wanted |= {pair.wanted: stored[pair.sources[0]] for pair in counters}
        pairs += counters
    order = {name: position for position, name in enumerate(wanted)}
    pairs.sort(key=lambda pair: order[pair.wanted])
    is_whole = like is not None and len(pairs) == len(wanted) == len(chosen.names)
    pairs = _with_proofs(pairs, is_whole)
    pairs = conventions.with_square_kernels(pairs, ours, theirs)
    pairs = conventions.with_flattened_inputs(pairs, ours, theirs, contents)
    heads = heads or attention_heads_of(contents) or (attention_heads_of(like) if like else None)
    pairs = conventions.with_rotary_rows(pairs, ours, _head_size(stored), heads)

    sizes = {
        old: f"it is {format_shape(stored[old])} here, and {format_shape(wanted[new])} in the model"
        for old, new in misfits.items()
    }
    not_carried = dict.fromkeys(recurrent, "recurrent layers are not carried between these frameworks")
    usual_moves = dict(unasked.usual_moves) if given else {} if is_last else dict(ours.forms)
    usual_moves |= {name: pair.move for pair in pairs if pair.move for name in pair.sources}
    is_leaving = like is not None and type(like) is not type(contents)
    plan = Plan(
        stored=stored,
        wanted=wanted,
        pairs=pairs,
        reasons_to_drop=dict.fromkeys(stored.keys() - chosen.names, "it belongs to another part") | sizes | not_carried,
        reasons_to_leave={name: "it only counts batches" for name in wanted if is_counter(name)}
        | {new: sizes[old] for old, new in misfits.items()}
        | not_carried
        | _tied(like, pairs),
        usual_moves=usual_moves,
        part=chosen.prefix,
        other_parts=chosen.others,
        like=model.option,
        collections=_collections(contents, model, pairs),
        preparations=contents.portable_fixes if is_leaving and isinstance(contents, HasPortableForm) else (),
        has_graph=contents.graph is not None,
        is_leaving=is_leaving,
        holds_more=_holds_more(contents),
    )
    if plan.has_graph or plan.holds_more:
        plan = replace(plan, is_bound=_refuses_renaming(contents, pairs))
    caveats = conventions.caveats(plan.dropped, plan.left, recurrent)
    plan = replace(plan, to_copy=_to_copy(plan, model, misfits.values()), caveats=tuple(caveats))
    for old, new in given.items():
        plan = plan.with_pair(new, old)
    return plan


def can_be_copied(model: Model, names: Collection[str]) -> list[str]:
    """Those whose values the model's file has. A tied one would overwrite its twin's values when it is loaded."""
    if model.contents is None or not model.option:
        return []
    rows = model.contents.by_name
    tied = {name for group in ties_of(model.contents) if not set(group) <= set(names) for name in group}
    return [name for name in names if name in rows and rows[name].stored and name not in tied]


def _tied(like: Contents | None, pairs: Sequence[Pair]) -> dict[str, str]:
    """Why the model's tensors that share their storage with a paired one may be left."""
    if not (groups := ties_of(like) if like else ()):
        return {}
    made = {pair.wanted for pair in pairs}
    twins = ((group, next((name for name in group if name in made), None)) for group in groups)
    return {name: f"it is tied to {twin}, and gets its values" for group, twin in twins if twin for name in group}


def _to_copy(plan: Plan, model: Model, misfits: Collection[str]) -> frozenset[str]:
    """Only a head of another size. To copy more would hide that the checkpoint does not hold this model."""
    left = [name for name in plan.left if not is_counter(name)]
    if len(left) > len(plan.pairs) or plan.caveats:
        return frozenset()
    is_one_for_one = all(
        len({Name.parse(name).tokens for name in side[: _MOST_IN_A_LAYER + 1]}) == 1
        for side in (left, list(plan.dropped))
    )
    return frozenset(can_be_copied(model, left if is_one_for_one else misfits))


def _in_order_of_use(contents: Contents) -> dict[str, Shape | None]:
    """Many files are sorted by name, while a graph has the layers in the order in which a port would list them."""
    shapes = {row.name: row.shape for row in model_tensors(contents)}
    used = (name for node in contents.graph.nodes for name in node.tensors) if contents.graph else ()
    return {name: shapes[name] for name in used if name in shapes} | shapes


def _counters_following(pairs: Sequence[Pair], stored: Collection[str], wanted: Collection[str]) -> list[Pair]:
    """PyTorch's error does not list a missing `num_batches_tracked`, though the model has one."""
    used, found = {pair.sources[0] for pair in pairs}, []
    for pair in pairs:
        if pair.wanted.endswith("running_mean"):
            old, new = (
                name.removesuffix("running_mean") + "num_batches_tracked" for name in (pair.sources[0], pair.wanted)
            )
            if old in stored and old not in used and new not in wanted:
                found.append(Pair((old,), new, pair.basis))
    return found


def _with_proofs(pairs: Sequence[Pair], is_whole: bool) -> list[Pair]:
    """A name proves a pair if it is the same, or if all are under one other prefix. Others may be another layer's."""
    if all(pair.sources == (pair.wanted,) for pair in pairs):
        return [Pair(pair.sources, pair.wanted, "same", *pair[3:]) for pair in pairs]
    names = [(plain(pair.sources[0]), plain(pair.wanted)) for pair in pairs]
    is_prefixed = is_whole and differ_in_prefix(names)

    def basis(pair: Pair, old: str, new: str) -> Basis:
        if pair.sources == (pair.wanted,):
            return "same"
        return "spelling" if old == new else "prefix" if is_prefixed else pair.basis

    proven = (basis(pair, *both) for pair, both in zip(pairs, names, strict=True))
    return [pair if new == pair.basis else pair._replace(basis=new) for pair, new in zip(pairs, proven, strict=True)]


def _head_size(stored: Mapping[str, Shape | None]) -> int | None:
    """Meta's files have a frequency for each pair of rows in a head."""
    ends = ("rope.freqs", "rotary_emb.inv_freq")
    return next((2 * shape[0] for name, shape in stored.items() if name.endswith(ends) and shape), None)


def _collections(contents: Contents, model: Model, pairs: Sequence[Pair]) -> dict[str, str]:
    tags = {place.name: place.collection for place in model.places if place.collection}
    if type(model.contents) is not type(contents):
        return {}
    rows = contents.by_name
    return {p.wanted: tag for p in pairs if (tag := tags.get(p.wanted)) and tag != rows[p.sources[0]].collection}


def _refuses_renaming(contents: Contents, pairs: Sequence[Pair]) -> bool:
    """As a pickled module and a SavedModel do. Only the format knows, so one name is tried."""
    if name := next((pair.sources[0] for pair in pairs if pair.sources != (pair.wanted,)), None):
        try:
            contents.renamed({name: f"{name}_renamed"})
        except FixRefusedError:
            return True
    return False


def _holds_more(contents: Contents) -> bool:
    """A header's metadata and a folder's companions stay with any part of the tensors."""
    if any(row.role == "optimizer" for row in contents.rows):
        return True
    kinds = {part.kind for part in contents.parts()}
    return not header_metadata_of(contents) and "file" not in kinds and bool(kinds & {"metadata", "object"})
