"""Sizes that were baked into the graph, inputs that do not fit it, and `set-input-size`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any

from ....core.errors import FixRefusedError, OptionError
from ....core.findings import Finding, Fix
from ....core.options import Help
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.shapes import InputShapes, format_shape
from ....core.text import counted, listed
from ..contents import MXNetContents
from ..resizing import guides, is_baked, with_guides
from ..symbol import Symbol, SymbolNode

_SHAPE_ERRORS = (
    Symptom(
        r"Error in operator (?P<subject>[^\s:]+):",
        "MXNetError: Error in operator psp_concat0: Check failed: shape_assign(...) Incompatible input shape",
    ),
    Symptom(r"Incompatible input shape", "Incompatible input shape: expected [1,0,8,10], got [1,2,6,6]"),
)
_ADVICE = """def hybrid_forward(self, F, x):
    # In place of: _, _, height, width = x.shape
    pooled = self.branch(F.contrib.AdaptiveAvgPooling2D(x, output_size=2))
    resized = F.contrib.BilinearResize2D(pooled, x, mode="like")  # MXNet 1.6 and later
    flat = F.reshape(resized, shape=(0, 0, -1))  # 0 keeps a dimension, and -1 takes the rest
    ...
"""
_NO_SHAPE = (
    "Under hybridize() or export(), hybrid_forward is given Symbols, which have no shape. Change the model's code: "
    "take sizes from another tensor (mode='like', slice_like, reshape_like, Reshape's 0 and -1), or pass them to "
    "__init__. Sizes passed that way are baked into the export, and set-input-size changes them afterwards."
)


@remedy(
    "set-input-size",
    "Set the input size",
    "Rewrites the sizes baked into resizes for a new input, or makes them follow any input.",
    "review",
    after=("strip-training-head",),
    topic="Graph",
)
def set_input_size_fix(
    contents: MXNetContents,
    *,
    inputs: Annotated[InputShapes | None, Help("The new shape of each input.", label="Input shapes")] = None,
    dynamic: Annotated[
        bool, Help("Make the sizes follow the input. Needs MXNet 1.6 or later.", label="Follow the input")
    ] = False,
) -> Edit[MXNetContents]:
    if contents.symbol is None:
        raise FixRefusedError("there is no graph.")
    if not inputs and not dynamic:
        raise OptionError("give the new shapes as 'inputs', or let the sizes follow any input with dynamic=true.")
    inputs = inputs or {}
    contents.infer(inputs)  # refuses names that are no inputs
    symbol = contents.symbol
    found = guides(symbol, set(inputs) or set(contents.input_names))
    linked = with_guides(symbol, found)
    if dynamic:
        result = linked.sorted()
        changes = [
            f"{symbol.nodes[p].name} now takes its size from {symbol.nodes[g[0]].name}." for p, g in found.items()
        ]
        changes += ["The graph now needs MXNet 1.6 or later."] if found else []
    else:
        result, changes = _with_sizes(contents, symbol, linked, list(found), inputs)
    result, redeclared = _redeclared(result, inputs, set(contents.input_names) if dynamic else set())
    edited = replace(contents, symbol=result)
    if inputs and (mismatches := edited.infer(inputs).mismatches):
        raise FixRefusedError(f"the graph would still fail {mismatches[0].message}.")
    kept = [node.name for position, node in enumerate(symbol.nodes) if is_baked(node) and position not in found]
    if (changes := changes + redeclared) and kept:
        changes.append(f"Left {listed(kept)} as before, since nothing says what their sizes follow.")
    return Edit(edited, changes)


def _with_sizes(
    contents: MXNetContents, symbol: Symbol, linked: Symbol, resizes: list[int], inputs: InputShapes
) -> tuple[Symbol, list[str]]:
    """Read each size off the graph in which the resizes follow their guides."""
    # Names need not be unique, so each resize is given one that is.
    marked = [replace(node, name=f"#{p}") if p in resizes else node for p, node in enumerate(linked.nodes)]
    inference = replace(contents, symbol=replace(linked, nodes=tuple(marked)).sorted()).infer(inputs)
    nodes, changes = list(symbol.nodes), []
    for position in sorted(resizes):
        node, shape = nodes[position], inference.named.get(f"#{position}_output")
        if shape is None or None in shape[-2:]:
            causes = [m.message for m in inference.mismatches] or [
                f"{op} is unknown" for op in inference.unknown_operators
            ]
            cause = causes[0] if causes else "the inputs' heights and widths are needed"
            raise FixRefusedError(f"the new size of {node.name} cannot be inferred: {cause}.")
        nodes[position] = node.with_settings({"height": str(shape[-2]), "width": str(shape[-1])})
        if nodes[position] != node:
            old = f"{node.settings.get('height', 1)}x{node.settings.get('width', 1)}"
            changes.append(f"{node.name} now resizes to {shape[-2]}x{shape[-1]}, not {old}.")
    return replace(symbol, nodes=tuple(nodes)), changes


def _redeclared(symbol: Symbol, inputs: InputShapes, freed: set[str]) -> tuple[Symbol, list[str]]:
    """An image input may declare its old shape, to which MXNet would hold it."""
    changes = []

    def redeclare(node: SymbolNode) -> SymbolNode:
        declared = node.settings.get("__shape__")
        if not node.is_variable or declared is None:
            return node
        if node.name in freed and declared.count(",") == 3:
            changes.append(f"{node.name} no longer declares the shape {declared}.")
            return node.with_settings({"__shape__": None})
        if node.name in inputs:
            shape = format_shape(inputs[node.name]).replace("?", "-1" if symbol.is_np_shape else "0")
            if shape != declared:
                changes.append(f"{node.name} now declares the shape {shape}.")
            return node.with_settings({"__shape__": shape})
        return node

    return symbol.rewritten(redeclare, subgraphs=False), changes


def _as_option(inputs: InputShapes) -> dict[str, Any]:
    """Lists, as a recipe has them."""
    return {name: list(shape) for name, shape in inputs.items()}


def _cures(contents: MXNetContents, inputs: InputShapes) -> tuple[Fix, ...]:
    try:
        set_input_size_fix.edit(contents, inputs=inputs)
    except FixRefusedError:
        return ()
    shapes = _as_option(inputs)
    return set_input_size_fix.propose("Set the sizes for this input", inputs=shapes), _following_input(inputs=shapes)


def _following_input(**options: Any) -> Fix:
    label, note = "Make the sizes follow the input", "Needs MXNet 1.6 or later."
    return set_input_size_fix.propose(label, note, **options, dynamic=True)


@check(
    "input-shape",
    "An operator cannot take the shapes that follow from the given inputs.",
    *_SHAPE_ERRORS,
    after=("unknown-shapes",),
)
def _detect_input(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if contents.symbol is None or not question.inputs:
        return
    at_any_size = {mismatch.node for mismatch in contents.infer({}).mismatches}
    first = next((m for m in contents.infer(question.inputs).mismatches if m.node not in at_any_size), None)
    if first:
        given = listed(f"{name} {format_shape(shape)}" for name, shape in question.inputs.items())
        message = f"With {given}, {contents.symbol_name} first fails {first.message}."
        subjects = (contents.symbol.nodes[first.node].name,)
        yield Finding("input-shape", "error", message, subjects, _cures(contents, question.inputs))


@check(
    "baked-sizes",
    "An exported graph holds the numbers that the model's code computed for one input size.",
    *_SHAPE_ERRORS,
)
def _detect_baked(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    symbol = contents.symbol
    if symbol is None or not (baked := [node for node in symbol.nodes if is_baked(node)]):
        return
    if question.inputs and not question.reported and contents.infer(question.inputs).mismatches:
        return  # input-shape says it, with the same fixes
    sizes = listed(f"{n.name} ({n.settings.get('height', 1)}x{n.settings.get('width', 1)})" for n in baked)
    message = (
        f"{contents.symbol_name} has {counted(len(baked), 'resize')} with a size that was baked in at export: {sizes}. "
        "At another input size the graph fails, or gives outputs of the old size."
    )
    shapes = _as_option(question.inputs) or None
    fixes = set_input_size_fix.propose("Set another input size", inputs=shapes), _following_input()
    subjects = [node.name for node in baked]
    if question.reported:
        subjects += [node.name for node in symbol.nodes if node.name == question.subject and len(node.inputs) > 1]
    yield Finding("baked-sizes", "warning" if question.reported else "info", message, tuple(subjects), fixes)


@check(
    "symbol-has-no-shape",
    _NO_SHAPE,
    Symptom(
        r"'_?Symbol' object has no attribute 'shape'",
        "AttributeError: 'Symbol' object has no attribute 'shape'",
    ),
    snippet=_ADVICE,
)
def _detect_no_shape(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if question.reported:
        yield Finding("symbol-has-no-shape", "warning", _NO_SHAPE, snippet=_ADVICE)
