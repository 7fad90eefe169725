"""Errors that come from how MXNet was called, and not from the files. Each is answered with the call that works."""

import difflib
import re
from collections.abc import Iterator

from ....core.findings import Finding
from ....core.rules import Question, Symptom, check
from ....core.text import listed
from ..contents import MXNetContents
from ..inference import output_names
from ..members import FileName


def imports_call(contents: MXNetContents) -> str:
    weights = contents.params.name if contents.params else "model-0000.params"
    return f"net = mx.gluon.SymbolBlock.imports({contents.symbol_name!r}, {contents.input_names!r}, {weights!r})\n"


def module_call(contents: MXNetContents) -> str:
    """Up to a Module that is ready for inference. A size that the files do not tell is left as `...`."""
    labels = [name for name in contents.input_names if name.endswith("label")]
    data = [name for name in contents.input_names if name not in labels]
    shapes = ", ".join(f"({name!r}, (1, ...))" for name in data)
    return (
        f"module = mx.mod.Module(symbol, data_names={data!r}, label_names={labels or None!r})\n"
        f"module.bind([{shapes}], for_training=False)  # with the sizes of your input\n"
        "module.set_params(arg_params, aux_params)\n"
    )


def _load_call(contents: MXNetContents) -> str:
    """The call that reads these files under the names that they have."""
    if contents.params and contents.symbol_name:
        weights = FileName.named(contents.params.name)
        usual = f"{weights.prefix}-symbol.json", f"{weights.prefix}-{weights.epoch or 0:04}.params"
        if usual == (contents.symbol_name, contents.params.name):
            return f"symbol, arg_params, aux_params = mx.model.load_checkpoint({weights.prefix!r}, {weights.epoch})\n"
    graph = f"symbol = mx.sym.load({contents.symbol_name!r})\n" if contents.symbol else ""
    return graph + (f"arrays = mx.nd.load({contents.params.name!r})\n" if contents.params else "")


@check(
    "input-names",
    "Module and simple_bind must be given each input under the name that it has in the graph, and with its shape.",
    Symptom(
        r"input with name u?'[^'%]*' is not found in symbol\.list_arguments",
        "You created Module with Module(..., data_names=['data']) but input with name 'data' is not found in "
        "symbol.list_arguments(). Did you mean one of: data0",
    ),
    Symptom(
        r"Data provided by \w+_shapes don't match names specified by",
        "Data provided by data_shapes don't match names specified by data_names ([DataDesc[x,(1, 3)]] vs. ['data'])",
    ),
    Symptom(r"Keyword argument name \S+ not found", "InferShapeKeyword argument name input not found."),
    Symptom(
        r"InferShape pass cannot decide shapes for the following arguments",
        "InferShape pass cannot decide shapes for the following arguments (-1 means unknown dimensions).",
    ),
    Symptom(
        r"call bind before initializing the parameters", "AssertionError: call bind before initializing the parameters"
    ),
)
def _detect_inputs(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if question.reported and (inputs := contents.input_names):
        message = (
            f"The inputs of {contents.symbol_name} are {listed(inputs, 12)}. The error lies in the call: bind the "
            "graph first, with each of them under that name and with its shape."
        )
        yield Finding("input-names", "warning", message, tuple(inputs), snippet=module_call(contents))


@check(
    "output-name",
    "get_internals() knows a layer's result by the layer's name with _output added, and Gluon adds _fwd before that.",
    Symptom(
        r"Cannot find output that matches name \"(?P<subject>[^\"]{0,200})\"",
        'ValueError: Cannot find output that matches name "fc1"',
    ),
)
def _detect_output(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if not (question.reported and contents.symbol):
        return
    asked = question.subject
    outputs = [name for node in contents.symbol.nodes if not node.is_variable for name in output_names(node)]
    if asked not in outputs:
        stem = asked.removesuffix("_output")
        close = [name for name in outputs if f"_{stem}_" in f"_{name}"] or difflib.get_close_matches(asked, outputs)
        advice = f"Close to it: {listed(close)}." if close else f"The last ones are {listed(outputs[-4:])}."
        message = f"{contents.symbol_name} has no result called {asked}. {advice}"
        snippet = f"features = symbol.get_internals()[{close[0]!r}]\n" if close else ""
        yield Finding("output-name", "warning", message, (asked, *close), snippet=snippet)


@check(
    "weights-not-given",
    "A block has no values until its parameters are loaded or initialised, and imports loads none without param_file.",
    Symptom(
        r"Parameter u?'[^'%]*' has not been initialized",
        "RuntimeError: Parameter 'net_dense0_weight' has not been initialized.",
    ),
)
def _detect_uninitialised(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if question.reported and contents.params:
        message = (
            f"A parameter was used before it had values: {contents.params.name} was not loaded into the block, or "
            "allow_missing=True passed over that parameter. Load the file, and call initialize() first for any new "
            "layer."
        )
        by_class = f"net.initialize()\nnet.load_parameters({contents.params.name!r})\n"
        yield Finding(
            "weights-not-given", "warning", message, snippet=imports_call(contents) if contents.symbol else by_class
        )


@check(
    "block-prefix",
    "Gluon 1.x loads names by prefix only into a block all of whose parameters were made inside its name_scope().",
    Symptom(
        r"restore_prefix is u?'[^'%]*' but Parameters? name u?'[^'%]*' does not start with",
        "AssertionError: restore_prefix is 'net_' but Parameters name 'dense0_weight' does not start with 'net_'",
    ),
)
def _detect_restore_prefix(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if question.reported and contents.params:
        message = (
            "The block has a parameter outside its own prefix, such as that of a layer made outside name_scope(), or "
            f"of a SymbolBlock. The names in {contents.params.name} were not yet looked at. Load them as whole names."
        )
        yield Finding(
            "block-prefix", "warning", message, snippet=f"net.collect_params().load({contents.params.name!r})\n"
        )


_OPENED = r'Open "(?P<path>[^"]{1,4096})"'


@check(
    "wrong-path",
    "load_checkpoint takes a prefix and an epoch, and opens PREFIX-symbol.json and PREFIX-NNNN.params.",
    Symptom(
        r'(?:LocalFileSystem:|allow_null: ):Open "',
        'LocalFileSystem: Check failed: allow_null: :Open "model-0003.params": No such file or directory',
    ),
)
def _detect_path(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if not (found := re.search(_OPENED, question.error)):
        return
    kind = FileName.named(found["path"]).kind
    if held := contents.symbol_name if kind == "symbol" else contents.params and contents.params.name:
        message = (
            f"MXNet could not open {found['path']}. The file here is called {held}: check the folder, the prefix and "
            "the epoch. A prefix has no -symbol.json or -NNNN.params at its end."
        )
        yield Finding("wrong-path", "warning", message, (held,), snippet=_load_call(contents))


@check(
    "wrong-member",
    "sym.load reads the graph, nd.load the .params, and load_states the .states; none takes another's file.",
    # 18 is the first byte of a .params file.
    Symptom(r"ch == '\{' \(18 vs", "Check failed: ch == '{' (18 vs. {) : Error at Line 0, around ^``, Expect '{'"),
    Symptom(r"invalid load key, '\\x12'", r"_pickle.UnpicklingError: invalid load key, '\x12'."),
    Symptom(
        r"header == kMXAPINDArrayListMagic",
        "Check failed: header == kMXAPINDArrayListMagic: Invalid NDArray file format",
        means_other_format=True,
    ),
)
def _detect_member(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    params = contents.params
    if not question.reported or not params or params.container != "list" or contents.damage or contents.wrapped:
        return
    snippet = _load_call(contents)
    if "kMXAPINDArrayListMagic" in question.error:
        message = (
            f"{params.name} starts as a file of arrays must, so the loader was given another file, such as the graph "
            "or the optimizer's states. Check the paths, and their order in the call."
        )
    elif "load key" in question.error:
        message = f"A file of arrays, such as {params.name}, was read as a pickle. load_states takes a .states file."
        snippet += f"trainer.load_states({contents.states_name!r})\n" if contents.states else ""
    else:
        message = f"A file of arrays, such as {params.name}, was read as the graph. Check the order of the paths."
    yield Finding("wrong-member", "warning", message, (params.name,), snippet=snippet)
