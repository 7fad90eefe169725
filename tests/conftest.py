"""Settings for every test, and for the processes that tests start."""

import os
import signal
import sys

import pytest

pytest_plugins = ["tests.servers"]

# Set before NumPy is imported. The idle threads of one worker would spin, and slow the others.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

# Without cached bytecode, every new process would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# A shell starts a background job with interrupts ignored, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

SLOW_MARKS = ("browser", "judge", "notebooks", "packaging", "server")


def pytest_collection_modifyitems(items):
    """These tests may first have to build a framework's environment, so they get longer than the default timeout."""
    for item in items:
        if any(map(item.get_closest_marker, SLOW_MARKS)):
            item.add_marker(pytest.mark.timeout(1800))
