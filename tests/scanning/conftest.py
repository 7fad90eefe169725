import os

import pytest

from tests.scanning.trees import Accidents


@pytest.fixture
def tree(tmp_path):
    (folder := tmp_path / "models").mkdir()
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def accidents(tmp_path, monkeypatch):
    if os.name != "posix":
        pytest.skip("needs signals")
    return Accidents(tmp_path / "accidents", monkeypatch)
