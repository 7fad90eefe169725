"""The `%ckpt` magic."""

import sys
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from IPython.core.error import UsageError

from ..ui import Inspector
from .arguments import parse, source_of
from .last_error import investigate

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


def register(shell: "InteractiveShell") -> None:
    last: BaseException | None = None

    def note_error(_result: object = None) -> None:
        """A mistyped magic must not displace the error that it was to explain."""
        nonlocal last
        if not isinstance(error := getattr(sys, "last_value", None), UsageError):
            last = error

    def ckpt(line: str) -> Inspector:
        """Inspect, fix and export a checkpoint.

        %ckpt [PATH | VARIABLE] [--last] [--target TARGET] [--static]

        PATH             any file of a checkpoint, a prefix, a folder or an archive; leave it out for a file picker
        VARIABLE         the name of a path, a Checkpoint or a dictionary of arrays
        --last           explain the last exception; with no PATH, find the checkpoint from its traceback
        --target TARGET  the framework to check it for, as framework-version+flag
        --static         stock controls and a static picture only
        """
        arguments = parse(line)
        source = source_of(arguments.source, shell.user_ns)
        if not arguments.last:
            return Inspector(source, target=arguments.target, static=arguments.static)
        note_error()
        if last is None:
            raise UsageError("No cell has raised an exception yet. Run the one that fails, and then %ckpt --last.")
        cells = shell.history_manager.input_hist_parsed if shell.history_manager else []
        found = investigate(last, cells, source)
        inspector = Inspector(
            found.source, target=arguments.target, error=last, like=found.model, static=arguments.static
        )
        inspector.introduce(found.note, found.others)
        return inspector

    note_error()
    shell.events.register("post_run_cell", note_error)
    shell.magics_manager.register_function(ckpt, "line", "ckpt")
    with suppress(ImportError):  # no anywidget
        import_module("..ui.graph.canvas", __package__)  # now, so that the first graph does not wait for it
