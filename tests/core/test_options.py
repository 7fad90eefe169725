"""Whole numbers, sizes and JSON values as options: from Python, the command line and a form."""

from typing import Annotated

import numpy as np
import pytest

from ckpt_inspector.cli.apply_syntax import parse_step
from ckpt_inspector.core.errors import OptionError
from ckpt_inspector.core.options import Help, JsonValue, checked_options, options_of
from ckpt_inspector.core.sizes import ByteSize
from ckpt_inspector.views import option_text


def edit(
    *,
    axis: Annotated[int, Help("")] = 0,
    size: Annotated[ByteSize | None, Help("")] = None,
    value: Annotated[JsonValue, Help("")] = None,
): ...


OPTIONS = {option.name: option for option in options_of(edit)}


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("axis", np.int64(-1), -1),
        ("axis", 1e3, 1000),
        ("size", "5GB", 5 * 10**9),
        ("size", " 1.5 mib", 3 << 19),
        ("size", "1001", 1001),
        ("size", 2e9, 2 * 10**9),
        ("value", "pt", "pt"),
        ("value", "8", "8"),
        ("value", "", ""),
        ("value", False, False),
        ("value", {"a": (1, None)}, {"a": [1, None]}),
    ],
)
def test_a_value_becomes_plain_and_survives_a_form(name, given, expected):
    option = OPTIONS[name]
    value = option.checked(given)
    assert (value, type(value)) == (expected, type(expected))
    assert option.checked(option_text.parsed(option, option_text.written(option, value), ())) == expected


@pytest.mark.parametrize(
    ("name", "given"),
    [
        *(("axis", given) for given in (1.5, True, "one", float("inf"))),
        *(("size", given) for given in (0, -1, "5 parsecs", "GB", 0.5, True)),
        *(("value", given) for given in (float("nan"), {1, 2}, b"x")),
    ],
)
def test_a_wrong_value_is_refused_by_name(name, given):
    with pytest.raises(OptionError, match=f"the option '{name}' must be"):
        OPTIONS[name].checked(given)


def test_the_command_line_gives_each_kind():
    step = parse_step('fix axis=-1 size=2 GiB value={"a": 0.5}')
    assert checked_options(list(OPTIONS.values()), step.options) == {"axis": -1, "size": 2 << 30, "value": {"a": 0.5}}
