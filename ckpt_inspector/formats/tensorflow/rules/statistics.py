"""Batch-norm statistics that were never saved, or never updated."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ....core.dtypes import is_float
from ....core.errors import UnreadableError
from ....core.findings import Finding
from ....core.rules import Question, check
from ....core.tensor import Tensor
from ....core.text import counted, listed
from ..contents import STATISTIC, TFContents

_BATCH_NORM_BETA = re.compile(r"(?i)((?:.*/)?[^/]*(?:(?<![a-z])bn(?![a-z])|batch_?norm)[^/]*)/beta(?::0)?")


def _by_layer(contents: TFContents) -> dict[str, list[Tensor]]:
    layers = defaultdict(list)
    for row in contents.rows:
        if row.stored and (match := STATISTIC.search(row.name)) and is_float(row.dtype or ""):
            layers[row.name[: match.start()]].append(row)
    return layers


@check("absent-statistics", "A batch norm needs its moving mean and variance at inference.")
def _detect_absent(contents: TFContents, question: Question) -> Iterator[Finding]:
    """With a graph, `missing-variables` knows for sure."""
    if contents.graph_file or contents.damage:
        return
    layers = [match[1] for t in contents.tensors if "beta" in t.name and (match := _BATCH_NORM_BETA.fullmatch(t.name))]
    complete = _by_layer(contents) if layers else {}
    if bare := [layer for layer in layers if layer not in complete]:
        message = (
            f"By their names, {listed(bare)} in {contents.name} are batch norms with no moving mean and variance. "
            "If only the trainable variables were saved, inference gives wrong numbers until the statistics are "
            "taken from another checkpoint or computed again."
        )
        yield Finding("absent-statistics", "warning", message, tuple(bare))


@check(
    "initial-statistics", "A moving mean of zeros with a variance of ones has never been updated.", reads_values=True
)
def _detect_initial(contents: TFContents, question: Question) -> Iterator[Finding]:
    def is_initial(row: Tensor) -> bool:
        is_mean = (match := STATISTIC.search(row.name)) and "_mean" in match[0]
        try:
            return bool(np.all(row.array() == (0 if is_mean else 1)))
        except UnreadableError:  # which the check of the checksums reports
            return False

    fresh = {layer: rows for layer, rows in _by_layer(contents).items() if len(rows) > 1 and all(map(is_initial, rows))}
    if fresh:
        message = (
            f"In {contents.name}, the moving statistics of {counted(len(fresh), 'batch norm')} are still at their "
            f"initial 0 and 1: {listed(fresh)}. If the model was trained, UPDATE_OPS did not run with the training "
            "step, or a loader skipped the statistics before this was saved, and inference gives wrong numbers."
        )
        yield Finding(
            "initial-statistics", "warning", message, tuple(row.name for rows in fresh.values() for row in rows)
        )
