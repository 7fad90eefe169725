import socket
import uuid

import fsspec
import pytest

from ckpt_inspector.storage import store
from tests.servers import LOOPBACK


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(store, "PAUSES", (0,) * len(store.PAUSES))


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """A library that goes round a mock fails the test, before any name is looked up."""
    look_up = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host != LOOPBACK:
            pytest.fail(f"a request was meant for {host}")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture
def memory():
    """The URL of an empty folder in fsspec's memory."""
    fs, name = fsspec.filesystem("memory"), uuid.uuid4().hex
    yield f"memory://{name}"
    if fs.exists(name):
        fs.rm(name, recursive=True)
