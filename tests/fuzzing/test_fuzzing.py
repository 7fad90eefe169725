"""Inputs that once broke a parser, and that the harnesses work. The long runs are in docs/safety.md."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import ckpt_inspector as ci
from tests.fuzzing.parsers import CORPORA, PARSERS, Harness, seeds
from tests.fuzzing.small import TARGETS
from tests.safety.samples import complaints
from tests.support import ROOT

FOUND = sorted(Path(__file__).with_name("found").glob("*/*"))
EXPECTED = {  # the result, and what the user is told
    "endless-loop": ("refused", "cut short: it ends at byte 12,745"),
    "huge-shape": ("opened", "over the limit of 32 dimensions"),
    "location-not-utf8": ("opened", "is missing"),
    "offset-not-utf8": ("opened", "the offset of fc2.weight"),
    "content-unlike-name": ("refused", "does not fit its name"),
    "enum-not-utf8": ("refused", "damaged"),
}


@pytest.mark.timeout(30)
@pytest.mark.parametrize("file", FOUND, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_what_fuzzing_found(file, tmp_path):
    harness, data, (result, said) = Harness(file.parent.name, tmp_path), file.read_bytes(), EXPECTED[file.name]
    assert harness(data) == result
    assert said in complaints(harness.file_of(data))


@pytest.mark.parametrize("parser", PARSERS)
def test_each_harness_reaches_its_parser(parser, tmp_path):
    harness = Harness(parser, tmp_path)
    assert harness(next(harness.inputs())) == "opened"
    assert len(seeds(parser)) < 256


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork and a cap on memory")
@pytest.mark.parametrize("arguments", [("mutation", *CORPORA), ("small", *TARGETS)], ids=lambda each: each[0])
def test_a_short_mutation_run(arguments):
    command = [sys.executable, "-m", f"tests.fuzzing.{arguments[0]}", *arguments[1:], "--count", "80"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, " 0 faults" in done.stdout) == (0, True), done.stdout + done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork and a cap on memory")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    ("work", "fault"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: bytes(2 << 30), "MemoryError"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "SIGKILL"),
    ],
)
def test_the_mutation_run_sees_faults(work, fault):
    from tests.fuzzing.mutation import capped

    before, found, after = capped([int, work, int])
    assert (before, fault in found, after) == ("", True, "")


def test_a_name_that_is_not_utf8_stays_in_every_table():
    checkpoint = ci.load({"a\udcc3": [1.0]})
    for table in (checkpoint.table(), checkpoint.stats(), ci.diff(checkpoint, checkpoint)):
        assert list(table["name"]) == ["a\udcc3"]
