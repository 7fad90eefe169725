import pytest

from ckpt_inspector.cli import main
from ckpt_inspector.cli.wording import for_the_shell
from tests.support import entry


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Give like= or inputs=.", "Give --like or --input."),
        ("Check the credentials (storage_options); it", "Check the credentials (--storage-option); it"),
        ("diagnose(target='onnx') offers a cut; diagnose() says", "'check --target onnx' offers a cut; 'check' says"),
        ("ci.set_limits(nodes=N), or CKPT_INSPECTOR_MAX_NODES=N in", "CKPT_INSPECTOR_MAX_NODES=N in"),
        ("runs/target=/like= and weights_only=True", "runs/target=/like= and weights_only=True"),
    ],
)
def test_arguments_become_options(written, shown):
    assert for_the_shell(written) == shown


def test_shown_text_names_options(tmp_path, capsys):
    main(["convert", str(entry("mxnet/sparse-linear")), str(tmp_path / "model.npz")])
    shown = capsys.readouterr().out
    assert "--verify-with" in shown and "verify_with" not in shown
