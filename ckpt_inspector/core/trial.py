"""How a real framework, in another interpreter, is asked to load a checkpoint and run it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

SCRIPT_NAME = "trial.py.txt"  # text, so that nothing here ever imports it


@dataclass(frozen=True)
class Trial:
    """`script` defines `trial(job, feeds)`, for Python 3.6 and later. `job` gains the `folder`.

    It returns a sentence and the outputs, which are None if it only loaded. `feeds` is None if there is nothing to run.
    """

    script: Path
    job: Mapping[str, Any] = field(default_factory=dict)
    feeds: Mapping[str, np.ndarray] | None = None

    @classmethod
    def beside(cls, module_file: str, feeds: Mapping[str, np.ndarray] | None = None, /, **job: Any) -> "Trial":
        return cls(Path(module_file).with_name(SCRIPT_NAME), job, feeds)
