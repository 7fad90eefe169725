"""Merging a LoRA of rank 16 into every projection of a 2 GiB bfloat16 Llama, beside PEFT's load, merge and save."""

from collections.abc import Iterator
from pathlib import Path

from .harness import Row, Side, faster, framework, measure, smaller
from .large_files import emptying

LAYERS = 20  # of 98 MiB each, beside 125 MiB of embedding and head

_PEFT = "import os, peft, torch; from transformers import LlamaConfig, LlamaForCausalLM"
_MAKE = """\
torch.manual_seed(0)
config = LlamaConfig(
    hidden_size=2048, intermediate_size=5632, num_hidden_layers={layers}, num_attention_heads=16, vocab_size=16000
)
model = LlamaForCausalLM._from_config(config, dtype=torch.bfloat16)
model.save_pretrained({base!r})
lora = peft.LoraConfig(r=16, lora_alpha=32, target_modules="all-linear", init_lora_weights=False)
peft.get_peft_model(model, lora).save_pretrained({adapter!r})"""
_OURS = "ci.load({base!r}).apply('merge-adapter', source={adapter!r}).export({out!r})"
_THEIRS = """\
model = peft.PeftModel.from_pretrained(LlamaForCausalLM.from_pretrained({base!r}, dtype="auto"), {adapter!r})
model.merge_and_unload().save_pretrained({out!r})"""
# The size of the result, and that of the weights in its last MiB, which belong to an adapted layer.
_ANSWER = """\
[round(os.path.getsize(path := {out!r} + "/model.safetensors") / 2**20),
 round(float(abs((np.fromfile(path, "<u2", offset=os.path.getsize(path) - 2**20).astype("<u4") << 16).view("<f4")
 ).mean()), 3)]"""


def run(scratch: Path, layers: int = LAYERS) -> Iterator[Row]:
    paths = {name: str(scratch / name) for name in ("base", "adapter", "out")}
    python, setup = framework("hf"), f"import numpy as np; {emptying(paths['out'])}"
    measure(Side(_PEFT, _MAKE.format(layers=layers, **paths), "None", python), rounds=1)
    answer = _ANSWER.format(**paths)
    ours, peer = measure(
        Side(f"import ckpt_inspector as ci; {setup}", _OURS.format(**paths), answer),
        Side(f"{_PEFT}; {setup}", _THEIRS.format(**paths), answer, python),
    )
    yield faster("merge-adapter and export", ours, peer, times=1)
    yield smaller("its peak memory", ours, peer, mib=500)
