"""Runs the onnx package's checker and inference for another process, since a faulty graph can crash them.

It is started as a script by `wire/isolation.py`. A job is its kind and a size on a line, then a model. The answer
has the fields of an `Examination`, or of each value's `ValueType`. No operator is run: ONNX Runtime only lists its
kernels, and sets them up.
"""

import json
import signal
import struct
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

_STANDARD = ("", "ai.onnx.ml")
_OPEN_END = (1 << 31) - 1
# With no kernel, an operator is replaced with those that define it. For these, and these types, that is known to load.
_BUILT = {
    "Attention",
    "CastLike",
    "CenterCropPad",
    "GroupNormalization",
    "HardSwish",
    "Mish",
    "SoftmaxCrossEntropyLoss",
}
_USUAL_TYPES = {"tensor(float)", "tensor(int64)", "tensor(bool)"}
_MOST_MEMORY = 8 << 30
_MOST_SECONDS = 60  # of processor time
_LONGEST_FAULT = 400


def _examine(onnx: Any, model: Any) -> dict[str, Any]:
    newest = {"": onnx.defs.onnx_opset_version(), "ai.onnx.ml": onnx.defs.onnx_ml_opset_version()}
    if not model.opset_import:
        return {"gaps": ["With no opset, the nodes were not checked."]}
    opsets = {opset.domain: opset.version for opset in model.opset_import}
    if model.ir_version > onnx.IR_VERSION or any(opsets.get(domain, 0) > newest[domain] for domain in _STANDARD):
        return {"gaps": [f"The model is newer than onnx {onnx.__version__}, so its nodes were not checked."]}
    # ONNX Runtime takes the newest opset of a domain that is not imported, and ignores the rules of IR 3.
    for domain in {node.domain for node in _nodes(model.graph)} - opsets.keys():
        opsets[domain] = model.opset_import.add(domain=domain, version=newest.get(domain, 1)).version
    model.ir_version = onnx.IR_VERSION
    try:
        model = import_module("onnx.inliner").inline_local_functions(model) if model.functions else model
        unknown, foreign = _without_schema(onnx, model, opsets)
        gaps = [f"The operators {', '.join(foreign[:8])} are not the standard's, so not checked."] if foreign else []
        if unknown or any("." not in name for name in foreign):  # at which the checker would stop
            return {"unknown": unknown, "gaps": gaps}
        onnx.checker.check_model(_with_declared_ends(model))
        model = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError, RuntimeError) as error:
        if "external tensor" in str(error):
            return {"gaps": ["Shapes depend on values that were not read, so the graph was not checked to its end."]}
        # Only the first of inference's lines is a cause; the others follow from it.
        return {"fault": " ".join(str(error).split("\n(op_type")[0].split())[:_LONGEST_FAULT]}
    return {"gaps": gaps, **_kernel_findings(onnx, model, opsets)}


def _types(onnx: Any, model: Any) -> dict[str, Any]:
    for domain in {node.domain for node in _nodes(model.graph)} - {opset.domain for opset in model.opset_import}:
        model.opset_import.add(domain=domain, version=1)
    with suppress(onnx.checker.ValidationError, onnx.shape_inference.InferenceError, ValueError, RuntimeError):
        model = onnx.shape_inference.infer_shapes(model, data_prop=True)
    found: dict[str, Any] = {}
    for graph in _graphs(model.graph):
        own: dict[str, Any] = {
            t.name: (_tensor_type(onnx, t.data_type), t.data_type, list(t.dims)) for t in graph.initializer
        }
        for value in (*graph.value_info, *graph.output, *graph.input):
            kind = value.type.tensor_type
            sizes = [dim.dim_value if dim.HasField("dim_value") else None for dim in kind.shape.dim]
            if kind.HasField("shape") or value.name not in own:
                own[value.name] = (
                    _type_text(onnx, value.type),
                    kind.elem_type,
                    sizes if kind.HasField("shape") else None,
                )
        found |= {name: each if found.get(name, each) == each else None for name, each in own.items()}
    return {name: each for name, each in found.items() if each}


def _graphs(graph: Any) -> Iterator[Any]:
    yield graph
    for attribute in (attribute for node in graph.node for attribute in node.attribute if attribute.HasField("g")):
        yield from _graphs(attribute.g)


def _nodes(graph: Any) -> Iterator[Any]:
    return (node for each in _graphs(graph) for node in each.node)


def _without_schema(onnx: Any, model: Any, opsets: dict[str, int]) -> tuple[dict[str, list[str]], list[str]]:
    """The operators that do not exist, with their nodes; and those that some runtime may add."""
    unknown, foreign = defaultdict(list), dict[str, None]()
    for node in _nodes(model.graph):
        version = opsets.get(node.domain, 0)
        if node.domain not in _STANDARD:
            foreign[f"{node.domain}.{node.op_type}"] = None
        elif not onnx.defs.has(node.op_type, max(version, 0), node.domain):
            # ONNX Runtime puts some of its own into the standard's domain.
            ranges = (kernel.version_range for kernel in _kernels().get((node.domain, node.op_type), ()))
            if any(first <= version <= last for first, last in ranges):
                foreign[node.op_type] = None
            else:
                unknown[node.op_type].append(node.name or next(iter(node.output), ""))
    return unknown, list(foreign)


def _with_declared_ends(model: Any) -> Any:
    """The checker demands a shape of each input and output, and a type of each output. ONNX Runtime does not."""
    copy = type(model)()
    copy.CopyFrom(model)
    for value in copy.graph.output:
        value.type.tensor_type.elem_type = 1
    for value in (*copy.graph.input, *copy.graph.output):
        if value.type.HasField("tensor_type"):
            value.type.tensor_type.shape.SetInParent()
    return copy


@cache
def _kernels() -> dict[tuple[str, str], list[Any]]:
    """By domain and operator. Empty without ONNX Runtime."""
    found = defaultdict(list)
    with suppress(ImportError, AttributeError):
        for kernel in import_module("onnxruntime.capi.onnxruntime_pybind11_state").get_all_opkernel_def():
            if kernel.provider == "CPUExecutionProvider":
                found[kernel.domain, kernel.op_name].append(kernel)
    return dict(found)


def _is_for(kernel: Any, version: int) -> bool:
    """A range that is still open ends where the operator next changes."""
    first, last = kernel.version_range
    return bool(first == version or first < version <= last < _OPEN_END)


def _kernel_findings(onnx: Any, model: Any, opsets: dict[str, int]) -> dict[str, list[str]]:
    if not _kernels():
        return {"kernel_gaps": ["Without the onnxruntime package, it was not checked that each node has a kernel."]}
    newest = max(kernel.version_range[0] for (domain, _), each in _kernels().items() if not domain for kernel in each)
    if opsets.get("", 0) > newest:
        return {"kernel_gaps": ["The installed ONNX Runtime is older than the model, so kernels were not checked."]}
    lacking, undecided = dict[str, None](), dict[str, None]()
    for node, types in _typed_nodes(onnx, model.graph, {}):
        if node.domain not in _STANDARD or node.op_type == "Constant":
            continue
        schema = onnx.defs.get_schema(node.op_type, opsets[node.domain], node.domain)
        bound = _bound_types(schema, node, types)
        # Where there is no kernel for float16, the runtime computes in float32.
        widened = {key: kind.replace("(float16)", "(float)") for key, kind in bound.items()}
        kernels = [k for k in _kernels().get((node.domain, node.op_type), ()) if _is_for(k, schema.since_version)]
        if any(_takes(kernel, each) for kernel in kernels for each in (bound, widened)):
            if (alone := _alone(onnx, node, types, schema.since_version)) and _is_refused(alone):
                lacking[f"{node.op_type} with that {'/'.join(each.name for each in node.attribute)}"] = None
            continue
        label = f"{node.op_type} {schema.since_version} of {'/'.join(dict.fromkeys(bound.values()))}"
        if not (schema.has_function or schema.has_context_dependent_function):
            lacking[label] = None
        elif node.op_type not in _BUILT or not _USUAL_TYPES.issuperset(bound.values()):
            undecided[label] = None
    gap = f"ONNX Runtime builds {', '.join(list(undecided)[:8])} from other operators, which were not checked."
    return {"without_kernel": list(lacking), "kernel_gaps": [gap] if undecided else []}


def _alone(onnx: Any, node: Any, types: dict[str, str], opset: int) -> bytes | None:
    """A model of this one node, if it has plain attributes and takes tensors. Like nodes give the same bytes."""
    kinds = {f"in{k}": types.get(name, "") for k, name in enumerate(node.input) if name}
    is_plain = node.attribute and not any(each.HasField("g") or each.HasField("t") for each in node.attribute)
    if not is_plain or not all(kind.startswith("tensor(") for kind in kinds.values()):
        return None
    model = onnx.ModelProto(ir_version=7, opset_import=[{"domain": node.domain, "version": opset}])
    copy = model.graph.node.add(op_type=node.op_type, domain=node.domain, attribute=node.attribute)
    copy.input.extend(name and f"in{k}" for k, name in enumerate(node.input))
    copy.output.extend(name and f"out{k}" for k, name in enumerate(node.output))
    for name, kind in kinds.items():
        model.graph.input.add(name=name).type.tensor_type.elem_type = getattr(onnx.TensorProto, kind[7:-1].upper())
    for name in filter(None, copy.output):
        model.graph.output.add(name=name)
    return bytes(model.SerializeToString())


@lru_cache(maxsize=1024)
def _is_refused(model: bytes) -> bool:
    """Whether a kernel refuses its attributes, of which the schemas allow more."""
    runtime = import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.graph_optimization_level = 1, runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        runtime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=False)
    except Exception as error:  # its errors have no base class of their own
        return "Exception during initialization" in str(error)
    return False


def _typed_nodes(onnx: Any, graph: Any, outer: dict[str, str]) -> Iterator[tuple[Any, dict[str, str]]]:
    """Each node, with the types of the values in its scope as schemas spell them."""
    types = outer | {each.name: _tensor_type(onnx, each.data_type) for each in graph.initializer}
    for value in (*graph.input, *graph.value_info, *graph.output):
        if text := _type_text(onnx, value.type):
            types[value.name] = text
    for node in graph.node:
        yield node, types
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _typed_nodes(onnx, attribute.g, types)


def _tensor_type(onnx: Any, code: int) -> str:
    return f"tensor({onnx.TensorProto.DataType.Name(code).lower()})" if code else ""


def _type_text(onnx: Any, kind: Any) -> str:
    """Empty for what is no tensor, and no sequence or optional of them."""
    for field, word in (("sequence_type", "seq"), ("optional_type", "optional")):
        if kind.HasField(field) and (inner := _type_text(onnx, getattr(kind, field).elem_type)):
            return f"{word}({inner})"
    return _tensor_type(onnx, kind.tensor_type.elem_type)


def _bound_types(schema: Any, node: Any, types: dict[str, str]) -> dict[str, str]:
    """What each of the schema's type parameters, such as T, stands for at this node."""
    pairs = (*zip(schema.outputs, node.output, strict=False), *zip(schema.inputs, node.input, strict=False))
    return {formal.type_str: types[name] for formal, name in pairs if types.get(name)}


def _takes(kernel: Any, bound: dict[str, str]) -> bool:
    return all(bound[key] in allowed for key, allowed in kernel.type_constraints.items() if key in bound)


def _serve() -> None:
    sys.path[:] = json.loads(sys.stdin.buffer.readline())
    onnx = import_module("onnx")
    with suppress(ImportError, ValueError, OSError):  # not every system has this, or allows it
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, _MOST_MEMORY))
    while line := sys.stdin.buffer.readline():
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, _MOST_SECONDS)
        job, size = line.split()
        model = onnx.ModelProto.FromString(sys.stdin.buffer.read(int(size)))
        answer = json.dumps((_types if job == b"types" else _examine)(onnx, model)).encode()
        sys.stdout.buffer.write(struct.pack("<cQ", b"A", len(answer)) + answer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
