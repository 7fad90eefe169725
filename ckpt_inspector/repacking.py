"""Packs an export into its archive again, without breaking the other checkpoints there."""

from collections.abc import Collection, Mapping

from .core.contents import Output
from .core.losses import Loss
from .core.source import Source
from .origin import Origin
from .wire.archive import Archive


def repacked(
    archive: Archive, origin: Origin, read: Collection[str], written: Mapping[str, Source], *, is_edited: bool
) -> tuple[Output, list[Loss]]:
    """The archive with `written` in place of the members that were `read`, and what it no longer holds."""
    losses = [Loss("file", "The archive's members {}, which are no plain files.", archive.skipped)]
    return archive.repacked(without=read, written=written), [loss for loss in losses if loss.names]
