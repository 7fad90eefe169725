"""PyTorch: what torch.save, torch.jit.save and torch.export.save write, read without running their pickles."""

from ...core.format import Format
from ...wire import shard_rules
from . import advice, complaints, conversion, coverage, reader, rules
from .rules.reading import DAMAGE_SYMPTOMS

FORMAT = Format(
    name="torch",
    title="PyTorch",
    probe=reader.probe,
    files=reader.FILES,
    read=reader.read,
    coverage=coverage.COVERAGE,
    checks=rules.CHECKS,
    remedies=rules.REMEDIES,
    damage_symptoms=(*DAMAGE_SYMPTOMS, *shard_rules.DAMAGE_SYMPTOMS),
    error_readers=complaints.READERS,
    advice=advice.ADVICE,
    loader="torch.load",
    converters=(conversion.CONVERTER,),
)
