"""`%ckpt --last`, with stand-ins whose frames hold what those of PyTorch and MXNet do."""

import shutil
import sys

import numpy as np
import pytest
from IPython.core.error import UsageError

import ckpt_inspector as ci
from ckpt_inspector.diagnosis.error_text import error_text
from tests.models import folders
from tests.support import ROOT, copy_case

FRAMEWORK = """
import numpy as np
from pathlib import Path

def load(f):
    return dict(np.load(f))

def refuse(f, *rest, **options):
    raise RuntimeError("ndarray was not saved in np shape semantics")

def load_checkpoint(prefix, epoch):
    raise RuntimeError("no")

def from_pretrained(pretrained_model_name_or_path, cache_dir=None):
    _load_shards(sorted(map(str, Path(pretrained_model_name_or_path).rglob("*.safetensors"))))

def _load_shards(checkpoint_files):
    raise RuntimeError("size mismatch for lm_head.weight")

class Module:
    def __init__(self, modules=None, **parameters):
        self._parameters, self._buffers, self._modules = parameters, {}, modules or {}

    def load_adapter(self, model_id):
        raise RuntimeError("size mismatch for fc.lora_A.default.weight")

    def load_state_dict(self, state_dict, strict=True):
        raise RuntimeError(
            'Missing key(s) in state_dict: "fc.weight". Unexpected key(s) in state_dict: "module.fc.weight".'
        )
"""
SET_UP = """
import os, argparse, numpy as np, frame_work as fw
from pathlib import Path
model = fw.Module({"fc": fw.Module(weight=np.zeros((2, 3)))})
unrelated = "other.npz"
"""


@pytest.fixture
def last(shell, tmp_path, monkeypatch):
    """Runs cells, of which one fails, and gives the Inspector of `%ckpt --last`."""
    (installed := tmp_path / "site-packages").mkdir()
    (installed / "frame_work.py").write_text(FRAMEWORK, encoding="utf-8")
    monkeypatch.syspath_prepend(installed)
    (tmp_path / "data").mkdir()
    for name in ("x.npz", "other.npz", "data/x-7.npz"):
        np.savez(name, **{"module.fc.weight": np.ones((2, 3))})
    made = []

    def run(*cells, arguments=""):
        for cell in (SET_UP, *cells):
            shell.run_cell(cell, store_history=True)
        made.append(shell.run_line_magic("ckpt", f"--last --static {arguments}"))
        return made[-1]

    yield run
    for inspector in made:
        inspector.close()
    sys.modules.pop("frame_work", None)


def introduction(inspector):
    note, *buttons = inspector.children[0].children[0].children
    return note.value, {button.description: button for button in buttons}


@pytest.mark.parametrize(
    "cells",
    [
        ['model.load_state_dict(fw.load("x.npz"))'],
        ['model.load_state_dict(\n    fw.load("x.npz"),\n)'],
        ['fw.load(unrelated)\nweights = fw.load("x.npz")\nmodel.load_state_dict(weights)'],
        ['weights = fw.load("x.npz")', "model.load_state_dict(weights)"],
        ['p = "x.npz"\nweights = fw.load(p)\np = unrelated\nmodel.load_state_dict(weights)'],
        ['p = "x.npz"', "model.load_state_dict(fw.load(p))", "p = unrelated"],
        ['for p in ["x.npz", unrelated]:\n    model.load_state_dict(fw.load(p))'],
        ['with open("x.npz", "rb") as f:\n    weights = fw.load(f)\nmodel.load_state_dict(weights)'],
        ['args = argparse.Namespace(resume=Path("x.npz"))', "model.load_state_dict(fw.load(args.resume))"],
        ['def go(data, name):\n    model.load_state_dict(fw.load(name + ".npz"))', 'go(unrelated, "x")'],
        ['try:\n    fw.refuse(open("x.npz", "rb"))\nexcept RuntimeError as e:\n    raise ValueError("no") from e'],
    ],
)
def test_the_file_is_found_and_named(last, cells):
    inspector = last(*cells)
    assert inspector.checkpoint.name == "x.npz"
    assert "Took x.npz" in introduction(inspector)[0]


@pytest.mark.parametrize(
    "path", ['f"data/x-{n:01d}.npz"', 'os.path.join("data", "x-%d.npz" % n)', 'Path("data") / "x-{}.npz".format(n)']
)
def test_a_path_that_was_put_together(last, path):
    assert last("n = 7", f"model.load_state_dict(fw.load({path}))").checkpoint.name == "x-7.npz"


def test_a_prefix_opens_at_its_epoch(last, tmp_path):
    folder = copy_case("mxnet/sparse-linear", tmp_path)
    shutil.copy(folder / "model-0001.params", folder / "model-0002.params")
    names = [file.name for file in last('fw.load_checkpoint("sparse-linear/model", 1)').checkpoint.files]
    assert "model-0001.params" in names
    assert last('fw.load_checkpoint("sparse-linear/model", 3)').checkpoint is None


def test_a_graph_and_its_weights_are_one_checkpoint(last, tmp_path):
    copy_case("mxnet/sparse-linear", tmp_path)
    inspector = last('fw.refuse("sparse-linear/model-symbol.json", ["data"], "sparse-linear/model-0001.params")')
    assert inspector.workspace.findings[0].explains_error
    assert not introduction(inspector)[1]


def test_the_live_model_decides_the_findings(last):
    inspector = last('model.load_state_dict(fw.load("x.npz"))')
    cause = inspector.workspace.findings[0]
    assert cause.explains_error and "the Module in memory" in cause.message
    inspector.workspace.apply(cause.fixes[0])
    assert list(inspector.checkpoint.tensors) == ["fc.weight"]
    assert "unlike-model" not in [finding.code for finding in inspector.workspace.findings]


def test_a_model_that_was_given_other_names_than_the_files_is_left_out(last):
    inspector = last('model.load_state_dict({"a" + k: v for k, v in fw.load("x.npz").items()})')
    assert inspector.checkpoint.name == "x.npz" and inspector.workspace.checks.request.like is None


def test_arrays_that_came_from_no_file(last):
    inspector = last('model.load_state_dict({"module.fc.weight": np.ones((2, 3)), "epoch": "last"})')
    assert list(inspector.checkpoint.tensors) == ["module.fc.weight"]
    assert inspector.workspace.findings[0].explains_error


def test_several_are_offered_and_the_error_is_kept(last):
    inspector = last('model.load_state_dict(fw.load("x.npz") | fw.load(unrelated))')
    _, buttons = introduction(inspector)
    assert inspector.checkpoint is None and list(buttons) == ["Open x.npz", "Open other.npz"]
    buttons["Open other.npz"].click()
    inspector.wait()
    assert inspector.checkpoint.name == "other.npz" and inspector.workspace.findings[0].explains_error


@pytest.mark.parametrize("cell", ["1 / 0", "fw.load(unrelated)\n1 / 0", '{}["data"]', 'int("data")'])
def test_an_unrelated_file_is_not_taken(last, cell):
    assert last(cell).checkpoint is None


def test_with_no_file_the_error_is_explained_and_one_is_asked_for(last):
    inspector = last("fw.refuse(None)")
    assert inspector.workspace.findings[0].code == "known-error"
    assert "Open the file" in introduction(inspector)[0]


def test_a_given_path_wins_and_a_mistyped_magic_is_passed_over(last):
    inspector = last('model.load_state_dict(fw.load("x.npz"))', "%ckpt --lats", arguments="other.npz")
    assert inspector.checkpoint.name == "other.npz" and inspector.workspace.findings[0].explains_error


def test_no_user_code_runs(last, shell):
    nosy = """
calls = []
class Nosy(dict):
    def note(self, *arguments): calls.append(arguments); raise AttributeError
    __getattr__ = __fspath__ = __iter__ = __getitem__ = __array__ = __bool__ = __len__ = items = state_dict = note
    path = shape = read = _parameters = __class__ = property(note)
    def load_from(self, path): raise RuntimeError("no")
nosy = Nosy()
dict.update(nosy, weight=nosy)
"""
    last(nosy, "nosy.load_from(nosy) and fw.load(nosy.path, nosy['weight'])")
    shell.user_ns["calls"].clear()  # IPython has looked at it
    assert shell.run_line_magic("ckpt", "--last --static").checkpoint is None
    assert shell.user_ns["calls"] == []


def test_a_url_is_opened_and_its_password_is_not_shown(last, web):
    shutil.copy(ROOT / "notebooks/samples/dataparallel/model.pth", web.root)
    url = web.url.replace("//", "//me:made-up@") + "/model.pth"
    inspector = last(f"def fetch(url):\n    raise OSError(url)\nfetch({url!r})")
    assert inspector.checkpoint.name == "model.pth"
    assert "made-up" not in introduction(inspector)[0] + inspector.workspace.error + repr(inspector)


def test_with_no_exception_it_says_so(shell):
    with pytest.raises(UsageError, match="No cell has raised"):
        shell.run_line_magic("ckpt", "--last")


def test_the_text_has_the_chain():
    error = ValueError("outer")
    error.__cause__ = KeyError("inner")
    assert error_text(error) == "KeyError: 'inner'\nValueError: outer"


def test_like_takes_anything_with_a_state_dict():
    class Net:
        def state_dict(self):
            return {"dense.weight": np.zeros((2, 3))}

    checkpoint = ci.load({"fc.weight": np.ones((2, 3))})
    (finding,) = checkpoint.diagnose(like=Net())
    assert "the Net in memory" in finding.message
    fixed = checkpoint.apply(finding.fixes[0])
    assert list(fixed.tensors) == ["dense.weight"] and "dense.weight" in fixed.recipe.to_json()


@pytest.mark.parametrize("make", [lambda folder: folders.llama(folder, shards=3), folders.lora, folders.pipeline])
def test_a_folder_that_from_pretrained_was_given_is_opened_whole(last, tmp_path, make):
    whole = ci.load(make(tmp_path / "chat"))
    inspector = last('fw.from_pretrained("chat")')
    assert {file.resolve() for file in inspector.checkpoint.files} == set(whole.files)


def test_the_model_that_wraps_an_adapter_is_not_taken_for_its_base(last, tmp_path):
    folders.lora(tmp_path / "lora")
    inspector = last('model.load_adapter("lora")')
    assert inspector.checkpoint.name == "adapter_model.safetensors" and inspector.workspace.like is None
