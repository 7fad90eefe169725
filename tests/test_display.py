from html.parser import HTMLParser

import pytest

import ckpt_inspector as ci
from ckpt_inspector.core.tensor import Tensor
from ckpt_inspector.views.static_summary import StaticSummary
from tests.support import entry

ODD = "<img src=x>&amp;\x1b[2J\udcff"
SPELT_OUT = r"<img src=x>&amp;\x1b[2J\udcff"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data + " "


@pytest.fixture(
    params=[lambda *parts: StaticSummary(*parts).text(), lambda *parts: Page(StaticSummary(*parts).html()).text],
    ids=["text", "html"],
)
def shown(request):
    return request.param


def test_a_checkpoint_shows_its_tensors_and_what_was_not_checked():
    checkpoint = ci.load(entry("mxnet/sparse-linear"))
    for text in (repr(checkpoint), Page(checkpoint._repr_html_()).text):
        assert "weight (100, 8) float32 row_sparse arg" in " ".join(text.split())
        assert "These findings hold for any target, and values were not read" in text


def test_text_from_a_file_stays_text(shown):
    row = Tensor(name=ODD, shape=None, dtype=ODD, collection=ODD)
    parts = (ODD, {ODD: ODD}, [row], [ci.Finding("code", "error", ODD)])
    assert shown(*parts).count(SPELT_OUT) == 7
    assert not Page(StaticSummary(*parts).html()).tags & {"img", "script"}


def test_long_lists_are_cut_and_say_so(shown):
    rows = [Tensor(name=f"t{number}", shape=(), dtype="int8") for number in range(1020)]
    text = shown("big", {}, rows, [ci.Finding("code", "warning", "Odd.")] * 11)
    assert "t19" in text and "t20" not in text and "not stored" in text
    assert "1,000 more tensors" in text and "1 more finding " in text
    assert "Nothing was found" not in text


def test_no_check_is_never_shown_as_a_clean_result(shown):
    text = shown("big", {}, [], None)
    assert "not checked" in text and "Nothing was found" not in text


def test_the_html_keeps_to_tags_that_sanitisers_allow():
    html = ci.load(entry("tvm/lost-map"))._repr_html_()
    assert Page(html).tags == {"div", "span", "b", "code", "table", "tr", "td"}
