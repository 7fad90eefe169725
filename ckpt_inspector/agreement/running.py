"""Runs two models, or one beside recorded values, and puts together what their pairs say."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from ..analysis.data import Data, read_data, what_it_takes
from ..checkpoint import Checkpoint, PathLike, opened, state_of
from ..core.conversion import NamedShapes
from ..core.errors import OptionError
from ..core.graph import InputSpec
from ..core.input_names import given_as, under_own_names
from ..core.runnable import Runnable
from ..core.tensor import Tensor
from ..core.text import listed
from ..exporting.runnables import inputs_of, runnable
from .by_graph import GraphPairing
from .by_record import RecordPairing
from .causes import Explainer
from .endings import output_notes, unanswered
from .feeding import laid_out, partner_inputs
from .pairing import Pair, Pairing
from .result import Agreement, Row, Status
from .shelf import Shelf
from .sides import Side

TOLERANCE = 1e-3
Other = Checkpoint | PathLike | Mapping[str, Any]


def agreement(
    a: Checkpoint, b: Other, data: Data | None = None, inputs: NamedShapes | None = None, tolerance: float = TOLERANCE
) -> Agreement:
    """`b` is a model, or recorded values: a dict, an `.npz`, or a checkpoint that was opened from one."""
    if isinstance(tolerance, bool) or not isinstance(tolerance, int | float) or not 0 <= tolerance < math.inf:
        raise OptionError(f"'tolerance' has to be a number from 0 up, such as {TOLERANCE}, and not {tolerance!r}.")
    arrays = None if data is None else read_data(data)
    if isinstance(b, Mapping):
        return _beside_records(a, read_data(b), arrays, tolerance)
    second = opened(b, beside=a)
    contents = state_of(second).contents
    if contents.graph is None and any(os.fspath(file).endswith(".npz") for file in second.files):
        return _beside_records(a, _Records(second), arrays, tolerance)
    return _beside_model(a, second, arrays, inputs, tolerance)


class _Records(Mapping[str, np.ndarray]):
    """Read one at a time."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._tensors: dict[str, Tensor] = {tensor.name: tensor for tensor in state_of(checkpoint).contents.tensors}

    def __getitem__(self, name: str) -> np.ndarray:
        return self._tensors[name].array()

    def __iter__(self) -> Iterator[str]:
        return iter(self._tensors)

    def __len__(self) -> int:
        return len(self._tensors)


def _specs(checkpoint: Checkpoint) -> list[InputSpec]:
    state = state_of(checkpoint)
    return inputs_of(state.format, state.contents)


def _runnable(checkpoint: Checkpoint, data: Data | None, inputs: NamedShapes | None = None) -> Runnable:
    state = state_of(checkpoint)
    return runnable(state.format, state.contents, data, inputs)


def _beside_model(
    a: Checkpoint, b: Checkpoint, data: dict[str, np.ndarray] | None, inputs: NamedShapes | None, tolerance: float
) -> Agreement:
    own_specs, specs = _specs(a), _specs(b)
    own = {spec.name for spec in own_specs}
    data = None if data is None else under_own_names(data, own_specs)
    given = {spec.name: data[spec.name] for spec in specs if data and spec.name in data and spec.name not in own}
    first = _runnable(a, None if data is None else {n: each for n, each in data.items() if n not in given}, inputs)
    offered = dict(first.feeds)  # and then what the first model does without, such as a label
    offered |= {name: array for name, array in (data or {}).items() if name not in offered and name not in given}
    sources = partner_inputs(state_of(b).contents.name, offered, [s for s in specs if s.name not in given])
    feeds = {spec.name: laid_out(offered[sources[spec.name]], spec) for spec in specs if spec.name in sources}
    second = _runnable(b, feeds | given)
    notes = [f"Both ran on {first.ran_on}."]
    for other, name in sources.items():
        if other != name or feeds[other].shape != offered[name].shape:
            notes.append(f"B took {name} as {other} {feeds[other].shape}.")
    partners = dict(zip((name for name in first.feeds if name not in sources.values()), given, strict=False))
    partners |= {name: other for other, name in sources.items()}
    ours, theirs = Side(first, state_of(a).contents), Side(second, state_of(b).contents)
    with _shelf() as unmatched, _shelf() as shelved:
        for computed, array in second.stream():
            shelved.put(computed.value, array)
        pairing = GraphPairing(ours.wiring, theirs.wiring, partners, unmatched, shelved, tolerance)
        rows, pairs = _rows(ours, theirs, pairing, notes)
        extra = unanswered(theirs.wiring.outputs, pairs, shelved, tolerance)
    unchecked = [name for name in ours.wiring.outputs if name not in rows or rows[name].status == "not_compared"]
    if extra:
        notes.append(f"A has no partner for B's output {listed(_named(theirs, extra))}.")
    notes += output_notes(ours, theirs, pairing.agreeing)
    inner = {pairs[name].other for name in ours.wiring.outputs if name in pairs}.difference(theirs.wiring.outputs)
    beyond = [name for name in extra if any(inner & {*step.data} for step in theirs.wiring.leading_to(name, set()))]
    result = Agreement(
        tuple(rows.values()), tolerance, (), _named(ours, unchecked), tuple(notes), _named(theirs, beyond)
    )
    if parting := next((name for name, row in rows.items() if row.status == "differs"), None):
        causes = Explainer(ours, theirs, pairing.agreeing, partners).causes(parting, pairs[parting].other)
        return replace(result, causes=causes)
    return result


def _beside_records(
    a: Checkpoint, records: Mapping[str, np.ndarray], data: dict[str, np.ndarray] | None, tolerance: float
) -> Agreement:
    specs, names = _specs(a), list(records)
    recorded = {name: spec for spec in specs if (name := given_as(spec, names))}
    if data is None:
        if len(recorded) < len(specs):
            raise OptionError(
                f"{state_of(a).contents.name}: recorded values can be compared only on the inputs that they came from. "
                f"Give those as 'data', or record them too. {what_it_takes(specs)}"
            )
        data = {spec.name: laid_out(records[name], spec) for name, spec in recorded.items()}
    ours = Side(_runnable(a, data), state_of(a).contents)
    notes = [f"It ran on {ours.runnable.ran_on}."]
    with _shelf() as unmatched, _shelf() as shelved:
        for name in names:
            if name not in recorded:
                shelved.put(name, records[name])
        namesakes = {value: each.name for value, each in ours.computed.items() if each.name in shelved}
        pairing = RecordPairing(ours.wiring, namesakes, unmatched, shelved, tolerance)
        rows, pairs = _rows(ours, None, pairing, notes)
        left = unanswered(shelved, pairs, shelved, tolerance, data.values())
    # Records are in the order of computing. An output that was recorded under its own name is known to be the end.
    ends = [name for name in ours.wiring.outputs if name in pairs and name not in namesakes]
    last = max((shelved.labels[pair.other].position for pair in pairs.values()), default=0)
    beyond = tuple(name for name in left if ends and shelved.labels[name].position > last)
    notes += output_notes(ours, None, pairing.agreeing)
    if left:
        notes.append(f"These records have no partner: {listed(left)}.")
    unchecked = [name for name in ours.wiring.outputs if name not in rows or rows[name].status == "not_compared"]
    return Agreement(tuple(rows.values()), tolerance, (), _named(ours, unchecked), tuple(notes), beyond)


def _named(side: Side, values: list[str]) -> tuple[str, ...]:
    return tuple(side.computed[value].name if value in side.computed else value for value in values)


@contextmanager
def _shelf() -> Iterator[Shelf]:
    with TemporaryFile(prefix="ckpt-inspector-") as file:
        yield Shelf(file)


def _rows(
    ours: Side, theirs: Side | None, pairing: Pairing, notes: list[str]
) -> tuple[dict[str, Row], dict[str, Pair]]:
    """Runs the first model, and adds to `notes`. Both results are by the name that a value has in its ONNX graph."""
    only_nan, shared_nan = set(), None
    for computed, array in ours.runnable.stream():
        pairing.meet(computed.value, array)
        if array.dtype.kind == "f" and array.size and np.isnan(array.max()):
            if shared_nan is None and computed.value in pairing.agreeing:
                shared_nan = computed.name
            if np.isnan(array).all():
                only_nan.add(computed.value)
    if shared_nan is not None:
        notes.append(f"Both have NaN in the same places, first in {shared_nan!r}.")
    rows, pairs, healed = {}, pairing.settle(), pairing.healed()
    for value, computed in ours.computed.items():
        row = Row(computed.name, None, "not_compared", op=ours.operator(value), node=computed.node)
        if value not in pairs:
            reason = "B has no such value, and what follows agrees" if value in healed else "it has no partner"
            rows[value] = row._replace(note=reason)
            continue
        other, gap = pairs[value]
        partner = theirs.computed[other] if theirs else None
        row = row._replace(other=partner.name if partner else other, other_node=partner.node if partner else None)
        status: Status = "agrees" if gap.error <= pairing.tolerance else "differs"
        if status == "agrees" and value in only_nan:
            rows[value] = row._replace(note="both are NaN throughout")
        else:
            rows[value] = row._replace(status=status, max_abs_diff=gap.max_abs_diff, error=gap.error, note=gap.layout)
    return rows, pairs
