import ckpt_inspector as ci
from ckpt_inspector.views.headline import headline, headline_html
from tests.support import FIXTURES, copy_case


def test_the_line_names_the_writer_and_the_sizes():
    summary = ci.load(FIXTURES / "mxnet/sparse-linear").summary()
    assert headline(summary) == "MXNet 1.4.1 · 2 tensors · 808 parameters · 2.2 KiB · epoch 1"


def test_a_graph_alone_is_not_said_to_have_no_parameters(tmp_path):
    folder = copy_case("mxnet/sparse-linear", tmp_path)
    (folder / "model-0001.params").unlink()
    summary = ci.load(folder / "model-symbol.json").summary()
    assert summary["Parameters"] == "none stored"
    assert headline(summary) == "MXNet 1.4.1 · 0 tensors · 0 B"
    assert headline({"Format": "TVM", "Tensors": "1, and 2 not stored"}) == "TVM · 1 tensor, and 2 not stored"


def test_text_from_the_file_stays_text():
    assert "<i>" not in headline_html("<i>", {"Format": "<i>", "<i>": "<i>"})
