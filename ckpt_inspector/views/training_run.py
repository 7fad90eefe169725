"""How the tensors' norms and the loss move over a training run, and the verdict on it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..core.text import printable
from ..diagnosis.run import Run
from . import markup
from .tensor.palette import ACCENT, INF, NAN, WARM
from .tensor.wording import colour_key

MOST_LINES = 400


@dataclass(frozen=True)
class RunNorms:
    """The arrays have a row for each of `names` and a column for each of `steps`. An unknown norm is NaN."""

    run: Run
    steps: list[str]
    names: list[str]
    norms: NDArray[np.float64]
    marks: dict[str, NDArray[np.bool_]]  # by the kind of fault

    @classmethod
    def of(cls, run: Run) -> "RunNorms":
        """Of the model's tensors, and of the optimizer slots that go bad before any of those."""
        shown = [name for step in run for name, each in step.measures.items() if each.role != "optimizer"]
        culprits = next((step.faults for step in run if step.faults), ())
        shown += [fault.tensor for fault in culprits if culprits[0].is_optimizer]
        rows = {name: row for row, name in enumerate(dict.fromkeys(shown))}
        norms = np.full((len(rows), len(run)), np.nan)
        marks = {kind: np.zeros(norms.shape, bool) for kind in ("exploding", "inf", "nan")}
        for column, step in enumerate(run):
            for name in rows.keys() & step.measures.keys():
                norms[rows[name], column] = step.measures[name].norm
            for fault in step.faults:
                if fault.tensor in rows and fault.kind in marks:
                    marks[fault.kind][rows[fault.tensor], column] = True
        return cls(run, [step.name for step in run], list(rows), norms, marks)

    @property
    def losses(self) -> NDArray[np.float64]:
        return np.array([np.nan if step.loss is None else step.loss for step in self.run], np.float64)

    def relative(self) -> NDArray[np.float64]:
        """Each norm divided by that tensor's first one above zero."""
        first = self.norms[np.arange(len(self.names)), (self.norms > 0).argmax(axis=1)]
        with np.errstate(all="ignore"):
            return np.asarray(self.norms / first[:, None])


def verdict_html(run: Run) -> str:
    return "".join(markup.notice(printable(sentence), tone) for sentence, tone in run.verdict())


def key_html(run: RunNorms, selected: str | None) -> str:
    """What the plot's colours mean, and what it leaves out."""
    keys = [(ACCENT, "━", selected)] if selected else []
    legend = {"exploding": (WARM, "▲", "exploded"), "nan": (NAN, "✖", "has NaN"), "inf": (INF, "◆", "has inf")}
    keys += [key for kind, key in legend.items() if run.marks[kind].any()]
    count = len(run.names)
    notes = [
        f"About {MOST_LINES} of {count:,} tensors are drawn." if count > MOST_LINES else "A line for each tensor.",
        "Select one to highlight it." if selected is None else "",
        "Norms are over the finite values, as stored in the files.",
        "A norm of 0 is left out." if (run.norms == 0).any() else "",
    ]
    return colour_key(keys) + markup.muted(" ".join(filter(None, notes)))
