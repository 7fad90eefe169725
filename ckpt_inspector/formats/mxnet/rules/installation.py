"""Errors that come from the installed MXNet, its NumPy or its devices, and `save-from-cpu`."""

from collections.abc import Iterator
from dataclasses import replace

from ....core.findings import Finding
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.text import counted, listed
from ..contents import MXNetContents
from .calls import imports_call

_CPU, _GPU = (1, 0), 2
_NEWER_NUMPY = (
    "MXNet uses names that NumPy removed in 1.24 and 2.0, such as np.bool, so no release of it can be imported beside "
    "those. Install numpy<1.24, which needs Python 3.11 or older, or export the model with no MXNet."
)
_OLDER_NUMPY = "# pip install 'numpy<1.24'\n"


@check(
    "numpy-too-new",
    _NEWER_NUMPY,
    Symptom(r"module 'numpy' has no attribute 'bool'", "AttributeError: module 'numpy' has no attribute 'bool'."),
    Symptom(
        r"`np\.[NP]ZERO` was removed|module 'numpy' has no attribute '[NP]ZERO'",
        "AttributeError: `np.PZERO` was removed in the NumPy 2.0 release. Use `0.0` instead.",
    ),
    Symptom(
        r"mxnet[/\\].{0,600}?(?:module 'numpy' has no attribute '\w+'|was removed in the NumPy 2)",
        "File \"mxnet/numpy/utils.py\", line 37, in <module> AttributeError: module 'numpy' has no attribute 'object'",
    ),
    snippet=_OLDER_NUMPY,
)
def _detect_numpy(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if question.reported:
        message = f"The error does not come from {contents.name}. {_NEWER_NUMPY}"
        export = "ckpt.export('model.onnx', inputs=...)" if contents.symbol else "ckpt.export('weights.safetensors')"
        yield Finding(
            "numpy-too-new", "warning", message, snippet=f"{_OLDER_NUMPY}{export}  # or this, with no MXNet\n"
        )


@check(
    "removed-api",
    "MXNet 2.0 removed ParameterDict, prefixes and name scopes, hybrid_forward, FeedForward and Symbol's bind methods.",
    Symptom(
        r"'_?Symbol' object has no attribute '(?:simple_)?bind'|module 'mxnet\.model' has no attribute 'FeedForward'",
        "AttributeError: 'Symbol' object has no attribute 'simple_bind'",
    ),
    Symptom(
        r"'dict' object has no attribute '(?:load|reset_ctx|initialize)'",
        "AttributeError: 'dict' object has no attribute 'reset_ctx'",
    ),
    Symptom(
        r"object has no attribute '(?:load_params|name_scope)'",
        "AttributeError: 'HybridSequential' object has no attribute 'name_scope'",
    ),
    Symptom(
        r"__init__\(\) got an unexpected keyword argument 'prefix'",
        "TypeError: __init__() got an unexpected keyword argument 'prefix'",
    ),
    Symptom(
        r"'forward' instead of 'hybrid_forward' interface",
        "AssertionError: 'forward' instead of 'hybrid_forward' interface needs to be used starting from Gluon2.0.",
    ),
)
def _detect_removed(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if question.reported:
        message = (
            f"The error does not come from {contents.name}. The code calls a part of MXNet 1.x that 2.0 removed: run "
            "it on 1.9, or load the model as 2.0 does. The target mxnet-2.0+gluon tells whether the files suit that."
        )
        snippet = imports_call(contents) if contents.symbol else f"net.load_parameters({contents.name!r})\n"
        yield Finding("removed-api", "warning", message, snippet=snippet)


def _from_gpu(contents: MXNetContents) -> list[str]:
    return [array.name for array in contents.tensors if array.device[0] == _GPU]


@remedy(
    "save-from-cpu",
    "Mark the arrays as on the CPU",
    "A GPU build of MXNet loads each array onto the device that it was saved from. This marks all as from the CPU.",
    "safe",
    topic="Release and file",
    suits=lambda contents: bool(_from_gpu(contents)),
)
def save_from_cpu_fix(contents: MXNetContents) -> Edit[MXNetContents]:
    if not (names := _from_gpu(contents)):
        return Edit(contents)
    tensors = tuple(replace(array, device=_CPU) for array in contents.tensors)
    return Edit(replace(contents, tensors=tensors), [f"Marked {counted(len(names), 'array')} as saved from cpu(0)."])


@check(
    "saved-device",
    "A GPU build of MXNet loads each array onto the device that it was saved from, which this machine may lack.",
    Symptom(r"CUDA:? invalid device ordinal", "Check failed: e == cudaSuccess: CUDA: invalid device ordinal"),
    Symptom(
        r"CUDA:? no CUDA-capable device", "Check failed: e == cudaSuccess: CUDA: no CUDA-capable device is detected"
    ),
)
def _detect_saved_device(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if question.reported and (names := _from_gpu(contents)):
        devices = sorted({array.device[1] for array in contents.tensors if array.device[0] == _GPU})
        message = (
            f"{contents.name} was saved from {listed(f'gpu({number})' for number in devices)}, and a GPU build of "
            "MXNet loads it there, whatever ctx says. If your code asks for no device that is absent, that is the "
            "cause."
        )
        yield Finding("saved-device", "error", message, tuple(names), (save_from_cpu_fix.propose(),))


@check(
    "asked-device",
    "MXNet runs on a GPU only in a build for CUDA, and a block that has values takes new ones only on the same "
    "devices.",
    Symptom(
        r"GPU is not enabled|[Cc]ompile with USE_CUDA=1|compile with CUDA enabled", "MXNetError: GPU is not enabled"
    ),
    Symptom(
        r"Failed to load Parameter u?'[^'%]*' on .{0,400}? because it was previous initialized on",
        "Failed to load Parameter 'dense0_weight' on [gpu(0)] because it was previous initialized on [cpu(0)].",
    ),
    Symptom(
        r"Parameter u?'[^'%]*' was not initialized on (?:context|device)",
        "Parameter 'dense0_weight' was not initialized on context gpu(0). It was only initialized on [cpu(0)].",
    ),
)
def _detect_asked_device(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if not question.reported:
        return
    if "initialized on" in question.error:
        cause = "The block is on other devices than the call or its input names. Load it where it is, and then move it."
        snippet = "net.load_parameters(path)\nnet.collect_params().reset_ctx(ctx)  # in 2.0: net.reset_device(ctx)\n"
    else:
        cause = (
            "The call asks for a GPU, and this build of MXNet has none. Use the CPU, or a build such as mxnet-cu112."
        )
        snippet = "ctx = mx.gpu() if mx.context.num_gpus() else mx.cpu()\n"
    yield Finding("asked-device", "warning", f"The error does not come from {contents.name}. {cause}", snippet=snippet)
