"""The arrays inside a pickled dictionary or list, which is what `np.save` makes of one."""

from collections.abc import Iterator

from ....core import limits
from ....wire.npy import Npy
from ....wire.pickle.arrays import ARRAY_GLOBALS, ObjectArray, read_array
from ....wire.pickle.records import Bytes, Call, Dict, Global, LongText, text_of
from ....wire.pickle.walking import count_paths

_ORDERED_DICT = Global("collections", "OrderedDict")
TREE_GLOBALS = ARRAY_GLOBALS | {_ORDERED_DICT}  # all that such a pickle asks for


def leaves(root: ObjectArray, name: str, file: str) -> Iterator[tuple[str, object]]:
    """Each array, as an `Npy`, and each other value, under its keys joined by `/`. `name` is that of the root."""

    def below(value: object) -> list[object]:
        return [item for _, item in _children(read_array(value, file) or value) or []]

    limits.PICKLE_PATHS.check(count_paths(root, below), file)
    pending: list[tuple[str, object, int]] = [(name, root, 0)]
    visits = 0
    while pending:
        path, value, depth = pending.pop()
        value = read_array(value, file) or value
        if (children := _children(value)) is None:
            yield path, value if isinstance(value, Npy) else _plain(value)
            continue
        visits += len(children)
        limits.PICKLE_NESTING.check(depth, file)
        limits.PICKLE_PATHS.check(visits, file)
        limits.HEADER_BYTES.check(visits * len(path), file)  # of the names
        pending += [("/".join(filter(None, [path, key])), item, depth + 1) for key, item in reversed(children)]


def _children(value: object) -> list[tuple[str, object]] | None:
    match value:
        case ObjectArray(shape=(), items=[item]):
            return [("", item)]
        case ObjectArray(items=items):
            return [(str(position), item) for position, item in enumerate(items)]
        case list() | tuple() if not all(isinstance(item, int | float | str) for item in value):
            return [(str(position), item) for position, item in enumerate(value)]
        case Dict(entries=entries):
            return [(str(_plain(key)), item) for key, item in entries]
        case Call(target=target, args=args, entries=entries) if target == _ORDERED_DICT:
            listed = args[0] if args and isinstance(args[0], list) else []  # as Python 2 gives them
            pairs = [pair for pair in (*listed, *entries) if isinstance(pair, list | tuple) and len(pair) == 2]
            return [(str(_plain(key)), item) for key, item in pairs]
    return None


def _plain(value: object) -> object:
    """A number, a text, a flat list of those, or None for anything else."""
    if isinstance(value, list | tuple):
        return [item if isinstance(item, int | float | str) else None for item in value]
    if isinstance(value, Bytes) and value.kind != "str":
        return value.source.read().decode("latin-1")
    if isinstance(value, Bytes | LongText):
        return text_of(value)
    return value if isinstance(value, int | float | str) else None
