"""What the walk over a model notes down."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ....core.text import listed
from ..layers.outcome import Carried, Change, Entry, Symptom, Version


class Difference(NamedTuple):
    subject: str  # a layer's name, or the likes of "the loss Huber"
    change: Change
    is_of_training: bool = False  # it lies in what the model was compiled with


@dataclass
class Notes:
    """Of one model, `written` by one version of Keras and on its way `to` one."""

    written: Version
    to: Version
    archive: bool
    changes: list[Difference] = field(default_factory=list)
    refusals: list[Difference] = field(default_factory=list)
    doubts: list[Difference] = field(default_factory=list)  # carried, though the numbers may differ
    custom: list[Difference] = field(default_factory=list)  # classes and functions that no Keras has, by `key`
    lambdas: list[str] = field(default_factory=list)

    @property
    def crosses(self) -> bool:
        return self.written != self.to

    def change(self, subject: str, key: str, text: str, symptom: Symptom = "fails") -> None:
        self.changes.append(Difference(subject, Change(key, text, symptom)))

    def refuse(self, subject: str, key: str, text: str) -> None:
        self.refusals.append(Difference(subject, Change(key, text)))

    def doubt(self, subject: str, changes: Iterable[Change]) -> None:
        self.doubts += (Difference(subject, change) for change in changes)

    def take(self, subject: str, carried: Carried, *, is_of_training: bool = False) -> Entry:
        self.changes += (Difference(subject, change, is_of_training) for change in carried.changes)
        self.refusals += (Difference(subject, change, is_of_training) for change in carried.refusals)
        return carried.entry


def sentences(differences: Iterable[Difference]) -> list[str]:
    """One for each kind of difference, however many layers have it."""
    subjects = defaultdict[str, dict[str, None]](dict)
    for difference in differences:
        subjects[difference.change.text][difference.subject] = None
    return [f"{'each of ' if len(names) > 1 else ''}{listed(names)} {text}" for text, names in subjects.items()]
