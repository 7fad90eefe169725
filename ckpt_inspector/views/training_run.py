"""How the tensors' norms move over a training run, and where the run first goes wrong."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd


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

    def relative(self) -> NDArray[np.float64]:
        """Each norm divided by that tensor's first one above zero."""
        first = self.norms[np.arange(len(self.names)), (self.norms > 0).argmax(axis=1)]
        with np.errstate(all="ignore"):
            return np.asarray(self.norms / first[:, None])
