"""Open, explain, fix and export model checkpoints, without the framework that wrote them."""

from typing import TYPE_CHECKING, Any

from .core.bulk import lasting as _lasting

with _lasting():  # collecting among the new modules would take a tenth of the time
    from .agreement.table import compare
    from .checkpoint import Checkpoint, load
    from .comparing import diff, diff_parts, diff_recipe, run_norms, steps
    from .core.errors import CheckpointError, CheckpointWarning
    from .core.findings import Finding, Fix
    from .core.limits import set_limits
    from .diagnosis.explaining import explain
    from .diagnosis.run import Run
    from .exporting.export import ExportReport
    from .exporting.unused import unused_path
    from .recipe import Recipe

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from .scanning.running import scan
    from .ui import Inspector

__all__ = [
    "Checkpoint",
    "CheckpointError",
    "CheckpointWarning",
    "ExportReport",
    "Finding",
    "Fix",
    "Inspector",
    "Recipe",
    "Run",
    "compare",
    "diff",
    "diff_parts",
    "diff_recipe",
    "explain",
    "load",
    "run_norms",
    "scan",
    "set_limits",
    "steps",
    "unused_path",
]


def __getattr__(name: str) -> Any:
    # The widget pulls in IPython and matplotlib, which scripts should not wait for.
    if name == "Inspector":
        from .ui import Inspector

        return Inspector
    if name == "scan":
        from .scanning.running import scan

        return scan
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """Called by `%load_ext ckpt_inspector`."""
    from .magic import register

    register(shell)
