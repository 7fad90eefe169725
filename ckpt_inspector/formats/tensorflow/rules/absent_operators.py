"""An operator that the running TensorFlow lacks, or has no kernel for, and `older-operators`."""

import re
from collections.abc import Iterator
from typing import Annotated

from ....core.errors import FixRefusedError
from ....core.findings import Finding, Fix
from ....core.options import Help
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.text import counted, listed
from ....wire.protobuf import Message
from ..contents import TFContents
from ..edits.older_operators import OLDER, obstacle, replace_operators
from ..graphs.graph_file import all_nodes
from ..graphs.releases import releases

# What must be imported before the graph, since that registers the operators.
_LIBRARIES = {
    r"Addons>.*": "tensorflow_addons",
    r"IO>.*": "tensorflow_io",
    r"TFText>.*|Sentencepiece.*|CaseFoldUTF8|NormalizeUTF8.*|\w+(Split|Tokenize)WithOffsets": "tensorflow_text",
    r"SimpleML.*": "tensorflow_decision_forests",
    r"Horovod.*": "horovod.tensorflow",
}
_CONTRIB = {
    r"GatherTree": "seq2seq",
    r"Resampler(Grad)?": "resampler",
    r"ImageProjectiveTransform(V2)?|ImageConnectedComponents|BipartiteMatch": "image",
    r"(LSTMBlockCell|BlockLSTM|GRUBlockCell)(Grad)?": "rnn",
    r"TRTEngineOp": "tensorrt",
    r"FertileStats.*|DecisionTree.*|TreePredictions.*": "tensor_forest",
}


@remedy(
    "older-operators",
    "Use older operators",
    f"Replaces {listed(OLDER, len(OLDER))} by the operators that they succeeded, where those compute the same.",
    "safe",
    topic="Release and file",
    suits=lambda contents: contents.graph_file is not None,
)
def older_operators_fix(
    contents: TFContents,
    *,
    operators: Annotated[list[str] | None, Help("Those to replace; left out, all.", label="Operators")] = None,
) -> Edit[TFContents]:
    if (file := contents.graph_file) is None:
        raise FixRefusedError("there is no graph.")
    ops = set(OLDER if operators is None else operators)
    if unknown := sorted(ops - OLDER.keys()):
        raise FixRefusedError(f"no older operator computes {listed(unknown)}.")
    if not (nodes := [node for meta in file.metas for node in all_nodes(meta) if node.op in ops]):
        return Edit(contents)
    result = contents.with_graph(file.edited(lambda meta: replace_operators(meta, ops)))
    pairs = listed(sorted({f"{node.op} by {OLDER[node.op]}" for node in nodes}))
    return Edit(result, [f"Replaced {pairs}, in {counted(len(nodes), 'node')}."], safety=file.safety_of_edit())


def offers_older(contents: TFContents, op: str) -> tuple[Fix, ...]:
    file = contents.graph_file
    if file is None or op not in OLDER or any(obstacle(meta, {op}) for meta in file.metas):
        return ()
    return (older_operators_fix.propose(f"Use {OLDER[op]}", "", file.safety_of_edit(), operators=[op]),)


def _using(contents: TFContents, op: str) -> list[Message]:
    file = contents.graph_file
    return [node for meta in file.metas for node in all_nodes(meta) if node.op == op] if file else []


def _lookup(table: dict[str, str], op: str) -> str | None:
    return next((name for pattern, name in table.items() if re.fullmatch(pattern, op)), None)


def _provider(op: str) -> tuple[str, str]:
    """Where an operator comes from, and the code that registers it."""
    having = [release.name for release in releases() if op in release.operators]
    if library := _lookup(_LIBRARIES, op):
        return f"It comes from {library}, which must be imported before the graph is loaded.", f"import {library}"
    if module := _lookup(_CONTRIB, op):
        return (
            f"TensorFlow 1 registers it only once tf.contrib.{module} has been used, so do that before the import. "
            + ("" if releases()[-1].name in having else "TensorFlow 2 has no tf.contrib."),
            f"dir(tf.contrib.{module})",
        )
    if having:
        advice = "newer" if releases()[-1].name in having else "older"
        return (
            f"It is in TensorFlow {listed(having)}, so use a release that is {advice}.",
            "",
        )
    return (
        "No recorded release of TensorFlow has it: load the library that defines it before the graph.",
        "tf.load_op_library(path_to_library)",
    )


@check(
    "absent-operator",
    "A graph names its operators and does not hold them. They come with a release of TensorFlow, or from a library.",
    Symptom(
        r"Op type not registered '(?P<subject>[\w>]+)'",
        "NotFoundError: Op type not registered 'BatchMatMulV3' in binary running on host",
    ),
    Symptom(
        r"No op named (?P<subject>[\w>]+) in defined operations",
        "ValueError: No op named GatherTree in defined operations.",
    ),
    Symptom(
        r"op_dict\[node\.op\][ ~^]*KeyError: u?'(?P<subject>[\w>]+)'",
        "op_def = op_dict[node.op] KeyError: 'GatherTree'",
    ),
)
def _detect_operator(contents: TFContents, question: Question) -> Iterator[Finding]:
    op = question.subject
    if question.reported and (nodes := _using(contents, op)):
        advice, snippet = _provider(op)
        message = (
            f"The graph uses {op} ({listed((node.name for node in nodes), 3)}), which the TensorFlow that raised the "
            f"error lacks. {advice}"
        )
        yield Finding("absent-operator", "error", message.strip(), (op,), offers_older(contents, op), snippet)


@check(
    "absent-kernel",
    "An operator runs only on the devices, and with the types, for which TensorFlow has a kernel.",
    Symptom(
        r"No OpKernel was registered to support Op '(?P<subject>[\w>]+)'",
        "InvalidArgumentError: No OpKernel was registered to support Op 'CudnnRNN' with these attrs.",
    ),
)
def _detect_kernel(contents: TFContents, question: Question) -> Iterator[Finding]:
    op = question.subject
    if not question.reported or not (nodes := _using(contents, op)):
        return
    message = f"The graph uses {op} ({listed((node.name for node in nodes), 3)}), "
    operator = releases()[-1].operator(op)
    if operator and not operator.runs_on_cpu:
        message += "which does not run on a CPU. Load it where there is the accelerator that it was built for."
    else:
        message += "and that build of TensorFlow has no kernel for it with these types, on its devices."
    if op.startswith("CudnnRNN"):
        message += (
            " Or build the model in code with CudnnCompatibleLSTMCell or CudnnCompatibleGRUCell, and restore the "
            "checkpoint into that, without this graph."
        )
    yield Finding("absent-kernel", "error", message, (op,))


@check(
    "python-call",
    "tf.py_func saves only a token for its function, which means nothing in another process.",
    Symptom(r"callback (?:with key=)?pyfunc_\d+ is not found", "ValueError: callback pyfunc_0 is not found"),
)
def _detect_python(contents: TFContents, question: Question) -> Iterator[Finding]:
    ops = ("PyFunc", "PyFuncStateless", "EagerPyFunc") if question.reported else ()
    if names := [node.name for op in ops for node in _using(contents, op)]:
        message = (
            f"The graph calls Python code, which is not in the file ({listed(names)}). Build the model in code and "
            "restore the values, or feed the results of those nodes."
        )
        yield Finding("python-call", "error", message, tuple(names))
