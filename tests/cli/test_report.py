import errno
import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from ckpt_inspector.cli import main
from ckpt_inspector.views import report as report_page
from tests.support import FIXTURES, copy_case, entry

PSP = entry("mxnet/psp-fixed-size")
ODD = "<img src=x>&amp;\x1b"


class Parsed(HTMLParser):
    """`text` is by section, and `links` holds every attribute that could name something to load."""

    def __init__(self, file="page.html"):
        super().__init__()
        self.tags, self.links, self.policy, self.text, self._section = [], [], None, {}, "head"
        self.feed(Path(file).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.tags.append(tag)
        self.links += [value for name, value in attrs.items() if name.endswith(("src", "href"))]
        if tag == "section":
            self._section = attrs["id"]
        if attrs.get("http-equiv") == "Content-Security-Policy":
            self.policy = attrs["content"]

    def handle_data(self, data):
        self.text[self._section] = self.text.get(self._section, "") + data + " "


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def report(path, *options, output="page.html"):
    return main(["report", str(path), "-o", output, *options])


def test_the_page_has_every_part_and_loads_nothing(capsys):
    assert report(PSP, "--input", "data=1,3,96,96", "--target", "mxnet-1.9", "--json") == 1
    result, parsed = json.loads(capsys.readouterr().out), Parsed()
    assert Path(result["report"]).samefile("page.html")
    assert "MXNet 1.9.1" in parsed.text["summary"]
    for words in (result["findings"][0]["message"], "set-input-size", "Checked for mxnet-1.9", "were not read"):
        assert words in parsed.text["findings"]
    assert "\N{MULTIPLICATION SIGN}".join(["1", "3", "96", "96"]) in parsed.text["graph"]
    assert parsed.tags.count("tr") == 1 + 39
    assert parsed.policy.startswith("default-src 'none';") and "script" not in parsed.tags
    assert all(link.startswith("#") for link in parsed.links)
    assert "url(" not in parsed.text["head"] and "@import" not in parsed.text["head"]


def test_the_graph_is_folded():
    assert report(entry("tensorflow/tf1_adam_ema")) == 0
    graph = Parsed().text["graph"]
    assert "+ net/bn" in graph and "Adam" not in graph


def test_a_checkpoint_with_no_graph_has_its_structure():
    assert report(entry("torch/torch_zip_training_adam")) == 0
    structure = Parsed().text["structure"]
    assert "weight" in structure and "state" in structure and "unequal" in structure


def test_lost_values_have_a_row_and_no_statistics():
    assert report(entry("tvm/lost-map"), "--values") == 1
    parsed = Parsed()
    assert "no graph" in parsed.text["structure"] and "not stored" in parsed.text["tensors"]
    assert parsed.tags.count("td") == 2 * parsed.tags.count("th")


def test_statistics_come_with_values_only():
    np.savez("a.npz", w=np.array([0, 1, 5, np.nan], "float32"))
    assert report("a.npz") == 0
    assert "mean" not in Parsed().text["tensors"]
    report("a.npz", "--values", "--overwrite")
    assert "16 B 0 5 2 2.16 1 1 0" in Parsed().text["tensors"]


def test_text_from_a_file_stays_text():
    graph = json.loads((FIXTURES / "mxnet/sparse-linear/model-symbol.json").read_text(encoding="utf-8"))
    graph["nodes"][-1] |= {"name": ODD, "op": ODD}
    Path("<img>-symbol.json").write_text(json.dumps(graph), encoding="utf-8")
    np.savez("<img>.npz", **{ODD: np.array([np.nan])})
    for source, sections in {"<img>-symbol.json": ["graph"], "<img>.npz": ["findings", "tensors"]}.items():
        report(source, "--values", "--overwrite")
        parsed = Parsed()
        assert "img" not in parsed.tags and "<img>" in parsed.text["head"]
        assert all(r"<img src=x>&amp;\x1b" in parsed.text[section] for section in sections)


def test_what_is_left_out_is_stated(monkeypatch):
    monkeypatch.setattr(report_page, "MAX_ROWS", 5)
    monkeypatch.setattr(report_page, "MAX_FINDINGS", 1)
    report(entry("tensorflow/tf1_adam_ema"))
    parsed = Parsed()
    assert parsed.tags.count("tr") == 1 + 5 and "The first 5 of 31 tensors" in parsed.text["tensors"]
    assert parsed.tags.count("article") == 1 and "The first 1 of" in parsed.text["findings"]


def test_a_file_is_replaced_only_when_asked_and_the_source_never(capsys):
    model = copy_case("mxnet/sparse-linear", ".")
    Path("page.html").write_text("mine")
    assert report(model) == 2 and "--overwrite" in capsys.readouterr().err
    assert Path("page.html").read_text() == "mine"
    assert report(model, "--overwrite") == 0 and "weight" in Parsed().text["tensors"]

    before = {file: file.read_bytes() for file in model.iterdir()}
    for output in (*before, model):
        assert report(model, "--overwrite", output=str(output)) == 2
    assert {file: file.read_bytes() for file in model.iterdir()} == before


@pytest.mark.parametrize("arguments", [["absent"], [PSP, "--target", "mxnot"], [PSP, "--input", "data=x"]])
def test_bad_arguments_leave_nothing(arguments):
    assert report(*arguments, output="new/page.html") == 2
    assert not list(Path().iterdir())


def test_a_full_disk_leaves_nothing(monkeypatch):
    def write_half(file, text, encoding):
        file.write_bytes(text[:100].encode(encoding))
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", write_half)
    assert report(PSP) == 2
    assert not list(Path().iterdir())
