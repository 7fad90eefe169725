"""GGUF. It is read, and converted to other formats."""

from ...core.format import Format
from ...core.target import Framework
from ...wire.shard_index import Sharding
from . import coverage, reader

FORMAT = Format(
    name="gguf",
    title="GGUF",
    probe=reader.probe,
    find=Sharding((".gguf",)).find,
    read=reader.read,
    frameworks=(Framework("gguf", "llama.cpp"),),
    coverage=coverage.COVERAGE,
)
