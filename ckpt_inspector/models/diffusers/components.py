"""The entries of a pipeline's index, and the files that each needs."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..contents import FolderContents
from ..layout import CONFIG, PIPELINE_INDEX, components
from ..tokenizers import tokenizer
from ..tokenizers.vocabularies import READERS

Kind = Literal["model", "scheduler", "tokenizer", "image processor", "other"]

# One of these must be there. The libraries end the names of their classes alike.
_ENDINGS: dict[Kind, tuple[str, ...]] = {
    "scheduler": ("Scheduler",),
    "tokenizer": ("Tokenizer", "TokenizerFast", "TokenizersBackend"),
    "image processor": ("ImageProcessor", "ImageProcessorFast", "ImageProcessorPil", "FeatureExtractor"),
}
NEEDED: dict[Kind, tuple[str, ...]] = {
    "model": (CONFIG,),
    "scheduler": ("scheduler_config.json",),
    "tokenizer": (*READERS, tokenizer.CONFIG),
    "image processor": ("preprocessor_config.json", "processor_config.json"),
    "other": (),
}
_WEIGHTS = (".safetensors", ".bin")


class Component(NamedTuple):
    """`files` are those of its subfolder, but for the weights that were opened."""

    name: str
    class_name: str
    kind: Kind
    files: frozenset[str]
    is_opened: bool

    @property
    def config_name(self) -> str:
        """Of a kind that has one."""
        return f"{self.name}/{next((n for n in NEEDED[self.kind] if n in self.files), NEEDED[self.kind][0])}"


def components_of(contents: FolderContents) -> Iterator[Component]:
    if contents.index_name != PIPELINE_INDEX:
        return
    index = contents.document(PIPELINE_INDEX)
    opened = {model.prefix for model in contents.models}
    for name in components(PIPELINE_INDEX, index):
        module, class_name = index[name]
        if name.startswith("_") or not isinstance(module, str) or not isinstance(class_name, str):
            continue  # a setting that happens to be a pair
        home = f"{name}/"
        files = frozenset(file.removeprefix(home) for file in contents.companions if file.startswith(home))
        is_model = CONFIG in files or any(file.endswith(_WEIGHTS) for file in files)
        kinds = (kind for kind, endings in _ENDINGS.items() if class_name.endswith(endings))
        yield Component(name, class_name, next(kinds, "model" if is_model else "other"), files, home in opened)
