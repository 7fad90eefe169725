"""Heavy libraries, imported when they are first needed."""

from importlib import import_module
from types import ModuleType

from .errors import CheckpointError


def import_extra(module: str, extra: str, file: str) -> ModuleType:
    """`extra` is the name under which pyproject.toml offers the module, and `file` is what needs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise CheckpointError(
            f"{file}: this needs {module}, which cannot be imported ({error}). "
            f'Run `pip install ".[{extra}]"` in the folder of ckpt_inspector\'s source, and try again.'
        ) from error
