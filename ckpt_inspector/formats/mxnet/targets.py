"""What an MXNet target implies."""

from ...core.findings import Severity
from ...core.target import Framework, Target

MXNET = Framework(
    name="mxnet",
    title="MXNet",
    versions=("1.4", "1.6", "1.9", "2.0"),
    loaders={"gluon": "SymbolBlock.imports", "module": "Module"},
    switches={"np": "npx.set_np()"},
)
NUMPY = Framework("numpy", "NumPy")  # for the .npy and .npz files of 2.0


def uses_np_shape(target: Target) -> bool:
    return "np" in target.flags or target.version >= (2,)


def uses_gluon(target: Target | None) -> bool:
    return target is not None and "gluon" in target.flags


def uses_module(target: Target | None) -> bool:
    return target is not None and "module" in target.flags


def error_if_bound(target: Target | None) -> Severity:
    """For arrays that do not suit the graph. nd.load and sym.load alone never compare the two."""
    return error_if(target is None or uses_gluon(target) or uses_module(target))


def error_if(fails: bool) -> Severity:
    """The severity of a fault that only some loaders mind."""
    return "error" if fails else "warning"
