"""A scan from start to end."""

import multiprocessing
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING

from ..core import progress
from ..core.bars import progress_bars
from ..core.errors import ExportError, OptionError
from ..core.parallel import cores
from ..core.target import Target
from ..diagnosis.checking import parse_target
from ..exporting.staging import write_file
from ..recipe import Recipe
from ..storage.credentials import StorageOptions
from .check_one import examine_each
from .finding import Item, find
from .ledger import ledger_in
from .places import Place
from .plan import Mending, Plan
from .pools import Cluster, Processes, Runner
from .rows import Row, Table
from .tables import as_frame, encoder_for
from .walking import places_of, walk

if TYPE_CHECKING:
    import pandas as pd
    from distributed import Client

PathLike = str | os.PathLike[str]


def scan(
    paths: PathLike | Iterable[PathLike],
    scheduler: "str | Client | None" = None,
    *,
    target: str | Target | None = None,
    values: bool = False,
    repair: bool = False,
    recipe: Recipe | PathLike | None = None,
    output: PathLike | None = None,
    table: PathLike | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    storage_options: StorageOptions | None = None,
) -> "pd.DataFrame":
    """A row for each checkpoint in these folders, buckets, archives, files or prefixes, in the order of their paths.

    A row says where it loads, fails or was not checked.
    Findings are for `target` where its framework reads the format, and `values=True` also reads the weights.
    `recipe`, then `repair`, mend each checkpoint into a mirrored tree under `output`; the same call resumes.
    `table` is a .csv, .jsonl or .parquet file to save the rows in.
    The work runs in `workers` local processes, or on the Dask cluster of `scheduler`, an address or a Client.
    With `workers=0` it runs in this process.
    """
    with progress_bars():
        result = scan_table(
            paths,
            scheduler,
            target=target,
            values=values,
            repair=repair,
            recipe=recipe,
            output=output,
            table=table,
            overwrite=overwrite,
            workers=workers,
            storage_options=storage_options,
        )
    return as_frame(result)


def scan_table(
    paths: PathLike | Iterable[PathLike],
    scheduler: "str | Client | None",
    *,
    target: str | Target | None,
    values: bool,
    repair: bool,
    recipe: Recipe | PathLike | None,
    output: PathLike | None,
    table: PathLike | None,
    overwrite: bool,
    workers: int | None,
    storage_options: StorageOptions | None,
) -> Table:
    """`scan` without pandas. Every argument is checked before the long work starts."""
    many = paths if isinstance(paths, Iterable) and not isinstance(paths, str | bytes) else [paths]
    if not (givens := list(many)):
        raise OptionError("there is nothing to scan. Give at least one folder, file or URL.")
    places = places_of([*givens, *(each for each in (output, table) if each is not None)], storage_options)
    inputs = places[: len(givens)]
    tree = None if output is None else places[len(givens)]
    workers = _workers(workers, scheduler, [*inputs, *filter(None, [tree])])
    plan = Plan(parse_target(target), values, _mending(tree, recipe, repair, overwrite, places))
    save = None if table is None else _saver(places[-1], overwrite)
    walked = walk(inputs, tree)
    with ExitStack() as stack:
        if tree:
            stack.enter_context(ledger_in(tree, overwrite))  # it is left after the workers have stopped
        files = sum(len(site.names) for site in walked.sites)
        runner = stack.enter_context(closing(_runner(scheduler, workers, files)))
        items, failures = find(walked.sites, runner)
        rows = [*walked.unlisted, *failures, *_examine(items, plan, runner)]
    result = Table(sorted(rows, key=lambda row: row.order), is_mending=tree is not None)
    if save:
        save(result)
    return result


def _examine(items: Sequence[Item], plan: Plan, runner: Runner) -> list[Row]:
    rows: list[Row] = []
    with progress.counting("Mending" if plan.mending else "Checking", len(items), "checkpoints") as count:
        for item, result in runner.run(partial(examine_each, plan), items):
            rows += [Row.crashed(item.found.path, item.found.format)] if result is None else result
            count(1)
    # Only reading tells which files are a model's external data, whose faults are in the model's row.
    read = {os.path.join(os.path.dirname(row.path), name) for row in rows for name in row.files}  # noqa: PTH118, PTH120
    return [row for row in rows if row.format or row.path not in read]


def _workers(workers: int | None, scheduler: object, places: Sequence[Place]) -> int | None:
    if workers is not None and scheduler is not None:
        raise OptionError("workers is the number of local processes, and a Dask cluster has its own. Give only one.")
    if workers is not None and (not isinstance(workers, int) or workers < 0):
        raise OptionError(f"the number of workers must be 0 or more; it was {workers!r}.")
    private = next((place for place in places if place.is_private), None)
    if private and (workers or scheduler is not None):
        raise OptionError(f"{private}: no other process can see it. Give neither workers nor a scheduler.")
    is_daemon = multiprocessing.current_process().daemon  # as the workers of a Pool, of Celery and of Dask are
    if is_daemon and workers:
        raise OptionError("a daemon process may start no others. Leave out workers, and the scan runs in this one.")
    return 0 if private or is_daemon else workers


def _mending(
    output: Place | None,
    recipe: Recipe | PathLike | None,
    repair: bool,
    overwrite: bool,
    given: Sequence[Place],
) -> Mending | None:
    if output is None:
        if repair or recipe is not None:
            raise OptionError("mending needs a folder for its results. Give one as output (-o DIR).")
        return None
    if not repair and recipe is None:
        raise OptionError(f"{output}: there is nothing to write there. Ask for repair (--repair), or give a recipe.")
    steps = Recipe() if recipe is None else recipe if isinstance(recipe, Recipe) else Recipe.load(recipe)
    return Mending.of(output, steps, repair, overwrite, [place.location for place in given])


def _saver(file: Place, overwrite: bool) -> Callable[[Table], None]:
    encode = encoder_for(str(file))
    if file.is_folder():
        raise ExportError(f"{file}: this is a folder. Name a file for the table.")
    if file.exists() and not overwrite:
        raise ExportError(f"{file}: the file exists. Choose another name, or pass overwrite=True.")
    file.require_writable()
    return lambda table: write_file(file.location, encode(table), overwrite=overwrite)


def _runner(scheduler: "str | Client | None", workers: int | None, files: int) -> Runner:
    if scheduler is not None:
        return Cluster(scheduler)
    # Even one file gets a process, since it may bring that process down.
    count = min(cores() if workers is None else workers, files)
    return Processes(count) if count else Runner()
