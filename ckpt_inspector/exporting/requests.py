"""Checks what a caller asks of an export, before any format sees it."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..analysis.data import read_data
from ..core.conversion import NamedShapes, Request
from ..core.errors import OptionError
from ..core.options import INPUTS


def checked_request(
    file: str,
    inputs: object = None,
    outputs: object = None,
    constants: object = None,
    opset: object = None,
    data: Any = None,
) -> Request:
    try:
        request = Request(_shapes(inputs), _outputs(outputs), _constants(constants), _opset(opset))
    except OptionError as error:
        raise OptionError(f"{file}: {error}") from None
    for name in (name for name in request.inputs if name in request.constants):
        raise OptionError(f"{file}: {name!r} is in both 'inputs' and 'constants'. It is either fed or fixed.")
    return replace(request, data=checked_data(data))


def checked_data(data: Any) -> Mapping[str, np.ndarray] | None:
    return None if data is None else read_data(data)


def parse_constant(name: str, text: str) -> Any:
    """Reads `false`, `False`, `1.0` and `[2, 3]`."""
    try:
        return json.loads(text.lower())
    except (ValueError, RecursionError):
        raise OptionError(
            f"{text!r} is no value for {name!r}. Write a number, true, false or a list of those."
        ) from None


def _shapes(inputs: object) -> NamedShapes:
    """Checked like any input shapes, except that a size may also be a name."""
    given = {} if inputs is None else inputs
    if not isinstance(given, Mapping) or not all(isinstance(shape, list | tuple) for shape in given.values()):
        INPUTS.checked(given)  # says what is wrong
    assert isinstance(given, Mapping)
    sizes = INPUTS.checked({name: [None if isinstance(n, str) else n for n in shape] for name, shape in given.items()})
    pairs = zip(sizes.items(), given.values(), strict=True)
    return {
        name: [label if size is None else size for size, label in zip(shape, labels, strict=True)]
        for (name, shape), labels in pairs
    }


def _outputs(outputs: object) -> tuple[str, ...]:
    names = () if outputs is None else (outputs,) if isinstance(outputs, str) else outputs
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) and name for name in names):
        raise OptionError(f"'outputs' must be a list of names, such as ['logits'], and not {outputs!r}.")
    if len(set(names)) < len(names):
        raise OptionError(f"'outputs' names {max(names, key=names.count)!r} twice.")
    return tuple(names)


def _constants(constants: object) -> dict[str, np.ndarray]:
    given = {} if constants is None else constants
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise OptionError(f"'constants' must map names to values, such as {{'is_training': False}}, not {given!r}.")
    return {name: _array(name, value) for name, value in given.items()}


def _array(name: str, value: Any) -> np.ndarray:
    try:
        array = np.array(value)
    except (TypeError, ValueError):
        array = np.array(None)
    if array.dtype.kind not in "biuf":
        raise OptionError(f"the constant {name!r} must be a number, True, False or an array of those, not {value!r}.")
    return array


def _opset(opset: object) -> int | None:
    if opset is not None and (isinstance(opset, bool) or not isinstance(opset, int | np.integer)):
        raise OptionError(f"'opset' must be a whole number, such as 17, and not {opset!r}.")
    return None if opset is None else int(opset)
