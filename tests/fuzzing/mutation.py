"""Mutate every file of a corpus in turn, and try each result in a child process, under caps on memory and time.

python -m tests.fuzzing.mutation CORPUS... [--only REGEX] [--count 20000] [--seed 0]
"""

import argparse
import os
import re
import resource
import shutil
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from functools import partial
from pathlib import Path
from random import Random

MEMORY_BYTES, FILE_BYTES, SECONDS = 1 << 30, 1 << 26, 10
_NO_CHECKPOINT = ("expected.json", "reference.json", "intact.json", "weights.json", "README.md")


def members(corpus, only):
    """Each file, with the folder of its case: FORMAT/CASE/..."""
    files = (path for path in sorted(corpus.glob("*/*/**/*")) if path.is_file() and path.name not in _NO_CHECKPOINT)
    return [
        (corpus.joinpath(*file.relative_to(corpus).parts[:2]), file) for file in files if re.search(only, str(file))
    ]


def trial(case, file, random, folder, work):
    """The mutated copy of the case stays in `folder`."""
    from tests.fuzzing.mutators import mutated  # it imports NumPy, which `main` has to set up first

    shutil.copytree(case, folder, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns(*_NO_CHECKPOINT))
    (changed := folder / file.relative_to(case)).write_bytes(mutated(file.read_bytes(), random))
    work(random.choice((changed, folder)))


def capped(works):
    """For each work, what went wrong, or nothing. They share a child until one ends it: a fork costs more than most."""
    done = 0
    while done < len(works):
        reading, writing = os.pipe()
        if not (child := os.fork()):
            try:
                os.close(reading)
                reserved = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
                resource.setrlimit(resource.RLIMIT_AS, (reserved + MEMORY_BYTES,) * 2)
                resource.setrlimit(resource.RLIMIT_FSIZE, (FILE_BYTES, FILE_BYTES))
                for work in works[done:]:
                    os.write(writing, f"{_fault_of(work)}\n".encode())
            finally:
                os._exit(0)
        os.close(writing)
        with os.fdopen(reading) as pipe:
            for line in pipe:
                done += 1
                yield line.strip()
        status = os.waitpid(child, 0)[1]
        if done < len(works):
            done += 1
            yield f"ended by {signal.Signals(os.WTERMSIG(status)).name if os.WIFSIGNALED(status) else 'an exit'}"


def _fault_of(work):
    signal.setitimer(signal.ITIMER_PROF, SECONDS)  # processor time, so that a busy machine is no fault
    signal.alarm(6 * SECONDS)
    try:
        work()
    except BaseException as error:
        frames = traceback.extract_tb(error.__traceback__)
        last = ([frame for frame in frames if "ckpt_inspector" in frame.filename] or frames)[-1]
        place = f"{last.filename.split('ckpt_inspector/')[-1]}:{last.lineno}"
        return f"{type(error).__name__} at {place}\t{str(error)[:200]!a}"
    return ""


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, nargs="+")
    parser.add_argument("--only", default="", help="a pattern for the paths of the files to change")
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder for the first input of each kind of fault")
    arguments = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each thread reserves address space, which the cap counts
    warnings.simplefilter("ignore")
    from tests.fuzzing.exercise import exercise

    if not (files := [each for corpus in arguments.corpus for each in members(corpus, arguments.only)]):
        parser.error("there are no such files")
    for case in {case.parent: case for case, _ in files}.values():
        exercise(case)  # so that what a library reserves when it is imported is not held against an input
    Random(arguments.seed).shuffle(files)  # so that a short run has some of each format
    faults, chosen = Counter(), [files[number % len(files)] for number in range(arguments.count)]
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(number), case.name) for number, (case, _) in enumerate(chosen)]
        works = [
            partial(trial, case, file, Random(f"{arguments.seed} {number}"), folders[number], exercise)
            for number, (case, file) in enumerate(chosen)
        ]
        for number, fault in enumerate(capped(works)):
            if fault:
                faults[kind := fault.partition("\t")[0]] += 1
                if faults[kind] == 1 or kind.startswith("ended"):
                    print(f"{number}: {os.path.relpath(chosen[number][1])}: {fault}", flush=True)
                    if arguments.keep:
                        shutil.copytree(
                            folders[number], arguments.keep / f"{arguments.seed}-{number}", dirs_exist_ok=True
                        )
            shutil.rmtree(folders[number].parent)
    print(f"{arguments.count:,} inputs from {len(files)} files, {faults.total()} faults.")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
