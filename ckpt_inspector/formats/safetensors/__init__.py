"""safetensors: one file, or shards with an index."""

from ...core.discovery import checks_in, remedies_in
from ...core.format import Format
from ...wire import shard_rules
from . import calls, contents, coverage, edits, reader, rules

FORMAT = Format(
    name="safetensors",
    title="safetensors",
    probe=reader.probe,
    files=reader.FILES,
    read=reader.read,
    coverage=coverage.COVERAGE,
    checks=(*checks_in(rules), *checks_in(calls), *shard_rules.CHECKS),
    remedies=(*remedies_in(rules), shard_rules.rebuild_index_fix, *remedies_in(edits)),
    damage_symptoms=(*rules.DAMAGE_SYMPTOMS, *shard_rules.DAMAGE_SYMPTOMS),
    loader="safetensors.torch.load_file",
    converters=(contents.CONVERTER,),
)
