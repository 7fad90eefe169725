"""GGUF. It is read, and converted to other formats."""

from ...core.discovery import checks_in
from ...core.files import Member
from ...core.format import Format
from ...wire.shard_index import ShardedFiles
from . import coverage, reader, rules

FORMAT = Format(
    name="gguf",
    title="GGUF",
    probe=reader.probe,
    files=ShardedFiles(members=(Member("weights", ".gguf"),), counts_steps=True),
    read=reader.read,
    coverage=coverage.COVERAGE,
    checks=checks_in(rules),
    damage_symptoms=rules.DAMAGE_SYMPTOMS,
    loader="llama.cpp",
)
