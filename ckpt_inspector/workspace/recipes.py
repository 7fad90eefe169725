"""Finding saved recipes."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from ..recipe import is_recipe

_MOST_READ = 500  # a data set's folder can hold a JSON file for each sample


def recipe_files(folder: Path, names: Collection[str]) -> list[str]:
    likely = sorted((name for name in names if name.lower().endswith(".json")), key=lambda name: "recipe" not in name)
    return [name for name in likely[:_MOST_READ] if is_recipe(folder / name)]


def newest_recipe(folders: Iterable[Path]) -> Path | None:
    """In the first folder that has any."""
    for folder in folders:
        with suppress(OSError):
            if names := recipe_files(folder, os.listdir(folder)):  # noqa: PTH208
                return max((folder / name for name in names), key=lambda file: file.stat().st_mtime_ns)
    return None
