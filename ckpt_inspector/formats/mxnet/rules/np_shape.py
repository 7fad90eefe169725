"""The two shape semantics of MXNet, and the `np-shape` toggle between them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from ....core.errors import FixRefusedError
from ....core.findings import Finding, Fix
from ....core.options import Help
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.text import counted, listed
from ..contents import MXNetContents
from ..ndarray import NDArray, RecordLayout, blank_record
from ..settings import as_ints, ints_text
from ..states.model import States
from ..symbol import Symbol, SymbolNode
from ..targets import error_if, uses_gluon, uses_np_shape
from . import densify

# Their `shape` may leave dimensions to inference, as RNN start states do. Reshape's 0 and -1 are commands instead.
_FILLERS = frozenset({"_zeros", "_ones", "_full", "_zeros_without_dtype"})
_CONDITIONALS = frozenset({"_cond", "_npx_cond"})


@remedy(
    "np-shape",
    "Turn np-shape on or off",
    "Switches weights, states and graph between the old shape semantics (V2 records, 0 for an unknown dimension) and "
    "NumPy's (dense V3 records, -1, is_np_shape), which npx.set_np() asks for. Switching on also densifies.",
    "safe",
    state=lambda contents: contents.is_np_shape,
    forecast=densify.growth,
    after=("retarget-version",),
    topic="Release and file",
)
def np_shape_fix(
    contents: MXNetContents,
    *,
    on: Annotated[bool, Help("Whether to use NumPy semantics, as after npx.set_np().", label="NumPy shapes")],
) -> Edit[MXNetContents]:
    changes: list[str] = []
    if on:
        dense = densify.densify_fix.edit(contents)
        contents, changes = dense.contents, list(dense.changes)
    layout: RecordLayout = "V3" if on else "V2"
    # V0 and V1 records already have the old semantics.
    fitting = ("V3",) if on else ("V0", "V1", "V2")
    if unfit := [array for array in contents.tensors if array.layout not in fitting]:
        changes.append(f"Rewrote {counted(len(unfit), 'array')} as {layout} records.")
        if scalars := [array.name for array in unfit if array.shape == () and not on]:
            changes.append(
                f"Gave {listed(scalars, len(scalars))} the shape (1,), as the old semantics have no scalars."
            )
        arrays = tuple(array if array.layout in fitting else in_layout(array, layout) for array in contents.tensors)
        contents = replace(
            contents, tensors=arrays, params=contents.params and replace(contents.params, container="list")
        )
    if contents.symbol and contents.symbol.is_np_shape != on:
        symbol = _converted(contents.symbol, on)
        respelt = sum(
            old.settings != new.settings for old, new in zip(contents.symbol.walk(), symbol.walk(), strict=True)
        )
        unknowns = (
            f", and wrote unknown dimensions as {-1 if on else 0} in {counted(respelt, 'node')}" if respelt else ""
        )
        changes.append(f"{'Set' if on else 'Removed'} is_np_shape in the graph{unknowns}.")
        contents = replace(contents, symbol=symbol)
    if contents.states and (states := _converted_states(contents.states, layout, fitting)) is not contents.states:
        changes.append(f"Rewrote {contents.states_name} for the same semantics.")
        contents = replace(contents, states=states)
    return Edit(contents, changes)


def _converted_states(states: States, layout: RecordLayout, fitting: tuple[str, ...]) -> States:
    result = states.with_arrays(lambda _, array: array if array.layout in fitting else in_layout(array, layout))
    optimizer, on = states.optimizer, layout == "V3"
    # An optimizer that was made without npx.set_np() refuses NumPy arrays.
    if optimizer and optimizer.version < (2,) and optimizer.attributes.get("allow_np_array", on) != on:
        return result.edited(result.trees, optimizer.with_attributes({"allow_np_array": on}))
    return result if result is states else result.edited(result.trees, optimizer and optimizer.without_parameters())


def in_layout(array: NDArray, layout: RecordLayout) -> NDArray:
    """The array as a V2 or V3 record."""
    shape = (1,) if array.shape == () and layout != "V3" else array.shape
    return replace(array, layout=layout, shape=shape, blank=array.blank and blank_record(layout), is_big_endian=False)


def _shape_key(node: SymbolNode) -> str | None:
    return "__shape__" if node.is_variable else "shape" if node.op in _FILLERS else None


def _converted(symbol: Symbol, on: bool) -> Symbol:
    if not on and (empty := _fillers_with(symbol, 0)):
        raise FixRefusedError(f"{listed(empty)} make empty arrays, and the old semantics read a 0 as unknown.")

    def convert(node: SymbolNode) -> SymbolNode:
        key = _shape_key(node)
        if key and node.subgraphs == () and key in node.settings:
            shape = as_ints(node.settings[key])
            if not shape:
                # () is an unknown shape in the old semantics and a scalar in the new, whose unknown shape is None.
                return node.with_settings({key: "(1,)" if shape == () and not on else None})
            old, new = (0, -1) if on else (-1, 0)
            if old in shape:
                return node.with_settings({key: ints_text(new if size == old else size for size in shape)})
        if not node.subgraphs:
            return node
        # Subgraphs carry the flag too, where their writer knew it.
        return replace(node, subgraphs=tuple(_flagged(s, on) if s.attrs else s for s in node.subgraphs))

    return _flagged(symbol.rewritten(convert), on)


def _flagged(symbol: Symbol, on: bool) -> Symbol:
    return symbol.with_number("is_np_shape", 1 if on else None)


def _fillers_with(symbol: Symbol, size: int) -> list[str]:
    return [n.name for n in symbol.walk() if n.op in _FILLERS and size in (as_ints(n.settings.get("shape")) or ())]


def propose(contents: MXNetContents, on: bool) -> tuple[Fix, ...]:
    symbol = contents.symbol
    if densify.without_dense_form(symbol) if on else symbol and symbol.is_np_shape and _fillers_with(symbol, 0):
        return ()
    note = f"Sparse arrays become dense. {growth}" if on and (growth := densify.growth(contents)) else ""
    return (np_shape_fix.propose(f"Turn np-shape {'on' if on else 'off'}", note, on=on),)


SYMPTOMS = (
    Symptom(
        r"was not saved in np shape semantics",
        "ndarray was not saved in np shape semantics, but being loaded in np shape semantics",
        ("mxnet-1.9+np",),
    ),
    Symptom(
        r"was saved in np shape semantics",
        "ndarray was saved in np shape semantics, must be loaded in the same semantics",
        ("mxnet-1.9",),
    ),
)


@check(
    "np-shape",
    "MXNet has two shape semantics, and refuses arrays that were saved in the one that is not active. "
    "npx.set_np() switches to NumPy's; MXNet 2.0 starts with them.",
    *SYMPTOMS,
    after=("unchecked-operator",),
)
def _detect(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    target, symbol = question.target, contents.symbol
    layouts = {array.layout for array in contents.tensors} - {"npy"}
    if target is None:
        if "V3" in layouts and len(layouts) > 1:
            message = f"{contents.name} mixes records of both shape semantics, so no MXNet can load all of it."
            on = symbol is None or symbol.is_np_shape
            yield Finding("np-shape", "error", message, (contents.name,), propose(contents, on))
        return
    on = uses_np_shape(target)
    # These zeros mean "unknown", and unlike those of variables the loader does not translate them.
    stuck = _fillers_with(symbol, 0) if on and symbol and not symbol.is_np_shape else []
    if on and layouts - {"V3"}:
        retries = target.version >= (2,) and uses_gluon(target) and not stuck
        message = (
            f"{contents.name} was saved without NumPy shape semantics, and nd.load refuses such a file "
            f"{'in MXNet 2.0, which always uses them' if target.version >= (2,) else 'after npx.set_np()'}."
        )
        if retries:
            message += " SymbolBlock.imports gets round that by loading it again in the old semantics."
        yield Finding("np-shape", error_if(not retries), message, (contents.name,), propose(contents, True))
    elif stuck:
        message = (
            f"In {contents.symbol_name}, {listed(stuck)} use 0 for an unknown dimension. "
            "Under NumPy shape semantics that means an empty array, and shape inference fails."
        )
        yield Finding("np-shape", "error", message, tuple(stuck), propose(contents, True))
    elif not on and "V3" in layouts:
        message = (
            f"{contents.name} was saved under npx.set_np(), and loads only with NumPy shape semantics switched on."
        )
        yield Finding("np-shape", "error", message, (contents.name,), propose(contents, False))
    elif not on and symbol and symbol.is_np_shape and "npy" not in {array.layout for array in contents.tensors}:
        message = f"{contents.symbol_name} was saved under npx.set_np(), and writes unknown dimensions as -1, not 0."
        yield Finding("np-shape", error_if(target.version < (1, 5)), message, (), propose(contents, False))


@check("np-shape-cond", "MXNet 1.x cannot run the _cond operator under NumPy shape semantics.")
def _detect_conditionals(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    target = question.target
    if target and contents.symbol and uses_np_shape(target) and target.version < (2,):
        names = tuple(node.name for node in contents.symbol.walk() if node.op in _CONDITIONALS)
        if names:
            message = (
                f"{contents.symbol_name} branches in {listed(names)}, which MXNet 1.x cannot run under NumPy shape "
                "semantics. Leave out npx.set_np(), or use MXNet 2.0."
            )
            yield Finding("np-shape-cond", "error", message, names)
