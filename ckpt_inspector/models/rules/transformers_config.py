"""A Transformers config against its weights. What is wrong is found in `models/transformers`; this words it."""

import re
from collections.abc import Callable, Iterable, Iterator

from ...core.findings import Finding, Fix
from ...core.rules import Edit, Question, Symptom, check, remedy
from ..contents import FolderContents
from ..model import Model
from ..transformers import heads, layers, settings, ties, widths
from ..transformers.layout import Fault, Layout, layout_of
from ..wrappers import is_wrapped
from .match_config import match_config

_WRONG_SHAPE = (
    Symptom(
        r"\| MISMATCH \|",
        "classifier.weight | MISMATCH | Reinit due to size mismatch - ckpt: torch.Size([5, 24]) vs "
        "model:torch.Size([2, 24])",
    ),
    Symptom(
        r"You set `ignore_mismatched_sizes` to `False`",
        "RuntimeError: You set `ignore_mismatched_sizes` to `False`, thus raising an error.",
    ),
    Symptom(
        r"size mismatch for \S+: copying a param with shape",
        "size mismatch for weight: copying a param with shape torch.Size([40, 32]) from checkpoint, the shape in "
        "current model is torch.Size([34, 32]).",
    ),
    Symptom(
        r"newly initialized because the shapes did not match",
        "Some weights of BertModel were not initialized from the model checkpoint at out and are newly initialized "
        "because the shapes did not match:",
    ),
)
_MISSING = (
    Symptom(r"\| MISSING \|", "lm_head.weight | MISSING |"),
    Symptom(
        r"and are newly initialized: \[",
        "Some weights of LlamaForCausalLM were not initialized from the model checkpoint at out and are newly "
        "initialized: ['lm_head.weight']",
    ),
)
_LEFT_OVER = (
    Symptom(r"\| UNEXPECTED \|", "model.layers.{10, 11}.mlp.up_proj.weight | UNEXPECTED |"),
    Symptom(
        r"were not used when initializing",
        "Some weights of the model checkpoint at out were not used when initializing LlamaForCausalLM: "
        "['model.layers.2.mlp.up_proj.weight']",
    ),
)
_SHAPES = (
    "Transformers builds the model from config.json, and stops if a stored tensor has another shape. The config is "
    "often that of the model before it was resized or fine-tuned."
)
_ABSENCE = (
    "Transformers builds the model from config.json. It gives random values to what the weights lack, ignores what is "
    "left over, and only warns."
)
_NUMBERS = re.compile(r"(?<=\.)(\d+|\{[\d, .]+\}|\*)(?=\.|$)")  # a report folds layers, as in {10, 11}
_NAMES_A_TENSOR = re.compile(r"\w\.(weight|bias)\b")


@check("config-type", "A size in config.json is text or a fraction, from which no layer can be built.")
def config_type(contents: FolderContents, question: Question) -> Iterator[Finding]:
    return _findings("config-type", contents, question, settings.mistyped_sizes)


@check(
    "model-type-absent",
    "The Auto classes choose the architecture by model_type in config.json.",
    Symptom(
        r"Should have a `model_type` key",
        "ValueError: Unrecognized model in out. Should have a `model_type` key in its config.json.",
    ),
)
def model_type_absent(contents: FolderContents, question: Question) -> Iterator[Finding]:
    if not contents.index_name:  # a pipeline names the class of each component
        yield from _by_release("model-type-absent", contents, question, settings.absent_model_type)


@check("vocabulary-mismatch", _SHAPES, *_WRONG_SHAPE)
def vocabulary_mismatch(contents: FolderContents, question: Question) -> Iterator[Finding]:
    return _findings("vocabulary-mismatch", contents, question, heads.wrong_vocabulary)


@check("labels-mismatch", _SHAPES, *_WRONG_SHAPE)
def labels_mismatch(contents: FolderContents, question: Question) -> Iterator[Finding]:
    return _findings("labels-mismatch", contents, question, heads.wrong_labels)


@check("width-mismatch", _SHAPES, *_WRONG_SHAPE)
def width_mismatch(contents: FolderContents, question: Question) -> Iterator[Finding]:
    return _findings("width-mismatch", contents, question, widths.wrong_widths)


@check("layer-count", _ABSENCE, *_MISSING, *_LEFT_OVER)
def layer_count(contents: FolderContents, question: Question) -> Iterator[Finding]:
    return _findings("layer-count", contents, question, layers.wrong_depths)


@check("layer-incomplete", _ABSENCE, *_MISSING)
def layer_incomplete(contents: FolderContents, question: Question) -> Iterator[Finding]:
    yield from _findings("layer-incomplete", contents, question, layers.absent_layers)
    yield from _findings("layer-incomplete", contents, question, layers.absent_tensors)


@check("head-absent", _ABSENCE, *_MISSING)
def head_absent(contents: FolderContents, question: Question) -> Iterator[Finding]:
    yield from _findings("head-absent", contents, question, ties.absent_head)
    yield from _findings("head-absent", contents, question, heads.absent_head)


@check(
    "embedding-absent",
    "Of a tied embedding and head, Transformers 4 needs the embedding to be stored. Untied, both releases do.",
    *_MISSING,
    Symptom(
        r"Cannot copy out of meta tensor|Tensor on device meta is not on the expected device",
        "NotImplementedError: Cannot copy out of meta tensor; no data!",
    ),
)
def embedding_absent(contents: FolderContents, question: Question) -> Iterator[Finding]:
    return _by_release("embedding-absent", contents, question, ties.absent_embedding)


@check(
    "tie-broken",
    "The config ties the head to the embedding, but they were trained apart. Transformers 4 discards the head.",
    Symptom(
        r"both are present in the checkpoints with different values",
        "The tied weights mapping and config for this model specifies to tie model.embed_tokens.weight to "
        "lm_head.weight, but both are present in the checkpoints with different values, so we will NOT tie them.",
    ),
    reads_values=True,
)
def tie_broken(contents: FolderContents, question: Question) -> Iterator[Finding]:
    return _by_release("tie-broken", contents, question, ties.false_tie)


@check("config-dtype", "Transformers 5 casts the weights to the dtype in config.json, unless it is given another.")
def config_dtype(contents: FolderContents, question: Question) -> Iterator[Finding]:
    return _by_release("config-dtype", contents, question, settings.narrowing_dtype)


@check("rope-ignored", "Transformers 5 saves the rotary settings as rope_parameters, which 4 silently ignores.")
def rope_ignored(contents: FolderContents, question: Question) -> Iterator[Finding]:
    if _release(question) == 4:
        yield from _findings("rope-ignored", contents, question, settings.rope_unread_by_4, add_rope_keys.propose())


@remedy(
    "add-rope-keys",
    "Add the rotary keys of Transformers 4",
    "Copies rope_parameters to rope_theta, rope_scaling and partial_rotary_factor, which Transformers 4 reads. 5 reads "
    "the same settings as before. A few architectures had other names for them in 4.",
    "review",
    topic="Release and file",
    suits=lambda contents: any(model.library == "transformers" for model in contents.models),
)
def add_rope_keys(contents: FolderContents) -> Edit[FolderContents]:
    changes = []
    for model in _models(contents):
        keys = {k: value for fault in settings.rope_unread_by_4(layout_of(model)) for k, value in fault.keys.items()}
        changes += [f"{model.config_name}: {'.'.join(key)} is now {value}." for key, value in keys.items()]
        contents = contents.with_keys(model.config_name, keys) if keys else contents
    return Edit(contents, changes)


def _models(contents: FolderContents) -> list[Model]:
    """An unreadable config and a wrapper's names have findings of their own, and leave nothing to compare."""
    return [
        model for model in contents.models if model.library == "transformers" and model.config and not is_wrapped(model)
    ]


def _release(question: Question) -> int | None:
    target = question.target
    return target.version[0] if target and target.framework == "transformers" else None


def _by_release(
    code: str, contents: FolderContents, question: Question, find: Callable[[Layout, int | None], Iterable[Fault]]
) -> Iterator[Finding]:
    return _findings(code, contents, question, lambda layout: find(layout, _release(question)))


def _findings(
    code: str,
    contents: FolderContents,
    question: Question,
    find: Callable[[Layout], Iterable[Fault]],
    fix: Fix | None = None,
) -> Iterator[Finding]:
    for model in _models(contents):
        layout = layout_of(model)
        for fault in find(layout):
            if question.reported and not _could_cause(fault, question.error):
                continue
            message, severity = f"{model.config_name}: {fault.message}", fault.severity
            if severity == "error" and not layout.is_conventional:
                message, severity = f"{message} That holds if its class reads the config as most do.", "warning"
            subjects = tuple(model.row_prefix + name for name in fault.subjects) or (model.config_name,)
            fixes = (fix or match_config.propose(),) if fault.keys else ()
            yield Finding(code, severity, message, subjects, fixes)


def _could_cause(fault: Fault, error: str) -> bool:
    """A text that names tensors must name one of the fault's. Only the ends count, as the loader may add a prefix."""
    if not (fault.subjects and _NAMES_A_TENSOR.search(error)):
        return True
    text = _NUMBERS.sub("#", error)
    return any(".".join(_NUMBERS.sub("#", name).split(".")[-2:]) in text for name in fault.subjects)
