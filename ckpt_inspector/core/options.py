"""The options of a fix: declared once, then checked here and shown by the widget, the CLI and the docs."""

import inspect
import json
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Annotated, Any, Literal, TypeAlias, get_args

from .contents import Contents
from .errors import OptionError
from .shapes import InputShapes, NamedShapes
from .sizes import ByteSize, parse_size
from .tensor import Tensor
from .text import suggestion

OptionKind = Literal[
    "flag",
    "text",
    "choice",
    "regex",
    "names",
    "mapping",
    "checkpoint",
    "checkpoints",
    "data",
    "shapes",
    "named shapes",
    "number",
    "integer",
    "integers",
    "size",
    "json",
]
JsonValue: TypeAlias = object


@dataclass(frozen=True)
class Option:
    """An option that is left out takes `default`. So does None, except where it is JSON's null."""

    name: str
    kind: OptionKind
    help: str
    required: bool = False
    default: Any = None
    choices: tuple[str, ...] = ()
    label: str = ""  # of its field in a form

    @property
    def names_checkpoints(self) -> bool:
        return self.kind in ("checkpoint", "checkpoints")

    def checked(self, value: object) -> Any:
        """The value as plain JSON data, fit for a recipe."""
        try:
            result = _READERS[self.kind](value)
        except (TypeError, ValueError, re.error) as error:
            raise OptionError(f"the option {self.name!r} must be {error}; it was {value!r}.") from error
        if self.kind == "choice" and result not in self.choices:
            raise OptionError(f"the option {self.name!r} cannot be {value!r}. {suggestion(result, self.choices)}")
        return result


@dataclass(frozen=True, eq=False)
class Help:
    """What makes a parameter of an edit an option: `to: Annotated[str, Help("The new name.")] = ""`."""

    text: str
    choices: Iterable[str] = ()
    is_regex: bool = False
    label: str = ""  # for a form, where the option's name would not do
    is_data: bool = False  # the user gives inputs, and the edit gets the model, ready to run on them


Names = Annotated[list[str] | None, Help("The tensors to change, by name.", label="Tensors")]
Match = Annotated[
    str | None,
    Help(
        "The tensors to change, by a regular expression searched for in their names.",
        is_regex=True,
        label="Or those matching",
    ),
]
INPUTS = Option("inputs", "shapes", "The shape of each input.")

_KINDS: dict[object, OptionKind] = {
    bool: "flag",
    str: "text",
    float: "number",
    int: "integer",
    list[int]: "integers",
    ByteSize: "size",
    JsonValue: "json",
    list[str]: "names",
    dict[str, str]: "mapping",
    Contents: "checkpoint",
    list[Contents]: "checkpoints",
    InputShapes: "shapes",
    NamedShapes: "named shapes",
}


def options_of(*edits: Callable[..., object]) -> tuple[Option, ...]:
    """Each as the first of the edits that has it declares it."""
    first: dict[str, inspect.Parameter] = {}
    for edit in edits:
        for name, parameter in inspect.signature(edit).parameters.items():
            first.setdefault(name, parameter)
    parameters = first.values()
    return tuple(_option(parameter) for parameter in parameters if parameter.kind == parameter.KEYWORD_ONLY)


def _option(parameter: inspect.Parameter) -> Option:
    annotation, help = get_args(parameter.annotation)
    value_type = get_args(annotation)[0] if type(None) in get_args(annotation) else annotation
    special: OptionKind | None = "regex" if help.is_regex else "data" if help.is_data else None
    kind: OptionKind = "choice" if help.choices else special or _KINDS[value_type]
    required = parameter.default is parameter.empty
    default, label = None if required else parameter.default, parameter.name.replace("_", " ").capitalize()
    return Option(parameter.name, kind, help.text, required, default, tuple(help.choices), help.label or label)


def checked_options(declared: Sequence[Option], given: Mapping[str, object]) -> dict[str, Any]:
    known = {option.name: option for option in declared}
    for name in given:
        if name not in known:
            raise OptionError(f"there is no option {name!r}. {suggestion(name, known)}")
    given = {name: value for name, value in given.items() if value is not None or known[name].kind == "json"}
    for option in declared:
        if option.required and option.name not in given:
            raise OptionError(f"the option {option.name!r} is needed. {option.help}")
    return {name: known[name].checked(value) for name, value in given.items()}


def pick(tensors: Iterable[Tensor], names: Sequence[str] | None, match: str | None) -> list[str]:
    """The names that the options `Names` and `Match` select between them; with neither, all."""
    known = dict.fromkeys(tensor.name for tensor in tensors)
    if names is None and match is None:
        return list(known)
    for name in names or ():
        if name not in known:
            raise OptionError(f"there is no tensor {name!r}. {suggestion(name, known)}")
    named = set(names or ())
    picked = [name for name in known if name in named or (match is not None and re.search(match, name))]
    if not picked:
        raise OptionError(f"no tensor's name matches {match!r}." if match else "the list of names is empty.")
    return picked


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise TypeError("true or false")
    return value


def _text(value: object) -> str:
    # The command line reads `version=1.6` as a number.
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise TypeError("text")
    return str(value)


def _regex(value: object) -> str:
    pattern = value.pattern if isinstance(value, re.Pattern) else _text(value)
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"a regular expression ({error})") from error
    return pattern


def _names(value: object) -> list[str]:
    if isinstance(value, Mapping):
        raise TypeError("a list of names")
    return [_text(item) for item in ([value] if isinstance(value, str) or not isinstance(value, Iterable) else value)]


def _mapping(value: object) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise TypeError("a mapping from names to names")
    return {_text(key): _text(item) for key, item in value.items()}


def _number(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise TypeError("a number")
    return float(value)


def _integer(value: object) -> int:
    # 1e9 is whole, though Python and JSON read it as a float.
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError("a whole number")
    return int(value)


def _integers(value: object) -> list[int]:
    # The command line gives `axes=1,0` as text.
    try:
        if isinstance(value, str):
            return [int(word) for word in value.strip("()[] ").replace(",", " ").split()]
        if isinstance(value, Iterable) and not isinstance(value, Mapping | set):
            return [_integer(item) for item in value]
        return [_integer(value)]
    except (TypeError, ValueError):
        raise TypeError("a list of whole numbers, such as [1, 0]") from None


def _size(value: object) -> int:
    wanted = "a number of bytes above zero, such as 5000000, '5GB' or '512MiB'"
    try:
        count = parse_size(value) if isinstance(value, str) else _integer(value)
    except TypeError:
        raise TypeError(wanted) from None
    if count is None or count <= 0:
        raise ValueError(wanted)
    return count


def _json(value: object) -> Any:
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError, RecursionError):
        raise TypeError("text, a finite number, true, false, null, or a list or mapping of such") from None


def _shapes(value: object) -> dict[str, list[int | None]]:
    wanted = "a mapping from input names to lists of sizes, such as {'data': [1, 3, 224, 224]}"
    if not isinstance(value, Mapping) or not all(isinstance(shape, list | tuple) for shape in value.values()):
        raise TypeError(wanted)
    sizes = [size for shape in value.values() for size in shape if size is not None]
    if not all(
        isinstance(size, Integral) and not isinstance(size, bool) and 0 <= int(size) < 1 << 62 for size in sizes
    ):
        raise TypeError(wanted)
    return {_text(name): [None if size is None else int(size) for size in shape] for name, shape in value.items()}


def _named_shapes(value: object) -> dict[str, list[int | str | None]]:
    wanted = "a mapping from input names to lists of sizes or their names, such as {'data': ['batch', 3, 224, 224]}"
    if not isinstance(value, Mapping) or not all(isinstance(shape, list | tuple) for shape in value.values()):
        raise TypeError(wanted)

    def checked(size: object) -> int | str | None:
        if isinstance(size, str) and size.isprintable() and size[:1].isalpha():
            return size
        try:
            return _shapes({"": [size]})[""][0]
        except TypeError:
            raise TypeError(wanted) from None

    return {_text(name): [checked(size) for size in shape] for name, shape in value.items()}


def _path(value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise TypeError("a checkpoint or its path")
    return os.fsdecode(value)


def _data(value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        raise TypeError("a dict of arrays by input name, or the path of an .npz")
    return os.fsdecode(value)


def _paths(value: object) -> list[str]:
    paths = as_list(value)
    if not paths or not all(isinstance(path, str | os.PathLike) for path in paths):
        raise TypeError("a list of one or more checkpoints or their paths")
    return [_path(path) for path in paths]


def as_list(value: object) -> list[Any]:
    """For an option that takes several checkpoints, and so also a single one."""
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping) else [value]


_READERS: dict[OptionKind, Callable[[object], Any]] = {
    "flag": _flag,
    "text": _text,
    "choice": _text,
    "regex": _regex,
    "names": _names,
    "mapping": _mapping,
    "checkpoint": _path,
    "checkpoints": _paths,
    "data": _data,
    "shapes": _shapes,
    "named shapes": _named_shapes,
    "number": _number,
    "integer": _integer,
    "integers": _integers,
    "size": _size,
    "json": _json,
}
