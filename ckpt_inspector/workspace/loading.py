"""The slow part of opening, for a worker's thread."""

from collections.abc import Callable
from contextlib import suppress

from ..checkpoint import Checkpoint
from ..core.errors import CheckpointError
from ..storage.url import is_url
from .background_checks import is_large


def load_ahead(load: Callable[[], Checkpoint]) -> Checkpoint | Exception:
    """A failure is a result too, since it changes what is open."""
    try:
        checkpoint = load()
    except Exception as error:
        return error
    if is_url(checkpoint.path) and not is_large(checkpoint):
        # A small checkpoint is checked as it opens, values and all, which should not wait for a server.
        with suppress(CheckpointError):
            checkpoint.diagnose(values=True)
    return checkpoint
