"""GGUF. It is read, and converted to other formats."""

from ...core.files import Member
from ...core.format import Format
from ...core.target import Framework
from ...wire.shard_index import ShardedFiles
from . import coverage, reader

FORMAT = Format(
    name="gguf",
    title="GGUF",
    probe=reader.probe,
    files=ShardedFiles(members=(Member("weights", ".gguf"),), counts_steps=True),
    read=reader.read,
    frameworks=(Framework("gguf", "llama.cpp"),),
    coverage=coverage.COVERAGE,
)
