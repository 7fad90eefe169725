"""The model that an adapter is for: where its weights are stored, and which way round."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

from ...core.capabilities import wanted_by
from ...core.contents import Contents
from ...core.tensor import Tensor, known_shape
from ...rules.strip_wrapper import unwrapped
from ..contents import FolderContents
from ..transformers.sections import Section
from ..transformers.vocabulary import TokenTensor, token_tensors
from ..wrappers import bare_names
from .patterns import scopes

PLAIN_TYPES = ("float16", "bfloat16", "float32", "float64")

_USUAL_PREFIXES = ("model", "transformer")
_NESTING = ("model", "language_model")  # in a model of several towers, releases of Transformers move these about
_OLD_NAMES = {"LayerNorm.weight": "LayerNorm.gamma", "LayerNorm.bias": "LayerNorm.beta"}


def numbers_in(name: str) -> tuple[str, ...]:
    """The positions in lists of layers. A name with none is that of an embedding, a head or the like."""
    return tuple(part for part in name.split(".") if part.isdecimal())


class Base:
    """`own_names` are those of the tensors that the adapter expects, from which the difference in prefix is learnt."""

    def __init__(self, contents: Contents, own_names: Collection[str]) -> None:
        self.contents, self.name = contents, contents.name
        models = contents.models if isinstance(contents, FolderContents) else ()
        self.model = models[0] if len(models) == 1 else None
        self.config: Mapping[str, Any] = self.model.config if self.model else {}
        self.tensors: dict[str, Tensor] = {row.name: row for row in contents.rows if row.role != "optimizer"} or {
            name: Tensor(name=name, shape=known_shape(shape), dtype=None)
            for name, shape, _ in wanted_by(contents) or ()
        }
        self.roots = {name.partition(".")[0] for name in self.tensors}
        self.has_towers = bool(Section((), self.config).children)
        self.dropped, self.added = ("", "") if self.has_towers else self._prefixes(own_names)

    def _prefixes(self, own_names: Collection[str]) -> tuple[str, str]:
        """What the base was saved without, and what it has that the adapter's model had not."""
        strange = [name for name in own_names if name not in self.tensors]
        if self.roots.isdisjoint((*_USUAL_PREFIXES, str(self.config.get("model_type")))):
            for root, _, rest in (name.partition(".") for name in strange):
                if rest in self.tensors and root not in self.roots:
                    return f"{root}.", ""
        if len(strange) == len(own_names):
            inner = {rest: root for root, _, rest in (name.partition(".") for name in self.tensors)}
            if roots := Counter(inner[name] for name in strange if name in inner):
                return "", f"{roots.most_common(1)[0][0]}."
        return "", ""

    def find(self, name: str) -> Tensor | None:
        """The stored tensor that the adapter's model knew by this name."""
        name = self.added + name.removeprefix(self.dropped)
        for new, old in _OLD_NAMES.items():
            if name.endswith(new) and name not in self.tensors:
                name = name.removesuffix(new) + old
        if name in self.tensors or not self.has_towers:
            return self.tensors.get(name)
        alike = self._by_unnested_name.get(_unnested(name), [])
        return alike[0] if len(alike) == 1 else None

    def name_in_adapter(self, stored: str) -> str:
        return self.dropped + stored.removeprefix(self.added)

    @cached_property
    def _by_unnested_name(self) -> Mapping[str, list[Tensor]]:
        found = defaultdict(list)
        for name, tensor in self.tensors.items():
            found[_unnested(name)].append(tensor)
        return found

    @property
    def is_wrapped(self) -> bool:
        found = bare_names(self.model) if self.model else unwrapped(self.contents)
        return len(found.names) > len(found.doubtful) or self.added in ("_orig_mod.", "module.")

    @cached_property
    def quantisation(self) -> str | None:
        """The name of the scheme, if the config has one."""
        if not (scheme := self.config.get("quantization_config")):
            return None
        return str(scheme.get("quant_method", "unnamed")) if isinstance(scheme, Mapping) else "unnamed"

    @cached_property
    def architecture(self) -> str:
        classes = self.config.get("architectures")
        return str(classes[0]) if isinstance(classes, list) and classes else ""

    @cached_property
    def token_tensors(self) -> list[TokenTensor]:
        return token_tensors(self.config, self.tensors.values())

    @cached_property
    def transposed_in(self) -> Mapping[str, set[bool]]:
        """For each scope, and "" for the whole model: whether its layers are GPT-2's `Conv1D`, of those that tell.

        A bias has a value for each output, so it tells unless the matrix is square. `Conv1D` always has one.
        """
        found = defaultdict[str, set[bool]](set)
        for name, weight in self.tensors.items():
            if not name.endswith(".weight") or not weight.shape or len(weight.shape) != 2:
                continue
            module = name.removesuffix(".weight")
            bias = self.tensors.get(f"{module}.bias")
            tells = weight.shape[0] != weight.shape[1] if bias else bool(numbers_in(name))
            for scope in (*scopes(module), "") if tells else ():
                found[scope].add(bias is not None and bias.shape == weight.shape[1:])
        return found


def _unnested(name: str) -> str:
    return ".".join(part for part in name.split(".") if part not in _NESTING)
