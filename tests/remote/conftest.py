import uuid

import fsspec
import pytest

from ckpt_inspector.remote import store


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(store, "PAUSES", (0,) * len(store.PAUSES))


@pytest.fixture
def memory():
    """The URL of an empty folder in fsspec's memory."""
    fs, name = fsspec.filesystem("memory"), uuid.uuid4().hex
    yield f"memory://{name}"
    if fs.exists(name):
        fs.rm(name, recursive=True)
