"""`retarget-version`: weights and graph, respelt for another release of MXNet."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from ....core.errors import FixRefusedError, OptionError
from ....core.findings import Fix, Safety
from ....core.losses import Loss
from ....core.options import Help
from ....core.rules import Edit, remedy
from ....core.target import Target, Version, format_version, parse_version
from ....core.text import counted, listed
from .. import legacy, releases
from ..contents import MXNetContents, remembered
from ..porting import Porter
from ..states import following
from ..states.fresh import SLOTS
from ..states.nesting import OptimizerUnknownError
from ..targets import uses_np_shape
from ..variables import declared_dtype
from .np_shape import np_shape_fix

FIRST_WITH_NP_SHAPE = (1, 5)


@remedy(
    "retarget-version",
    "Convert for another MXNet",
    "Rewrites weights and graph for another release: its file layout, its names for operators, and none of the "
    "settings that it does not know. Refuses where a result would change. Across 2.0 a pickled optimizer is lost.",
    "safe",
    topic="Release and file",
)
@remembered  # a proposal tries it, and the fix then takes that result
def retarget_version_fix(
    contents: MXNetContents,
    *,
    version: Annotated[str, Help("The release to convert for, such as 1.6.", label="MXNet release")],
    np_shape: Annotated[
        bool | None,
        Help("Whether it will run after npx.set_np(). Left out, the semantics are kept.", label="With np-shape"),
    ] = None,
    optimizer: Annotated[str | None, Help("Whose states they are, if their file does not say.", SLOTS)] = None,
) -> Edit[MXNetContents]:
    release, written = parse_release(version), written_by(contents)
    on = _has_np_shape(contents) and release >= FIRST_WITH_NP_SHAPE if np_shape is None else np_shape
    obstacles = list(_obstacles_besides_operators(contents, release, on))
    changes: list[str] = []
    if contents.symbol:
        dtypes = {array.name: array.dtype for array in contents.tensors}
        porter = Porter(release, contents.symbol.version or (), contents.symbol.is_np_shape and not on, dtypes)
        major, minor, patch = (*release, 0)[:3]
        stamp = major * 10000 + minor * 100 + patch
        symbol = porter.port(legacy.upgraded(contents.symbol)).with_number("mxnet_version", stamp)
        obstacles += (f"{what} (in {listed(nodes)})" for what, nodes in porter.obstacles.items())
        changes += (f"{change} in {counted(count, 'node')}." for change, count in porter.changes.items())
        if symbol != contents.symbol:
            changes.append(f"Marked the graph as written by MXNet {version}.")
            contents = replace(contents, symbol=symbol)
    if obstacles:
        raise FixRefusedError(f"MXNet {version} has no exact equivalent of {'; '.join(obstacles)}.")
    losses: list[Loss] = []
    if contents.states:
        numbered = contents.states, contents.numbering, contents.parameters
        states, ported, losses = following.ported(*numbered, release, optimizer, written)
        contents, changes = replace(contents, states=states), [*changes, *ported]
    safety: Safety = "lossy" if losses else "safe"
    if release >= (2,) and np_shape in (None, _has_np_shape(contents)):
        return Edit(contents, changes, losses, safety)  # 2.0 reads every layout
    reshaped = np_shape_fix.edit(contents, on=on)
    result, changes = reshaped.contents, [*changes, *reshaped.changes]
    if result.params and result.params.container != "list":  # an archive with no arrays
        result = replace(result, params=replace(result.params, container="list"))
        changes.append("Rewrote the weights in the layout of MXNet 1.x.")
    return Edit(result, changes, losses, safety)


def propose(contents: MXNetContents, target: Target) -> tuple[tuple[Fix, ...], str]:
    """The fix for a target if a trial succeeds, and otherwise the reason why not."""
    return _propose(contents, format_version((*target.version, 0)[:2]), uses_np_shape(target))


@remembered
def _propose(contents: MXNetContents, version: str, on: bool) -> tuple[tuple[Fix, ...], str]:
    label = f"Convert for MXNet {version}"
    try:
        edit = retarget_version_fix.edit(contents, version=version, np_shape=on, optimizer=None)
    except OptimizerUnknownError:
        note = "Choose the optimizer that you train with."
        return (retarget_version_fix.propose(label, note, "review", version=version, np_shape=on, optimizer=None),), ""
    except (FixRefusedError, OptionError) as refusal:
        return (), f"It cannot be converted: {refusal}"
    note = " ".join(f"Lost: {loss}" for loss in edit.losses)
    return (retarget_version_fix.propose(label, note, edit.safety, version=version, np_shape=on),), ""


def written_by(contents: MXNetContents) -> Version:
    if contents.symbol and contents.symbol.version:
        return contents.symbol.version[:2]
    return (2, 0) if any(array.layout == "npy" for array in contents.tensors) else (1, 9)


def dtypes_lacking(contents: MXNetContents, version: Version) -> dict[str, list[str]]:
    """The names of the arrays and variables of each element type that a release does not have."""
    return {dtype: names for dtype, names in _by_dtype(contents).items() if not releases.has_dtype(dtype, version)}


@remembered
def _by_dtype(contents: MXNetContents) -> dict[str, list[str]]:
    declared = {node.name: declared_dtype(node) for node in contents.symbol.walk()} if contents.symbol else {}
    names: dict[str, list[str]] = {}
    for name, dtype in (declared | {array.name: array.dtype for array in contents.tensors}).items():
        if dtype:
            names.setdefault(dtype, []).append(name)
    return names


def parse_release(text: str) -> Version:
    if not re.fullmatch(r"(1\.[0-9]|2\.0)(\.[0-9])?", text):
        raise OptionError(f"the version must be a release from 1.0 to 1.9, or 2.0; it was {text!r}.")
    return parse_version(text)


def _has_np_shape(contents: MXNetContents) -> bool:
    """2.0's archives record no semantics, so ask their graph; sparse arrays exist only in the old ones."""
    if any(array.layout == "npy" for array in contents.tensors):
        dense = all(array.stype == "default" for array in contents.tensors)
        return dense and (contents.symbol is None or contents.symbol.is_np_shape)
    return contents.is_np_shape


def _obstacles_besides_operators(contents: MXNetContents, release: Version, np_shape: bool) -> Iterator[str]:
    if np_shape and release < FIRST_WITH_NP_SHAPE:
        yield "NumPy shape semantics, which came in 1.5"
    for dtype, names in dtypes_lacking(contents, release).items():
        yield f"the element type {dtype} (of {listed(names)})"
    if np_shape and release < (2,) and contents.symbol and any(node.op == "_cond" for node in contents.symbol.walk()):
        yield "_cond under NumPy shape semantics"
