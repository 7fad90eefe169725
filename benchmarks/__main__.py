"""Run benchmarks, and print each figure beside its peer's. Exits with 1 if a target is missed."""

import argparse
import importlib
import os
import pkgutil
import platform
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.table import Table

from .harness import ROUNDS, BenchmarkError, Row

SCALE = (
    "open_mxnet",
    "open_safetensors",
    "tensorflow_bundles",
    "large_files",
    "ten_times_larger",
    "many_tensors",
    "start_up",
    "open_remote",
)


def available() -> list[str]:
    names = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    return [name for name in names if name not in ("__main__", "harness")]


def run(name: str) -> list[Row]:
    benchmark = importlib.import_module(f"benchmarks.{name}")
    print(f"\n{name}: {benchmark.__doc__}", flush=True)
    with tempfile.TemporaryDirectory(prefix="ckpt-benchmark-") as scratch:
        rows = list(benchmark.run(Path(scratch)))
    table = Table("", "ckpt_inspector", "peer", "target", "verdict", box=None)
    for row in rows:
        table.add_row(row.label, row.ours, row.peer, row.target, "met" if row.met else "MISSED")
    Console(markup=False).print(table)
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(available())}; by default all")
    parser.add_argument("--scale", action="store_const", const=SCALE, default=(), help=f"run {', '.join(SCALE)}")
    arguments = parser.parse_args()
    names = [*arguments.scale, *arguments.names] or available()
    if unknown := set(names) - set(available()):
        parser.error(f"there is no benchmark {min(unknown)!r}; choose from {', '.join(available())}")
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    print(f"{machine}. Times are medians of {ROUNDS} fresh processes.")
    try:
        rows = [row for name in names for row in run(name)]
    except BenchmarkError as error:
        parser.exit(2, f"{error}\n")
    return 0 if all(row.met for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
