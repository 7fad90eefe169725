"""llama.cpp loads a model and gives one token. tests/modern/test_gguf.py also matches its errors to our findings."""

import shutil
import subprocess

import pytest

FRAMEWORKS = {"gguf"}
VERDICTS = {"fails"}  # each architecture's tensors are not checked, so no file is said to load


def outcomes(questions, scratch):
    if not shutil.which("llama-simple"):
        pytest.skip("needs llama.cpp")
    return [_outcome(question.checkpoint.files[0]) for question in questions]


def _outcome(file):
    command = ["llama-simple", "-m", file, "-n", "1", "a"]
    run = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60)
    return f"exit {run.returncode}: {run.stderr[-300:]}" if run.returncode else ""
