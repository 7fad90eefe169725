"""Obstacles as findings, for `diagnose(target="onnx")`."""

from collections.abc import Callable, Iterator, Sequence

from ..core.findings import Finding, Fix
from ..core.text import listed
from .obstacles import NEEDS_RANK, Obstacle, described
from .translated import Translated


def obstacle_findings(
    translated: Translated, fixes: Callable[[Sequence[Obstacle]], tuple[Fix, ...]]
) -> Iterator[Finding]:
    obstacles, names = translated.obstacles, tuple(translated.unshaped)
    if names and any(obstacle.cause == NEEDS_RANK for obstacle in obstacles):
        obstacles = [obstacle for obstacle in obstacles if obstacle.cause != NEEDS_RANK]
        message = f"Some operators were not checked for ONNX, since the shape of {listed(names)} is not given."
        yield Finding("onnx-unsupported", "warning", message, names, unchecked=True)
    if obstacles:
        message = f"{translated.name} cannot be exported to ONNX: {described(obstacles)}."
        subjects = tuple(obstacle.name for obstacle in obstacles)
        yield Finding("onnx-unsupported", "error", message, subjects, fixes(obstacles))
