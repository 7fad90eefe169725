"""Records which values the classes of Transformers and Diffusers take for each key of their JSON files.

    PYTHON_WITH_BOTH scripts/record_declarations.py

Most come from annotations. Those that a loader assumes without declaring them are written out here.
ckpt_inspector/models/declarations.py explains the notation.
"""

import dataclasses
import inspect
import json
import types
import typing
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import diffusers
import torch
import transformers
from diffusers.models.activations import ACT2CLS
from transformers.activations import ACT2FN
from transformers.generation.configuration_utils import ALL_CACHE_IMPLEMENTATIONS
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

Declared = dict[str, str]  # by key

TABLE = Path(__file__).parents[1] / "ckpt_inspector/models/declarations.json"
KINDS = {type(None): "null", bool: "bool", int: "int", float: "float", str: "str", dict: "dict", Any: "any"}
SCHEDULES = ("linear", "scaled_linear", "squaredcos_cap_v2", "sigmoid", "laplace", "exp")
NUMBER, IDS = "int|float", "null|int|list:int"


def one_of(names: Iterable[str]) -> str:
    return "|".join(f"={name}" for name in sorted(names))


def each(keys: str, declaration: str) -> Declared:
    return dict.fromkeys(keys.split(), declaration)


def in_rope(keys: str, declaration: str) -> Declared:
    return {f"{home}.{key}": declaration for home in ("rope_parameters", "rope_scaling") for key in keys.split()}


ASSUMED: dict[str, Declared] = {
    "config": each("dtype torch_dtype", "null|" + one_of(("float16", "bfloat16", "float32", "float64")))
    | each("num_key_value_heads head_dim d_kv query_pre_attn_scalar", f"null|{NUMBER}|list:int|>0")
    | {"id2label": "null|labels", "initializer_range": f"null|{NUMBER}|>=0", "dense_act_fn": "@activations"}
    | {"rope_theta": NUMBER, "initializer_factor": NUMBER, "rope_scaling": "null|dict", "num_labels": "int"}
    | in_rope("rope_type type", one_of(("default", "axial", *ROPE_INIT_FUNCTIONS)))
    | in_rope("rope_theta factor low_freq_factor high_freq_factor", f"{NUMBER}|>0")
    | in_rope("beta_fast beta_slow attention_factor mscale mscale_all_dim partial_rotary_factor", f"null|{NUMBER}")
    | in_rope("short_factor long_factor", "list:float|list:int")
    | in_rope("original_max_position_embeddings", "int|>0"),
    "generation": each("max_new_tokens num_beams num_return_sequences", "null|int|>0")
    | each("max_length min_length min_new_tokens top_k no_repeat_ngram_size pad_token_id", "null|int")
    | each("temperature top_p min_p typical_p repetition_penalty length_penalty", f"null|{NUMBER}")
    | each("do_sample use_cache", "null|bool")
    | each("bos_token_id eos_token_id decoder_start_token_id forced_bos_token_id forced_eos_token_id", IDS)
    | each("suppress_tokens begin_suppress_tokens", "null|list:int")
    | {"early_stopping": "null|bool|=never", "compile_config": "null"}
    | {"cache_implementation": "null|" + one_of((*ALL_CACHE_IMPLEMENTATIONS, "paged"))},
    "tokenizer": each("bos_token eos_token unk_token pad_token sep_token cls_token mask_token", "null|str|token")
    | each("padding_side truncation_side", one_of(("left", "right")))
    | {"additional_special_tokens": "null|list:str|list:token", "chat_template": "null|str|list:dict"}
    | {"added_tokens_decoder": "tokens", "model_max_length": f"null|{NUMBER}"},
    "diffusers": {"_class_name": "str", "_diffusers_version": "version", "num_train_timesteps": "null|int|>0"}
    | {"act_fn": one_of(ACT2CLS), "norm_num_groups": "int|>0", "attention_head_dim": "int|list:int"}
    | each("time_embedding_act_fn timestep_post_act", "null|" + one_of(ACT2CLS))
    | {"mid_block_type": "null|" + one_of(f"UNetMidBlock2D{end}" for end in ("", "CrossAttn", "SimpleCrossAttn"))},
}
NARROWER: dict[str, Declared] = {
    "diffusers/UNet2DConditionModel": {"num_attention_heads": "null"},  # it has the argument, and refuses every value
    **{
        f"tokenizer/{name}": each("bos_token eos_token", "str|token") for name in ("CLIPTokenizer", "CLIPTokenizerFast")
    },
}


def kinds_of(annotation: Any) -> Iterator[str]:
    """Nothing for a type that JSON cannot hold."""
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        yield from (kind for argument in arguments for kind in kinds_of(argument))
    elif origin is typing.Literal:
        yield from (f"={value}" if isinstance(value, str) else KINDS[type(value)] for value in arguments)
    elif origin in (list, tuple, Sequence):
        yield from (f"list:{kind}" for argument in arguments or (Any,) for kind in kinds_of(argument))
    elif origin in KINDS:
        yield KINDS[origin]


def takes(function: Callable[..., object], *arguments: object, **keywords: object) -> bool:
    try:
        function(*arguments, **keywords)
    except (ValueError, TypeError, NotImplementedError):
        return False
    return True


def bounds_of(field: dataclasses.Field[Any], kinds: list[str]) -> Iterator[str]:
    """Its validators are functions, so they are tried."""
    number = float if "float" in kinds else int
    for validate in field.metadata.get("validator", ()) if {"int", "float"} & set(kinds) else ():
        yield from (name for name, out in {">=0": -1, ">0": 0, "<=1": 2}.items() if not takes(validate, number(out)))


def of_config(config: Any) -> Declared:
    declared = {}
    for field in dataclasses.fields(config):
        # The fields of the base class are annotated in text.
        annotation = field.type
        if isinstance(annotation, str):
            annotation = eval(annotation, vars(inspect.getmodule(config)) | vars(typing) | {"torch": torch})
        kinds = list(kinds_of(annotation))
        if "act" in field.name and isinstance(field.default, str) and field.default in ACT2FN:
            kinds = ["@activations" if kind == "str" else kind for kind in kinds if kind != "null"]
        declared[field.name] = "|".join(dict.fromkeys([*kinds, *bounds_of(field, kinds)]))
    aliases = {alias: declared[name] for alias, name in config.attribute_map.items() if name in declared}
    return declared | aliases


def of_diffusers(made: Any) -> Declared:
    """Nothing enforces these annotations: a whole number serves for a fraction, and null for false."""
    declared = {}
    for name, annotation in typing.get_type_hints(made.__init__).items():
        kinds = list(kinds_of(annotation))
        kinds += [kind.replace("float", "int") for kind in kinds if kind in ("float", "list:float")]
        kinds += ["null"] if kinds == ["bool"] else []
        declared[name] = "|".join(dict.fromkeys(kinds))
    if "beta_schedule" in declared:
        declared["beta_schedule"] = one_of(name for name in SCHEDULES if takes(made, beta_schedule=name))
    return declared


def diffusers_classes() -> Iterator[Any]:
    """The schedulers, and the models that are made of the usual blocks: no other is ever said to load."""
    for name in dir(diffusers):
        made = getattr(diffusers, name) if name.endswith("Scheduler") or name in dir(diffusers.models) else None
        if not (isinstance(made, type) and issubclass(made, diffusers.ConfigMixin)):
            continue
        if name.endswith("Scheduler") or "down_block_types" in inspect.signature(made).parameters:
            yield made


def grouped(declared: Declared) -> dict[str, str]:
    keys = defaultdict(list)
    for key, declaration in declared.items():
        if declaration not in ("", "any"):
            keys[declaration].append(key)
    return {declaration: " ".join(names) for declaration, names in keys.items()}


def main() -> None:
    base = of_config(transformers.PreTrainedConfig)
    table = ASSUMED | {"config": base | ASSUMED["config"]}
    for model_type, config in sorted(transformers.CONFIG_MAPPING.items()):
        table[f"config/{model_type}"] = {key: kinds for key, kinds in of_config(config).items() if key not in base}
    for made in diffusers_classes():
        table[f"diffusers/{made.__name__}"] = of_diffusers(made)
    table |= {row: table.get(row, {}) | declared for row, declared in NARROWER.items()}
    releases = {"transformers": transformers.__version__, "diffusers": diffusers.__version__}
    rows = {"releases": releases, "abbreviations": {"@activations": one_of(ACT2FN)}}
    rows |= {name: grouped(declared) for name, declared in table.items()}
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(row)}" for name, row in rows.items())
    TABLE.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
