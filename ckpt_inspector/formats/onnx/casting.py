"""`cast`."""

from collections import Counter
from math import inf

from ...core.errors import FixRefusedError
from ...core.rules import Edit
from ...core.runnable import RunOn
from ...core.text import counted, listed
from ...rules import cast as general
from .contents import OnnxContents
from .precision import in_type, stored_in_type
from .running import Arrays, RunError
from .trying import feeds_of, peaks, shapes_in, try_edit
from .type_plan import constants_of

_TOLERANCES = {"float16": 0.05, "bfloat16": 0.2}  # of an output's largest magnitude; beyond it lies more than rounding
_SEEDED_ONLY = "Computed values were checked for overflow on seeded inputs only. Give real ones as 'data'."
_COMPUTED = ("float16", "float32")  # ONNX Runtime has few kernels for the others


@general.cast_fix.with_edit(
    explanation="Makes the graph store and compute in float16 or float32, behind inputs and outputs that keep their "
    "types. What needs the wider type stays in it. Chosen tensors, and other types, are only stored so, and cast back."
)
def cast_fix(
    contents: OnnxContents,
    *,
    names: list[str] | None = None,
    match: str | None = None,
    dtype: str,
    data: RunOn = None,
    keep: general.Keep = None,
) -> Edit[OnnxContents]:
    general.check_mixing(names, match, dtype, data, keep)
    feeds, decided = feeds_of(contents, data), {}
    if dtype in general.INTEGERS or contents.is_partial:
        return general.cast_fix.edit(contents, names=names, match=match, dtype=dtype)
    contents.require_whole()
    if contents.opset < (least := 13 if dtype == "bfloat16" else 6):
        raise FixRefusedError(f"a Cast to {dtype} needs opset {least}, and the model has {contents.opset}.")
    if names is None and match is None and dtype in _COMPUTED:
        if (old := _main_type(contents, dtype)) is None:
            return Edit(contents)
        wide, looked = list[str](), list[str]()
        if keep is not None:
            made = (name for node in contents.model.graph.node for name in node.output)
            wide, looked = keep, [general.kept_as_asked(keep, {*contents.graph.inputs, *made})]
        elif dtype == "float16":
            wide, looked = _overflowing_values(contents, old, feeds)
            decided["keep"] = wide
        converted = in_type(contents, old, dtype, wide=wide)
        result, rows = converted.contents, converted.weights
        if not rows and not converted.nodes:
            return Edit(contents)
        notes = [f"{counted(converted.nodes, 'node')} now compute in {dtype}. The inputs and outputs keep their types."]
        notes += [f"Left {listed(nodes)} in {old}, {reason}." for reason, nodes in converted.kept.items()] + looked
    else:
        if not (rows := general.to_cast(contents, names, match, dtype)):
            return Edit(contents)
        if outputs := {value.name for value in contents.model.graph.output} & {row.name for row in rows}:
            raise FixRefusedError(f"the output {listed(sorted(outputs))} has to keep its type. Leave it out.")
        result, notes = stored_in_type(contents, rows, dtype), ["The graph casts them back, and computes as before."]
    changes, losses = general.effects(rows, dtype)
    tolerance = _TOLERANCES.get(dtype, _TOLERANCES["float16"])
    tried = try_edit(contents, result, tolerance=tolerance, rounds=True, feeds=feeds)
    return Edit(result, [*changes, *notes, tried.sentence], losses, general.safety(losses), decided=decided)


def _overflowing_values(contents: OnnxContents, old: str, feeds: Arrays | None) -> tuple[list[str], list[str]]:
    """On the CPU the runtime computes most of a float16 graph in float32, so the trial alone would not show them."""
    try:
        found = peaks(contents, old, feeds)
    except RunError as error:
        if feeds is not None:
            raise FixRefusedError(f"ONNX Runtime did not run the model on the data: {error.cause}.") from error
        return [], ["It was not checked whether computed values overflow float16."]
    wide = {name: peak for name, peak in found.items() if general.FLOAT16_HEADROOM < peak < inf}
    if feeds is not None:
        return list(wide), [general.kept_for(wide, f"the given {shapes_in(feeds)}", old)]
    return list(wide), [_SEEDED_ONLY]


def _main_type(contents: OnnxContents, dtype: str) -> str | None:
    """The floating-point type of most of the weights. None if that is `dtype` already."""
    counts = Counter[str]()
    for tensor in constants_of(contents).values():
        if tensor.dtype in general.FLOATS:
            counts[tensor.dtype] += tensor.size or 0
    counts.update(spec.dtype for spec in contents.graph.input_specs if spec.dtype in general.FLOATS)
    return next((name for name, _ in counts.most_common(1) if name != dtype), None)
