"""Puts the tensors of a checkpoint into another format, and says what cannot be carried."""

from pathlib import Path
from typing import NamedTuple

from ..analysis.values import dequantised
from ..core.capabilities import HasHeaderMetadata, portable_form
from ..core.contents import Contents
from ..core.errors import ExportError, OptionError
from ..core.format import Format
from ..core.losses import Loss
from ..core.tensor import Tensor
from ..core.text import listed, suggestion
from ..models.contents import weights_alone
from ..registry import FORMATS
from ..storage.place import Place
from .accounting import lost_by_conversion
from .naming import OWN
from .translating import exporter_named, exporters_of

CONVERTERS = {converter.name: (format, converter) for format in FORMATS for converter in format.converters}
TRANSLATIONS = tuple(dict.fromkeys(each.framework.name for format in FORMATS for each in exporters_of(format)))


class Converted(NamedTuple):
    format: Format
    contents: Contents
    changes: list[str]
    losses: list[Loss]


def implied_format(place: Place, own: Format) -> str | None:
    """The format that a file name stands for. Where several share a suffix, the checkpoint's own comes first."""
    if place.names_a_folder():
        return None
    suffix = Path(place.name).suffix.lower()
    names = [name for name, (_, converter) in CONVERTERS.items() if suffix in converter.suffixes]
    names += [e.framework.name for format in FORMATS for e in format.exporters if suffix in e.suffixes]
    if own.name in names and not own.converters:  # ONNX, which others are translated to
        return OWN
    if not (names or own.converters) and suffix in own.files.endings("weights"):
        return OWN
    return max(names, key=lambda name: name in CONVERTERS and CONVERTERS[name][0].name == own.name, default=None)


def suffixes_of(name: str) -> tuple[str, ...]:
    """Those of a format to convert or translate to, the usual one first. One that is written as a folder has none."""
    exporters = (exporter for format in FORMATS if (exporter := exporter_named(format, name)))
    return CONVERTERS[name][1].suffixes if name in CONVERTERS else next(exporters).suffixes


def convert(contents: Contents, name: str, file_name: str) -> Converted:
    """Reads no values, other than the few that `portable_form` needs."""
    if sources := [format.title for format in FORMATS if exporter_named(format, name)]:
        raise OptionError(f"{contents.name}: only {listed(sources)} models are translated to {name}.")
    if not isinstance(name, str) or name not in CONVERTERS:
        raise OptionError(
            f"{contents.name}: there is no format {name!r} to convert to. {suggestion(str(name), CONVERTERS)}"
        )
    format, converter = CONVERTERS[name]
    contents, changes = portable_form(contents)
    plain = [plain for t in contents.tensors if t.stored and converter.accepts((plain := _plain(t)).dtype or "")]
    if not plain:
        raise ExportError(f"{contents.name}: it has no stored tensor that {converter.title} can hold.")
    result = converter.contents(file_name, plain, weights := weights_alone(contents))
    is_of_a_folder = weights is not contents
    if is_of_a_folder and isinstance(result, HasHeaderMetadata) and not any(result.header_metadata.values()):
        result = result.with_header_metadata({"format": "pt"})
        changes = [*changes, "Set the metadata's format to pt, which older releases of Transformers look up."]
    return Converted(format, result, changes, lost_by_conversion(contents, result, converter.title))


def _plain(tensor: Tensor) -> Tensor:
    tensor = dequantised(tensor)
    return Tensor(name=tensor.name, shape=tensor.shape, dtype=tensor.dtype, data=tensor.dense())
