"""GGUF. It is read, and converted to other formats."""

from ...core.format import Format
from . import reader

FORMAT = Format(name="gguf", title="GGUF", probe=reader.probe, find=Format.each_alone, read=reader.read)
