"""How the tensors' norms move over a training run, and where the run first goes wrong."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..core.text import listed, printable
from . import markup
from .tensor.palette import ACCENT, INF, NAN
from .tensor.wording import colour_key

if TYPE_CHECKING:
    import pandas as pd

MOST_LINES = 400
_MOST_NAMES = 8


@dataclass(frozen=True)
class RunNorms:
    """The arrays have a row for each of `names` and a column for each of `steps`. An unknown norm is NaN."""

    steps: list[str]
    names: list[str]
    norms: NDArray[np.float64]
    nan: NDArray[np.bool_]
    inf: NDArray[np.bool_]
    errors: dict[str, str]  # by step

    @classmethod
    def of(cls, run_norms: "pd.DataFrame") -> "RunNorms":
        columns, steps = run_norms["step"].factorize()
        rows, names = run_norms["name"].factorize()
        read = rows >= 0
        norms = np.full((len(names), len(steps)), np.nan)
        nan, inf = np.zeros((2, *norms.shape), bool)
        for array, column in ((norms, "norm"), (nan, "nan"), (inf, "inf")):
            array[rows[read], columns[read]] = run_norms[column].to_numpy()[read]
        errors = dict(zip(run_norms["step"][~read], run_norms["error"][~read], strict=True))
        return cls(list(steps), list(names), norms, nan, inf, errors)

    def first(self, marks: NDArray[np.bool_]) -> tuple[int, list[str]] | None:
        """The position of the first step with one of `marks`, which is `nan` or `inf`, and the tensors that have it."""
        if not marks.any():
            return None
        step = int(marks.any(axis=0).argmax())
        return step, [self.names[row] for row in np.flatnonzero(marks[:, step])]

    def first_fault(self) -> tuple[int, list[str]] | None:
        return self.first(self.nan) or self.first(self.inf)

    def relative(self) -> NDArray[np.float64]:
        """Each norm divided by that tensor's first one above zero."""
        first = self.norms[np.arange(len(self.names)), (self.norms > 0).argmax(axis=1)]
        with np.errstate(all="ignore"):
            return np.asarray(self.norms / first[:, None])


def verdict_html(run: RunNorms) -> str:
    notices = []
    for word, marks in (("NaN", run.nan), ("infinity", run.inf)):
        if fault := run.first(marks):
            step, names = run.steps[fault[0]], listed(map(printable, fault[1]), _MOST_NAMES)
            notices.append(markup.notice(f"The first {word} is in {step}: {names}.", "error"))
    if not notices and run.names:
        notices.append(markup.notice("No step that was read has a NaN or an infinity in its weights.", "safe"))
    if run.errors:
        steps, cause = listed(run.errors), next(iter(run.errors.values()))
        notices.append(markup.notice(f"Could not read {steps}. {cause}", "warning"))
    return "".join(notices)


def key_html(run: RunNorms, selected: str | None) -> str:
    """What the plot's colours mean, and what it leaves out."""
    keys = [(ACCENT, "━", selected)] if selected else []
    if run.nan.any():
        keys.append((NAN, "✖", "has NaN"))
    if run.inf.any():
        keys.append((INF, "◆", "has inf"))
    count = len(run.names)
    notes = [
        f"About {MOST_LINES} of {count:,} tensors are drawn." if count > MOST_LINES else "A line for each tensor.",
        "Select one to highlight it." if selected is None else "",
        "Norms are over the finite values, as stored in the files.",
        "A norm of 0 is left out." if (run.norms == 0).any() else "",
    ]
    return colour_key(keys) + markup.muted(" ".join(filter(None, notes)))
