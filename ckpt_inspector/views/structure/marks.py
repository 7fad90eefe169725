"""What is pointed out in the picture: findings, values that are not finite, and the selection."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ...analysis.stats import Stats
from ...core.findings import Finding
from ...core.text import counted
from .blocks import Block, Structure


class Marks:
    """`chosen` is the key of the block to which the table is narrowed."""

    def __init__(self, structure: Structure) -> None:
        self._structure = structure
        self.chosen: str | None = None
        self._selected = self._errors = self._warnings = self._nan = self._inf = self._flags(())

    def set_findings(self, findings: Sequence[Finding]) -> None:
        self._errors, self._warnings = (
            self._flags(name for finding in findings if finding.severity == severity for name in finding.subjects)
            for severity in ("error", "warning")
        )

    def set_stats(self, stats: Mapping[str, Stats]) -> None:
        self._nan = self._flags(name for name, own in stats.items() if own.nan)
        self._inf = self._flags(name for name, own in stats.items() if own.inf)

    def set_selected(self, names: Iterable[str]) -> None:
        self._selected = self._flags(names)

    def is_selected(self, block: Block) -> bool:
        return bool(self._selected[block.rows].any())

    def badges(self, block: Block) -> list[tuple[str, str, str]]:
        """The sign, tone and meaning of each: one for the worst finding, and one for the worst values."""
        findings = [(self._errors, "✖", "error", "an error"), (self._warnings, "!", "warning", "a warning")]
        values = [(self._nan, "NaN", "error", "NaN"), (self._inf, "inf", "warning", "infinity")]
        badges = []
        for kinds in (findings, values):
            for flags, sign, tone, what in kinds:
                if count := int(flags[block.rows].sum()):
                    badges.append((sign, tone, f"{counted(count, 'tensor')} with {what}"))
                    break
        return badges

    def _flags(self, names: Iterable[str]) -> np.ndarray:
        positions = self._structure.positions
        flags = np.zeros(len(positions), bool)
        flags[[positions[name] for name in names if name in positions]] = True
        return flags
