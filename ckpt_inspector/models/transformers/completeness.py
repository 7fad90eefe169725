"""Signs that a plain model, whose tensors all have known roles, may lack a tensor or have one too many.

None is an error, since some architecture does each by design. Each only keeps the verdict from being "loads".
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ...core.tensor import Tensor
from . import heads, ties
from .layout import Layout, Stack
from .roles import role_in_layer, role_outside, split
from .sections import side_of

_ATTENTION = ("query", "key", "value", "fused", "out")
# Keys that give biases to the modules with these roles.
_BIAS_SWITCHES = {
    **dict.fromkeys(("attention_bias", "qkv_bias", "use_qkv_bias"), ("query", "key", "value", "fused")),
    "mlp_bias": ("gate", "up", "down"),
    **dict.fromkeys(("use_bias", "enable_bias", "bias"), (*_ATTENTION, "up", "down")),
}
# A base model that is not named after its type, with the list of layers that goes with that name.
_USUAL_LISTS = (("model", "layers"), ("transformer", "h"))
_SPELLINGS = ({"q_proj", "k_proj", "v_proj"}, {"query", "key", "value"}, {"q", "k", "v"}, {"q_lin", "k_lin", "v_lin"})
_NORM_SWITCHES = ("use_qk_norm", "qk_layernorm")
# Switches that add no tensor, or whose tensors are looked for.
_KNOWN_SWITCH = re.compile(
    r"use_(cache|sliding_window|bfloat16)|tie_\w+|is_(encoder_)?decoder|is_gated_act|is_\w+_config|add_cross_attention"
    r"|multi_query|(scale|output|summary|return|force|rope)_\w+|\w+_in_fp32|gradient_checkpointing|do_sample"
    r"|early_stopping|do_layer_norm_before|layer_norm_elementwise_affine|normalize_embedding|_attn_\w+"
    r"|norm_topk_prob"
)
_OWN_POSITIONS = re.compile(r"rope|rotary|alibi|relative_attention")


class Module(NamedTuple):
    name: str
    role: str
    parameters: frozenset[str]


def doubts(layout: Layout) -> Iterator[str]:
    outer = _modules(layout.outer, in_layer=False)
    inner = [module for stack in layout.stacks for module in _modules(stack.layers[0], in_layer=True)]
    yield from _prefixes(layout)
    yield from _settings(layout, inner)
    for stack in layout.stacks:
        yield from _layers(layout, stack)
    yield from _biases(layout, inner, outer)
    yield from _ends(layout, outer)
    yield from _task_head(layout, inner, outer)


def _modules(tensors: Mapping[str, Tensor], in_layer: bool) -> list[Module]:
    parameters: dict[str, set[str]] = {}
    for module, parameter in map(split, tensors):
        parameters.setdefault(module, set()).add(parameter)
    roles = {name: (role_in_layer if in_layer else role_outside)(name) for name in parameters}
    return [Module(name, role.name, frozenset(parameters[name])) for name, role in roles.items() if role]


def _prefixes(layout: Layout) -> Iterator[str]:
    """The loader adds or strips the base model's own name, and no other."""
    own = str(layout.config.get("model_type")).replace("-", "_")
    own_names = {own, own.rpartition("_")[2], own.partition("_")[0]}
    has_head = not layout.architecture.endswith("Model") or heads.PREDICTS_TOKENS.search(layout.architecture)
    prefixes = set()
    for stack in layout.stacks:
        *path, last = stack.name.split(".")
        prefix = [part for part in path if part not in ("encoder", "decoder")]
        prefixes.add(prefix[0] if prefix else "")
        is_own = not prefix or (prefix[0] in own_names and prefix[1:] in ([], ["transformer"]))
        if not (is_own or (has_head and (*prefix, last) in _USUAL_LISTS)):
            yield f"its layers are under the unusual name {stack.name}"
    if len(prefixes) > 1:
        yield "its layers are under several prefixes"
    for head in (each.tensor.name for each in layout.tokens if each.use != "embedding"):
        if head.partition(".")[0] in {*prefixes, *(base for base, _ in _USUAL_LISTS)}:
            yield f"{head} is inside the base model, and not beside it"


def _settings(layout: Layout, inner: list[Module]) -> Iterator[str]:
    config, width = layout.config, layout.root.size("hidden_size")
    for key, value in config.items():
        if key in _BIAS_SWITCHES or key in _NORM_SWITCHES:
            continue
        if value is True and not _KNOWN_SWITCH.fullmatch(key):
            yield f"{key} is on, which may add or remove tensors"
        if value is False and key in ("do_layer_norm_before", "layer_norm_elementwise_affine"):
            yield f"{key} is off, which may remove norms"
        if key in ("embedding_size", "word_embed_proj_dim") and width and value not in (None, width.value):
            yield f"{key} is not the width of its layers"
    if (
        config.get("decoder_sparse_step", 1) != 1
        or config.get("mlp_only_layers")
        or config.get("first_k_dense_replace")
    ):
        yield "the config gives only some layers experts"
    if "feed_forward_proj" in config:
        is_gated = config.get("is_gated_act", str(config["feed_forward_proj"]).startswith("gated"))
        if is_gated != any(module.role == "gate" for module in inner):
            yield "its feed-forward parts are not gated as the config says"
    if "multi_query" in config and config.get("num_key_value_heads", 1) == 1 and not config["multi_query"]:
        yield "multi_query is off, though it may have one head for keys"


def _layers(layout: Layout, stack: Stack) -> Iterator[str]:
    first = stack.layers[0]
    later = {frozenset(layer) for index, layer in stack.layers.items() if index}
    # The first layer's relative positions may serve all.
    if len(later) > 1 or later - {frozenset(first), frozenset(n for n in first if "relative_attention" not in n)}:
        yield f"the layers of {stack.name} differ in their tensors"
    if stack.depth == 2 and frozenset(first) not in later:
        yield f"only the first of the two layers of {stack.name} has relative positions"
    modules = _modules(first, in_layer=True)
    roles = Counter(module.role for module in modules)
    has_cross = layout.config.get("add_cross_attention") or (
        side_of(stack.name) == "decoder" and layout.config.get("is_encoder_decoder")
    )
    attentions = 2 if has_cross else 1
    is_whole = all(roles[part] + roles["fused"] == attentions == roles["out"] for part in ("query", "key", "value"))
    if not (is_whole and roles["up"] == roles["down"] > 0 and roles["norm"] >= attentions + 1):
        yield f"the layers of {stack.name} do not have the usual attention, feed-forward part and norms"
    spelt = {module.name.rpartition(".")[2] for module in modules if module.role in ("query", "key", "value")}
    if spelt and spelt not in _SPELLINGS:
        yield f"the queries, keys and values of {stack.name} are not named alike"
    if not roles["gate"] and any(module.name.endswith((".up_proj", "wi_1")) for module in modules):
        yield f"the layers of {stack.name} have no gate beside their up-projection"
    if bool(roles["router"]) != any(".experts." in name for name in first):
        yield f"the layers of {stack.name} have only one of a router and experts"
    normed = next((layout.config[key] for key in _NORM_SWITCHES if key in layout.config), roles["head norm"])
    if roles["head norm"] != (2 if normed else 0):
        yield f"the norms of queries and keys in {stack.name} are not as the config says"
    if ("relative_attention_num_buckets" in layout.config) != bool(roles["relative"]):
        yield f"{stack.name} and the config disagree about relative positions"


def _biases(layout: Layout, inner: list[Module], outer: list[Module]) -> Iterator[str]:
    for module in (*inner, *outer):
        if "weight" not in module.parameters:
            yield f"{module.name} has a bias and no weight"
    for key, roles in _BIAS_SWITCHES.items():
        if isinstance(said := layout.config.get(key), bool) and _biased(inner, roles) - {said}:
            yield f"the layers' biases are not as {key} says"
    if len(_biased([*inner, *outer], ("norm", "transform norm"))) > 1:
        yield "only some of its norms have a bias"
    if False in _biased(outer, ("pooler", "transform")):
        yield "a dense layer of its head has no bias"
    for roles in (("query", "value"), ("gate", "up", "down")):
        if len(_biased(inner, roles)) > 1:
            yield "only some of its projections have a bias"


def _biased(modules: Iterable[Module], roles: tuple[str, ...]) -> set[bool]:
    return {"bias" in module.parameters for module in modules if module.role in roles}


def _ends(layout: Layout, outer: list[Module]) -> Iterator[str]:
    roles, sides = Counter(module.role for module in outer), len(layout.stacks)
    embeddings = [each.tensor.name for each in layout.tokens if each.use == "embedding"]
    if not embeddings:
        yield "it has no token embedding"
    if sides > 1 and not ties.is_tied(layout) and len(embeddings) != 1 + sides:
        yield "its encoder and decoder may each want an embedding of their own"
    if (sides > 1) != bool(layout.config.get("is_encoder_decoder")):
        yield "it has other lists of layers than is_encoder_decoder says"
    # One norm is the embedding's or the last. With a second by design, the loss of either would not show.
    if roles["norm"] != sides:
        yield f"it has {roles['norm']} norms outside its layers, where {sides} is usual"
    elif _may_want_two_norms(layout, outer):
        yield "it may want both a norm after its embedding and a last one"
    computes_positions = any(_OWN_POSITIONS.search(key) and value for key, value in layout.config.items())
    if roles["positions"] != (0 if computes_positions else sides):
        yield "its table of positions, or the lack of one, does not follow from the config"
    if bool(roles["types"]) != bool(layout.config.get("type_vocab_size")):
        yield "its table of token types does not follow from the config"


def _may_want_two_norms(layout: Layout, outer: list[Module]) -> bool:
    """Layers that end in a norm go with one after the embedding, and those that start with a norm with a last one."""
    ends_in_norm = any("output.LayerNorm" in n or "output_layer_norm" in n for n in layout.stacks[0].layers[0])
    is_ambiguous = any("self_attn_layer_norm" in name for name in layout.stacks[0].layers[0])
    follows_embedding = {"emb" in module.name for module in outer if module.role == "norm"}
    return len(follows_embedding) > 1 or (not is_ambiguous and follows_embedding != {ends_in_norm})


def _task_head(layout: Layout, inner: list[Module], outer: list[Module]) -> Iterator[str]:
    name, roles = layout.architecture, Counter(module.role for module in outer)
    uses = {each.use for each in layout.tokens}
    if heads.PREDICTS_TOKENS.search(name):
        if "head" not in uses and not ties.is_tied(layout):
            yield "it has no head, and the config does not say that the embedding is one"
        is_masked = name.endswith("ForMaskedLM") or roles["transform"] or roles["transform norm"]
        if is_masked and not (roles["transform"] and roles["transform norm"] and "bias" in uses):
            yield "its head lacks the usual dense layer, norm or bias"
        if "head" in uses and "bias" not in uses and True in _biased(inner, ("down",)) and not ties.is_tied(layout):
            yield "its head has no bias, though its layers have"
    elif uses - {"embedding"}:
        yield f"it has a head for tokens, which {name} may not use"
    elif heads.CLASSIFIES.search(name) or heads.ANSWERS.search(name):
        last = heads.classifier(layout) or [t for n, t in layout.outer.items() if n.startswith("qa_outputs.")]
        if len(last) != (1 if last and last[0].name == "score.weight" and "Sequence" in name else 2):
            yield "its head lacks a weight or a bias"
        elif "Sequence" in name and last[0].name != "score.weight" and not (roles["pooler"] or roles["transform"]):
            yield "it has no pooler before its classifier"
    elif not name.endswith("Model"):
        yield f"what the head of {name} holds is not known"
    elif roles["types"] and not roles["pooler"]:
        yield "it has no pooler"
