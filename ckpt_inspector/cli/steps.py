"""`ckpt-inspector steps`: where a training run went wrong, and which checkpoint to resume from."""

import argparse
import math
from dataclasses import dataclass
from typing import Any

from ..comparing import steps
from ..diagnosis.run import Run, RunStep
from .command import Command
from .terminal import Terminal


@dataclass(frozen=True)
class JudgedRun:
    run: Run

    @property
    def failed(self) -> bool:
        return self.run.first_bad is not None or self.run.last_sound is None

    def to_json(self) -> dict[str, Any]:
        first_bad, last_sound = self.run.first_bad, self.run.last_sound
        return {
            "steps": [step.path for step in self.run],
            "first_bad": first_bad.path if first_bad else None,
            "last_sound": last_sound.path if last_sound else None,
            "details": list(map(_details, self.run)),
        }

    def show(self, terminal: Terminal) -> None:
        has_loss = any(step.loss is not None for step in self.run)
        rows = (
            (
                step.name,
                step.status,
                "" if step.loss is None else f"{step.loss:.4g}",
                *map(str, step.faults[:1] or [""]),
            )
            for step in self.run
        )
        terminal.table(rows, ("step", "status", "loss" if has_loss else "", ""))
        terminal.line()
        for sentence, _ in self.run.verdict():
            terminal.paragraph(sentence)


def _details(step: RunStep) -> dict[str, Any]:
    """JSON has no NaN or infinity, so such a loss becomes null."""
    loss = step.loss if step.loss is not None and math.isfinite(step.loss) else None
    facts = {key: getattr(step, key) for key in ("name", "path", "status", "error", "step", "epoch")}
    return facts | {"loss": loss, "faults": [fault._asdict() for fault in step.faults]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", metavar="RUN", nargs="+", help="a run's folder or any of its steps; or each step")


def run(arguments: argparse.Namespace) -> JudgedRun:
    paths = arguments.paths
    return JudgedRun(steps(paths if len(paths) > 1 else paths[0]))


COMMAND = Command("steps", "Find where a training run went bad, and its last sound checkpoint.", add_arguments, run)
