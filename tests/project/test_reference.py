import ckpt_inspector as ci
from scripts import reference
from tests.support import entry


def test_the_page_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "run: make reference"
    assert reference.SAFETY_PAGE.read_text(encoding="utf-8") == reference.safety_page(), "run: make reference"


def test_the_page_lists_what_a_checkpoint_offers():
    checkpoint = ci.load(entry("mxnet/sparse-linear"))
    names = [*checkpoint.remedies, *(finding.code for finding in checkpoint.diagnose("mxnet-1.9+gluon+np"))]
    page = reference.page()
    assert [name for name in names if f"### `{name}`" not in page] == []
