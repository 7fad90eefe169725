"""What a scan was asked to do, and the refusal of what cannot be done."""

import multiprocessing
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ..core.conversion import NamedShapes
from ..core.errors import OptionError
from ..core.target import Target
from ..core.text import listed
from ..exporting.converting import CONVERTERS, TRANSLATIONS
from ..exporting.requests import checked_request
from ..exporting.verifying import Verifier
from ..recipe import Recipe
from ..storage.credentials import StorageOptions
from ..storage.place import Place
from ..storage.resolving import places_of
from .converting import Converting
from .plan import Mending

if TYPE_CHECKING:
    from distributed import Client

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, repr=False)
class Settings:
    """The arguments of `scan`, in its order. The command has an option of the same name for each."""

    paths: PathLike | Iterable[PathLike]
    scheduler: "str | Client | None"
    target: str | Target | None
    values: bool
    repair: bool
    recipe: Recipe | PathLike | None
    output: PathLike | None
    table: PathLike | None
    overwrite: bool
    workers: int | None
    storage_options: StorageOptions | None = None
    convert: str | None = None
    verify_with: PathLike | None = None
    inputs: NamedShapes | None = None
    data: Mapping[str, Any] | PathLike | None = None

    def places(self) -> tuple[list[Place], Place | None, Place | None]:
        """The inputs, the output tree and the table's file."""
        paths = self.paths
        inputs = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str | bytes) else [paths]
        if not inputs:
            raise OptionError("there is nothing to scan. Give at least one folder, file or URL.")
        givens = [*inputs, *(each for each in (self.output, self.table) if each is not None)]
        for given in givens:
            if not isinstance(given, str | os.PathLike) or not os.fspath(given) or "\0" in os.fsdecode(given):
                raise OptionError(f"{given!r} is not a path. Give a folder, a file or a URL.")
        places = []
        for place in places_of(givens, self.storage_options):
            if place.version:
                raise OptionError(
                    f"{place}: a scan takes objects as they are now. For one version, use `check` or `fix`."
                )
            places.append(place.normalised())
        table = None if self.table is None else places.pop()
        output = None if self.output is None else places.pop()
        return places, output, table

    def worker_count(self, places: Sequence[Place]) -> int | None:
        workers = self.workers
        if workers is not None and self.scheduler is not None:
            raise OptionError(
                "workers is the number of local processes, and a Dask cluster has its own. Give only one."
            )
        if workers is not None and (not isinstance(workers, int) or workers < 0):
            raise OptionError(f"the number of workers must be 0 or more; it was {workers!r}.")
        private = next((place for place in places if place.is_private), None)
        if private and (workers or self.scheduler is not None):
            raise OptionError(f"{private}: no other process can see it. Give neither workers nor a scheduler.")
        is_daemon = multiprocessing.current_process().daemon  # as the workers of a Pool, of Celery and of Dask are
        if is_daemon and workers:
            raise OptionError("a daemon process may start no others. Leave out workers, and the scan runs in this one.")
        return 0 if private or is_daemon else workers

    def mending(self, output: Place | None, given: Sequence[Place]) -> Mending | None:
        recipe, converting = self.recipe, self._converting()
        if output is None:
            if self.repair or recipe is not None:
                raise OptionError("mending needs a folder for its results. Give one as output (-o DIR).")
            if converting:
                raise OptionError(
                    "converting and verifying need a folder for the results. Give one as output (-o DIR)."
                )
            return None
        if not self.repair and recipe is None and self.convert is None:
            raise OptionError(
                f"{output}: there is nothing to write there. Ask for repair (--repair), or give a recipe "
                "or a format to convert to."
            )
        steps = Recipe() if recipe is None else recipe if isinstance(recipe, Recipe) else Recipe.load(recipe)
        return replace(Mending.of(output, steps, self.repair, self.overwrite, given), converting=converting)

    def _converting(self) -> Converting | None:
        formats = [*CONVERTERS, *TRANSLATIONS]
        if self.convert is not None and self.convert not in formats:
            raise OptionError(f"there is no format {self.convert!r} to convert to. There are {listed(formats, 20)}.")
        if (self.inputs or self.data is not None) and self.verify_with is None and self.convert not in TRANSLATIONS:
            raise OptionError("nothing would use the inputs or the data. Translate the models, or give verify_with=.")
        if self.convert is None and self.verify_with is None:
            return None
        python = None if self.verify_with is None else Verifier.of(self.verify_with, {}).python
        return Converting(self.convert, checked_request("scan", self.inputs, data=self.data), python)
