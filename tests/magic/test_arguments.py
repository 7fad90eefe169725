import pytest
from IPython.core.error import UsageError

import ckpt_inspector as ci
from ckpt_inspector.magic.arguments import Arguments, parse
from tests.support import copy_case, entry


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


@pytest.mark.parametrize("kind", [str, lambda path: path])
def test_a_variable_may_hold_a_path(shell, kind):
    shell.user_ns["path"] = kind(entry("mxnet/sparse-linear"))
    assert shell.run_line_magic("ckpt", "path --static  # the one that's broken").checkpoint.format == "mxnet"


def test_a_comment_is_left_out_but_a_name_keeps_its_sign(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run #2").mkdir()
    assert parse("a.pt # why --static") == parse("a.pt #why") == Arguments("a.pt")
    assert parse("# nothing") == Arguments()
    for line in ("a#1.pt", "'a #1.pt'", "run #2/model"):
        assert parse(line).source == line
