"""Between the flat keys and the nested state dict that they were made from."""

from collections.abc import Iterable

from ....wire.pickle.records import Dict
from .index import Path


def renamed_path(path: Path, name: str) -> Path:
    """The path of an item that is now called `name`. The steps at either end that still spell it are kept."""
    head, tail = list(path), list[str | int]()
    while head and not (name.startswith(_spelled(head)) and isinstance(path[min(len(head), len(path) - 1)], str)):
        head.pop()
    rest = name.removeprefix(_spelled(head))
    for step in reversed(path[len(head) + 1 :]):
        if not rest.endswith(f".{step}"):
            break
        rest, tail = rest.removesuffix(f".{step}"), [step, *tail]
    return (*head, rest, *tail)


def _spelled(steps: Iterable[str | int]) -> str:
    return "".join(f"{step}." for step in steps)


class _Branch(dict[str | int, object]):
    pass


def nested(values: Iterable[tuple[Path, object]]) -> object:
    """As `dcp_to_torch_save` gives it. A path that runs into another's value stays one flat key."""
    top = _Branch()
    for path, value in values:
        branch: object = top
        for step in path[:-1]:
            branch = branch.setdefault(step, _Branch()) if isinstance(branch, _Branch) else None
        if isinstance(branch, _Branch) and path[-1] not in branch:
            branch[path[-1]] = value
        else:
            top[_spelled(path)[:-1]] = value
    return _record(top)


def _record(value: object) -> object:
    if not isinstance(value, _Branch):
        return value
    if value and value.keys() == set(range(len(value))):
        return [_record(value[at]) for at in range(len(value))]
    return Dict([(step, _record(item)) for step, item in value.items()])
