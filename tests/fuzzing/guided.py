"""Fuzz one parser with atheris, which follows the coverage of our code.

python -m tests.fuzzing.guided PARSER FOLDER [libFuzzer's flags, such as -max_total_time=300]

FOLDER keeps the corpus, and an input for each kind of fault. The run goes on after one, and then exits with 1.
"""

import os
import subprocess
import sys
import tempfile
import traceback
import warnings
from pathlib import Path


def fuzz(parser, folder, scratch, flags):
    import atheris

    with atheris.instrument_imports(include=["ckpt_inspector"]):
        from tests.fuzzing.parsers import Harness
    from ckpt_inspector.wire import sorted_table

    warnings.simplefilter("ignore")
    sorted_table.masked = lambda crc: _Anything()  # or no changed block would be parsed
    harness, corpus = Harness(parser, scratch), folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, data in enumerate(harness.inputs()):
        (corpus / f"seed-{number}").write_bytes(data)

    def attempt(data):
        try:
            harness(data)
        except Exception as error:
            last = [f for f in traceback.extract_tb(error.__traceback__) if "ckpt_inspector" in f.filename][-1]
            file = folder / f"fault-{type(error).__name__}-{Path(last.filename).stem}-{last.lineno}"
            if not file.exists() or len(data) < file.stat().st_size:
                file.write_bytes(data)

    caps = ["-timeout=10", "-rss_limit_mb=1024", f"-artifact_prefix={folder}/fault-", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], str(corpus), *caps, *flags], attempt)
    atheris.Fuzz()


class _Anything:
    def __eq__(self, other):
        return True


def main():
    parser, folder, *flags = sys.argv[1:]
    if scratch := os.environ.get("FUZZING_SCRATCH"):
        return fuzz(parser, Path(folder), Path(scratch), flags)
    with tempfile.TemporaryDirectory() as scratch:  # in a child, since libFuzzer ends its process without clean-up
        done = subprocess.run(
            [sys.executable, "-m", __spec__.name, *sys.argv[1:]], env=os.environ | {"FUZZING_SCRATCH": scratch}
        )
    faults = sorted(Path(folder).glob("fault-*"))
    print(*faults, sep="\n")
    return bool(faults or done.returncode)


if __name__ == "__main__":
    sys.exit(main())
