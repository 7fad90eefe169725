"""Loop, Scan and If, as Python's `for`, `while` and `if`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ...core.shapes import common_shape
from ...translation.emitting import Refusal
from ..node import Node, Written, writes
from ..values import Value, literal, torch_dtype

if TYPE_CHECKING:
    from onnx import GraphProto


@writes("If")
def branch(n: Node) -> Written:
    condition, branches = n.inputs[0], [n.attribute("then_branch"), n.attribute("else_branch")]
    if condition.constant is not None:
        lines, results = n.block(branches[0 if condition.constant.all() else 1], [])
        n.line("\n".join(lines))
        return results
    (then_lines, then), (else_lines, otherwise) = (n.block(graph, []) for graph in branches)
    if len(then) != len(otherwise):
        raise Refusal("has branches with different numbers of results")
    results = [
        n.variable(a.dtype, common_shape(a.shape, b.shape), "chosen") for a, b in zip(then, otherwise, strict=True)
    ]
    _suite(n, f"if {condition}", [*then_lines, *_assignments(results, then)])
    _suite(n, "else", [*else_lines, *_assignments(results, otherwise)])
    return results


@writes("Loop")
def loop(n: Node) -> Written:
    body, limit, condition, initial = n.attribute("body"), n.input(0), n.input(1), n.inputs[:]
    initial = initial[(limit is not None) + (condition is not None) :]
    step, goes_on = n.variable("int64", (), "step"), n.variable("bool", (), "goes_on")
    number = Value(f"torch.tensor({step}, device={n.device})", "int64", (), sizes=(step.code,))
    is_on = Value(f"torch.tensor(True, device={n.device})", "bool", ())  # or the step would not be taken
    states, lines, (next_condition, *results) = _settled(n, body, [number, is_on], initial, [], skipped=1)
    starts = condition is None or _is_true(condition)
    # ONNX Runtime heeds the body's condition even if the node has none.
    can_stop = not (starts and (next_condition is is_on or _is_true(next_condition)))
    if limit is None and not can_stop:
        raise Refusal("never ends")

    steps = None if limit is None else n.scalar(limit)
    stacks = [n.variable("", hint="steps") for _ in results[len(states) :]]
    n.line("\n".join([*_assignments(states, initial), *(f"{stack} = []" for stack in stacks)]))
    lines += [f"{stack}.append({item})" for stack, item in zip(stacks, results[len(states) :], strict=True)]
    if can_stop:
        n.line(f"{goes_on} = {True if starts else condition}")
        lines.append(f"{goes_on} = {next_condition}")
    lines += _assignments(states, results)
    if steps is not None:
        _suite(n, f"for {step} in range({steps})", [f"if not {goes_on}:", "    break"] * can_stop + lines)
    elif any(body.input[0].name in node.input or node.op_type in ("Loop", "Scan", "If") for node in body.node) or any(
        result is number for result in results
    ):
        n.line(f"{step} = 0")
        _suite(n, f"while {goes_on}", [*lines, f"{step} += 1"])
    else:
        _suite(n, f"while {goes_on}", lines)
    count = int(steps) if steps and steps.isdecimal() and not can_stop else None
    return [*states, *(_stacked(n, *pair, count) for pair in zip(stacks, results[len(states) :], strict=True))]


@writes("Scan")
def scan(n: Node) -> Written:
    if n.opset < 9:
        raise Refusal("has no translation in opset 8, where it takes a batch")
    body, scanned = n.attribute("body"), n.attribute("num_scan_inputs")
    initial, sequences = n.inputs[:-scanned], n.inputs[-scanned:]
    items, sources, count = [], [], None
    for x, axis, is_reversed in zip(sequences, *_ways(n, "input", scanned), strict=True):
        shape = None if x.shape is None else [*x.shape]
        count = (shape.pop(axis) if shape else None) or count
        items.append(n.variable(x.dtype, None if shape is None else tuple(shape), "item"))
        sources.append(f"{x}{f'.flip({axis})' * is_reversed}.unbind({axis})")
    states, lines, results = _settled(n, body, [], initial, items, skipped=0)
    collected = results[len(states) :]
    stacks = [n.variable("", hint="steps") for _ in collected]
    n.line("\n".join([*_assignments(states, initial), *(f"{stack} = []" for stack in stacks)]))
    lines += [f"{stack}.append({item})" for stack, item in zip(stacks, collected, strict=True)]
    source = sources[0] if scanned == 1 else f"zip({', '.join(sources)}, strict=True)"
    _suite(n, f"for {', '.join(map(str, items))} in {source}", [*lines, *_assignments(states, results)])
    ways = zip(stacks, collected, *_ways(n, "output", len(collected)), strict=True)
    return [*states, *(_stacked(n, stack, item, count, axis, is_reversed) for stack, item, axis, is_reversed in ways)]


def _ways(n: Node, side: str, count: int) -> tuple[list[int], list[int]]:
    return n.attribute(f"scan_{side}_axes", [0] * count), n.attribute(f"scan_{side}_directions", [0] * count)


def _settled(
    n: Node, body: "GraphProto", first: Sequence[Value], initial: Sequence[Value], last: Sequence[Value], skipped: int
) -> tuple[list[Value], list[str], list[Value]]:
    """The variables, with the shapes that they have in every step, and the body's lines and results for those."""
    states = [n.variable(value.dtype, value.shape) for value in initial]
    while True:
        lines, results = n.block(body, [*first, *states, *last])
        if len(results) < skipped + len(states):
            raise Refusal("has a body that gives fewer values than it carries")
        shapes = [common_shape(a.shape, b.shape) for a, b in zip(states, results[skipped:], strict=False)]
        if shapes == [state.shape for state in states]:
            return states, lines, results
        states = [replace(state, shape=shape) for state, shape in zip(states, shapes, strict=True)]


def _stacked(n: Node, stack: Value, item: Value, count: int | None, axis: int = 0, is_reversed: int = 0) -> Value:
    """PyTorch cannot stack nothing. ONNX Runtime then gives 0 for the sizes that it does not know."""
    sizes: list[int | None] = [*(item.shape or ())]
    sizes.insert(axis % (len(sizes) + 1), count)
    code = f"torch.stack({stack}{'[::-1]' * is_reversed}{f', {axis}' if axis else ''})"
    if not count:
        empty = literal(tuple(size or 0 for size in sizes))
        dtype = "" if item.dtype == "float32" else f", dtype={torch_dtype(item.dtype)}"
        code += f" if {stack} else torch.zeros({empty}{dtype}, device={n.device})"
    return Value(n.let(code), item.dtype, None if item.shape is None else tuple(sizes))


def _is_true(value: Value) -> bool:
    return value.constant is not None and bool(value.constant.all())


def _assignments(variables: Sequence[Value], values: Sequence[Value]) -> list[str]:
    """One at a time, unless a value is itself a variable that is assigned."""
    pairs = [(a.code, b.code) for a, b in zip(variables, values, strict=False) if a.code != b.code]
    if {target for target, _ in pairs}.isdisjoint(value for _, value in pairs):
        return [f"{target} = {value}" for target, value in pairs]
    return [" = ".join(map(", ".join, zip(*pairs, strict=True)))]


def _suite(n: Node, head: str, lines: Iterable[str]) -> None:
    n.line("\n".join([f"{head}:", *(f"    {line}" for line in [*lines] or ["pass"])]))
