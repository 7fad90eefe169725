"""A stand-in for a Python whose framework takes long, for tests that stop a verification."""

import time


def stalling_python(folder):
    (python := folder / "python").write_text('#!/bin/sh\necho $$ > "$0.new"; mv "$0.new" "$0.pid"\nexec sleep 120\n')
    python.chmod(0o755)
    return python


def started(python):
    """Wait until it runs, and give its process id."""
    file, deadline = python.with_suffix(".pid"), time.monotonic() + 30
    while not file.exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    return int(file.read_text())
