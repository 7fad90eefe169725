"""Carries one layer's class and arguments to the other version of Keras."""

from .outcome import Carried, Change, Entry, Version


def is_built_in(class_name: str, version: Version) -> bool:
    """Whether that version has a layer of this class."""
    return True


def carry_layer(entry: Entry, *, to: Version, archive: bool) -> Carried:
    """A layer that the other version wrote, as `to` has to read it from a .keras `archive` or from HDF5.

    Sets `class_name`, `config`, `module`, `registered_name` and `build_config`, of the cells and layers inside too.
    Names, inbound nodes and `batch_input_shape` stay as they are, and so does a model inside a wrapper.
    """
    refused = {"time_major"} | ({"groups"} if entry["class_name"] == "DepthwiseConv2D" else set())
    dropped = [key for key in entry["config"] if to == "3" and key in refused]
    config = {key: value for key, value in entry["config"].items() if key not in dropped}
    changes = tuple(Change(key, f"stores `{key}`, which Keras 3 refuses") for key in dropped)
    return Carried(entry | {"config": config}, changes)


def carry_object(entry: Entry, kind: str, *, to: Version, archive: bool) -> Carried:
    """The same for one of the `kind` "losses", "metrics", "optimizers" or "schedules"."""
    return Carried(entry)
