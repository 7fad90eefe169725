"""Tries an edit: ONNX Runtime runs the model before and after it on the same seeded inputs."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import inf

import numpy as np

from ...core.errors import CheckpointError, FixRefusedError
from ...core.runnable import Runnable, namesakes
from ...core.shapes import InputShapes
from ...core.text import format_bytes, listed
from ...wire.protobuf import copied
from .building import Builder
from .contents import OnnxContents
from .feeding import seeded_choices, with_unread_inputs
from .pivot import runnable
from .running import Arrays, Run, RunError, run

ROUNDING = 1e-4  # of an output's largest magnitude: what another order of float32 operations may cost
_MOST_WEIGHT_BYTES = 2 << 30


@dataclass(frozen=True)
class Tried:
    """`sentence` is for the edit's changes. `before` and `feeds` are empty unless the outputs were compared."""

    sentence: str
    feeds: Arrays = field(default_factory=dict)
    before: Arrays = field(default_factory=dict)

    @property
    def is_confirmed(self) -> bool:
        return bool(self.before)


def try_edit(
    before: OnnxContents,
    after: OnnxContents,
    *,
    tolerance: float = ROUNDING,
    inputs: InputShapes | None = None,
    values: Sequence[str] | None = None,
    rounds: bool = False,
    feeds: Arrays | None = None,
) -> Tried:
    """Refuses the fix if `before` runs, and `after` does not or gives other outputs.

    `inputs` are shapes to try in place of the declared ones. `values` are those of `before` that are the outputs of
    `after`, where these have changed. An edit that `rounds` may tip a choice, such as a class or a box, so outputs
    that are no floats, or whose number depends on the data, are then only reported. `feeds` replace seeded inputs.
    """
    kind = "seeded" if feeds is None else "the given"
    try:
        feeds, old = run_seeded(before, inputs, values) if feeds is None else (feeds, run(before, feeds, values))
    except RunError as error:
        return Tried(f"Not tried in ONNX Runtime, which did not run the model before the edit: {error.cause}.")
    try:
        new = run(after, {value.name: feeds[value.name] for value in after.inputs})
    except RunError as error:
        raise FixRefusedError(f"ONNX Runtime runs the model, but not after this edit: {error.cause}.") from error
    tipped = [name for name, array in old.values.items() if rounds and _is_tipped(array, new.values.get(name))]
    compared = ({name: array for name, array in side.values.items() if name not in tipped} for side in (old, new))
    name, worst = largest_difference(*compared)
    if worst > tolerance:
        if largest_difference(old.values, run(before, feeds, values).values)[1] > 0:
            return Tried(f"ONNX Runtime {new.release} ran it, but its outputs are random, so they were not compared.")
        how = "its shape, type or finite values" if worst == inf else f"{worst:.2g} of its largest magnitude"
        where = _parting(before, after, feeds, tolerance)
        raise FixRefusedError(f"in ONNX Runtime, on {kind} {shapes_in(feeds)}, {name} would change by {how}.{where}")
    result = f"differ by at most {worst:.1g} of their largest magnitude" if worst else "are the same"
    if tipped:
        result += f", but for {listed(tipped)}, where rounding changed a choice"
    sentence = f"ONNX Runtime {new.release} ran it before and after on {kind} {shapes_in(feeds)}: the outputs {result}."
    return Tried(sentence, feeds, old.values)


def feeds_of(contents: OnnxContents, data: Runnable | None) -> Arrays | None:
    """For `try_edit`, from a fix's option `data`."""
    return None if data is None else with_unread_inputs(contents.inputs, data.feeds)


def _parting(before: OnnxContents, after: OnnxContents, feeds: Arrays, tolerance: float) -> str:
    """A sentence on the first value of both that differs."""
    with suppress(CheckpointError):
        edited = runnable(after, {value.name: feeds[value.name] for value in after.inputs}, {})
        for name, new, old in namesakes(edited, runnable(before, feeds, {})):
            if _difference(old, new.astype(old.dtype) if new.dtype.kind == "f" else new) > tolerance:
                return f" The first value that differs is {name!r}."
    return ""


def _is_tipped(old: np.ndarray, new: np.ndarray | None) -> bool:
    return new is not None and (old.shape != new.shape or (old.dtype.kind != "f" and not np.array_equal(old, new)))


def run_seeded(
    contents: OnnxContents, inputs: InputShapes | None = None, values: Sequence[str] | None = None
) -> tuple[Arrays, Run]:
    """The first seeded inputs that the model takes, and what it gives. Raises `RunError` if there are none."""
    if (size := sum(tensor.nbytes or 0 for tensor in contents.tensors)) > _MOST_WEIGHT_BYTES:
        raise RunError(
            contents.name, f"its {format_bytes(size)} of weights are too much to load for a trial", is_limit=True
        )
    errors = []
    for feeds in seeded_choices(contents.model.graph, contents.inputs, inputs or {}):
        try:
            return feeds, run(contents, feeds, values)
        except RunError as error:
            errors.append(error)
            if "while running" not in error.cause:  # other sizes cannot help
                break
    if errors:
        raise errors[0]
    raise RunError(contents.name, "no inputs of its types and sizes can be made up", is_limit=True)


def peaks(contents: OnnxContents, dtype: str, feeds: Arrays | None = None) -> dict[str, float]:
    """The largest magnitude of each input and computed value of this type, on `feeds` or seeded inputs."""
    builder = Builder(model := copied(contents.model), contents.opset)
    made = [name for node in model.graph.node if node.op_type != "Constant" for name in node.output]
    probes = {
        builder.add("ReduceMax", [builder.add("Abs", [name], "size")], "peak", keepdims=0): name
        for name in (*contents.graph.inputs, *made)
        if name in contents.values and contents.values[name].dtype == dtype
    }
    if not probes:
        return {}
    probed, names = replace(contents, model=model), list(probes)
    found = run_seeded(probed, values=names)[1] if feeds is None else run(probed, feeds, names)
    return {probes[probe]: float(peak) for probe, peak in found.values.items()}


def shapes_in(feeds: Arrays) -> str:
    return listed(f"{name} {array.shape}" for name, array in feeds.items()) or "nothing"


def largest_difference(old: Arrays, new: Arrays) -> tuple[str, float]:
    """The value that differs most, and by what share of its largest magnitude. Infinite if they are unlike."""
    found: Mapping[str, float] = {
        name: _difference(old[name], new[name]) if name in old and name in new else inf for name in (*old, *new)
    }
    return max(found.items(), key=lambda item: item[1], default=("", 0.0))


def _difference(old: np.ndarray, new: np.ndarray) -> float:
    if old.shape != new.shape or (old.dtype != new.dtype and old.dtype.kind != "U"):
        return inf
    if old.dtype.kind != "f":
        return 0.0 if np.array_equal(old, new) else inf
    finite = np.isfinite(old)
    if not np.array_equal(old[~finite], new[~finite], equal_nan=True) or not np.isfinite(new[finite]).all():
        return inf
    gap = float(np.abs(old[finite].astype(float) - new[finite]).max(initial=0))
    return gap and gap / (float(np.abs(old[finite]).max()) or 1.0)
