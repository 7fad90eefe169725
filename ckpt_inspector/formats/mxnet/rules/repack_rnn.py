"""Recurrent weights in another layout than the model's, and `repack-rnn`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple

from ....core.errors import FixRefusedError, OptionError
from ....core.findings import Finding, Fix, Safety
from ....core.options import Help
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.text import listed
from ....rules.rename import require_distinct
from ..contents import MXNetContents, remembered
from ..ndarray import NDArray
from ..rnn_layouts import GATE_COUNTS, LAYOUTS, Sizes, Stack, relaid, sized, spelling, stacks_in
from ..targets import error_if_bound
from .texts import MISSING


class Move(NamedTuple):
    old: Stack
    new: Stack


def _arrays(contents: MXNetContents) -> dict[str, NDArray]:
    return {array.name: array for array in contents.tensors if array.stored}


@remembered
def _stored(contents: MXNetContents) -> list[Stack]:
    return stacks_in({name: array.shape for name, array in _arrays(contents).items()}, contents.symbol)


@remembered
def moves_for_graph(contents: MXNetContents) -> list[Move]:
    """Pairs the stacks that the graph misses with those that it does not use: by prefix, or the only two left."""
    if contents.symbol is None or contents.damage or not contents.missing:
        return []
    arrays = _arrays(contents)
    spare = {s.prefix: s for s in _stored(contents) if contents.variables.keys().isdisjoint(s.names)}
    if not spare:
        return []
    wanted = stacks_in({place.name: place.shape for place in contents.wanted or ()}, contents.symbol)
    lacking = {stack.prefix: stack for stack in wanted if arrays.keys().isdisjoint(stack.names)}
    pairs = [(spare.pop(prefix), lacking.pop(prefix)) for prefix in list(lacking) if prefix in spare]
    if len(spare) == len(lacking) == 1:
        pairs += zip(spare.values(), lacking.values(), strict=True)
    fitting = (sized(old, new, arrays) for old, new in pairs if old.layout != new.layout)
    return [Move(*pair) for pair in fitting if pair]


def _safety(moves: Sequence[Move]) -> Safety:
    return "safe" if all(old.prefix == new.prefix for old, new in moves) else "review"


def _moves_to(contents: MXNetContents, layout: str, prefix: str | None, given: Sizes | None) -> list[Move]:
    arrays, moves = _arrays(contents), []
    for old in _stored(contents):
        if prefix not in (None, old.prefix) or old.layout == layout:
            continue
        if not (old.sizes or given):
            raise OptionError(f"{old.names[0]} does not tell its sizes. Give 'mode', 'hidden_size' and 'layers'.")
        if not (pair := sized(old, replace(old.laid_out(layout), sizes=old.sizes or given), arrays)):
            raise FixRefusedError(f"{listed(old.names)} cannot be a stack of these sizes and of one element type.")
        moves.append(Move(*pair))
    return moves


@remedy(
    "repack-rnn",
    "Repack the RNN weights",
    "Joins or cuts the weights of LSTM, GRU and plain RNN layers: one fused vector, an array for each layer, or one "
    "for each gate. No value changes. It is safe where the graph asks for the layout, under the same prefix.",
    "review",
    topic="Tensors",
    suits=lambda contents: bool(_stored(contents)),
)
def repack_rnn_fix(
    contents: MXNetContents,
    *,
    layout: Annotated[str | None, Help("The new layout; left out, the graph decides.", tuple(LAYOUTS))] = None,
    prefix: Annotated[str | None, Help("Repack only the stack whose names start with this, such as lstm_.")] = None,
    mode: Annotated[str | None, Help("For a vector with no graph: its kind of cell.", tuple(GATE_COUNTS))] = None,
    hidden_size: Annotated[int | None, Help("For a vector with no graph: the size of its state.")] = None,
    layers: Annotated[int, Help("For a vector with no graph: its number of layers.")] = 1,
    bidirectional: Annotated[bool, Help("For a vector with no graph: whether it runs both ways.")] = False,
    projection_size: Annotated[int, Help("For a vector with no graph: the size of an LSTM's projection.")] = 0,
) -> Edit[MXNetContents]:
    if layout is None:
        if contents.symbol is None:
            raise OptionError("there is no graph to say which layout is wanted. Give 'layout'.")
        moves = [move for move in moves_for_graph(contents) if prefix in (None, move.old.prefix)]
    else:
        if contents.states and not contents.symbol:
            raise FixRefusedError("the optimizer's states are numbered by these arrays. Apply strip-optimizer first.")
        if projection_size < 0:
            raise OptionError("'projection_size' cannot be negative.")
        given = Sizes(GATE_COUNTS[mode], hidden_size or 0, layers, 1 + bidirectional, projection_size) if mode else None
        moves = _moves_to(contents, layout, prefix, given)
    arrays, made = _arrays(contents), dict[str, list[NDArray]]()
    for old, new in moves:  # the new arrays stand where the first old one stood
        made |= {name: [] for name in old.names} | {old.names[0]: relaid(old, new, arrays)}
    tensors = tuple(new for array in contents.tensors for new in made.get(array.name, [array]))
    require_distinct((array.name for array in tensors), {})
    changes = [f"Stored {listed(old.names)} {LAYOUTS[new.layout]}: {listed(new.names)}." for old, new in moves]
    safety = "review" if layout else _safety(moves)
    return Edit(replace(contents, tensors=tensors), changes, safety=safety, carried=made.keys())


def _mismatch(contents: MXNetContents, old: Stack, wanted: str, layout: str) -> str:
    return (
        f"{contents.name} holds the recurrent weights {listed(old.names, 3)} {LAYOUTS[old.layout]}. The model wants "
        f"{wanted}: the same numbers packed {LAYOUTS[layout]}."
    )


def asked_for(contents: MXNetContents, name: str) -> Iterator[Finding]:
    """The layout that a name in an error shows."""
    if not (spelt := spelling(name)) or name in _arrays(contents):
        return
    for old in _stored(contents):
        if old.prefix == spelt.prefix and old.layout != spelt.layout:
            unknown = {} if old.sizes else {"mode": None, "hidden_size": None}
            note = "" if old.sizes else "A vector does not tell its sizes: give those that the layer was made with."
            title, options = repack_rnn_fix.title, {"layout": spelt.layout, **unknown}
            fix = Fix(
                repack_rnn_fix.id, options if old.sizes else options | {"prefix": old.prefix}, "review", title, note
            )
            message = _mismatch(contents, old, name, spelt.layout)
            yield Finding("rnn-layout", "error", message, (name, *old.names), (fix,))


@check(
    "rnn-layout",
    "MXNet's APIs pack the weights of a recurrent layer differently: as one vector, by layer, or by gate.",
    *MISSING,
    Symptom(
        r"KeyError: u?'(?P<subject>[^' ]{0,200}(?:i2h|h2h)(?:_[ifcorz])?_(?:weight|bias))'",
        "KeyError: 'lstm_l0_i2h_i_weight'",
    ),
    after=("storage-mismatch",),
)
def _detect(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    moves = moves_for_graph(contents)
    wanted = [name for move in moves for name in move.new.names]
    if moves:
        message = " ".join(_mismatch(contents, old, listed(new.names, 3), new.layout) for old, new in moves[:3])
        if any(old.layout == "gates" for old, _ in moves):
            message += " As they are, only mx.rnn.load_rnn_checkpoint loads them, given the same cells."
        subjects = (*wanted, *(name for move in moves for name in move.old.names))
        fix = repack_rnn_fix.propose("", "", _safety(moves))
        yield Finding("rnn-layout", error_if_bound(question.target), message, subjects, (fix,))
    if question.reported and question.subject not in wanted:
        yield from asked_for(contents, question.subject)
