"""Puts the tensors of a checkpoint into another format, and says what cannot be carried."""

from typing import Any, NamedTuple

from .core.contents import Contents
from .core.conversion import Converter
from .core.errors import ExportError, OptionError
from .core.format import Format
from .core.tensor import Tensor
from .core.text import listed, suggestion
from .formats import FORMATS

CONVERTERS = {converter.name: (format, converter) for format in FORMATS for converter in format.converters}


class Converted(NamedTuple):
    format: Format
    contents: Contents[Any]
    losses: list[str]


def converter_named(name: str, file: str) -> tuple[Format, Converter]:
    if not isinstance(name, str) or name not in CONVERTERS:
        raise OptionError(f"{file}: there is no format {name!r} to convert to. {suggestion(str(name), CONVERTERS)}")
    return CONVERTERS[name]


def convert(contents: Contents[Any], name: str, file_name: str) -> Converted:
    """Reads no values."""
    format, converter = converter_named(name, contents.name)
    stored = [row for row in contents.rows if row.stored]
    carried = {row.name: row for row in stored if converter.accepts(row.dtype or "")}
    if not carried:
        raise ExportError(f"{contents.name}: it has no stored tensor that {converter.title} can hold.")
    left_out = {
        "whose values are not in the checkpoint": [row.name for row in contents.missing],
        f"of types that {converter.title} lacks": [row.name for row in stored if row.name not in carried],
    }
    losses = [f"The tensors {listed(names, 12)}, {reason}." for reason, names in left_out.items() if names]
    if sparse := [row.name for row in carried.values() if row.stype != "default"]:
        losses.append(f"The sparse storage of {listed(sparse, 12)}, which are now dense.")
    if contents.graph or any(row.collection for row in stored):
        losses.append("The graph and the collections: only names and values are converted.")
    tensors = [Tensor(name=row.name, shape=row.shape, dtype=row.dtype, data=row.dense()) for row in carried.values()]
    return Converted(format, converter.contents(file_name, tensors), losses)
