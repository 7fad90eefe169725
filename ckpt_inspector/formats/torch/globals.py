"""What it would mean to import the names that a pickle asks for."""

import re

from ...wire.pickle.records import Global
from .storage import STORAGE_DTYPES, UNTYPED

WEIGHTS_ONLY_SINCE = (2, 6)

_KINDS = "|".join(kind for kind in STORAGE_DTYPES if kind != "Untyped")
_DTYPES = "|".join({*STORAGE_DTYPES.values(), *UNTYPED})
# What torch.load accepts under weights_only=True: _get_allowed_globals in torch/_weights_only_unpickler.py.
_ALLOWED = re.compile(
    r"collections\.(OrderedDict|Counter)|(builtins|__builtin__)\.(set|bytearray|complex)|_codecs\.encode"
    r"|torch\._utils\._rebuild_(tensor(_v2|_v3)?|parameter(_with_state)?|qtensor|(sparse|nested)_tensor"
    r"|meta_tensor_no_storage|wrapper_subclass|device_tensor_from_(numpy|cpu_tensor))"
    r"|torch\._tensor\._rebuild_from_type_v2|torch\.nn\.parameter\.Parameter|torch\.serialization\._get_layout"
    rf"|torch\.storage\.(Typed|Untyped)Storage|torch\.(cuda\.)?({_KINDS})Storage"
    r"|torch\.(cuda\.)?(sparse\.)?(Float|Double|Half|BFloat16|Bool|Long|Int|Short|Char|Byte)Tensor"
    rf"|torch\.(Size|Tensor|device|{_DTYPES}|u?int[1-7]|per_(tensor|channel)_(affine|symmetric))"
    r"|torch\.per_channel_affine_float_qparams"
)
# The same for later releases and for some states of the process, such as `torch._dynamo` having been imported.
_SOMETIMES_ALLOWED = re.compile(
    r"torch\.(nested\._internal|_dynamo\.decorators|distributed\.(tensor|device_mesh|_mesh))\b.*"
)
# Every Python has these.
_STANDARD = re.compile(
    r"argparse\.Namespace|types\.SimpleNamespace|collections\.(defaultdict|deque)|datetime\.(date|datetime|timedelta)"
    r"|(builtins|__builtin__)\.(bytes|frozenset|int|long|float|list|dict|tuple|slice|x?range)"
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


def is_sometimes_allowed(name: Global) -> bool:
    return bool(_SOMETIMES_ALLOWED.fullmatch(str(name)))


def is_always_there(name: Global) -> bool:
    return is_allowed(name) or bool(_STANDARD.fullmatch(str(name)))
