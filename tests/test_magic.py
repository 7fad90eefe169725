import pytest
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import ckpt_inspector as ci
from ckpt_inspector.magic import Arguments, parse
from tests.support import copy_case, entry


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE", "IPYTHONDIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.run_line_magic("load_ext", "ckpt_inspector")
    yield shell
    shell.restore_sys_module_state()
    InteractiveShell.clear_instance()


@pytest.mark.parametrize("line", ["Bo's  run", '"Bo\'s  run"', r"Bo's\ \ run", "~/Bo's  run/model-symbol.json"])
def test_a_path_may_have_spaces_quotes_or_a_tilde(shell, tmp_path, line):
    folder = copy_case("mxnet/sparse-linear", tmp_path).rename(tmp_path / "Bo's  run")
    inspector = shell.run_line_magic("ckpt", f"{line} --target mxnet-1.9+np --static")
    assert inspector.checkpoint.files[0].parent == folder
    assert str(inspector.workspace.target) == "mxnet-1.9+np"
    inspector.close()


def test_a_variable_or_nothing(shell):
    shell.user_ns["mine"] = checkpoint = ci.load(entry("mxnet/sparse-linear"))
    assert shell.run_line_magic("ckpt", "mine").checkpoint is checkpoint
    assert repr(shell.run_line_magic("ckpt", "")) == "Inspector with no checkpoint open"


def test_options_stand_anywhere_but_inside_quotes():
    assert parse("--target=x a b --static") == Arguments("a b", "x", True)
    assert parse("'a --static b'") == Arguments("'a --static b'")


@pytest.mark.parametrize("line", ["a --target", "a --target --static", "a --statik"])
def test_wrong_options_give_the_usage(line):
    with pytest.raises(UsageError, match="Usage: %ckpt"):
        parse(line)
