"""Keras 3 rounds a resized picture back to the type of its input, and Keras 2 gives floats."""

from collections.abc import Iterator
from itertools import pairwise

from ..ordering import references
from ..stored import entries_of, name_of
from .outcome import Change, Entry


def rounding_refusals(model: Entry) -> Iterator[tuple[str, Change]]:
    """The Resizing layers that take an input of integers."""
    entries = entries_of(model) or []
    inputs = {name_of(e) for e in entries if e["class_name"] == "InputLayer" and "int" in str(e["config"].get("dtype"))}
    for before, entry in pairwise(entries):
        sources = {each[0] for each in references(entry.get("inbound_nodes"))} or {name_of(before)}
        first = next((each for each in entries_of(entry) or [entry] if each["class_name"] != "InputLayer"), entry)
        if sources & inputs and first["class_name"] == "Resizing" and first["config"].get("interpolation") != "nearest":
            yield name_of(first), Change("dtype", "resizes integers, and only Keras 3 rounds the result", "silent")
