"""Keys that contradict the tensors, or each other."""

from collections.abc import Iterator

from ....core.findings import Finding, Severity
from ....core.rules import Question, Symptom, check
from ....core.text import counted
from ..contents import GgufContents
from ..demands import SPECIAL_TOKENS, TOKENIZER, TOKENS, is_judged, is_model, is_recorded
from ..sizes import EMBEDDING, embedding_shape, sizes_by_tensors
from .metadata import set_metadata_fix

_EMBEDDING_SHAPE = Symptom(
    r"tensor '(?P<subject>token_embd\.weight)' has wrong shape",
    "check_tensor_dims: tensor 'token_embd.weight' has wrong shape; expected 4096, 32001, got 4096, 32000, 1, 1",
)


def _applies(contents: GgufContents, question: Question) -> bool:
    return is_judged(contents, question) and is_model(contents) and is_recorded(contents.architecture)


@check(
    "header-sizes",
    "llama.cpp builds the model from the sizes in the header, and then wants exactly its tensors.",
    _EMBEDDING_SHAPE,
    Symptom(
        r"missing tensor '(?P<subject>blk\.\d+\.[\w.]+)'|wrong number of tensors; expected",
        "error loading model: missing tensor 'blk.32.attn_norm.weight'",
    ),
)
def _detect_sizes(contents: GgufContents, question: Question) -> Iterator[Finding]:
    if not _applies(contents, question):
        return
    sizes, name = sizes_by_tensors(contents), contents.architecture

    def differing(key: str, declared: int, severity: Severity, remark: str, *tensors: str) -> Finding:
        message = f"{contents.name} gives {key} as {declared:,}, and its tensors give {sizes[key]:,}.{remark}"
        fix = set_metadata_fix.propose(f"Set it to {sizes[key]:,}", key=key, value=sizes[key])
        return Finding("header-sizes", severity, message, (key, *tensors), (fix,))

    key = f"{name}.embedding_length"
    if isinstance(width := contents.metadata.get(key), int) and width != sizes.get(key, width):
        yield differing(key, width, "error", "", EMBEDDING)
    key = f"{name}.block_count"
    if not isinstance(depth := contents.metadata.get(key), int) or key not in sizes:
        return
    if depth < sizes[key]:
        yield differing(key, depth, "error", "")
    elif depth > sizes[key]:
        may_lack_layers = name == "deci" or f"{name}.nextn_predict_layers" in contents.keys
        missed = [question.subject] if question.subject.startswith(f"blk.{sizes[key]}.") else []
        remark = " If layers were lost and not pruned, get the whole model again."
        yield differing(key, depth, "warning" if may_lack_layers else "error", remark, *missed)


@check(
    "vocabulary-size",
    "llama.cpp wants a row of the embedding, a score and a type for each token in the header.",
    _EMBEDDING_SHAPE,
    Symptom(r"Index out of array bounds for (?:scores|toktypes)", "Index out of array bounds for scores (1 < 259)"),
)
def _detect_vocabulary(contents: GgufContents, question: Question) -> Iterator[Finding]:
    tokens = contents.metadata.get(TOKENS)
    if not isinstance(tokens, list) or not _applies(contents, question):
        return
    start = f"{contents.name} has {counted(len(tokens), 'token')}"
    if (shape := embedding_shape(contents)) and shape[0] != len(tokens):
        message = (
            f"{start}, and {EMBEDDING} has {counted(shape[0], 'row')}, as after tokens were added on one side only. "
            "Convert the model again with the tokenizer that it was trained with."
        )
        # Gemma 3n pads its embedding.
        severity: Severity = "warning" if contents.architecture == "gemma3n" else "error"
        yield Finding("vocabulary-size", severity, message, (EMBEDDING, TOKENS))
    for key in ("tokenizer.ggml.scores", "tokenizer.ggml.token_type"):
        if isinstance(items := contents.metadata.get(key), list) and len(items) < len(tokens):
            message = f"{start}, and only {len(items):,} in {key}. Set that key, or convert the model again."
            yield Finding("vocabulary-size", "error", message, (key,))


@check(
    "special-token",
    "llama.cpp ignores the id of a special token that lies outside the vocabulary, so a model may never stop.",
    Symptom(r"bad special token: '", "load: bad special token: 'tokenizer.ggml.eos_token_id' = 32000"),
)
def _detect_special(contents: GgufContents, question: Question) -> Iterator[Finding]:
    tokens = contents.metadata.get(TOKENS)
    for key in SPECIAL_TOKENS:
        if isinstance(tokens, list) and isinstance(id := contents.metadata.get(key), int) and id >= len(tokens):
            message = (
                f"{contents.name} gives {key} as {id}, and has only {counted(len(tokens), 'token')}. llama.cpp uses "
                "its default in place of it."
            )
            yield Finding("special-token", "warning", message, (key,), (set_metadata_fix.propose(key=key, value=None),))


@check(
    "no-pre-tokenizer",
    "Without the name of its pre-tokenizer, llama.cpp may split text otherwise than the model was trained on.",
    Symptom(r"missing pre-tokenizer type, using", "load: missing pre-tokenizer type, using: 'default'"),
)
def _detect_no_pre_tokenizer(contents: GgufContents, question: Question) -> Iterator[Finding]:
    key = "tokenizer.ggml.pre"
    if contents.metadata.get(TOKENIZER) == "gpt2" and key not in contents.keys:
        message = (
            f"{contents.name} lacks {key}, so llama.cpp splits text by a default rule, and answers may be worse. Set "
            "it to the name for this family of models, such as llama-bpe, qwen2 or gpt-2."
        )
        yield Finding("no-pre-tokenizer", "warning", message, (key,), (set_metadata_fix.propose(key=key, value=None),))
