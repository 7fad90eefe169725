"""The recipe that does to a checkpoint what its pairs by value show was done."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from .analysis.comparison import Difference
from .analysis.partners import Partner
from .core.tensor import Tensor
from .core.text import listed
from .fitting.templates import as_table, selection
from .recipe import Recipe, Step
from .rules.cast import FLOATS, INTEGERS, is_integer_type


def retraced(
    rows: Sequence[Difference],
    partners: Mapping[str, Partner],
    a: Mapping[str, Tensor],
    b: Mapping[str, Tensor],
    goal: str = "B",
) -> tuple[Recipe, list[str]]:
    """The recipe, and a sentence for each way in which it falls short. It drops nothing, and invents nothing."""

    def grouped(fix: str, option: str, values: Iterable[tuple[str, object]]) -> Iterator[Step]:
        groups = defaultdict[object, list[str]](list)
        for name, value in values:
            if value is not None:
                groups[value].append(name)
        for value, names in groups.items():
            yield Step(fix, selection(names, a) | {option: list(value) if isinstance(value, tuple) else value})

    moves = {name: each.arrangement for name, each in partners.items() if each.arrangement is not None}
    retyped = {name: b[partners[name].name].dtype for name in moves if a[name].dtype != b[partners[name].name].dtype}
    casts = {name: dtype for name, dtype in retyped.items() if _can_cast(a[name].dtype or "", dtype or "")}
    steps = [
        *grouped("reshape", "shape", ((name, move.split) for name, move in moves.items())),
        *grouped("transpose", "axes", ((name, move.axes) for name, move in moves.items())),
        *grouped("reshape", "shape", ((name, move.shape) for name, move in moves.items())),
        *grouped("cast", "dtype", casts.items()),
    ]
    names = {name: partners[name].name for name in moves}
    taken = set(names.values())
    displaced = {name: f"{name}.unpaired" for name in a if name not in names and name in taken}
    if table := as_table({name: name for name in a} | names | displaced):
        steps.append(Step("rename-each", {"names": table}))
    given = {row.other for row in rows if row.status == "same" and (row.name in casts or row.name not in retyped)}
    shortfalls = {
        "The recipe does not give exactly the {} of {goal}.": [
            name for name in b if name not in given and b[name].stored
        ],
        "The recipe renames {}, since another tensor takes the name.": [f"{x} to {y}" for x, y in displaced.items()],
        "Several tensors have the values of {}, so check their new names before a replay on other values.": [
            name for name in moves if partners[name].alike > 1 and names[name] != name
        ],
    }
    return Recipe(tuple(steps)), [text.format(listed(found), goal=goal) for text, found in shortfalls.items() if found]


def _can_cast(old: str, new: str) -> bool:
    return (new in FLOATS and old in FLOATS) or (new in INTEGERS and is_integer_type(old))
