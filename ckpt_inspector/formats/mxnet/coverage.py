"""What a verdict on MXNet's files rests on."""

from collections import Counter
from collections.abc import Iterator

from ...core.coverage import Coverage
from ...core.target import Target, format_version
from ...core.text import listed
from .contents import MXNetContents, remembered
from .operators import all_operators
from .releases import RECORDED
from .states.fresh import SLOTS
from .targets import MXNET, NUMPY, uses_gluon, uses_module
from .variables import CONTROL_FLOW

_FOR_MODELS = ("mxnet-1.4+module", "mxnet-1.9+module", "mxnet-1.9+gluon", "mxnet-1.9+gluon+np", "mxnet-2.0+gluon")
_FOR_FILES = ("mxnet-1.4", "mxnet-1.9", "mxnet-1.9+np", "mxnet-2.0")
_BUILD_DEPENDENT = ("_contrib_quantize", "_contrib_requantize", "_contrib_dequantize", "_sg_", "_npx_quantize")


def _usual(contents: MXNetContents) -> tuple[str, ...]:
    if contents.params and contents.params.is_plain_array:
        return ()
    return _FOR_MODELS if contents.symbol and contents.params else _FOR_FILES


def _gaps(contents: MXNetContents, target: Target) -> Iterator[str]:
    if (*target.version, 0)[:2] not in RECORDED:
        yield f"MXNet {format_version(target.version)} is not on record; {listed(map(format_version, RECORDED))} are."
    if (optimizer := contents.states and contents.states.optimizer) and optimizer.name not in SLOTS:
        yield f"Whether {target} has the pickled optimizer {optimizer.kind.name} was not checked."
    if uses_gluon(target) or uses_module(target):
        if contents.symbol and contents.params:
            yield from _model_gaps(contents, target)
        elif not contents.damage:
            absent = "weights" if contents.symbol else "graph"
            yield f"With no {absent} beside {contents.name}, whether the arrays suit the model was not checked."


def _model_gaps(contents: MXNetContents, target: Target) -> Iterator[str]:
    operators = _operators(contents)
    if names := [op for op in operators if op.startswith(_BUILD_DEPENDENT)]:
        yield f"Whether {listed(names)} run depends on the build of MXNet and on the device, and was not checked."
    if uses_module(target) and (names := [op for op in operators if op in CONTROL_FLOW]):
        yield f"Module binds a graph only if MXNet infers every shape inside {listed(names)}, which was not checked."
    if names := _weighted_without_rule(contents):
        yield f"There is no shape rule for {listed(names)}, so the shapes of their weights were not checked."
    if names := _repeated_variables(contents):
        yield f"Several variables are called {listed(names)}, and how the loader pairs them up was not checked."
    if uses_gluon(target) and target.version < (1, 5) and any(a.dtype != "float32" for a in contents.tensors):
        yield "Before 1.5 SymbolBlock wants each array in the type that it infers for it, which was not checked."


@remembered
def _operators(contents: MXNetContents) -> list[str]:
    return sorted({node.op for node in contents.symbol.walk()}) if contents.symbol else []


@remembered
def _weighted_without_rule(contents: MXNetContents) -> list[str]:
    nodes, stored = contents.symbol.nodes if contents.symbol else (), {array.name for array in contents.tensors}
    unknown = (node for node in nodes if node.op not in all_operators())
    return sorted({node.op for node in unknown if any(nodes[entry[0]].name in stored for entry in node.inputs)})


@remembered
def _repeated_variables(contents: MXNetContents) -> list[str]:
    counts = Counter(node.name for node in (contents.symbol.nodes if contents.symbol else ()) if node.is_variable)
    return [name for name, count in counts.items() if count > 1]


def _usual_for_numpy(contents: MXNetContents) -> list[str]:
    return ["numpy"] if contents.params and contents.params.is_plain_array else []


COVERAGE = (
    Coverage(
        MXNET,
        "`nd.load` and `sym.load` take the files, and a `.states` file unpickles. With `+gluon` or `+module`, that "
        "loader also finds every parameter, in its shape, when it is told of all inputs. Labels count as told only "
        "for Module.",
        _usual,
        _gaps,
    ),
    Coverage(NUMPY, "`np.load` takes the file.", _usual_for_numpy, lambda contents, target: ()),
)
