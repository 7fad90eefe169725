"""What it would mean to import the names that a pickle asks for."""

import re

from ...wire.pickle import Call, Dict, Global, Persistent, Set

# What torch.load accepts under weights_only=True.
_ALLOWED = re.compile(
    r"collections\.(OrderedDict|Counter)|(builtins|__builtin__)\.(set|bytearray|complex)|_codecs\.encode"
    r"|torch\._utils\._rebuild_\w+|torch\._tensor\._rebuild_from_type_v2|torch\.nn\.parameter\.Parameter"
    r"|torch\.serialization\._get_layout|torch\.storage\.(Typed|Untyped)Storage|torch\.(cuda\.)?[A-Z]\w*(Storage|Tensor)"
    r"|torch\.(Size|Tensor|device|bool|(b?float|u?int|qu?int|complex|per_)\w+)"
)
# Not complete, and cannot be: any callable can be misused. These have no business in a checkpoint.
_RUNS_CODE = re.compile(
    r"(os|posix|nt|subprocess|commands|sys|socket|shutil|runpy|pty|pdb|bdb|code|ctypes|importlib|marshal|_?pickle|cPickle"
    r"|dill|cloudpickle|webbrowser|requests|urllib\d?|http|httplib|pip|timeit|c?[Pp]rofile|asyncio|multiprocessing|pydoc)\..*"
    r"|(builtins|__builtin__)\.(eval|exec|execfile|compile|open|getattr|setattr|__import__|apply|breakpoint|globals)"
    r"|_?operator\.(attrgetter|methodcaller)|types\.(Code|Function)Type|torch\.(hub\..*|load|storage\._load_from_bytes)"
)


def is_allowed(name: Global) -> bool:
    return bool(_ALLOWED.fullmatch(str(name)))


def runs_code(name: Global) -> bool:
    return bool(_RUNS_CODE.fullmatch(str(name)))


def globals_in(value: object) -> list[Global]:
    found, seen, pending = dict[Global, None](), set[int](), [value]
    while pending:
        item = pending.pop()
        if id(item) in seen:
            continue
        seen.add(id(item))
        match item:
            case Global():
                found[item] = None
            case list() | tuple():
                pending += item
            case Dict(inner) | Set(inner):
                pending.append(inner)
            case Persistent(inner_id):
                pending.append(inner_id)
            case Call():
                pending += [item.target, item.args, item.kwargs, item.state, item.items, item.entries]
    return list(found)
