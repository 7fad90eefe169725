"""Real processes that are killed, interrupted or short of room in the middle of an export."""

import os
import signal
import subprocess
import sys

import pytest

import ckpt_inspector as ci
from ckpt_inspector.core import progress
from ckpt_inspector.core.errors import SourceChangedError
from tests.safety.samples import KINDS, copy_of, noise
from tests.scanning.trees import files_below

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals")

# Both scripts run with -B: under their limit on the size of files, Python would cache truncated bytecode.
_EXPORT = """
import os, resource, signal, sys
import ckpt_inspector as ci
from ckpt_inspector.core import progress

source, out, fault = sys.argv[1:]
if fault == "no room":
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

def strike(task):
    if fault.startswith("SIG") and task.done > 50_000:
        os.kill(os.getpid(), getattr(signal, fault))

with progress.watch(strike):
    ci.load(source).apply("rename", pattern="w", to="v").export(out, overwrite=True)
"""


def visible(folder):
    return {name: data for name, data in files_below(folder).items() if ".ckpt-partial-" not in name}


@pytest.mark.parametrize("out", ["new", "old", "old/model.safetensors"])
@pytest.mark.parametrize("fault", ["SIGKILL", "SIGINT", "no room"])
def test_nothing_changes_and_the_next_export_works(fault, out, tmp_path):
    for folder in ("source", "old"):
        ci.load(noise()).export(tmp_path / folder / "model.safetensors")
    source, before = tmp_path / "source", files_below(tmp_path)
    done = subprocess.run(
        [sys.executable, "-B", "-c", _EXPORT, source, tmp_path / out, fault], capture_output=True, text=True
    )
    assert "ExportError" in done.stderr if fault == "no room" else done.returncode == -getattr(signal, fault)
    # Only a killed process cannot remove its hidden scratch folder.
    assert (visible if fault == "SIGKILL" else files_below)(tmp_path) == before
    assert not (tmp_path / "new").exists()
    assert ci.load(source).export(tmp_path / out, overwrite=out != "new").files
    assert not list(tmp_path.rglob(".ckpt-partial-*"))


_COMMAND = """
import os, resource, signal, sys
from ckpt_inspector.cli import main
from ckpt_inspector.core import progress

if sys.argv[1] == "show":
    resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
with progress.watch(lambda task: task.done > 50_000 and os.kill(os.getpid(), signal.SIGTERM)):
    sys.exit(main())
"""


@pytest.mark.parametrize(
    ("command", "status", "said"), [("fix -o out", 143, "terminated"), ("show --json", 2, "output cannot be written")]
)
def test_a_command_that_is_terminated_or_cannot_print_says_so(command, status, said, tmp_path):
    ci.load(noise()).export(tmp_path / "model.safetensors")
    with (tmp_path / "printed").open("w") as out:
        arguments = [sys.executable, "-B", "-c", _COMMAND, *command.split(), "model.safetensors"]
        done = subprocess.run(arguments, cwd=tmp_path, stdout=out, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (status, 1) and said in done.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"model.safetensors", "printed"}


@pytest.mark.parametrize("change", ["shrinks", "is replaced"])
@pytest.mark.parametrize("case", [c for c in KINDS if not any(word in c for word in ("frozen", "v1_single"))])
def test_a_source_that_changes_during_an_export(case, change, tmp_path):
    path, _ = copy_of(case, tmp_path)
    checkpoint, pending = ci.load(path), [True]

    def interfere(task):
        while pending and pending.pop():
            for file in checkpoint.files:
                if change == "shrinks":
                    os.truncate(file, 10)
                else:
                    (tmp_path / "other").write_bytes(bytes(file.stat().st_size))
                    (tmp_path / "other").replace(file)

    with pytest.raises(SourceChangedError), progress.watch(interfere):
        checkpoint.export(tmp_path / "out")
    assert not list(tmp_path.glob("*out*")) + list(tmp_path.glob(".ckpt*"))
