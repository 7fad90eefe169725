"""Small folders as Transformers, PEFT and Diffusers save them, made without those libraries."""

import json

import numpy as np

import ckpt_inspector as ci

VOCABULARY, WIDTH, INNER, LAYERS = 12, 8, 16, 2
LLAMA = {
    "architectures": ["LlamaForCausalLM"],
    "hidden_size": WIDTH,
    "intermediate_size": INNER,
    "model_type": "llama",
    "num_attention_heads": 2,
    "num_hidden_layers": LAYERS,
    "num_key_value_heads": 2,
    "tie_word_embeddings": False,
    "vocab_size": VOCABULARY,
}
LORA = {
    "base_model_name_or_path": "acme/llama",
    "lora_alpha": 4,
    "peft_type": "LORA",
    "r": 2,
    "target_modules": ["q_proj"],
    "task_type": "CAUSAL_LM",
}


def random_arrays(shapes, seed=0):
    generator = np.random.default_rng(seed)
    return {name: generator.normal(size=shape).astype("float32") for name, shape in shapes.items()}


def llama_arrays(vocabulary=VOCABULARY, layers=LAYERS, tied=False):
    layer = {f"self_attn.{name}_proj": (WIDTH, WIDTH) for name in "qkvo"}
    layer |= {"mlp.gate_proj": (INNER, WIDTH), "mlp.up_proj": (INNER, WIDTH), "mlp.down_proj": (WIDTH, INNER)}
    layer |= {"input_layernorm": (WIDTH,), "post_attention_layernorm": (WIDTH,)}
    shapes = {"model.embed_tokens.weight": (vocabulary, WIDTH), "model.norm.weight": (WIDTH,)}
    shapes |= {f"model.layers.{n}.{name}.weight": shape for n in range(layers) for name, shape in layer.items()}
    return random_arrays(shapes | ({} if tied else {"lm_head.weight": (vocabulary, WIDTH)}))


def lora_arrays(rank=2):
    modules = [f"base_model.model.model.layers.{n}.self_attn.q_proj" for n in range(LAYERS)]
    halves = {"lora_A": (rank, WIDTH), "lora_B": (WIDTH, rank)}
    return random_arrays({f"{m}.{half}.weight": shape for m in modules for half, shape in halves.items()}, seed=1)


def write_json(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=2) + "\n")


def write_weights(path, arrays, shards=1):
    """A .safetensors or .bin file or, with `shards`, that many beside their index."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if shards == 1:
        ci.load(arrays).export(scratch := path.with_name(f"scratch{path.suffix}"))
        scratch.replace(path)
        return
    files = [f"{path.stem}-{n + 1:05}-of-{shards:05}{path.suffix}" for n in range(shards)]
    homes = {name: files[n % shards] for n, name in enumerate(arrays)}
    for file in files:
        write_weights(path.with_name(file), {name: arrays[name] for name in arrays if homes[name] == file})
    index = {"metadata": {"total_size": sum(array.nbytes for array in arrays.values())}, "weight_map": homes}
    write_json(path.with_name(f"{path.name}.index.json"), index)


def write_tokenizer(folder, size=VOCABULARY):
    model = {"type": "WordLevel", "vocab": {f"t{n}": n for n in range(size)}, "unk_token": "t0"}
    write_json(folder / "tokenizer.json", {"version": "1.0", "added_tokens": [], "model": model})
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": "PreTrainedTokenizerFast"})


def llama(folder, arrays=None, *, weights="model.safetensors", shards=1, tokens=VOCABULARY, **config):
    """A sound model with a tokenizer, unless `arrays`, `tokens` or keys of the `config` make it otherwise."""
    write_weights(folder / weights, llama_arrays() if arrays is None else arrays, shards)
    write_json(folder / "config.json", dict(sorted((LLAMA | config).items())))
    if tokens:
        write_tokenizer(folder, tokens)
    return folder


def lora(folder, arrays=None, *, weights="adapter_model.safetensors", **config):
    """An adapter for `llama`."""
    write_weights(folder / weights, lora_arrays() if arrays is None else arrays)
    write_json(folder / "adapter_config.json", LORA | config)
    return folder


def component(
    folder, class_name="UNet2DModel", arrays=None, *, weights="diffusion_pytorch_model.safetensors", shards=1
):
    """A Diffusers model, of which only the first convolution is there."""
    arrays = arrays or random_arrays({"conv_in.weight": (WIDTH, 3, 3, 3), "conv_in.bias": (WIDTH,)})
    write_weights(folder / weights, arrays, shards)
    write_json(folder / "config.json", {"_class_name": class_name, "_diffusers_version": "0.30.0", "in_channels": 3})
    return folder


def pipeline(folder):
    component(folder / "unet")
    llama(folder / "text_encoder", tokens=0)
    write_tokenizer(folder / "tokenizer")
    write_json(folder / "scheduler/scheduler_config.json", {"_class_name": "DDIMScheduler"})
    index = {
        "_class_name": "DiffusionPipeline",
        "_diffusers_version": "0.30.0",
        "safety_checker": [None, None],
        "scheduler": ["diffusers", "DDIMScheduler"],
        "text_encoder": ["transformers", "LlamaForCausalLM"],
        "tokenizer": ["transformers", "PreTrainedTokenizerFast"],
        "unet": ["diffusers", "UNet2DModel"],
    }
    write_json(folder / "model_index.json", index)
    return folder


def files_in(folder):
    """The bytes of every file below a folder, by relative name."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
