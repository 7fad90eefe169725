"""Weights that were saved as empty placeholders, because their values were spread over other processes."""

import re
from collections.abc import Iterator

from ..core.contents import Contents
from ..core.findings import Finding
from ..core.rules import Question, Symptom, check
from ..core.text import counted, listed

_DEEPSPEED_PART = re.compile(r"mp_rank_\d+_model_states")  # which has placeholders by design


@check(
    "empty-weights",
    "Under DeepSpeed ZeRO-3 or FSDP, a state dict that is not gathered first holds tensors of the shape (0,).",
    Symptom(
        r"copying a param with shape torch\.Size\(\[0\]\) from checkpoint",
        "size mismatch for fc.weight: copying a param with shape torch.Size([0]) from checkpoint",
        is_decisive=True,
    ),
    after=("wrapped-file",),
)
def _detect(contents: Contents, question: Question) -> Iterator[Finding]:
    folder = question.folder
    is_adapter = contents.name.startswith("adapter_") and folder is not None and folder.has("adapter_config.json")
    if is_adapter or _DEEPSPEED_PART.search(contents.name):  # an adapter's folder has a check of its own
        return
    empty = [row for row in contents.rows if row.shape and 0 in row.shape]
    names = tuple(row.name for row in empty if row.name.endswith((".weight", ".bias")))
    # A layer that was pruned to nothing keeps its axes.
    if all(row.shape == (0,) for row in empty) and len(names) >= (1 if question.reported else 2):
        message = (
            f"{contents.name} has no values for {counted(len(names), 'tensor')}, whose shape is (0,): {listed(names)}. "
            "That comes of saving under DeepSpeed ZeRO-3 or FSDP without gathering the weights. No edit brings them "
            "back: rebuild them from the run's global_step folder with zero_to_fp32.py, or save again with "
            "stage3_gather_16bit_weights_on_model_save."
        )
        yield Finding("empty-weights", "error", message, names)
