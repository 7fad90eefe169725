"""safetensors: one file, or shards with an index."""

from ...core.discovery import checks_in, remedies_in
from ...core.format import Format
from ...wire import shard_index
from . import contents, coverage, reader, rules

FORMAT = Format(
    name="safetensors",
    title="safetensors",
    probe=reader.probe,
    files=reader.FILES,
    read=reader.read,
    coverage=coverage.COVERAGE,
    checks=(*checks_in(rules), *shard_index.CHECKS),
    remedies=remedies_in(rules),
    damage_symptoms=rules.DAMAGE_SYMPTOMS,
    converters=(contents.CONVERTER,),
)
