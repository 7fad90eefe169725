"""What to do about an error whose cause no check can find in a file, since it lies outside it."""

from dataclasses import dataclass
from typing import Literal

from .rules import Symptom


@dataclass(frozen=True)
class Advice:
    """It holds for a file of any format, and is given only where no check finds the cause.

    In `snippet`, the right call, `PATH` stands for the checkpoint. Advice that `is_broad` is for a text as general as
    "No such file", and is left out wherever a check of the file's format knows the error.
    """

    code: str
    lies_in: Literal["environment", "call"]
    explanation: str
    symptoms: tuple[Symptom, ...]
    snippet: str = ""
    is_broad: bool = False


def advice(
    code: str,
    lies_in: Literal["environment", "call"],
    explanation: str,
    *symptoms: Symptom,
    snippet: str = "",
    is_broad: bool = False,
) -> Advice:
    return Advice(code, lies_in, explanation, symptoms, snippet, is_broad)
