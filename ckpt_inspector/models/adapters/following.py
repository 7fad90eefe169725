"""The config and the tokenizer follow a merge that unties the head, or brings other tokens or labels."""

import re
from collections.abc import Mapping
from typing import Any

from ...core.contents import Contents
from ...core.errors import FixRefusedError
from ...core.rules import Edit
from ...core.tensor import Tensor
from ...core.text import listed
from ..contents import FolderContents
from ..transformers.sections import Key, Section
from ..transformers.vocabulary import token_tensors, vocabulary_keys
from .base import numbers_in
from .fitting import Fit
from .tied_head import Tie

_CLASSES = {
    "SEQ_CLS": "ForSequenceClassification",
    "TOKEN_CLS": "ForTokenClassification",
    "QUESTION_ANS": "ForQuestionAnswering",
}
_TASK_IN_CLASS = re.compile(r"(For[A-Z]\w*|LMHeadModel|Model)$")
_CLASSIFIER = re.compile(r"(^|\.)(classifier|score)(\.out_proj)?\.weight$")
_TOKENIZER = re.compile(
    r"tokenizer(_config)?\.json|(special_tokens_map|added_tokens)\.json|vocab\.(json|txt)|merges\.txt"
    r"|(tokenizer|spiece|sentencepiece\.bpe)\.model|chat_template\.jinja"
)


def with_companions_following(
    merged: Contents, fit: Fit, tie: Tie | None, values: Mapping[str, Tensor], source: Contents
) -> Edit:
    """`values` are the tensors that the merge gave it, by their names in the base."""
    keys = {**_untied(fit, tie), **_task(fit, values)}
    if (tokens := _new_vocabulary(fit, values)) is not None:
        sizes = [each.size for each in fit.base.token_tensors if each.size] if fit.base.model else []
        keys |= {key: tokens for size in sizes for key in vocabulary_keys(fit.base.config, size)}
        keys |= {} if fit.base.model else {("vocab_size",): tokens}
    said = listed((_in_words(key, value) for key, value in keys.items() if key != ("label2id",)), len(keys))
    if not (isinstance(merged, FolderContents) and fit.base.model):
        return Edit(
            merged, [f"To do: these weights have no config beside them. In theirs, set {said}."] if keys else []
        )
    changes = [f"In {fit.base.model.config_name}, set {said}."] if keys else []
    merged = merged.with_keys(fit.base.model.config_name, keys) if keys else merged
    if tokens is not None:
        companions = source.companions if isinstance(source, FolderContents) else {}
        files = {name: file for name, file in companions.items() if _TOKENIZER.fullmatch(name)}
        if not {"tokenizer.json", "tokenizer_config.json"} & files.keys():
            return Edit(
                merged, [*changes, "To do: the adapter has no tokenizer, so add the one that it was trained with."]
            )
        merged = merged.without_companions([name for name in merged.companions if _TOKENIZER.fullmatch(name)])
        for name, file in files.items():
            merged = merged.with_companion(name, file)
        changes.append(f"Took the adapter's tokenizer, which goes with its vocabulary: {listed(files)}.")
    return Edit(merged, changes)


def _in_words(key: Key, value: object) -> str:
    shown = f"{len(value)} numbered labels" if isinstance(value, dict) else "false" if value is False else value
    return f"{'.'.join(key)} to {shown}"


def _untied(fit: Fit, tie: Tie | None) -> dict[Key, Any]:
    if not (tie and tie.is_broken):
        return {}
    root = Section((), fit.base.config)
    return {(*section.path, "tie_word_embeddings"): False for section in (root, root.owner(tie.embedding)) if section}


def _new_vocabulary(fit: Fit, values: Mapping[str, Tensor]) -> int | None:
    """The number of tokens, if the adapter changes it."""
    before = {each.tensor.name: each.tokens for each in fit.base.token_tensors}
    tensors = {name: fit.base.tensors[name] for name in before} | dict(values)
    named = [Tensor(name=name, shape=tensor.shape, dtype=None) for name, tensor in tensors.items()]
    after = {each.tensor.name: each.tokens for each in token_tensors(fit.base.config, named)}
    resized = next((name for name in before if after.get(name, before[name]) != before[name]), None)
    if resized and (behind := [name for name, tokens in after.items() if tokens != after[resized]]):
        raise FixRefusedError(
            f"{fit.adapter.name} takes {resized} from {before[resized]:,} tokens to {after[resized]:,}, and has no "
            f"values for the new tokens in {listed(behind)}. Apply resize to the base first."
        )
    return after[resized] if resized else None


def _task(fit: Fit, values: Mapping[str, Tensor]) -> dict[Key, Any]:
    """The class and the labels that a new head needs."""
    keys: dict[Key, Any] = {}
    base, ending = fit.base, _CLASSES.get(fit.adapter.settings.task)
    if fit.new_head and ending and (own := _TASK_IN_CLASS.sub(ending, base.architecture)) != base.architecture:
        keys["architectures",] = [own]
    names = base.config.get("id2label")
    labels = len(names) if isinstance(names, Mapping) else base.config.get("num_labels", 2)
    for name, head in values.items():
        is_other = name not in base.tensors or base.tensors[name].shape != head.shape
        if is_other and head.shape and head.shape[0] != labels and _CLASSIFIER.search(name) and not numbers_in(name):
            keys["id2label",] = {str(number): f"LABEL_{number}" for number in range(head.shape[0])}
            keys["label2id",] = {f"LABEL_{number}": number for number in range(head.shape[0])}
            keys |= {("num_labels",): head.shape[0]} if "num_labels" in base.config else {}
    return keys
