"""Building very many small objects."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY_OBJECTS = 50_000


@contextmanager
def in_bulk() -> Iterator[None]:
    """Hold back the cycle collector, which would walk the growing heap again and again, and find nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def lasting() -> Iterator[None]:
    """`in_bulk` for what will stay, such as a widget's checkpoint. It is not walked once in each young generation."""
    with in_bulk():
        yield
        if gc.get_count()[0] > _MANY_OBJECTS and not gc.get_freeze_count():  # what the user has frozen stays so
            gc.freeze()
            gc.unfreeze()  # into the oldest generation, where a full collection still finds it
