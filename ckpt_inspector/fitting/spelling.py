"""The names that libraries give to one and the same tensor, brought into one spelling."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

from ..core.contents import Contents
from ..core.graph import Node

_WRAPPER = re.compile(r"(?<![^.])(?:module|_orig_mod|_fsdp_wrapped_module|_checkpoint_wrapped_module)\.")
# torch.nn.utils.parametrizations against the older weight_norm and spectral_norm.
_PARAMETRISED = re.compile(r"(?<![^.])parametrizations\.(\w+)\.(original[01]?|0\._[uv])$")
_OLD_ENDINGS = {"original0": "g", "original1": "v", "original": "orig", "0._u": "u", "0._v": "v"}

_ENDING = re.compile(r":0$|/\.ATTRIBUTES/VARIABLE_VALUE$")
_MXNET_RECURRENT = re.compile(r"([lr])(\d+)_([ih])2h_(weight|bias)$")
_KERAS_VARIABLE = re.compile(r"(?:.*/)?([^/]+)/vars/(\d+)")
_SPELLINGS = {
    "q_proj": "q wq query to_q q_lin query_dense attn_q",
    "k_proj": "k wk key to_k k_lin key_dense attn_k",
    "v_proj": "v wv value to_v v_lin value_dense attn_v",
    "o_proj": "out_proj out_lin proj_attn output_dense attention_output attn_output",
    "mlp": "feed_forward block_sparse_moe",
    "embed_tokens": "tok_embeddings token_embd",
    "input_layernorm": "attention_norm",
    "post_attention_layernorm": "ffn_norm",
    "": "base_layer",  # PEFT's wrapper around an adapted layer
}
_KIND_SPELLINGS = {
    "weight": "kernel weights gamma scale alpha embedding embeddings depthwise_kernel depthwise_weights",
    "bias": "biases beta",
    "running_mean": "moving_mean",
    "running_var": "moving_variance moving_var",
}
_SCOPES, _KINDS = (
    {spelling: usual for usual, spellings in table.items() for spelling in spellings.split()}
    for table in (_SPELLINGS, _KIND_SPELLINGS)
)
# These mean something else in other models, so each group counts only beside the name that marks it.
_BESIDE = {
    ".w3.": {"w1": "gate_proj", "w2": "down_proj", "w3": "up_proj"},
    ".wq.": {"wo": "o_proj", "attention": "self_attn"},
    "tok_embeddings.": {"output": "lm_head"},
}


def plain(name: str) -> str:
    """Without wrappers, and with the older names for weight norm and spectral norm. It is surely the same tensor."""
    if "mod" in name:
        name = _WRAPPER.sub("", name)
    if "parametrizations" in name:
        name = _PARAMETRISED.sub(lambda found: f"{found[1]}_{_OLD_ENDINGS[found[2]]}", name)
    return name


def aliases(names: Collection[str], contents: Contents | None, prefix: str = "") -> dict[str, str]:
    """A distinct name for each, to match by: likely the same on both sides for the same tensor."""
    scopes, text = dict(_SCOPES), "\n".join(names)
    for mark, spellings in _BESIDE.items():
        scopes |= spellings if mark in text else {}
    known = _keras_names(names, contents)
    found = {name: _alias(known.get(name) or name.removeprefix(prefix), scopes) for name in names}
    counts = Counter(found.values())
    return {name: alias if counts[alias] == 1 else name for name, alias in found.items()}


def _alias(name: str, scopes: Mapping[str, str]) -> str:
    name = plain(name)
    if "/" in name or ":" in name:
        name = _ENDING.sub("", name).replace("/", ".")
    if "2h_" in name:  # MXNet orders the gates as PyTorch does
        name = _MXNET_RECURRENT.sub(lambda m: f"{m[4]}_{m[3]}h_l{m[2]}{'_reverse' * (m[1] == 'r')}", name)
    *path, kind = name.removeprefix("model.").replace(".to_out.0.", ".o_proj.").split(".")
    if kind.startswith("pointwise_"):  # the second layer of a separable convolution
        path, kind = [*path, "pointwise"], kind.removeprefix("pointwise_")
    elif kind.endswith("_alpha"):
        kind = kind.removesuffix("alpha") + "weight"
    return ".".join([*filter(None, map(scopes.get, path, path)), _KINDS.get(kind, kind)])


def _keras_names(names: Collection[str], contents: Contents | None) -> dict[str, str]:
    """`layer/kind` for Keras's paths, which repeat the layer's name or, from Keras 3 on, only count."""
    if contents is None or not any("/" in name for name in names):
        return {}
    nodes = contents.graph.nodes if contents.graph else ()
    owners = {name: node for node in nodes if node.kind == "operator" for name in node.tensors}
    sizes = Counter(name.rpartition("/")[0] for name in names)
    found = {}
    for name in names:
        node = owners.get(name)
        if variable := _KERAS_VARIABLE.fullmatch(name):
            folder, position = name.rpartition("/")[0], int(variable[2][:9])
            path = [step for step in folder.split("/")[:-1] if step not in ("layers", "_layers")]
            kinds = _keras_kinds(variable[1], sizes[folder], node if len(path) == 1 else None)
            if position < len(kinds):
                found[name] = "/".join([*([node.name, *path[1:]] if node else path), kinds[position]])
        elif node and node.name in (steps := name.split("/"))[:-1]:
            last = max(position for position, step in enumerate(steps[:-1]) if step == node.name)
            found[name] = "/".join(steps[last:])
    return found


def _keras_kinds(folder: str, count: int, node: Node | None) -> list[str]:
    """What the variables of a layer are, in their order. `folder` is called after its class."""
    if "normalization" in folder and not folder.startswith("normalization"):
        statistics = ["moving_mean", "moving_variance"] if "batch" in folder else []
        learnt = [
            kind for kind, flag in (("gamma", "scale"), ("beta", "center")) if not node or node.attrs.get(flag, 1)
        ]
        kinds = [*learnt, *statistics] if count > len(statistics) else statistics
        return kinds if len(kinds) == count else []
    if folder.startswith("separable"):
        return ["depthwise_kernel", "pointwise_kernel", "pointwise_bias"]
    if folder == "cell":
        return ["kernel", "recurrent_kernel", "bias"]
    if folder.startswith("embedding"):
        return ["embeddings"]
    if folder.startswith("p_re_lu"):
        return ["alpha"]
    return ["kernel", "bias"] if count <= 2 else []
