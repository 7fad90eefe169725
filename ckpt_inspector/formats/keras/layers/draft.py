"""One serialized object while it is being carried, with the account of what is done to it."""

from dataclasses import dataclass, field, replace
from typing import Any

from .outcome import Carried, Change, Entry, Symptom, Version
from .releases import other


@dataclass
class Draft:
    class_name: str
    config: dict[str, Any]
    to: Version
    archive: bool
    # Keras 3 reads a layer with no `module` by its rules for old files. Only HDF5 has those, and never inside a layer.
    has_module: bool = True
    build_config: Any = None
    changes: list[Change] = field(default_factory=list)
    refusals: list[Change] = field(default_factory=list)

    @property
    def source(self) -> Version:
        return other(self.to)

    def note(self, key: str, text: str, symptom: Symptom = "fails", *, alters_training: bool = False) -> None:
        self.changes.append(Change(key, text, symptom, alters_training))

    def refuse(self, key: str, text: str, symptom: Symptom = "fails") -> None:
        self.refusals.append(Change(key, text, symptom))

    def adopt(self, key: str, inner: Carried) -> Entry:
        """Takes over the account of an object that `key` holds."""
        lead = f"has as `{key}` a {inner.entry.get('class_name')} that "
        self.changes += [replace(each, text=lead + each.text) for each in inner.changes]
        self.refusals += [replace(each, text=lead + each.text) for each in inner.refusals]
        return inner.entry


def serialized(module: str, class_name: str, config: dict[str, Any]) -> Entry:
    return {"module": module, "class_name": class_name, "config": config, "registered_name": None}
