"""Mutate every file of a corpus in turn, and try each result in a process of its own, under caps on memory and time.

python -m tests.fuzzing.mutation CORPUS [--count 20000] [--seed 0]
"""

import argparse
import os
import resource
import shutil
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path
from random import Random

from tests.fuzzing.mutators import mutated

MEMORY_BYTES, SECONDS = 1 << 30, 10
_NO_CHECKPOINT = ("expected.json", "reference.json", "intact.json", "weights.json", "README.md")


def members(corpus):
    """Each file, with the folder of its case: FORMAT/CASE/..."""
    files = (path for path in sorted(corpus.glob("*/*/**/*")) if path.is_file() and path.name not in _NO_CHECKPOINT)
    return [(corpus.joinpath(*file.relative_to(corpus).parts[:2]), file) for file in files]


def trial(case, file, random, folder, work):
    """What went wrong, or nothing. The mutated copy of the case stays in `folder`."""
    shutil.copytree(case, folder, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns(*_NO_CHECKPOINT))
    (changed := folder / file.relative_to(case)).write_bytes(mutated(file.read_bytes(), random))
    return capped(lambda: work(random.choice((changed, changed, folder))))


def capped(work):
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
            signal.alarm(SECONDS)
            work()
        except BaseException as error:
            ours = [frame for frame in traceback.extract_tb(error.__traceback__) if "ckpt_inspector" in frame.filename]
            place = f"{Path(ours[-1].filename).name}:{ours[-1].lineno}" if ours else ""
            os.write(writing, f"{type(error).__name__} at {place}\n{ascii(str(error))[:200]}".encode())
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        fault, status = pipe.read(), os.waitpid(child, 0)[1]
    return f"ended by {signal.Signals(os.WTERMSIG(status)).name}" if os.WIFSIGNALED(status) else fault


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder for the first input of each kind of fault")
    arguments = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each thread reserves address space, which the cap counts
    warnings.simplefilter("ignore")
    from tests.fuzzing.exercise import exercise

    if not (files := members(arguments.corpus)):
        parser.error(f"{arguments.corpus} holds no files")
    for case in dict.fromkeys(case for case, _ in files):
        exercise(case)  # so that no trial waits for an import
    faults, slowest = Counter(), 0.0
    for number in range(arguments.count):
        case, file = files[number % len(files)]
        with tempfile.TemporaryDirectory() as scratch:
            start, folder = time.monotonic(), Path(scratch, case.name)
            fault = trial(case, file, Random(f"{arguments.seed} {number}"), folder, exercise)
            slowest = max(slowest, time.monotonic() - start)
            if fault:
                faults[kind := fault.partition("\n")[0]] += 1
                if faults[kind] == 1 or kind.startswith("ended"):
                    print(f"{number}: {file.relative_to(arguments.corpus)}: {' '.join(fault.split())}", flush=True)
                    if arguments.keep:
                        shutil.copytree(folder, arguments.keep / f"{arguments.seed}-{number}", dirs_exist_ok=True)
    print(f"{arguments.count:,} inputs from {len(files)} files, {faults.total()} faults; slowest: {slowest:.1f} s.")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
