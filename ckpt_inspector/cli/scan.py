"""`ckpt-inspector scan`: a row for each of many checkpoints."""

import argparse
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..core.text import counted, format_bytes
from .command import Command, add_target
from .terminal import Terminal

if TYPE_CHECKING:
    from ..scanning.rows import Row, Table


@dataclass(frozen=True)
class Survey:
    table: "Table"
    target: str | None
    values: bool
    table_file: str | None

    @property
    def failed(self) -> bool:
        return any(row.has_errors for row in self.table.rows)

    def to_json(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "values_read": self.values,
            "counts": self._counts(),
            "checkpoints": self.table.records(),
        }

    def show(self, terminal: Terminal) -> None:
        rows = self.table.rows
        if rows and not self.table_file:
            self._show_rows(terminal)
        for row in rows:
            if row.error:
                terminal.paragraph(row.error if row.path in row.error else f"{row.path}: {row.error}", "red")
        terminal.paragraph(self._verdict(), "bold")
        if self.table.is_mending and (skipped := [row for row in rows if row.status == "skipped"]):
            terminal.paragraph(f"Not in the output, as their format is only read: {len(skipped):,}.", "yellow")
        if self.target and (others := sum(bool(row.tensors is not None and not row.target) for row in rows)):
            terminal.paragraph(
                f"Of another framework than {self.target}, so checked with no target: {others:,}.", "dim"
            )
        if not self.target:
            terminal.paragraph("No target was checked (see --target).", "dim")
        if not self.values:
            terminal.paragraph("Values were not read (see --values).", "dim")

    def _show_rows(self, terminal: Terminal) -> None:
        from ..scanning.walking import shared_start

        top = "".join(f"{step}/" for step in shared_start([row.path.split("/")[:-1] for row in self.table.rows]))
        mending = ("status", "errors left") if self.table.is_mending else ()
        if top:
            terminal.line(f"In {top}")
        terminal.table(
            ([row.path.removeprefix(top), *self._cells(row)] for row in self.table.rows),
            ("path", "format", "tensors", "parameters", "size", "errors", "warnings", *mending, "codes"),
        )
        terminal.line()

    def _cells(self, row: "Row") -> list[str]:
        size = "" if row.bytes is None else format_bytes(row.bytes)
        cells = [row.format or "", *map(_number, (row.tensors, row.parameters)), size]
        cells += map(_number, (row.errors, row.warnings))
        if self.table.is_mending:
            cells += [row.status, _number(row.errors_left)]
        return [*cells, " ".join(row.codes)]

    def _counts(self) -> dict[str, int]:
        rows = self.table.rows
        counts = {"checkpoints": len(rows), "with_errors": sum(row.has_errors for row in rows)}
        if self.table.is_mending:
            statuses = Counter[str](row.status for row in rows)
            counts |= {status: statuses[status] for status in ("mended", "copied", "skipped", "failed")}
            counts["resumed"] = sum(row.resumed for row in rows)
        return counts

    def _verdict(self) -> str:
        counts = self._counts()
        total, with_errors = counted(counts.pop("checkpoints"), "checkpoint"), counts.pop("with_errors")
        if not self.table.is_mending:
            return f"{total}, {with_errors:,} with errors."
        resumed = counts.pop("resumed")
        outcomes = ", ".join(f"{count:,} {status}" for status, count in counts.items())
        earlier = f" {resumed:,} had been done by an earlier run." * bool(resumed)
        return f"{total}: {outcomes}. Errors remain in {with_errors:,}.{earlier}"


def _number(value: int | None) -> str:
    return "" if value is None else f"{value:,}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a folder, bucket, archive, file or prefix")
    add_target(parser, "where those of its framework must load")
    parser.add_argument("--values", action="store_true", help="also read the weights")
    parser.add_argument(
        "--table", metavar="FILE", help="save the rows as .csv, .jsonl or .parquet, and print a summary"
    )
    parser.add_argument("--recipe", metavar="FILE", help="replay this saved recipe on each")
    parser.add_argument("--repair", action="store_true", help="then apply the safe fixes that each needs")
    parser.add_argument("-o", "--output", metavar="DIR", help="the mirrored tree of results; give it again to resume")
    parser.add_argument(
        "--overwrite", action="store_true", help="replace the table, and other files that are in the way"
    )
    parser.add_argument("--workers", type=int, metavar="N", help="local processes: one a core unless given; 0 for none")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead: tcp://host:8786")


def run(arguments: argparse.Namespace) -> Survey:
    from ..scanning import scan_table  # other commands should not wait for it

    table = scan_table(
        arguments.paths,
        arguments.scheduler,
        target=arguments.target,
        values=arguments.values,
        repair=arguments.repair,
        recipe=arguments.recipe,
        output=arguments.output,
        table=arguments.table,
        overwrite=arguments.overwrite,
        workers=arguments.workers,
        storage_options=None,  # the URLs carry them
    )
    return Survey(table, arguments.target, arguments.values, arguments.table)


COMMAND = Command("scan", "Check every checkpoint in folders or buckets, and mend them all.", add_arguments, run)
