"""The errors of someone who has no optimizer state yet, and `create-state`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any

from ....core.errors import FixRefusedError, OptionError
from ....core.findings import Finding, Fix
from ....core.options import Help
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.target import Version, format_version
from ....core.text import counted, listed
from ..contents import MXNetContents
from ..members import states_name
from ..ndarray import STYPES
from ..states.fresh import SLOTS, Settings
from ..states.model import Key, States
from ..states.numbering import MOST_DEVICES, Numbering
from ..targets import uses_gluon, uses_module
from . import strip_optimizer
from .densify import sparse_variables
from .np_shape import in_layout
from .retarget_version import parse_release, written_by

_STYPE_CAUSE = (
    "Optimizer.create_state takes a weight's array, but was given the Gluon Parameter that holds it, which has no "
    "stype. Pass param.data() once the network is initialised, or param.row_sparse_data(row_ids) for a row_sparse "
    "parameter. A Trainer creates the states by itself at its first step, and create-state writes a .states file "
    "for trainer.load_states."
)
_STYPE_SNIPPET = """\
states = {
    index: optimizer.create_state_multi_precision(index, param.data())  # not param
    for index, (name, param) in enumerate(sorted(net.collect_params().items()))
    if param.grad_req != "null"
}
"""


def loaded_stypes(contents: MXNetContents) -> dict[str, str]:
    """Each parameter's storage type during training: a loader converts an array to what the graph declares."""
    declared = {name: STYPES[code] for name, code in sparse_variables(contents.symbol).items()}
    return {array.name: array.stype for array in contents.tensors} | declared


@remedy(
    "create-state",
    "Create optimizer state",
    "Writes the .states file of an optimizer that has taken no step, in place of any that is there. It holds no "
    "optimizer, so the settings in your code stay in force.",
    "review",
    topic="Training state",
)
def create_state_fix(
    contents: MXNetContents,
    *,
    api: Annotated[
        str | None,
        Help(
            "What will load it. Left out, what wrote the states that it replaces.",
            ("trainer", "module"),
            label="Loaded by",
        ),
    ] = None,
    optimizer: Annotated[str, Help("The optimizer that you train with.", SLOTS)],
    momentum: Annotated[
        float | None, Help("For sgd and nag, which keep no state at 0: the default, but for nag in 2.0.")
    ] = None,
    keys: Annotated[
        str | None,
        Help(
            "A Module that updates on a KVStore wants names. Left out, as in the states that it replaces, or index.",
            ("index", "name"),
            label="Keyed by",
        ),
    ] = None,
    centered: Annotated[bool, Help("For rmsprop.")] = False,
    multi_precision: Annotated[bool, Help("Keep a float32 copy of each float16 weight.")] = False,
    lazy_update: Annotated[
        bool | None, Help("For sgd and adam: sparse weights get sparse state. The default before 2.0.")
    ] = None,
    devices: Annotated[float, Help("How many devices a Module with index keys runs on.")] = 1,
    version: Annotated[
        str | None,
        Help(
            "The release that will load it, such as 1.9. Left out, the one that wrote the model.", label="MXNet release"
        ),
    ] = None,
) -> Edit[MXNetContents]:
    if contents.params is None or not contents.params.named:
        raise FixRefusedError("there is no readable file of named weights to create states for.")
    release = parse_release(version) if version else written_by(contents)
    api = api or ("module" if keys == "name" else "trainer" if release >= (2,) else _api_of_states(contents))
    if api is None:
        raise OptionError("a Module and a Trainer number their states differently. Give 'api': module or trainer.")
    keys = keys or ("name" if api == "module" and _has_named_keys(contents) else "index")
    arrays, stypes = {array.name: array for array in contents.tensors if array.stored}, loaded_stypes(contents)
    names = _keys(contents, api, keys, devices, release)
    if absent := [name for name in dict.fromkeys(names.values()) if name not in arrays]:
        raise FixRefusedError(f"{listed(absent)} are not stored. Apply match-names or fill-missing first.")
    is_np = contents.is_np_shape and all(stypes[name] == "default" for name in names.values())
    settings = Settings(
        optimizer=optimizer,
        version=release,
        has_momentum=(optimizer == "nag" and release >= (2,)) if momentum is None else momentum != 0,
        centered=centered,
        multi_precision=multi_precision,
        lazy_update=release < (2,) if lazy_update is None else lazy_update,
    )
    weights = {name: in_layout(arrays[name], "V3" if is_np else "V2") for name in names.values()}
    states = States({key: settings.state(weights[name], stypes[name]) for key, name in names.items()})
    file = contents.states_name or states_name(contents.params.name)
    changes = [
        f"Created {file}: fresh {optimizer} state for {counted(len(weights), 'parameter')}, "
        f"as the {api.title()} of MXNet {format_version(release)} keeps it."
    ]
    if api == "trainer" and (1, 6) <= release < (2,) and not contents.symbol and contents.parameters.are_structural:
        changes.append(
            "The states are numbered by the names of save_parameters, so give the Trainer "
            "net._collect_params_with_prefix() in place of net.collect_params()."
        )
    result = replace(contents.without_states(), states=states, states_name=file)
    return (
        Edit(result, changes, strip_optimizer.lost(contents), "lossy")
        if contents.states_name
        else Edit(result, changes)
    )


def _api_of_states(contents: MXNetContents) -> str | None:
    """What wrote the states that are there, if that can be told."""
    if (states := contents.states) is None:
        return None
    if _has_named_keys(contents) or (states.optimizer and states.optimizer.is_modules):
        return "module"
    if states.optimizer or contents.numbering.scheme in ("sorted", "collected"):
        return "trainer"
    return "module" if contents.numbering.scheme == "module" else None


def _has_named_keys(contents: MXNetContents) -> bool:
    return bool(contents.states and any(isinstance(key, str) for key in contents.states.trees))


def _keys(contents: MXNetContents, api: str, keys: str, devices: float, release: Version) -> Mapping[Key, str]:
    parameters = contents.parameters
    if devices not in range(1, MOST_DEVICES + 1):
        raise OptionError(f"'devices' must be a whole number from 1 to {MOST_DEVICES}; it was {devices:g}.")
    if api == "trainer":
        if keys == "name":
            raise OptionError("a Trainer keys its states by index, even on a KVStore. Leave out 'keys'.")
        order = sorted(parameters.names) if release >= (1, 6) else parameters.collected
        return {index: name for index, name in enumerate(order) if parameters.rows[name].role == "weight"}
    if release >= (2,):
        raise OptionError("MXNet 2.0 has no Module. Choose api='trainer', or a version of 1.x.")
    if keys == "name":
        return {name: name for name in parameters.trainable}
    if contents.symbol is None:
        raise FixRefusedError(
            "Module numbers its states in the graph's order, and there is no graph beside the weights."
        )
    return dict(Numbering.of("module", parameters.trainable, int(devices)).names.items())


def propose(contents: MXNetContents, question: Question, api: str | None = None) -> tuple[Fix, ...]:
    if contents.params is None or not contents.params.named:
        return ()
    states, target = contents.states, question.target
    api = api or ("module" if uses_module(target) else "trainer" if uses_gluon(target) else _api_of_states(contents))
    options: dict[str, Any] = {"api": api, "optimizer": None}
    if states and states.optimizer and states.optimizer.name in SLOTS:
        found = states.optimizer.attributes
        options |= {name: found[name] for name in ("centered", "multi_precision") if found.get(name) is True}
        options |= {"optimizer": states.optimizer.name}
        options |= {"momentum": found["momentum"]} if isinstance(found.get("momentum"), float) else {}
    if api == "module" and _has_named_keys(contents):
        options["keys"] = "name"
    if target:
        options["version"] = format_version((*target.version, 0)[:2])
    note = f"This replaces {contents.states_name}." if contents.states_name else "Choose the optimizer you train with."
    return (create_state_fix.propose("", note, "lossy" if contents.states_name else None, **options),)


@check(
    "parameter-as-weight",
    _STYPE_CAUSE,
    Symptom(
        r"'Parameter' object has no attribute '(?:stype|context)'",
        "AttributeError: 'Parameter' object has no attribute 'stype'",
    ),
    snippet=_STYPE_SNIPPET,
    after=("impossible-target",),
)
def _detect_stype(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if question.reported:
        message = f"The fault is in the calling code, not in {contents.name}. {_STYPE_CAUSE}"
        fixes = propose(contents, question, "trainer")
        yield Finding("parameter-as-weight", "warning", message, (), fixes, _STYPE_SNIPPET)


@check(
    "absent-states",
    "Module saves a .states file only with save_optimizer_states=True, and Gluon only in trainer.save_states.",
    Symptom(
        r"No such file or directory: u?'[^']*\.states'",
        "FileNotFoundError: [Errno 2] No such file or directory: 'model-0003.states'",
    ),
)
def _detect_absent(contents: MXNetContents, question: Question) -> Iterator[Finding]:
    if question.reported and contents.states_name is None:
        message = f"{contents.name} has no .states file beside it, so there is no optimizer state to resume from."
        yield Finding("absent-states", "warning", message, (contents.name,), propose(contents, question))
