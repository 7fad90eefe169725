"""Identifiers from the names in a file, which may be any text."""

import builtins
import keyword
import re
from collections.abc import Iterable

from ..core.text import fresh_name

_LONGEST = 60
_ROLE = re.compile(
    r"(?:^|[./_])(?:weights?|kernel|depthwise_(?:weights|kernel)|filters?|bias(?:es)?|gamma|beta|alphas?|scale|"
    r"embeddings|[wWbB]|W_\w+|b_\w+)(?::0)?$"
)
_GLOBALS = ("self", "torch", "nn", "F", "math", "Model")
_MODULE_ATTRIBUTES = (
    *("add_module", "apply", "bfloat16", "buffers", "call_super_init", "children", "compile", "cpu", "cuda", "double"),
    *("dump_patches", "eval", "extra_repr", "float", "forward", "half", "ipu", "load_state_dict", "modules", "mtia"),
    *("parameters", "share_memory", "state_dict", "to", "to_empty", "train", "training", "type", "xpu", "zero_grad"),
    *("get_buffer", "get_extra_state", "get_parameter", "get_submodule", "set_extra_state", "set_submodule"),
    *("named_buffers", "named_children", "named_modules", "named_parameters", "T_destination"),
)


def identifier(text: str, kind: str) -> str:
    """ASCII, with no underscore at either end. `kind` stands in for a name with no letters, and leads a number."""
    name = "_".join(re.findall("[A-Za-z0-9]+", text.removesuffix(":0")))
    if len(name) > _LONGEST:  # its end tells it from its neighbours
        name = name[-_LONGEST:].split("_", 1)[-1]
    if not name or name[0].isdigit() or name.startswith("register_"):  # as a dozen methods of nn.Module do
        return f"{kind}_{name}".rstrip("_")
    return name


def layer_name(weights: Iterable[str], node: str, op: str) -> str:
    """`conv1` for `conv1/kernel`. Where the weights do not tell, the node does: `fc` for `/fc/MatMul`."""
    stems = (name[: found.start()] for name in weights if (found := _ROLE.search(name)))
    return next(filter(None, stems), "") or scope_name(node, op)


def scope_name(node: str, op: str) -> str:
    """Without the operator, and without the repetition in PyTorch's `/block/block.1`."""
    scopes = re.sub(rf"(?<=.)/{op}(_output)?(_\d+)?$", "", node).split("/")
    return "/".join(a for a, b in zip(scopes, [*scopes[1:], ""], strict=True) if not b.startswith(f"{a}."))


class Names:
    """Hands out each identifier once."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self._uses = dict.fromkeys([*keyword.kwlist, *reserved], 1)

    @classmethod
    def of_attributes(cls) -> "Names":
        return cls(_MODULE_ATTRIBUTES)

    @classmethod
    def of_variables(cls, in_use: Iterable[str]) -> "Names":
        """`input` is free, as in PyTorch's own modules. The linters refuse `l`, `I` and `O`."""
        return cls([*_GLOBALS, *(set(dir(builtins)) - {"input"}), "l", "I", "O", *in_use])

    def fresh(self, text: str, kind: str) -> str:
        return fresh_name(identifier(text, kind), self._uses)
