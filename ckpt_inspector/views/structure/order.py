"""The order in which a model's parts run, as far as their names tell."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from ...analysis.scopes import stem_of
from ...core.tensor import Tensor
from ...core.text import natural

# The usual names of parts, from input to output. Any other name goes between the two lists.
_EARLY = (
    r"(?!.*norm)(.*_)?(embed\w*|embd?|wte)|shared|cls_token",
    r"wpe|stem|conv_in",
    r"input_layernorm|(attn|attention)_norm|ln_1|norm1|layernorm_before",
    r"(attn_|to_|w)?q(kv)?(_proj|_lin)?|query|c_attn",
    r"(attn_|to_|w)?k(_proj|_lin)?|key",
    r"(attn_|to_|w)?v(_proj|_lin)?|value",
    r"(self_)?(attn|attention)|self",
    r"o_proj|wo|attn_output",
    r"post_attention_layernorm|ffn_norm|ln_2|norm2|layernorm_after",
    r"(ffn_)?gate(_proj|_inp|_exps)?",
    r"up_proj|ffn_up(_exps)?",
    r"encoder|weight|kernel|gamma",
)
_LATE = (
    r"decoder",
    r"norm|layer_?norm|ln_f|final_\w+|output_norm",
    r"pooler",
    r"(\w+_)?head|fc\d*|classifier|logits|output|conv_out",
    r"optim\w*",
)
_STAGE = re.compile("|".join(f"(?P<_{rank}>{names})" for rank, names in enumerate((*_EARLY, *_LATE))))
_BATCH_NORM = re.compile(r"(?:bn|batchnorm)(\d*)$")
_MOST_STEPS_BACK = 0.1


def is_alphabetical(tensors: Sequence[Tensor]) -> bool:
    """Whether the writer sorted the names, and so lost the model's order. It may start anew for each type or shard."""
    steps_back = sum(a.name > b.name and a.dtype == b.dtype for a, b in pairwise(tensors))
    return steps_back <= _MOST_STEPS_BACK * len(tensors)


def usual_place(label: str) -> tuple[float, str]:
    """A sort key for siblings whose order the file has lost. `bn2` follows `conv2`."""
    label = label.lower()
    found = _STAGE.fullmatch(label)
    rank = int(found.lastgroup[1:]) if found and found.lastgroup else len(_EARLY) - 0.5
    return rank, natural(_BATCH_NORM.sub(r"conv\1~", label))


def with_numbers_rising(labels: Sequence[str]) -> list[str]:
    """In the file's order, except that those that differ only in their numbers swap places until these rise."""
    stems = list(map(stem_of, labels))
    if len(set(stems)) == len(stems):
        return list(labels)
    alike = defaultdict(list)
    for stem, label in zip(stems, labels, strict=True):
        alike[stem].append(label)
    rising = {stem: iter(sorted(group, key=natural)) for stem, group in alike.items()}
    return [next(rising[stem]) for stem in stems]
