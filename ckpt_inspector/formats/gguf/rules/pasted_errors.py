"""What llama.cpp says when it loads a model, and what this file has to do with it."""

from collections.abc import Iterator

from ....analysis.stats import all_stats
from ....core.findings import Finding
from ....core.rules import Question, Symptom, check
from ....core.shapes import format_shape
from ....core.text import counted, listed, suggestion
from ..contents import GgufContents

_UPGRADE = "Update llama.cpp, or the program that embeds it. If that does not help, convert the model again."

DAMAGE_SYMPTOMS = (
    Symptom(
        r"data is not within the file bounds|failed to read (?:tensor (?:info|data)|key-value pairs|header)"
        r"|unexpectedly reached end of file|failed to load GGUF split from|invalid split (?:count|file)"
        r"|corrupted model: \d+ tensors expected",
        "error loading model: tensor 'output.weight' data is not within the file bounds",
    ),
    Symptom(
        r"invalid magic (?:characters|number [0-9a-f]{8})|GGUF magic invalid|unknown \(magic, version\) combination",
        "gguf_init_from_file: invalid magic characters 'PK'",
        means_other_format=True,
    ),
)


@check(
    "unknown-to-llama-cpp",
    "A build of llama.cpp knows only the architectures, tokenizers and types of its day.",
    Symptom(
        r"unknown (?:model architecture|pre-tokenizer type|tokenizer): '(?P<subject>[^']+)'",
        "error loading model architecture: unknown model architecture: 'gemma3'",
    ),
    Symptom(
        r"has invalid ggml type|GGUFv1 is no longer supported|only supports up to version|endianness mismatch"
        r"|mismatch between the host and model endianness",
        "gguf_init_from_file_impl: tensor 'output.weight' has invalid ggml type 39 (NONE)",
    ),
)
def _detect_unknown(contents: GgufContents, question: Question) -> Iterator[Finding]:
    if not question.reported:
        return
    if name := question.subject:
        if not (keys := [key for key, value in contents.metadata.items() if isinstance(value, str) and value == name]):
            return
        fact = f"gives {name} as its {listed(keys)}"
    else:
        fact = f"is {contents.variant}, with the types {listed(sorted({str(t.dtype) for t in contents.tensors}), 8)}"
    cure = "It is a multimodal projector: pass it as --mmproj, beside the model." if name == "clip" else _UPGRADE
    message = f"{contents.name} {fact}, which this build of llama.cpp does not load. {cure}"
    yield Finding("unknown-to-llama-cpp", "warning", message, (name or contents.name,))


@check(
    "unlike-architecture",
    "llama.cpp derives the tensors and shapes that it wants from the architecture in the header.",
    Symptom(
        r"(?:missing tensor|check_tensor_dims: tensor|create_tensor: tensor) "
        r"'?(?P<subject>[\w.-]*\w)",
        "error loading model: missing tensor 'output.weight'",
    ),
    Symptom(
        r"wrong number of tensors; expected \d+", "done_getting_tensors: wrong number of tensors; expected 292, got 291"
    ),
)
def _detect_unlike(contents: GgufContents, question: Question) -> Iterator[Finding]:
    name = question.subject
    if not question.reported:
        return
    if not name:
        if f"expected {len(contents.tensors)}," not in question.error:
            return
        fact = f"has {counted(len(contents.tensors), 'tensor')}, not all of which this build of llama.cpp uses."
    elif name not in contents.by_name:
        hint = suggestion(name, contents.by_name)
        fact = f"lacks {name}, which this build of llama.cpp demands of its architecture. {hint}"
    elif "has wrong shape" in question.error:
        fact = (
            f"has {name} in the shape {format_shape(contents.by_name[name].shape)}, which the sizes in its header do "
            "not give, as after tokens were added. llama.cpp lists the axes in reverse."
        )
    else:
        return
    yield Finding("unlike-architecture", "error", f"{contents.name} {fact} {_UPGRADE}", (name or contents.name,))


@check(
    "first-part",
    "llama.cpp opens a split model by its first part.",
    Symptom(
        r"model must be loaded with the first split", "illegal split file: 1, model must be loaded with the first split"
    ),
)
def _detect_part(contents: GgufContents, question: Question) -> Iterator[Finding]:
    if question.reported and len(contents.members) > 1:
        message = f"The fault lies in the call: give llama.cpp {contents.name}, and it finds the other parts itself."
        yield Finding("first-part", "warning", message, (contents.name,))


@check(
    "invalid-values",
    "llama.cpp refuses NaN and infinities when it quantises, or is told to check the tensors.",
    Symptom(
        r"tensor '(?P<subject>[^']+)' has invalid data", "failed to quantize: tensor 'output.weight' has invalid data"
    ),
)
def _detect_invalid(contents: GgufContents, question: Question) -> Iterator[Finding]:
    if question.reported and (tensor := contents.by_name.get(question.subject)):
        stats = all_stats([tensor], {}).get(tensor.name)
        if stats and stats.nan + stats.inf:
            message = (
                f"In {contents.name}, {tensor.name} has {counted(stats.nan + stats.inf, 'value')} that are NaN or "
                "infinite. Convert the model again, from a sound checkpoint and in a type that holds its values."
            )
            yield Finding("invalid-values", "error", message, (tensor.name,))
