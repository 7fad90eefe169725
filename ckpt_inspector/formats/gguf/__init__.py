"""GGUF, the format of llama.cpp."""

from ...core.discovery import rules_in
from ...core.files import Member
from ...core.format import Format
from ...wire.shard_index import ShardedFiles
from . import coverage, reader
from .rules.pasted_errors import DAMAGE_SYMPTOMS

_CHECKS, _REMEDIES = rules_in(f"{__name__}.rules")

FORMAT = Format(
    name="gguf",
    title="GGUF",
    probe=reader.probe,
    files=ShardedFiles(members=(Member("weights", ".gguf"),), counts_steps=True),
    read=reader.read,
    coverage=coverage.COVERAGE,
    checks=_CHECKS,
    remedies=_REMEDIES,
    damage_symptoms=DAMAGE_SYMPTOMS,
    loader="llama.cpp",
)
