"""`ckpt-inspector scan`: a row for each of many checkpoints."""

import argparse
from collections import Counter
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

from ..core.text import counted, format_bytes
from ..exporting.converting import CONVERTERS, TRANSLATIONS
from .command import Command, add_target, add_verification, input_shapes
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
        """Also if something could not be opened, or is not in the output."""
        return any(row.has_errors or row.error or row.status == "skipped" or row.unverified for row in self.table.rows)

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
                text = row.error if row.path in row.error else f"{row.path}: {row.error}"
                terminal.paragraph(text, "red" if row.has_errors else "yellow")
            if row.notes:
                terminal.paragraph(f"{row.path} ({row.status}): {' '.join(row.notes)}", "yellow")
        terminal.paragraph(self._summary(), "bold")
        if self.target:
            words = Counter(row.verdict for row in rows)
            tally = f"{words['loads']:,} load, {words['fails']:,} fail, {words['unchecked']:,} not checked"
            terminal.paragraph(f"On {self.target}: {tally}.", "bold")
            if others := sum(row.tensors is not None and not row.target for row in rows):
                terminal.paragraph(f"Of another framework, so not checked for this target: {others:,}.", "dim")
        else:
            terminal.paragraph("Errors are those for any target. Choose one with --target to count its own.", "dim")
        if self.table.is_converting and all(row.numeric_error is None for row in rows):
            terminal.paragraph("No outputs were compared with the originals' (see --verify-with).", "dim")
        if not self.values:
            terminal.paragraph("Values were not read (see --values).", "dim")

    def _show_rows(self, terminal: Terminal) -> None:
        from ..scanning.walking import shared_start

        top = "".join(f"{step}/" for step in shared_start([row.path.split("/")[:-1] for row in self.table.rows]))
        mending: tuple[str, ...] = ("status", "errors left") if self.table.is_mending else ()
        mending += ("numeric error",) * self.table.is_converting
        if top:
            terminal.line(f"In {top}")
        terminal.table(
            ([row.path.removeprefix(top), *self._cells(row)] for row in self.table.rows),
            ("path", "format", "tensors", "parameters", "size", "errors", "warnings", *mending, "verdict", "codes"),
        )
        terminal.line()

    def _cells(self, row: "Row") -> list[str]:
        size = "" if row.bytes is None else format_bytes(row.bytes)
        cells = [row.format or "", *map(_number, (row.tensors, row.parameters)), size]
        cells += map(_number, (row.errors, row.warnings))
        if self.table.is_mending:
            cells += [row.status, _number(row.errors_left)]
        if self.table.is_converting:
            cells.append("" if row.numeric_error is None else f"{row.numeric_error:.1e}")
        return [*cells, self._verdict(row), " ".join(row.codes)]

    def _verdict(self, row: "Row") -> str:
        """With no target, for the usual ones of its format."""
        if row.verdict:
            return row.verdict
        words = {"loads": row.loads, "fails": row.fails, "unchecked": row.unchecked}
        return "; ".join(f"{word}: {' '.join(targets)}" for word, targets in words.items() if targets)

    def _counts(self) -> dict[str, int]:
        rows = self.table.rows
        counts = {"checkpoints": len(rows), "with_errors": sum(row.has_errors for row in rows)}
        counts["unchecked"] = sum(
            row.verdict == "unchecked" if row.verdict else not (row.loads or row.fails) for row in rows
        )
        if self.table.is_mending:
            statuses = Counter[str](row.status for row in rows)
            counts |= {"converted": statuses["converted"]} if self.table.is_converting else {}
            counts |= {status: statuses[status] for status in ("mended", "copied", "skipped", "failed")}
            counts["resumed"] = sum(row.resumed for row in rows)
        return counts

    def _summary(self) -> str:
        counts = self._counts()
        total, with_errors = counted(counts.pop("checkpoints"), "checkpoint"), counts.pop("with_errors")
        unchecked = counts.pop("unchecked")
        gap = f" Not checked: {unchecked:,}." if unchecked and not self.target else ""
        if not self.table.is_mending:
            return f"{total}, {with_errors:,} with errors.{gap}"
        resumed = counts.pop("resumed")
        outcomes = ", ".join(f"{count:,} {status}" for status, count in counts.items())
        earlier = f" {resumed:,} had been done by an earlier run." if resumed else ""
        return f"{total}: {outcomes}. Errors remain in {with_errors:,}.{gap}{earlier}"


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
    parser.add_argument("--convert", choices=[*CONVERTERS, *TRANSLATIONS], help="then write each in this format")
    add_verification(parser)
    parser.add_argument("-o", "--output", metavar="DIR", help="the mirrored tree of results; give it again to resume")
    parser.add_argument(
        "--overwrite", action="store_true", help="replace the table, and other files that are in the way"
    )
    parser.add_argument("--workers", type=int, metavar="N", help="local processes: one a core unless given; 0 for none")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead: tcp://host:8786")


def run(arguments: argparse.Namespace) -> Survey:
    from ..scanning.running import scan_table  # other commands should not wait for it
    from ..scanning.settings import Settings

    # There are no `storage_options` among the arguments, since the URLs carry them.
    names = [field.name for field in fields(Settings) if field.name in arguments]
    table = scan_table(Settings(**{name: getattr(arguments, name) for name in names}, inputs=input_shapes(arguments)))
    return Survey(table, arguments.target, arguments.values, arguments.table)


COMMAND = Command(
    "scan", "Check every checkpoint in folders or buckets, and mend or convert them all.", add_arguments, run
)
