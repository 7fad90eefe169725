"""DeepSpeed ZeRO: a step's folder, in which each rank has saved a slice of the weights and of the optimizer's state."""

from ....core.discovery import checks_in, remedies_in
from ....core.files import Confidence
from ....core.format import Format
from . import checks, coverage, fixes, names, reader

FORMAT = Format(
    name="deepspeed",
    title="DeepSpeed",
    probe=lambda source, head: Confidence.NO,  # each file is one of torch.save's, and only its name tells more
    files=names.FILES,
    read=reader.read,
    coverage=coverage.COVERAGE,
    checks=checks_in(checks),
    remedies=remedies_in(fixes),
    damage_symptoms=checks.DAMAGE_SYMPTOMS,
    loader="DeepSpeed's load_checkpoint",
)
