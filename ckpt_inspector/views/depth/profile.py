"""What a run found, in the one form that the plot, the table and the graph show."""

from dataclasses import dataclass
from typing import NamedTuple

from ...core.findings import Fix
from ..graph.tints import Tint, Tinting, worst_tints


class Point(NamedTuple):
    """One computed value. `height` is what the plot shows, NaN if it is not known. `cells` follow the name."""

    name: str
    node: int | None
    tint: Tint | None
    height: float
    cells: tuple[str, ...]


class Limit(NamedTuple):
    height: float
    label: str


@dataclass(frozen=True)
class Profile:
    """All of it is plain text. `tone` is that of the `verdict`, and `reasons` explain it."""

    verdict: str
    tone: str
    reasons: tuple[str, ...]
    notes: tuple[str, ...]
    points: tuple[Point, ...]
    columns: tuple[str, ...]
    measure: str
    limit: Limit
    meanings: dict[Tint, str]
    fix: Fix | None = None

    @property
    def origin(self) -> int | None:
        """The position of the point at which the trouble starts."""
        return next((at for at, point in enumerate(self.points) if point.tint == "origin"), None)

    @property
    def tinting(self) -> Tinting:
        tinted = ((point.node, point.tint) for point in self.points if point.node is not None and point.tint)
        return Tinting(worst_tints(tinted), self.meanings)


def figure(number: float) -> str:
    return f"{number:.3g}"
