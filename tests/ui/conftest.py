import pytest

import ckpt_inspector as ci
from tests.support import copy_case


@pytest.fixture
def inspect(tmp_path, monkeypatch):
    """Makes Inspectors in a copy of the sparse sample, and closes them afterwards."""
    monkeypatch.chdir(copy_case("mxnet/sparse-linear", tmp_path))
    made = []
    yield lambda path="model-symbol.json", **options: made.append(ci.Inspector(path, **options)) or made[-1]
    for inspector in made:
        inspector.close()
