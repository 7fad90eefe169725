"""Differences that no shape shows: square kernels, the rows after a flatten, rotary embeddings and recurrent gates."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from ..analysis.names import is_kernel
from ..core.contents import Contents
from ..core.plan import Move, Pair
from ..core.tensor import Shape, known_shape
from ..core.text import listed
from .forms import BY_SHAPE, Side, is_table

_RECURRENT = re.compile(
    r"recurrent_kernel|(?<![a-z])(?:lstm|gru|rnn)(?![a-z])|/cell/|(?:weight|bias)_[ih]h", re.IGNORECASE
)
_ADJACENT_PAIRS = tuple(f".{part}.{kind}" for part in ("wq", "wk", "attn_q", "attn_k") for kind in ("weight", "bias"))
_IS_FOREIGN = re.compile(r"/|kernel|onnx::")  # a name of TensorFlow, Keras, Flax or ONNX
_HALVES = re.compile(r"(?<![^.])([qk])_proj\.(?:weight|bias)$")
_LIKE_THE_OTHERS = "it fits either way, and is transposed because the other kernels are"
_SQUARE_PARTS = "its parts fit either way, and are taken to be stacked whole and ordered like the other kernels"
_EITHER_WAY = "it fits either way and is not transposed, though the model may order its axes otherwise"
_FLATTENED = "its inputs are reordered, taking each side to flatten the channels where its framework has them"
_MAYBE_FLATTENED = "if it follows a flatten, its inputs are in another order here, which is not carried"


def _shape(side: Side, name: str) -> Shape:
    return known_shape(side.shapes[name]) or ()


def with_square_kernels(pairs: Sequence[Pair], ours: Side, theirs: Side) -> list[Pair]:
    """Where the shapes show that kernels are in another order, those that fit either way go with the majority."""
    turned = [pair for pair in pairs if pair.move and pair.doubt == BY_SHAPE]
    usual = {2: Move((1, 0))} | {len(pair.move.axes): pair.move for pair in turned if pair.move and pair.move.axes}
    votes = Counter(len(_shape(ours, pair.sources[0])) for pair in turned)
    regrouped = [n for n, pair in enumerate(pairs) if _is_regrouped(pair) and _has_square_parts(pair, ours, theirs)]
    votes[2] -= sum(pairs[n].doubt == BY_SHAPE and pairs[n].move is not None for n in regrouped)
    result, open_ones = list(pairs), []
    for position, pair in enumerate(pairs):
        name = pair.sources[0]
        is_renamed = name[-7:] != pair.wanted[-7:] and is_kernel(name) != is_kernel(pair.wanted)
        is_unsure = is_renamed or ours.is_last != theirs.is_last
        if pair.move or pair.doubt or not (turned or regrouped or is_unsure):
            continue
        shape = _shape(ours, name)
        if len(shape) < 2 or is_table(name) or (name in ours.forms and pair.wanted in theirs.forms):
            continue
        move = usual.get(len(shape)) or Move((len(shape) - 1, len(shape) - 2, *range(len(shape) - 2)))
        if fits_turned := move.of(shape) == shape:
            open_ones.append((position, move, len(shape), is_unsure))
        votes[len(shape)] -= not fits_turned
    for position, move, rank, is_unsure in open_ones:
        if (votes[rank] or votes.total()) > 0:
            result[position] = pairs[position]._replace(move=move, doubt=_LIKE_THE_OTHERS)
        elif turned or (is_unsure and pairs[position].sources[0] not in ours.by_operator):
            result[position] = pairs[position]._replace(doubt=_EITHER_WAY)
    for position in regrouped if votes[2] else ():
        result[position] = _like_the_others(pairs[position], is_turned=votes[2] > 0)
    return result


def _has_square_parts(pair: Pair, ours: Side, theirs: Side) -> bool:
    """Of a fused tensor, with nothing but shapes to tell their order."""
    shape = _shape(ours, pair.sources[0])
    if len(shape) != 2 or pair.sources[0] in ours.forms or pair.wanted in theirs.forms:
        return False
    if pair.share:
        return set(pair.share.sizes) == {min(shape)}
    return {_shape(ours, name) for name in pair.sources} == {shape[::-1]}


def _like_the_others(pair: Pair, *, is_turned: bool) -> Pair:
    if is_turned == (pair.move is not None):
        return pair
    # The model's fused tensor keeps its axis. A stored one is split along its long side, wherever that now is.
    axis = 1 - pair.axis if pair.share else pair.axis
    return pair._replace(move=Move((1, 0)) if is_turned else None, axis=axis, doubt=_SQUARE_PARTS)


def with_flattened_inputs(pairs: Sequence[Pair], ours: Side, theirs: Side, contents: Contents) -> list[Pair]:
    """A flatten gives height, width, channel in TensorFlow, and channel, height, width in PyTorch and MXNet.

    `pairs` are in the model's order. The checkpoint's own is better, if it has a graph.
    """
    convolutions = [p for p in pairs if p.move and len(ours.usual_shape(p.sources[0]) or ()) > 2]
    nodes = [node for node in contents.graph.nodes if not node.plumbing] if contents.graph else []
    if not convolutions or any(str(node.attrs.get("data_format")).startswith(("channels_f", "NC")) for node in nodes):
        return list(pairs)
    if nodes and not any(node.op.lower() in ("flatten", "reshape") or node.subgraphs for node in nodes):
        return list(pairs)
    order = {name: position for position, name in enumerate(ours.aliases)}
    shapes = {pair: known_shape(ours.usual_shape(pair.sources[0])) or () for pair in pairs}
    layers = [pair for pair in pairs if len(shapes[pair]) > 1]
    layers = sorted(layers, key=lambda pair: order[pair.sources[0]]) if nodes else layers
    outputs_of = {pair: ours.channels(pair.sources[0]) for pair in layers}
    widths, channels, changed = Counter(outputs_of.values()), {outputs_of[pair] for pair in convolutions}, {}
    for before, pair in zip([None, *layers], layers, strict=False):
        if pair.move != Move((1, 0)) or _is_regrouped(pair):
            continue
        outputs, inputs = shapes[pair]
        is_explained = widths[inputs] > (inputs == outputs)  # another layer gives just as many
        last = outputs_of[before] if before and len(shapes[before]) > 2 else 0
        if last == 1:
            continue
        # Twice the channels are rather two poolings side by side.
        if last and inputs % last == 0 and inputs > 2 * last and pair.doubt != BY_SHAPE and (nodes or not is_explained):
            if pair.sources[0] in ours.forms:
                move = Move((2, 1, 0), (inputs // last, last, outputs), (outputs, inputs))
            else:
                move = Move((2, 1, 0), (outputs, last, inputs // last), (inputs, outputs))
            changed[pair] = pair._replace(move=move, doubt=_FLATTENED)
        elif (last and inputs != last) or (not is_explained and any(c and inputs % c == 0 for c in channels)):
            changed[pair] = pair._replace(doubt=_MAYBE_FLATTENED)
    return [changed.get(pair, pair) for pair in pairs]


def with_rotary_rows(pairs: Sequence[Pair], ours: Side, head_size: int | None, heads: int | None) -> list[Pair]:
    """Meta's Llama rotates neighbouring rows of q and k, and Transformers' the two halves of each head."""
    result = list(pairs)
    for position, pair in enumerate(pairs):
        name = pair.sources[0]
        if not (name.endswith(_ADJACENT_PAIRS) or pair.wanted.endswith(_ADJACENT_PAIRS)):
            continue
        is_from_meta = name.endswith(_ADJACENT_PAIRS)
        if is_from_meta == pair.wanted.endswith(_ADJACENT_PAIRS):
            continue
        if not (found := _HALVES.search(pair.wanted if is_from_meta else name)) and not _is_regrouped(pair):
            continue
        shape = _shape(ours, name)
        query = re.sub(r"(?<![^.])(w|attn_|)k(?=(?:_proj)?\.\w+$)", r"\1q", name)  # k may have fewer heads
        rows = _shape(ours, query)[:1] if query in ours.shapes else ()
        size = rows[0] // heads if heads and rows and rows[0] % heads == 0 else head_size
        if found and size and size % 2 == 0 and shape and shape[0] % size == 0 and not (pair.move or pair.share):
            inner = (size // 2, 2) if is_from_meta else (2, size // 2)
            move = Move((0, 2, 1, *range(3, len(shape) + 2)), (shape[0] // size, *inner, *shape[1:]), shape)
            doubt = f"its rows are reordered for the other rotary embedding, in heads of {size}"
            result[position] = pair._replace(move=move, doubt=doubt)
        else:
            doubt = (
                "Meta's and Transformers' rotary embeddings need the rows of q and k in different orders, and they are "
                "NOT reordered here. Give match-names the number of attention heads, as heads=, or a model with its "
                "config; else a model with rotary embeddings loads and gives wrong numbers"
            )
            result[position] = pair._replace(doubt=doubt)
    return result


def _is_regrouped(pair: Pair) -> bool:
    return len(pair.sources) > 1 or pair.share is not None


def is_recurrent(name: str) -> bool:
    return bool(_RECURRENT.search(name))


def foreign_recurrent(ours: Collection[str], theirs: Collection[str]) -> list[str]:
    """The recurrent weights of both sides, if only one has two biases and PyTorch's order of the gates."""

    def is_like_pytorch(names: Iterable[str]) -> bool:
        return any("weight_hh" in name or "h2h_weight" in name for name in names)

    if is_like_pytorch(ours) == is_like_pytorch(theirs):
        return []
    other = theirs if is_like_pytorch(ours) else ours
    if not any(is_recurrent(name) and _IS_FOREIGN.search(name) for name in other):
        return []
    return [name for name in (*ours, *theirs) if is_recurrent(name)]


def caveats(dropped: Collection[str], left: Collection[str], recurrent: Collection[str]) -> Iterable[str]:
    """Why something that looks as if it had a place has none."""
    if recurrent:
        yield (
            f"Recurrent layers are not carried ({listed(recurrent, 3)}): the frameworks order the gates and divide "
            "the biases differently."
        )
    if not (dropped and left):
        return
    if fused := [name for name in (*dropped, *left) if "query_key_value" in name]:
        yield f"{listed(fused, 2)} may be interleaved by head, and is neither split nor fused."
    if normed := [name for name in (*dropped, *left) if name.endswith(("weight_g", "weight_orig", ".original0"))]:
        yield f"Only one side has a weight norm or spectral norm ({listed(normed, 2)}), which is not folded in or out."
