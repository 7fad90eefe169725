"""MXNet: PREFIX-symbol.json, PREFIX-NNNN.params and PREFIX-NNNN.states."""

from ...core.format import Format
from . import complaints, conversion, members, reader, rules, to_onnx
from .coverage import COVERAGE
from .rules.damage import DAMAGE_SYMPTOMS

FORMAT = Format(
    name="mxnet",
    title="MXNet",
    probe=members.probe,
    files=members.FILES,
    read=reader.read,
    coverage=COVERAGE,
    checks=rules.CHECKS,
    remedies=rules.REMEDIES,
    damage_symptoms=DAMAGE_SYMPTOMS,
    error_readers=complaints.READERS,
    converters=(conversion.CONVERTER,),
    exporters=(to_onnx.EXPORTER,),
)
