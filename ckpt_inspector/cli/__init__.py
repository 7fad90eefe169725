"""The command line. A new command is one module, and one entry in `COMMANDS`."""

import argparse
import gc
import io
import json
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from ..core.bars import progress_bars
from ..core.errors import CheckpointError, OptionError
from ..core.text import printable
from . import activations, check, compare, convert, diff, fix, git_diff, report, scan, show, steps
from .storage import add_storage_options, attach_storage_options, without_secrets
from .terminal import Terminal
from .wording import for_the_shell

COMMANDS = tuple(
    module.COMMAND for module in (show, check, fix, convert, diff, compare, git_diff, activations, steps, scan, report)
)

SUCCESS, ERRORS_REMAIN, UNUSABLE = 0, 1, 2
INTERRUPTED, PIPE_CLOSED, TERMINATED = 130, 141, 143  # what a shell reports for SIGINT, SIGPIPE and SIGTERM


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a tensor's name may be outside the terminal's encoding
    if argv is None:
        argv = sys.argv[1:]
        gc.freeze()  # the process is ours, and would spend a fifth of a short run taking its modules apart
    as_json = "--json" in argv  # wanted even if the arguments do not parse
    try:
        with _terminating_in_order():
            return _run(argv, as_json)
    except CheckpointError as error:
        return _complain(type(error).__name__, str(error), as_json, UNUSABLE)
    except MemoryError as error:
        error.__traceback__ = None  # its frames hold what filled the memory
        message = "out of memory. Close other programs, raise the limit of this process, or use a larger machine."
        return _complain("OutOfMemory", message, as_json, UNUSABLE)
    except _Terminated:
        return _complain("Terminated", "terminated.", as_json, TERMINATED)
    except KeyboardInterrupt:
        return _complain("Interrupted", "interrupted.", as_json, INTERRUPTED)


def _run(argv: Sequence[str], as_json: bool) -> int:
    arguments = _parser().parse_args(argv)
    attach_storage_options(arguments)
    with warnings.catch_warnings():
        warnings.showwarning = _warn
        with progress_bars():
            result = arguments.run(arguments)
        status = ERRORS_REMAIN if result.failed else SUCCESS
        if isinstance(result, check.Several) and result.has_unusable_input:
            status = UNUSABLE
        if as_json:
            return _print(lambda: print(json.dumps(result.to_json(), indent=2)), status)
        return _print(lambda: result.show(Terminal()), status)


def _print(show: Callable[[], None], status: int) -> int:
    """Gives `status`, unless standard output does not take the text."""
    try:
        show()
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more on exit
        if isinstance(error, BrokenPipeError):
            return PIPE_CLOSED
        _tell(f"the output cannot be written ({error.strerror}). Make room, or send it elsewhere.")
        return UNUSABLE
    return status


class _Terminated(KeyboardInterrupt):
    """SIGTERM. Whatever tidies up after an interrupt does so after this."""


@contextmanager
def _terminating_in_order() -> Iterator[None]:
    def terminate(*_: object) -> NoReturn:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a second one must not cut the tidying short
        raise _Terminated

    if threading.current_thread() is not threading.main_thread():  # which alone has signals
        yield
        return
    before = signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _warn(message: Warning | str, *where: Any, **more: Any) -> None:
    _tell(f"warning: {message}")


def _tell(message: str) -> None:
    with suppress(OSError):  # it may go to the same full disk
        print(f"ckpt-inspector: {printable(for_the_shell(message))}", file=sys.stderr)


def _complain(kind: str, message: str, as_json: bool, status: int) -> int:
    _tell(message)
    document = {"error": {"type": kind, "message": for_the_shell(message)}}
    return _print(lambda: print(json.dumps(document, indent=2)), status) if as_json else status


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise OptionError(f"{without_secrets(message)}. See '{self.prog} --help'.")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import version  # too slow to import for every command

        print(parser.prog, version("ckpt-inspector"))
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="ckpt-inspector",
        description="Open, explain, fix and export model checkpoints, without the framework that wrote them.",
        epilog="Exit status: 0 success, 1 error findings remain, 2 a usage error or an unreadable input.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version, and exit")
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
