import pytest

from ckpt_inspector.core.errors import OptionError
from ckpt_inspector.core.shapes import format_shape, parse_shape


@pytest.mark.parametrize(
    "text", ["1,3,?", "1x3x?", " (1, 3, None) ", "[1,3,-1]", "1 3 ?", "1 \N{MULTIPLICATION SIGN} 3 X ?", "1,3,?,"]
)
def test_the_usual_spellings_are_read(text):
    assert parse_shape(text) == (1, 3, None)


@pytest.mark.parametrize("shape", [(), (7,), (None,), (0, None, 224)])
def test_what_is_shown_can_be_typed(shape):
    assert parse_shape(format_shape(shape)) == shape


@pytest.mark.parametrize("text", ["", ",", "1,,3", "(1,3", "[1,3)", "1.5", "-2", "1x", "n,3", "9" * 5000, "²"])
def test_anything_else_is_refused(text):
    with pytest.raises(OptionError, match="is not a shape"):
        parse_shape(text)
