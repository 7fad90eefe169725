import re

import ckpt_inspector as ci
from scripts import reference
from tests.support import entry


def test_the_page_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "run: make reference"
    assert reference.SAFETY_PAGE.read_text(encoding="utf-8") == reference.safety_page(), "run: make reference"


def test_the_page_lists_what_a_checkpoint_offers():
    checkpoint = ci.load(entry("mxnet/sparse-linear"))
    headings = [f"### Fix `{id}`" for id in checkpoint.remedies]
    headings += [f"### `{finding.code}`" for finding in checkpoint.diagnose("mxnet-1.9+gluon+np")]
    lines = reference.page().splitlines()
    assert [heading for heading in headings if lines.count(heading) != 1] == []


def test_the_index_links_to_every_heading():
    page = reference.page()
    anchors = [heading.lower().replace("`", "").replace(" ", "-") for heading in re.findall(r"(?m)^### (.*)", page)]
    assert sorted(anchors) == sorted(set(re.findall(r"\]\(#(.*?)\)", page)))
