"""What the checks cover of PyTorch's loaders."""

from collections.abc import Iterator

from ...core.coverage import Coverage
from ...core.target import Framework, Target, format_version
from ...core.text import listed
from .contents import TorchContents
from .globals import WEIGHTS_ONLY_SINCE, is_always_there, is_sometimes_allowed

LOADER_OF = {"script": "jit", "export": "export"}  # by the packing of a file
GOES_BY_SUFFIX = (2, 13)  # the first release that is known to hand a .safetensors file to that library

_FIRST_MODELLED = (2, 5)
_NEWER_TYPES = {"torch.float8_e8m0fnu": (2, 7), "torch.float4_e2m1fn_x2": (2, 8)}
_NEWER_TYPES |= {f"torch.int{bits}": (2, 6) for bits in range(1, 8)}
# What every release since 1.0 has.
_OLD_NAMES = ("OrderedDict", "_rebuild_tensor", "_rebuild_tensor_v2", "_rebuild_parameter")
_OLD_STORAGES = tuple(f"{kind}Storage" for kind in ("Float", "Double", "Half", "Long", "Int", "Short", "Char", "Byte"))


def _usual(contents: TorchContents) -> list[str]:
    loaders = {LOADER_OF[file.packing] for file in contents.files if file.packing in LOADER_OF}
    return [f"torch-2.6+{loader}" for loader in sorted(loaders)] or ["torch-2.5", "torch-2.6"]


def _gaps(contents: TorchContents, target: Target) -> Iterator[str]:
    if any(file.packing in LOADER_OF for file in contents.files):
        yield "Whether that release can build the model's program, and has all its operators, was not checked."
        return
    if devices := contents.accelerators:
        yield f"It loads only on a machine that has {listed(devices)}, or with map_location."
    if (2, 7) <= target.version < GOES_BY_SUFFIX and any(name.endswith(".safetensors") for name in contents.shards):
        yield f"Whether {target} takes it for safetensors, because of its suffix, was not checked."
    names = contents.asked_for
    if target.version >= WEIGHTS_ONLY_SINCE:
        if open_cases := [str(name) for name in names if is_sometimes_allowed(name)]:
            yield f"torch.load accepts {listed(open_cases)} only once the modules that define them were imported."
    elif needed := [str(name) for name in names if not is_always_there(name)]:
        yield f"torch.load imports {listed(needed, 6)}. Whether that works where it is loaded was not checked."
    later = [str(name) for name in names if name.name not in _OLD_NAMES + _OLD_STORAGES]
    if later and target.version < _FIRST_MODELLED:
        yield f"Whether {target} has {listed(later, 6)} was not checked."
    for name in map(str, names):
        if target.version < _NEWER_TYPES.get(name, ()):
            yield f"Only PyTorch {format_version(_NEWER_TYPES[name])} and later have the type {name}."
    if not all(file.has_known_version for file in contents.files):
        yield "The zip gives a version of PyTorch's format that is not known here."
    if any(file.has_foreign_references for file in contents.files):
        yield "The pickle refers to something outside it that is no storage of a known type."


COVERAGE = (
    Coverage(
        Framework("torch", "PyTorch", ("1.5", "2.5", "2.6"), {"jit": "torch.jit.load", "export": "torch.export.load"}),
        "`torch.load(file)` with its defaults: since 2.6 that is `weights_only=True`, whose opcodes and globals are "
        "checked, and before it imports what the pickle names. The archive, its storages and the views of them are "
        "checked. `+jit` is `torch.jit.load` and `+export` is `torch.export.load`, whose programs are not checked.",
        _usual,
        _gaps,
    ),
)
