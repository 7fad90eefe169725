"""ONNX, with external data and subgraphs, through the onnx package."""

from ...core.discovery import checks_in
from ...core.format import Format
from . import coverage, members, reader, rules

FORMAT = Format(
    name="onnx",
    title="ONNX",
    probe=members.probe,
    files=members.FILES,
    read=reader.read,
    coverage=coverage.COVERAGE,
    checks=checks_in(rules),
    damage_symptoms=rules.DAMAGE_SYMPTOMS,
)
