"""The ids that a tokenizer or a config can give, against the rows of the embedding."""

from collections.abc import Iterator, Sequence
from typing import Literal

from ...core.errors import LimitError, UnsupportedError
from ...core.findings import Finding, not_checked
from ...core.rules import Question, Symptom, check
from ...core.text import counted, listed
from ...rules.resize import resize_fix
from ..contents import FolderContents
from ..model import Model
from ..tokenizers.pairing import model_fed_by, tokenizers_in
from ..tokenizers.tokenizer import Tokenizer
from ..tokenizers.vocabularies import Token
from ..transformers.vocabulary import TokenTensor, token_tensors
from ..wrappers import is_wrapped

# Roles of tokens that the tokenizer inserts by itself, or that somebody added in order to use them.
_IN_USE = {f"{role}_token" for role in ("bos", "eos", "pad", "cls", "sep")} | {
    "additional_special_tokens",
    "extra_special_tokens",
}
_ID_KEYS = tuple(f"{role}_token_id" for role in ("pad", "bos", "eos", "decoder_start", "forced_bos", "forced_eos"))


def _token_tensors(model: Model) -> list[TokenTensor] | None:
    """None where another finding says that the names cannot be gone by."""
    if model.library != "transformers" or not model.config or model.weights.damage or is_wrapped(model):
        return None
    return token_tensors(model.config, model.weights.tensors)


@check(
    "unreadable-tokenizer",
    "A file of the tokenizer is cut short, damaged, or only a stand-in such as a Git LFS pointer.",
    Symptom(
        r"Exception: (EOF while parsing|expected value|trailing characters|data did not match any variant)",
        "Exception: EOF while parsing a string at line 1204 column 9",
    ),
    Symptom(
        r"Internal: (could not parse ModelProto|\S*sentencepiece_processor\.cc\S* \[model_proto->ParseFromArray)",
        "RuntimeError: Internal: could not parse ModelProto from out/tokenizer.model",
    ),
)
def _detect_unreadable(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for tokenizer in tokenizers_in(contents):
        if not (fault := tokenizer.fault):
            continue
        message = f"{tokenizer.file}: {fault.cause}"
        if isinstance(fault, UnsupportedError) and not isinstance(fault, LimitError):
            yield not_checked(f"The tokenizer was not compared with the embedding. {message}", [tokenizer.file])
        else:
            is_ours = isinstance(fault, LimitError)
            yield Finding("unreadable-tokenizer", "error", message, (tokenizer.file,), unchecked=is_ours)


@check(
    "tokenizer-outgrew-embedding",
    "Tokens were added to the tokenizer, and no rows to the embedding. The model loads, and fails on the first of "
    "them. On a GPU that shows as a device-side assert.",
    Symptom(r"IndexError: index out of range in self", "IndexError: index out of range in self"),
    Symptom(
        r"srcIndex < srcSelectDimSize|vectorized gather kernel index out of bounds|device-side assert triggered",
        "indexSelectLargeIndex: Assertion `srcIndex < srcSelectDimSize` failed.",
    ),
)
def _detect_outgrown(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for tokenizer in tokenizers_in(contents):
        model = model_fed_by(contents, tokenizer)
        if tokenizer.fault or (tensors := _token_tensors(model) if model else []) is None:
            continue
        embeddings = [each for each in tensors if each.use == "embedding"]
        short = [each for each in embeddings if each.tokens < tokenizer.size]
        if model and short and short == embeddings:
            yield _outgrown(tokenizer, model, tensors, question)
        elif model and short:
            names = [model.row_prefix + each.tensor.name for each in short]
            message = f"{tokenizer.file} has ids past the rows of {listed(names)}, which may be for other tokens."
            yield not_checked(message, names)
        elif not tensors:  # with only a head, as in CTC, the ids are no input
            message = f"{tokenizer.file} was not compared with an embedding, since none was found that it feeds."
            yield not_checked(message, [tokenizer.file])


def _outgrown(tokenizer: Tokenizer, model: Model, tensors: Sequence[TokenTensor], question: Question) -> Finding:
    embedding = max((each for each in tensors if each.use == "embedding"), key=lambda each: each.tokens)
    rows, size = embedding.tokens, tokenizer.size
    past = [token for id, token in sorted(tokenizer.tokens.items()) if id >= rows]
    names = [model.row_prefix + each.tensor.name for each in tensors if each.tokens == rows and each.axis == 0]
    note = "The new rows are the mean of the others. They stop the failure, and mean nothing until they are trained."
    fix = resize_fix.propose(f"Resize to {size:,} tokens", note, names=names, axis=0, size=size, fill="mean")
    texts = [repr(token.text[:40]) for token in past]
    shown = listed(texts) if len(past) == size - rows else f"{size - rows:,} ids, such as {texts[-1]}"
    message = (
        f"{tokenizer.file} needs {counted(size, 'row')}, and {model.row_prefix}{embedding.tensor.name} has {rows:,}: "
        f"there is none for {shown}. "
    )
    uses = {_use(tokenizer, token) for token in past}
    subjects = (*names, tokenizer.file)
    if "used" in uses or question.reported:
        message += (
            "The model loads, and fails on the first input with such a token. Resize the embedding or, if this "
            "tokenizer is another model's, put the right one back."
        )
        return Finding("tokenizer-outgrew-embedding", "error", message, subjects, (fix,))
    message += (
        "Only an input with such a special token fails, and some published models have one that is never used. "
        "If yours is used, resize the embedding."
    )
    return Finding("tokenizer-outgrew-embedding", "warning", message, subjects, (fix,), unchecked="unknown" in uses)


def _use(tokenizer: Tokenizer, token: Token) -> Literal["used", "spare", "unknown"]:
    """A spare token serves a task that the model need not have, such as masking or images."""
    roles = tokenizer.roles.get(token.text, set())
    if roles & _IN_USE:
        return "used"
    if roles or token.text.lower() in ("<mask>", "[mask]"):
        return "spare"
    return "unknown" if token.is_special else "used"


@check(
    "token-id-past-vocabulary",
    "A config names a special token by an id that the embedding has no row for.",
    Symptom(r"Padding_idx must be within num_embeddings", "AssertionError: Padding_idx must be within num_embeddings"),
)
def _detect_ids(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for model in contents.models:
        if not (tensors := _token_tensors(model)):
            continue
        rows = max(each.tokens for each in tensors)
        for file in (model.config_name, model.generation_name):
            if not (past := _ids_past(contents.document(file), rows)):
                continue
            # Many classes build their embedding around the padding row, and the files do not say which do.
            may_stop = file == model.config_name and "pad_token_id" in past
            message = (
                f"{file} has {listed(f'{key} {id}' for key, id in past.items())}, and the model's ids end at "
                f"{rows - 1:,}. It never generates such a token, and fails where it is given one"
                f"{'; most classes do not even load with such a pad_token_id' if may_stop else ''}. "
                "Set the ids to the tokenizer's, or resize the embedding."
            )
            is_cause = may_stop and question.reported
            if is_cause or not question.reported:
                severity: Literal["error", "warning"] = "error" if is_cause else "warning"
                yield Finding(
                    "token-id-past-vocabulary", severity, message, (file,), unchecked=may_stop and not is_cause
                )


def _ids_past(config: object, rows: int) -> dict[str, int]:
    """A key may hold one id or several."""
    values = {key: config.get(key) for key in _ID_KEYS} if isinstance(config, dict) else {}
    pairs = ((key, id) for key, value in values.items() for id in (value if isinstance(value, list) else [value]))
    return {key: id for key, id in pairs if type(id) is int and id >= rows}
