"""Attention over projections that are interleaved by head, in tensors of (steps, batch, features)."""

from .layers import divided, fitted, known, positive, size_at, times, volume, with_rank
from .table import Call, operator


def _spellings(name: str) -> str:
    return f"_contrib_interleaved_matmul_{name}|_npx_interleaved_matmul_{name}"


def _self_scores_cost(call: Call) -> int | None:
    shape = known(call, 0)
    total = times(volume(shape), size_at(shape, 3, 0))
    return None if total is None else total // 3


def _cross_scores_cost(call: Call) -> int | None:
    return times(volume(known(call, 0)), size_at(known(call, 1), 3, 0))


def _values_cost(call: Call) -> int | None:
    return times(volume(call.output()), size_at(known(call, 0), 3, 0))


@operator(_spellings("selfatt_qk"), multiply_adds=_self_scores_cost)
def _self_scores(call: Call) -> None:
    steps, batch, _ = with_rank(call, 0, 3)
    call.give((times(batch, positive(call, "heads")), steps, steps))


@operator(_spellings("selfatt_valatt"), multiply_adds=_values_cost)
def _self_values(call: Call) -> None:
    steps, batch, features = with_rank(call, 0, 3)
    steps = fitted(call, 1, times(batch, positive(call, "heads")), steps, steps)[1]
    call.give((steps, batch, divided(features, 3, "features")))


@operator(_spellings("encdec_qk"), multiply_adds=_cross_scores_cost)
def _cross_scores(call: Call) -> None:
    queries, batch, features = with_rank(call, 0, 3)
    keys, batch, _ = fitted(call, 1, None, batch, times(features, 2))
    call.give((times(batch, positive(call, "heads")), queries, keys))


@operator(_spellings("encdec_valatt"), multiply_adds=_values_cost)
def _cross_values(call: Call) -> None:
    keys, batch, features = with_rank(call, 0, 3)
    queries = fitted(call, 1, times(batch, positive(call, "heads")), None, keys)[1]
    call.give((queries, batch, None if features is None else features // 2))
