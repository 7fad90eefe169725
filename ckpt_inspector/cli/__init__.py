"""The command line. A new command is one module, and one entry in `COMMANDS`."""

import argparse
import io
import json
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from ..core.bars import progress_bars
from ..core.errors import CheckpointError, OptionError
from ..core.text import printable
from . import check, convert, diff, fix, report, scan, show
from .storage import add_storage_options, attach_storage_options, without_secrets
from .terminal import Terminal

COMMANDS = (show.COMMAND, check.COMMAND, fix.COMMAND, convert.COMMAND, diff.COMMAND, scan.COMMAND, report.COMMAND)

SUCCESS, ERRORS_REMAIN, UNUSABLE = 0, 1, 2
INTERRUPTED, PIPE_CLOSED = 130, 141  # what a shell reports for SIGINT and SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a tensor's name may be outside the terminal's encoding
    try:
        status = _run(sys.argv[1:] if argv is None else argv)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more on exit, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    return status


def _run(argv: Sequence[str]) -> int:
    as_json = "--json" in argv  # wanted even if the arguments do not parse
    try:
        arguments = _parser().parse_args(argv)
        attach_storage_options(arguments)
        with progress_bars(), warnings.catch_warnings():
            warnings.showwarning = _warn
            result = arguments.run(arguments)
        if as_json:
            print(json.dumps(result.to_json(), indent=2))
        else:
            result.show(Terminal())
    except CheckpointError as error:
        _complain(type(error).__name__, str(error).replace("overwrite=True", "--overwrite"), as_json)
        return UNUSABLE
    except KeyboardInterrupt:
        _complain("Interrupted", "interrupted.", as_json)
        return INTERRUPTED
    return ERRORS_REMAIN if result.failed else SUCCESS


def _warn(message: Warning | str, *where: Any, **more: Any) -> None:
    print(f"ckpt-inspector: warning: {printable(str(message))}", file=sys.stderr)


def _complain(kind: str, message: str, as_json: bool) -> None:
    print(f"ckpt-inspector: {printable(message)}", file=sys.stderr)
    if as_json:
        print(json.dumps({"error": {"type": kind, "message": message}}, indent=2))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{without_secrets(message)}. See '{self.prog} --help'.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="ckpt-inspector",
        description="Open, explain, fix and export model checkpoints, without the framework that wrote them.",
        epilog="Exit status: 0 success, 1 error findings remain, 2 a usage error or an unreadable input.",
        allow_abbrev=False,
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        subparser = subparsers.add_parser(
            command.name,
            help=command.help,
            description=command.help,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.add_arguments(subparser)
        add_storage_options(subparser)
        subparser.add_argument("--json", action="store_true", help="print one JSON object, for an error too")
        subparser.set_defaults(run=command.run)
    return parser
