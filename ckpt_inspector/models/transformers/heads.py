"""What sits at either end of the layers: the vocabulary, the labels, and the head that `architectures` promises."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ...core.findings import Severity
from ...core.tensor import Tensor
from ...core.text import listed
from .layout import Fault, Layout
from .sections import Size
from .vocabulary import TokenTensor, vocabulary_keys

PREDICTS_TOKENS = re.compile(r"(ForCausalLM|LMHeadModel|ForMaskedLM|ForConditionalGeneration|ForCTC)$")
CLASSIFIES = re.compile(r"For(Sequence|Token|Image|Audio|AudioFrame|Video)Classification$")
ANSWERS = re.compile(r"ForQuestionAnswering$")

_CLASSIFIER = re.compile(
    r"(^|\.)(classifier(\.out_proj|\.1)?|score|classification_head\.out_proj|logits_proj)\.(weight|bias)$"
)
_TASK_HEAD = re.compile(r"classif|score|logits|summary|qa_|span|head|cls\.|predict|vocab_projector")
_SPARE_ROWS = 8  # some embeddings have a few rows, for images or audio, that the head does not predict


def wrong_vocabulary(layout: Layout) -> Iterator[Fault]:
    by_size: dict[Size, list[TokenTensor]] = defaultdict(list)
    for each in layout.tokens:
        if each.size:
            by_size[each.size].append(each)
    for size, tensors in by_size.items():
        wrong = [each for each in tensors if each.tokens != size.value]
        if not wrong or _is_padded(layout, size, wrong):
            continue
        names = tuple(each.tensor.name for each in wrong)
        message = f"{size}, but {names[0]} has {wrong[0].tokens} tokens. Loading stops at the wrong shape."
        if len({each.tokens for each in tensors}) == 1:
            yield Fault(message, names, dict.fromkeys(vocabulary_keys(layout.config, size), wrong[0].tokens))
            continue
        if {each.tokens for each in wrong} <= {other.value for other in _vocabularies(layout) if other != size}:
            continue  # they are another section's
        counts = listed(f"{each.tokens} in {each.tensor.name}" for each in tensors)
        if not all(each.use == "embedding" and 0 < each.tokens - size.value <= _SPARE_ROWS for each in wrong):
            yield Fault(f"{message} The weights disagree too ({counts}), so use resize on those left behind.", names)
        else:
            message = (
                f"{size}, but the weights have {counts}. A few architectures keep such spare rows in the embedding. "
                "Any other stops at the wrong shape: resize the head to match."
            )
            yield Fault(message, names, severity="warning")


def classifier(layout: Layout) -> list[Tensor]:
    """The weight, and the bias if it has one, of the layer that gives a score for each label."""
    found = [t for name, t in layout.outer.items() if _CLASSIFIER.search(name) and t.shape and len(t.shape) <= 2]
    is_one_layer = len({tensor.name.rpartition(".")[0] for tensor in found}) == 1
    is_packed = layout.is_quantised and any((tensor.shape or ())[1:] == (1,) for tensor in found)
    return sorted(found, key=lambda tensor: tensor.name, reverse=True) if is_one_layer and not is_packed else []


def label_count(layout: Layout) -> tuple[int, str]:
    """The number of labels, and how the config says it."""
    if isinstance(names := layout.config.get("id2label"), dict):
        return len(names), f"id2label names {len(names)}"
    if size := layout.root.size("num_labels"):
        return size.value, str(size)
    return 2, "there is no id2label, which means 2"


def wrong_labels(layout: Layout) -> Iterator[Fault]:
    tensors, (said, how) = classifier(layout), label_count(layout)
    counts = {(tensor.shape or ())[0] for tensor in tensors}
    if len(counts) != 1 or (found := counts.pop()) == said or not found:
        return
    # A base model's config is often left beside a fine-tune. Heads for other tasks count other things than labels.
    is_base = not layout.architecture or layout.architecture.endswith(("Model", "LM", "PreTraining"))
    if CLASSIFIES.search(layout.architecture) or (
        is_base and found > 1 and tensors[0].name.startswith(("classif", "score."))
    ):
        message = (
            f"{tensors[0].name} has {found} labels, but {how}. Loading it as a classifier stops at the wrong shape."
        )
        is_certain = CLASSIFIES.search(layout.architecture) or "id2label" not in layout.config
        severity: Severity = "error" if is_certain else "warning"
        yield Fault(message, tuple(tensor.name for tensor in tensors), {("num_labels",): found}, severity)


def absent_head(layout: Layout) -> Iterator[Fault]:
    """A language model's head may be its embedding, which `ties` looks into."""
    name = layout.architecture
    if not (layout.is_whole and layout.tensors):
        return
    usual: tuple[str, ...]
    if CLASSIFIES.search(name):
        wanted, usual = r"classif|score|logits|summary|head|^fc\.", ("classifier.weight", "score.weight")
    elif ANSWERS.search(name):
        wanted, usual = r"qa_|span|classif|logits|answer", ("qa_outputs.weight",)
    elif name.endswith("ForCTC") and not layout.config.get("tie_word_embeddings"):
        wanted, usual = r"head", ("lm_head.weight",)
    elif name.endswith("ForMaskedLM") and any("embeddings.LayerNorm" in each for each in layout.outer):
        wanted, usual = r"head|cls\.|predict|pred_|vocab_|decoder|mlm|lm_", ("cls.predictions.bias", "lm_head.bias")
    else:
        return
    names = [each for each in layout.tensors if not each.startswith("lm_head.") or not CLASSIFIES.search(name)]
    if any(re.search(wanted, each) for each in names):
        return
    message = f"architectures names {name}, but the weights have no head for that task, such as {usual[0]}."
    if others := [each for each in layout.outer if _TASK_HEAD.search(each)]:
        message += f" They have {others[0]}, so the config may be that of the model before fine-tuning."
    # The config of a base model does no harm if the fine-tune is loaded by its own task's class.
    is_stale = bool(others) and name.endswith("ForMaskedLM")
    advice = "That class would get a random head. Save the whole model again, or name the class that saved this one."
    yield Fault(f"{message} {advice}", usual, severity="warning" if is_stale else "error")


def _vocabularies(layout: Layout) -> list[Size]:
    return [size for section in layout.root.children if (size := section.size("vocab_size"))]


def _is_padded(layout: Layout, size: Size, wrong: list[TokenTensor]) -> bool:
    """Whether the config itself asks for the vocabulary to be rounded up, or repeated for each codebook of audio."""
    section = next(section for section in layout.root.walk() if section.path == size.key[:-1])
    if section.size("num_codebooks") and all(each.use == "embedding" and each.tokens > size.value for each in wrong):
        return True
    step = section.size("pad_vocab_size_multiple", "make_vocab_size_divisible_by", "pad_vocab_size_to_multiple_of")
    return step is not None and all(each.tokens == size.value + -size.value % step.value for each in wrong)
