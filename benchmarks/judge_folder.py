"""Open and judge a folder shaped like Llama 3 70B, in 30 sparse shards: on a disk, and from a server 50 ms away."""

import asyncio
import json
import math
import struct
from collections.abc import Iterator
from pathlib import Path

from aiohttp import web

from .harness import BenchmarkError, Measurement, Row, Side, answer_of, figures, measure

SHARDS = 30
DELAY_SECONDS = 0.05
LAYERS, HIDDEN, INNER, KEYS, WORDS, MERGES = 80, 8192, 28672, 1024, 128_256, 280_147
CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "hidden_size": HIDDEN,
    "intermediate_size": INNER,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": 64,
    "num_key_value_heads": 8,
    "vocab_size": WORDS,
    "max_position_embeddings": 8192,
    "rope_theta": 500_000.0,
    "tie_word_embeddings": False,
    "torch_dtype": "bfloat16",
}
_LAYER = {
    "input_layernorm": [HIDDEN],
    "mlp.down_proj": [HIDDEN, INNER],
    "mlp.gate_proj": [INNER, HIDDEN],
    "mlp.up_proj": [INNER, HIDDEN],
    "post_attention_layernorm": [HIDDEN],
    "self_attn.k_proj": [KEYS, HIDDEN],
    "self_attn.o_proj": [HIDDEN, HIDDEN],
    "self_attn.q_proj": [HIDDEN, HIDDEN],
    "self_attn.v_proj": [KEYS, HIDDEN],
}
SHAPES = {
    "model.embed_tokens.weight": [WORDS, HIDDEN],
    **{f"model.layers.{layer}.{name}.weight": shape for layer in range(LAYERS) for name, shape in _LAYER.items()},
    "model.norm.weight": [HIDDEN],
    "lm_head.weight": [WORDS, HIDDEN],
}


def run(scratch: Path) -> Iterator[Row]:
    write_weights(scratch)
    write_tokenizer(scratch)
    if (answer := answer_of(_judging(scratch))) != [len(SHAPES), ["loads"]]:
        raise BenchmarkError(f"the folder did not open as it was written: {answer}")
    local, remote = asyncio.run(_on_disk_and_served(scratch))
    yield Row("on a disk", figures(local), "", "under 1 s", local.seconds < 1)
    yield Row("from a server", figures(remote), "", "under 2 s", remote.seconds < 2)


def write_weights(folder: Path) -> None:
    names, homes = list(SHAPES), {}
    for number in range(SHARDS):
        shard, header, end = f"model-{number + 1:05}-of-{SHARDS:05}.safetensors", {}, 0
        for name in names[number * len(names) // SHARDS : (number + 1) * len(names) // SHARDS]:
            start, end = end, end + 2 * math.prod(SHAPES[name])
            header[name], homes[name] = {"dtype": "BF16", "shape": SHAPES[name], "data_offsets": [start, end]}, shard
        text = json.dumps({"__metadata__": {"format": "pt"}, **header}).encode()
        with (folder / shard).open("wb") as file:
            file.write(struct.pack("<Q", len(text)) + text)
            file.truncate(file.tell() + end)
    index = {"metadata": {"total_size": 2 * sum(map(math.prod, SHAPES.values()))}, "weight_map": homes}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index, indent=2))
    (folder / "config.json").write_text(json.dumps(CONFIG, indent=2))
    (folder / "generation_config.json").write_text('{"bos_token_id": 0, "eos_token_id": 1}')
    for name in ("LICENSE", "README.md", "USE_POLICY.md"):
        (folder / name).write_text("Text.")


def write_tokenizer(folder: Path) -> None:
    """With as many words and merges as the real one, since it is by far the largest text in the folder."""
    model = {
        "type": "BPE",
        "vocab": {f"w{number}": number for number in range(WORDS)},
        "merges": [f"w{number % WORDS} {number // WORDS}" for number in range(MERGES)],
    }
    (folder / "tokenizer.json").write_text(json.dumps({"version": "1.0", "added_tokens": [], "model": model}, indent=2))
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "w1"}')


def _judging(location: object) -> Side:
    return Side(
        "import aiohttp, fsspec.implementations.http, pandas, ckpt_inspector as ci; ci.load",
        f"ckpt = ci.load({str(location)!r}); ckpt.diagnose(); verdicts = ckpt.verdicts()",
        "[len(ckpt.table()), sorted(set(verdicts.verdict))]",
    )


async def _on_disk_and_served(folder: Path) -> list[Measurement]:
    async def delay(request: web.Request, response: web.StreamResponse) -> None:
        await asyncio.sleep(DELAY_SECONDS)

    application = web.Application()
    application.router.add_static("/model", folder, show_index=True)
    application.on_response_prepare.append(delay)
    runner = web.AppRunner(application)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        url = f"http://127.0.0.1:{runner.addresses[0][1]}/model/"
        return await asyncio.to_thread(measure, _judging(folder), _judging(url))
    finally:
        await runner.cleanup()
