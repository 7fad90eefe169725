import pytest

from ckpt_inspector.workspace import Workspace
from tests.support import copy_case


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """With a copy of the sparse sample open, and the folder above that as the working folder."""
    monkeypatch.chdir(tmp_path)
    opened = Workspace()
    opened.open(copy_case("mxnet/sparse-linear", tmp_path))
    yield opened
    opened.close()
