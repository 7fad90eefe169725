"""python forking_judge.py JUDGE [MODULE...]: make a judge's imports once, then run it in a fork for each request.

This runs in the framework's environment. A request is a line of JSON on standard input, with the judge's arguments and
a folder, which receives `stdout` and `stderr`. The answer is a line with the exit status.
"""

import ast
import gc
import importlib
import json
import multiprocessing
import os
import runpy
import sys
from pathlib import Path

TIMEOUT = 900  # seconds, as in accept.py


def make_imports(judge: Path, modules: list[str]) -> None:
    """With the statements between them, since a judge sets the framework's options before it imports it."""
    body = ast.parse(judge.read_bytes()).body
    last = max(at for at, statement in enumerate(body) if isinstance(statement, ast.Import | ast.ImportFrom))
    exec(compile(ast.Module(body[: last + 1], []), judge, "exec"), {"__file__": str(judge)})
    for name in modules:
        importlib.import_module(name)
    gc.freeze()  # or each fork copies every page that the collector visits


def run(judge: Path, arguments: list[str], folder: Path) -> None:
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        os.dup2(os.open(folder / name, os.O_WRONLY | os.O_CREAT), descriptor)
    (folder / "work").mkdir()
    os.chdir(folder / "work")
    sys.argv = [str(judge), *arguments]
    runpy.run_path(str(judge), run_name="__main__")


def main() -> None:
    judge, answers = Path(sys.argv[1]), os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what an import prints is no answer
    sys.path[0] = str(judge.parent)
    make_imports(judge, sys.argv[2:])
    sys.stdout.flush()
    for line in sys.stdin:
        arguments, folder = json.loads(line)
        fork = multiprocessing.get_context("fork").Process(target=run, args=(judge, arguments, Path(folder)))
        fork.start()
        fork.join(TIMEOUT)
        fork.kill()
        fork.join()
        print(fork.exitcode, file=answers, flush=True)


if __name__ == "__main__":
    main()
