"""One set of weights with its config. A folder has one, or one for each part of a pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..core.contents import Contents
from ..core.format import Format
from .libraries import Library


@dataclass(frozen=True, kw_only=True, eq=False)
class Model:
    """`weights` are as their own `format` read them, so their tensors and files are named without `prefix`."""

    library: Library
    format: Format
    weights: Contents
    config_name: str  # with `prefix`
    config: Mapping[str, Any]  # empty if its file cannot be read, which the check `unreadable-config` reports
    prefix: str = ""  # its subfolder, such as "unet/", which starts the names of its files
    row_prefix: str = ""  # the same for its rows' names, where the folder may have several models
    variant: str = ""  # such as "fp16"

    @property
    def generation_name(self) -> str:
        """The file need not be there."""
        return f"{self.prefix}generation_config.json"

    def in_folder(self, name: str) -> str:
        """What the folder calls a tensor or a file of these weights."""
        is_file = name == self.weights.name or name in self.weights.members
        return (self.prefix if is_file else self.row_prefix) + name
