"""A scan from start to end."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from ..core import progress
from ..core.bars import progress_bars
from ..core.conversion import NamedShapes
from ..core.errors import ExportError
from ..core.parallel import cores
from ..core.target import Target
from ..diagnosis.checking import parse_target
from ..exporting.publishing import Destination, write_file
from ..recipe import Recipe
from ..storage.credentials import StorageOptions
from ..storage.place import Place
from .check_one import check_each
from .finding import Item, find
from .ledger import ledger_in
from .mending import plain_mirrors
from .plan import ScanPlan
from .pools import DaskPool, Pool, ProcessPool
from .rows import Row, Table
from .settings import PathLike, Settings
from .tables import as_frame, encoder_for
from .walking import walk

if TYPE_CHECKING:
    import pandas as pd
    from distributed import Client


def scan(
    paths: PathLike | Iterable[PathLike],
    scheduler: "str | Client | None" = None,
    *,
    target: str | Target | None = None,
    values: bool = False,
    repair: bool = False,
    recipe: Recipe | PathLike | None = None,
    convert: str | None = None,
    verify_with: PathLike | None = None,
    inputs: NamedShapes | None = None,
    data: Mapping[str, Any] | PathLike | None = None,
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
    `convert` is a format of `export` to write them in. `verify_with` has the real framework check each result, and
    gives its `numeric_error`. Each model takes those of the shapes `inputs`, and of the arrays `data`, that it names.
    `table` is a .csv, .jsonl or .parquet file to save the rows in.
    The work runs in `workers` local processes, or on the Dask cluster of `scheduler`, an address or a Client.
    With `workers=0` it runs in this process.
    """
    with progress_bars():
        settings = Settings(
            paths, scheduler, target, values, repair, recipe, output, table, overwrite, workers, storage_options
        )
        settings = replace(settings, convert=convert, verify_with=verify_with, inputs=inputs, data=data)
        return as_frame(scan_table(settings))


def scan_table(settings: Settings) -> Table:
    """`scan` without pandas. Every setting is checked before the long work starts."""
    inputs, output, table = settings.places()
    workers = settings.worker_count([*inputs, *filter(None, [output])])
    target = parse_target(settings.target)
    mending = settings.mending(output, [*inputs, *filter(None, [output, table])])
    save = None if table is None else _saver(table, settings.overwrite)
    sites, unlisted = walk(inputs, output)
    with ExitStack() as stack:
        if mending:
            stack.enter_context(ledger_in(mending.output, mending.overwrite))  # left after the workers have stopped
            mending = replace(mending, plain_mirrors=plain_mirrors(sites, mending.output))
        files = sum(len(site.names) for site in sites)
        pool = stack.enter_context(closing(_pool(settings.scheduler, workers, files)))
        items, failures = find(sites, pool)
        rows = [*unlisted, *failures, *_check_all(items, ScanPlan(target, settings.values, mending), pool)]
    result = Table(sorted(rows, key=lambda row: row.order), mending is not None, bool(mending and mending.converting))
    if save:
        save(result)
    return result


def _check_all(items: Sequence[Item], plan: ScanPlan, pool: Pool) -> list[Row]:
    rows: list[Row] = []
    with progress.counting("Mending" if plan.mending else "Checking", len(items), "checkpoints") as count:
        for item, result in pool.run(partial(check_each, plan), items):
            rows += [Row.crashed(item.found.path, item.found.format)] if result is None else result
            count(1)
    # Only reading tells which files are a model's external data, whose faults are in the model's row.
    read = {os.path.join(os.path.dirname(row.path), name) for row in rows for name in row.files}  # noqa: PTH118, PTH120
    return [row for row in rows if row.format or row.path not in read]


def _saver(file: Place, overwrite: bool) -> Callable[[Table], None]:
    encode = encoder_for(str(file))
    if file.kind() == "folder":
        raise ExportError(f"{file}: this is a folder. Name a file for the table.")
    file.require_writable()
    Destination.of_note(file, overwrite).require_free()
    return lambda table: write_file(file, encode(table), overwrite=overwrite)


def _pool(scheduler: "str | Client | None", workers: int | None, files: int) -> Pool:
    if scheduler is not None:
        return DaskPool(scheduler)
    # Even one file gets a process, since it may bring that process down.
    count = min(cores() if workers is None else workers, files)
    return ProcessPool(count) if count else Pool()
