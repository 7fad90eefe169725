"""PyTorch: what torch.save, torch.jit.save and torch.export.save write, read without running their pickles."""

from ...core.format import Format
from ...core.target import Framework
from . import conversion, coverage, reader, rules
from .rules.reading import DAMAGE_SYMPTOMS

_LOADERS = {"jit": "torch.jit.load", "export": "torch.export.load"}

FORMAT = Format(
    name="torch",
    title="PyTorch",
    probe=reader.probe,
    files=reader.FILES,
    read=reader.read,
    frameworks=(Framework("torch", "PyTorch", ("1.5", "2.5", "2.6"), _LOADERS),),
    coverage=coverage.COVERAGE,
    checks=rules.CHECKS,
    remedies=rules.REMEDIES,
    damage_symptoms=DAMAGE_SYMPTOMS,
    converters=(conversion.CONVERTER,),
)
