"""torch.distributed.checkpoint: a folder in which each rank wrote its chunks, shown as whole tensors."""

from ....core.format import Format
from . import coverage, reader, rules

FORMAT = Format(
    name="torch-dcp",
    title="PyTorch DCP",
    probe=reader.probe,
    files=reader.FILES,
    read=reader.read,
    coverage=coverage.COVERAGE,
    checks=rules.CHECKS,
    remedies=rules.REMEDIES,
    damage_symptoms=rules.DAMAGE_SYMPTOMS,
    error_readers=rules.READERS,
    loader="torch.distributed.checkpoint.load",
)
