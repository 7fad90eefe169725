"""The files that go with a model's weights, those that only lie in its folder, and the other copies of the weights."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..core.damage import Attempts
from ..core.errors import UnreadableError
from ..core.folder import PARTIAL, Folder, LocalFolder, is_clutter, stays_inside
from ..core.source import Source
from ..core.text import exact_bytes
from . import layout
from .model import Model
from .training.state import SHARDED

# Why something in the folder is left out, as a loss words it.
_HIDDEN = "The hidden files and folders {}, which no loader reads."
_OTHER_MODELS = "The folders {}, which hold checkpoints of their own. Open and export each by itself."
_TOO_MUCH = "The folders {}, which are too large or too deep to be taken for a part of the model."
_SECRET = "The files {}, which may hold credentials. No loader reads them."
_ELSEWHERE = "The folders {}, which are links, or belong to a logger or a Python environment. No loader reads them."
_UNREADABLE = "The files {}, which cannot be opened."

NOT_THE_MODELS = (_HIDDEN, _OTHER_MODELS, _SECRET, _ELSEWHERE)

_MOST_FILES = 1000  # below one subfolder; more are a data set or a log
_DEEPEST = 6
_STEP_FOLDER = re.compile(r"(tmp-)?checkpoint-\d+")
_OUR_MARK = ".salvaged"  # each export writes its own
_NOT_HIDDEN = (".gitattributes", ".metadata")  # the second is the index of torch.distributed.checkpoint
_LITTER = (".DS_Store", "__pycache__", "__MACOSX")
# An export is often shared or uploaded.
_SECRET_NAME = re.compile(
    r"id_(rsa|dsa|ecdsa|ed25519)|.*\.(pem|key|p12|pfx|env)|\.netrc|\.git-credentials|kaggle\.json|stored_tokens"
    r"|((hf|wandb|api|access|auth|client)[-_])?(token|api[-_]?key|secrets?|credentials)(\.(txt|json|ya?ml|toml|ini))?"
    r"|service[-_]account.*\.json",
    re.IGNORECASE,
)

# What a server that lists nothing is asked for.
_USUAL = (
    *("generation_config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"),
    *("added_tokens.json", "vocab.json", "vocab.txt", "merges.txt", "tokenizer.model", "spiece.model"),
    *("chat_template.jinja", "preprocessor_config.json", "processor_config.json", "scheduler_config.json", "README.md"),
)

_COPY = re.compile(
    r"(onnx|openvino|coreml|original)/.*"
    r"|[^/]*\.(onnx|onnx_data|onnx\.data|gguf|tflite|mlmodel|mlpackage/.*)"
    r"|((model|converted|consolidated)([-.][^/]*)?|((diffusion_)?(pytorch|flax)|tf|rust|openvino)_model[^/]*)"
    r"\.(safetensors|bin|h5|msgpack|ot|pth?|ckpt|xml|index(\.[\w-]+)?\.json)"
)
_ADAPTER_COPY = re.compile(r"adapter_model([-._][^/]*)?\.(safetensors|bin)")
_PIPELINE_COPY = re.compile(r"[^/]*\.(safetensors|ckpt)")  # the whole of it, for from_single_file


@dataclass
class Gathered:
    files: dict[str, Source] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # each name, with the wording of its loss


class _TooMuch(Exception):
    pass


def gather(
    folder: Folder, weights: Collection[str], components: Collection[str], model_type: object = None
) -> Gathered:
    """All files but `weights`. `components` are the subfolders that are known to belong to the model.

    With the `model_type` of a whole model, subfolders that hold a model of another type belong to it too.
    """
    if not folder.is_listed:
        usual = [f"{home}{name}" for home in ("", *(f"{each}/" for each in components)) for name in _USUAL]
        folder.look_for(usual, "only the usual companions of the model were found, and an export carries no others.")
    top = _Walk(folder, weights, components, model_type, Gathered())
    top.add_files("")
    for name in sorted({*folder.subfolders(), *components}):
        below = replace(top, found=Gathered())
        try:
            below.add_subfolder(name)
        except _TooMuch:
            top.found.left_out[f"{name}/"] = _TOO_MUCH
        else:
            top.found.files |= below.found.files
            top.found.left_out |= below.found.left_out
    return top.found


@dataclass(frozen=True)
class _Walk:
    folder: Folder
    weights: Collection[str]
    components: Collection[str]
    model_type: object
    found: Gathered

    def add_files(self, under: str) -> None:
        names = []
        for last in self.folder.names(under):
            name = f"{under}/{last}" if under else last
            if name in self.weights or _is_litter(last):
                continue
            if is_clutter(last) and last not in _NOT_HIDDEN:
                self.found.left_out[name] = _HIDDEN
            elif any(map(_SECRET_NAME.fullmatch, (last, self._link_target(name) or last))):
                self.found.left_out[name] = _SECRET
            else:
                names.append(name)
        self.folder.expect(names, starts=False)
        for name in names:
            if stays_inside(name) and (source := Attempts()(self.folder.open, name)):
                self.found.files[name] = source
            else:
                self.found.left_out[name] = _UNREADABLE

    def add_subfolder(self, under: str) -> None:
        last = under.rpartition("/")[2]
        if _is_litter(last):
            return
        if is_clutter(last):
            self.found.left_out[f"{under}/"] = _HIDDEN
            return
        try:
            if under not in self.components and not (SHARDED.fullmatch(under) and not self._link_target(under)):
                if _STEP_FOLDER.fullmatch(last) or self._is_another_checkpoint(under):
                    self.found.left_out[f"{under}/"] = _OTHER_MODELS
                    return
                if last == "wandb" or self._link_target(under) or "pyvenv.cfg" in self.folder.names(under):
                    self.found.left_out[f"{under}/"] = _ELSEWHERE
                    return
                if under.count("/") >= _DEEPEST or len(self.found.files) + len(self.folder.names(under)) > _MOST_FILES:
                    raise _TooMuch
            self.add_files(under)
            for name in self.folder.subfolders(under):
                self.add_subfolder(f"{under}/{name}")
        except UnreadableError:
            self.found.left_out[f"{under}/"] = _UNREADABLE

    def _link_target(self, name: str) -> str:
        """The last part of the path that a link leads to, and "" for what is no link."""
        if not isinstance(self.folder, LocalFolder) or not os.path.islink(path := self.folder.root / name):  # noqa: PTH114
            return ""
        return Path(os.path.realpath(path)).name or "/"

    def _is_another_checkpoint(self, under: str) -> bool:
        """Such as an earlier export. A whole model may have a helper of another type, or adapters, in subfolders."""
        inner = self.folder.enter(under)
        names = inner.names()
        if layout.PIPELINE_INDEX in names:
            return True
        choice = next(filter(None, map(layout.by_name, names)), None)
        if choice is None or _COPY.fullmatch(f"{under}/"):
            return False
        config = layout.config_of(inner, choice.library)
        if config is None:  # the modules of sentence-transformers have configs of their own kind
            return layout.CONFIG_OF[choice.library] not in names
        if choice.library == "peft" and layout.holds(self.folder, layout.ADAPTER_CONFIG):
            return "README.md" in names  # PEFT writes one for each save, and none for a further adapter of that save
        return self.model_type is None or config.get("model_type") == self.model_type


def _is_litter(name: str) -> bool:
    return name in _LITTER or name.startswith(PARTIAL) or name.endswith(_OUR_MARK)


def copies_of(model: Model, names: Iterable[str]) -> list[str]:
    """The companions that some loader could take for this model's weights."""
    own = _ADAPTER_COPY if model.library == "peft" else _COPY

    def is_copy(name: str) -> bool:
        if name == f"{model.prefix}{layout.named_weights(model.config)}":
            return True
        if name.startswith(model.prefix):
            return bool(own.fullmatch(name.removeprefix(model.prefix)))
        return bool(_PIPELINE_COPY.fullmatch(name) or _COPY.fullmatch(name))

    return list(filter(is_copy, names))


def is_named_like_weights(name: str, is_pipeline: bool) -> bool:
    """Whether a file of a model's folder, or of a component's, holds its weights or another copy of them."""
    patterns = (_COPY, _ADAPTER_COPY, *([_PIPELINE_COPY] if is_pipeline else []))
    return any(pattern.fullmatch(name) for pattern in patterns)


@dataclass(frozen=True, eq=False)
class FileValue:
    """A companion as the value of a `Part`. Its bytes are read only when it is compared with another of its size."""

    source: Source

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, FileValue) or self.source.size != other.source.size:
            return False
        pairs = zip(self.source.chunks(), other.source.chunks(), strict=True)
        return self.source is other.source or all(bytes(ours) == bytes(theirs) for ours, theirs in pairs)

    def __hash__(self) -> int:
        return self.source.size

    def __str__(self) -> str:
        return exact_bytes(self.source.size)

    def __repr__(self) -> str:
        return f"{self.source.name.rpartition('/')[2]} of {self}"
