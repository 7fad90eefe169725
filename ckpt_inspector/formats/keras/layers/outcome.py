"""What comes of carrying one serialized object to the other version of Keras."""

from dataclasses import dataclass
from typing import Any, Literal

Version = Literal["2", "3"]
Entry = dict[str, Any]  # as Keras serializes any object: `class_name`, `config` and perhaps more

# What the untouched file would do. "fails": Keras raises. "silent": it loads, and gives other numbers.
Symptom = Literal["fails", "silent", "harmless"]


@dataclass(frozen=True)
class Change:
    """One difference, with text that follows the layer's name: "stores `groups`, which Keras 3 refuses"."""

    key: str
    text: str
    symptom: Symptom = "fails"
    alters_training: bool = False  # inference stays the same, and further training does not


@dataclass(frozen=True)
class Carried:
    entry: Entry
    changes: tuple[Change, ...] = ()  # made in `entry`
    refusals: tuple[Change, ...] = ()  # no edit cures these: do not write `entry`
