"""What PEFT says of an adapter that does not load. Each text has several causes, so several checks share it."""

from ...core.rules import Symptom

_LAYER = "base_model.model.model.layers.0.self_attn.q_proj"
_SIZES = "copying a param with shape torch.Size({}) from checkpoint, the shape in current model is torch.Size({})."

KEYS = Symptom(
    r"[Ff]ound (?:missing|unexpected) adapter keys|Loading adapter weights from \S+ led to (?:missing|unexpected) keys",
    f"UserWarning: Found missing adapter keys: ['{_LAYER}.lora_A.default.weight'] while loading the checkpoint.",
    ("peft",),
)
LORA_SIZE = Symptom(
    r"size mismatch for \S+\.lora_\S+: copying a param",
    f"size mismatch for {_LAYER}.lora_A.default.weight: {_SIZES.format([4, 32], [8, 32])}",
    ("peft",),
)
BASE_SIZE = Symptom(
    r"size mismatch for base_model\.\S+: copying a param",
    f"size mismatch for base_model.model.lm_head.weight: {_SIZES.format([32001, 32], [32000, 32])}",
    ("peft",),
)
EMPTY_SHAPE = Symptom(
    r"size mismatch for base_model\.\S+: copying a param with shape torch\.Size\(\[0\]\)",
    f"size mismatch for {_LAYER}.lora_A.default.weight: {_SIZES.format([0], [8, 32])}",
    ("peft",),
)
ABSENT_MODULE = Symptom(r"KeyError: 'base_model\.model\.", "KeyError: 'base_model.model.score.weight'", ("peft",))
NO_TARGETS = Symptom(
    r"Target modules .{1,2000}? not found in the base model",
    "Target modules {'c_attn'} not found in the base model. Please check the target modules and try again.",
    ("peft",),
)
