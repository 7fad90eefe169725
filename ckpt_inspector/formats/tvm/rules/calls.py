"""Errors that come from how the graph executor was called, or from the compiled library, and not from the files."""

import re
from collections.abc import Iterator

from ....core.contents import Contents
from ....core.findings import Finding
from ....core.rules import Question, Symptom, check
from ....core.shapes import format_shape
from ....core.text import listed
from ..blob import BlobTensor
from ..params import ParamsContents
from .agreement import COPY_SYMPTOMS


@check(
    "executor-input",
    "set_input takes an array only under the name, and in the shape and type, that the graph was compiled for.",
    Symptom(r"Could not find '[^'%]*' in graph's inputs", "RuntimeError: Could not find 'x' in graph's inputs"),
    *COPY_SYMPTOMS,
    after=("graph-mismatch",),
)
def _detect_input(contents: Contents[BlobTensor], question: Question) -> Iterator[Finding]:
    if not (question.reported and isinstance(contents, ParamsContents) and contents.executor and contents.graph):
        return
    variables = contents.executor.variables
    inputs = {name: variables[name] for name in contents.graph.inputs if variables[name].dtype}
    if inputs and contents.file:
        described = (f"{name} as {entry.dtype} {format_shape(entry.shape)}" for name, entry in inputs.items())
        message = (
            f"{contents.executor.name} was compiled to take {listed(described, 8)}, and set_input takes nothing else. "
            "For another size or type, compile the model again."
        )
        snippet = "".join(
            f"module.set_input({name!r}, x.astype({entry.dtype!r}))  # of the shape {format_shape(entry.shape)}\n"
            for name, entry in inputs.items()
        )
        yield Finding("executor-input", "warning", message, tuple(inputs), snippet=snippet)


@check(
    "executor-output",
    "get_output counts the graph's outputs from 0.",
    Symptom(r"\(index\) < outputs_\.size\(\)", "Check failed: static_cast<size_t>(index) < outputs_.size() (3 vs. 1)"),
)
def _detect_output(contents: Contents[BlobTensor], question: Question) -> Iterator[Finding]:
    if question.reported and contents.graph:
        message = f"The last output of {contents.name} has the index {len(contents.graph.outputs) - 1}, and get_output "
        snippet = "outputs = [module.get_output(i) for i in range(module.get_num_outputs())]\n"
        yield Finding("executor-output", "warning", f"{message}was asked for a later one.", snippet=snippet)


@check(
    "other-library",
    "A graph calls its kernels by name, so it runs only with the library of the same build.",
    Symptom(
        r"no such function in module: (?P<subject>\w+)", "no such function in module: tvmgen_default_fused_nn_dense"
    ),
)
def _detect_library(contents: Contents[BlobTensor], question: Question) -> Iterator[Finding]:
    nodes = contents.graph.nodes if question.reported and contents.graph else ()
    if callers := tuple(node.name for node in nodes if node.attrs.get("func_name") == question.subject):
        message = (
            f"The graph of {contents.name} calls {question.subject}, and the library that was loaded has no such "
            "function. The two come from different builds: take library, graph and parameters from one relay.build."
        )
        snippet = "relay.build(mod, target, params=params).export_library('model.so')  # holds all three\n"
        yield Finding("other-library", "warning", message, callers, snippet=snippet)


@check(
    "path-for-content",
    "load_params and load_param_dict take the bytes of the file, and graph_executor.create the text; none takes a "
    "path.",
    Symptom(r"TypeError: string argument without an encoding", "TypeError: string argument without an encoding"),
    Symptom(
        r"Error at Line 0, around \^`[^`]{0,200}`, Expect '\{' but get",
        "Check failed: ch == '{' (97 vs. {) : Error at Line 0, around ^`.json`, Expect '{' but get 'a'",
    ),
)
def _detect_path(contents: Contents[BlobTensor], question: Question) -> Iterator[Finding]:
    if not question.reported or not isinstance(contents, ParamsContents) or contents.damage or contents.wrapped:
        return
    if re.search(r"Expect '\{'", question.error):
        name = contents.executor and contents.executor.name
        snippet = f"module = graph_executor.create(open({name!r}).read(), library, device)\n"
    else:
        name, snippet = contents.file, f"module.load_params(open({contents.file!r}, 'rb').read())\n"
    if name:
        message = f"The loader takes what is in {name}, and was given something else, such as its path. Read it first."
        yield Finding("path-for-content", "warning", message, (name,), snippet=snippet)


@check(
    "removed-executor",
    "Recent releases of TVM have no Relay, graph executor or tvm.nd.",
    Symptom(
        r"cannot import name '(?:relay|graph_executor|graph_runtime)' from 'tvm"
        r"|No module named 'tvm\.(?:relay|contrib\.graph_(?:executor|runtime))'"
        r"|module 'tvm' has no attribute '(?:relay|nd)'",
        "ImportError: cannot import name 'graph_executor' from 'tvm.contrib'",
    ),
)
def _detect_removed(contents: Contents[BlobTensor], question: Question) -> Iterator[Finding]:
    if question.reported:
        message = (
            f"The error does not come from {contents.name}. The code imports a part of TVM that this release lacks. A "
            "compiled graph needs the release that built it; parameters alone still load, through tvm.runtime."
        )
        file = contents.file if isinstance(contents, ParamsContents) else None
        snippet = f"params = tvm.runtime.load_param_dict(open({file!r}, 'rb').read())\n" if file else ""
        yield Finding("removed-executor", "warning", message, snippet=snippet)
