"""What the records of dictionaries, modules and other objects hold, told without their classes."""

from ...wire.pickle.arrays import scalar_of
from ...wire.pickle.records import Call, Dict, Global, Persistent, Set, text_of
from .records import ORDERED_DICT, core_of, function_of

Entries = list[tuple[object, object]]

_QUANTISED = ("torch.ao.nn.", "torch.nn.quantized.", "torch.nn.intrinsic.")
_CONVOLUTION_STATE = {10: "weight", 11: "bias", 12: "scale", 13: "zero_point"}


def key_text(key: object, position: int = 0) -> str:
    """A key that has no spelling, such as a tensor, goes by its position."""
    if (text := text_of(key)) is not None:
        return text
    if isinstance(key, tuple) and all(isinstance(item, str | int | float | None) for item in key):
        return str(key)
    plain = key if isinstance(key, int | float) else scalar_of(key)
    return "None" if key is None else str(position if plain is None else plain)


def class_of(call: Call) -> str:
    match call.target, call.args:
        case Persistent((_, Global() as named, *_)), _:  # the format before 1.6 adds a module's source
            return str(named)
        case Global(name="_reconstructor" | "__newobj__"), (Global() as named, *_):
            return str(named)
        case Global(name="_rebuild_from_type_v2"), (_, Global() as named, *_):
            return str(named)
    return str(call.target) if isinstance(call.target, Global) else "an unnamed class"


def entries(value: object) -> Entries | None:
    """The keys and values of a dictionary or sequence, or None for anything else."""
    match value:
        case Dict():
            return value.entries
        case list() | tuple():
            return list(enumerate(value))
        case Call(target=Global(name="OrderedDict"), args=(list(pairs),)):  # as Python 2 pickles it
            return [(pair[0], pair[1]) for pair in pairs if isinstance(pair, list | tuple) and len(pair) == 2]
        case Call() if value.entries or value.target == ORDERED_DICT:
            return value.entries
    return None


def by_text(value: object) -> dict[str, object]:
    return {text: item for key, item in entries(value) or () if (text := text_of(key)) is not None}


def attributes(value: object) -> dict[str, object]:
    match value:
        case Call(target=Global(module="torch.fx.graph_module"), args=args):
            return next((arg.by_text() for arg in args if isinstance(arg, Dict)), {})
        case Call(target=Global(name="OptimizedModule"), args=(Call() as inner, *_), state=None):
            return {"_parameters": Dict(), "_modules": Dict([("_orig_mod", inner)])}
        case Call(state=Dict() as state) | Call(state=(Dict() as state, None)):
            return state.by_text()
        case Call(state=(Dict() | None as state, Dict() as slots)):
            return by_text(state) | slots.by_text()
        case Call(state=tuple(state)) if len(state) == 15 and class_of(value).startswith(_QUANTISED):
            own = {name: state[position] for position, name in _CONVOLUTION_STATE.items()}
            return {"_parameters": Dict(list(own.items())), "_modules": Dict()}
    return {}


def is_script(value: object) -> bool:
    return isinstance(value, Call) and isinstance(value.state, Dict) and class_of(value).startswith("__torch__.")


def is_module(value: object) -> bool:
    return is_script(value) or {"_parameters", "_modules"} <= attributes(value).keys()


def inside(value: object) -> object:
    """The dictionary or sequence that stands for an object: its entries, attributes, or whatever it was made from."""
    if isinstance(value, Set):
        return value.items
    if not isinstance(value, Call):
        return value
    match class_of(value), value.args, value.state:
        case name, (Dict() | list() as wrapped, *_), _ if name.startswith("torch.jit._pickle."):
            return wrapped
        case "torch.ScriptObject", _, (tuple() | list() as state, _):
            return state
    if function_of(core_of(value)) == "_rebuild_wrapper_subclass":  # its tensors are its attributes
        wrapper = value if "from_type" in function_of(value) else value.args[0]
        return Dict(entries(wrapper.args[-1]) or []) if isinstance(wrapper, Call) else ()
    fields, held = attributes(value), entries(value) or []
    named = [*held, *((name, item) for name, item in fields.items() if name not in by_text(value))]
    state = () if fields or value.state is None else value.state if isinstance(value.state, tuple) else (value.state,)
    keywords = value.kwargs.entries if value.kwargs else []
    rest = (*(arg for arg in value.args if not isinstance(arg, Global)), *state, *value.items)
    return Dict([*named, *keywords, *enumerate(rest)]) if named or keywords else rest


class Module:
    """`own` are the entries that its state dict is sure to have, and `others` its remaining attributes."""

    def __init__(self, record: Call) -> None:
        fields = attributes(record)
        self.transient = set[str]()  # names that its state dict is sure to lack
        if is_script(record):
            self.modules = {name: item for name, item in fields.items() if is_script(item)}
            self.own = {name: item for name, item in fields.items() if function_of(item).startswith("_rebuild")}
        else:
            self.modules = {name: item for name, item in by_text(fields.pop("_modules")).items() if item is not None}
            held = by_text(fields.pop("_parameters")) | by_text(fields.pop("_buffers", None))
            self.own = {name: item for name, item in held.items() if item is not None}
            match fields.pop("_non_persistent_buffers_set", None):
                case Set(names) | Call(args=(list(names),)):
                    self.transient = set(map(key_text, names))
            # Weight norm, spectral norm and pruning keep the weight that they last computed.
            self.transient |= {name for name in fields if {f"{name}_v", f"{name}_orig"} & self.own.keys()}
        # A quantised layer writes these attributes into its state dict itself, and reads them by its version.
        is_quantised = class_of(record).startswith(_QUANTISED) and ".quantized." in class_of(record)
        self.version = 3 if is_quantised and "Linear" in class_of(record) else None
        if is_quantised:
            is_packed = class_of(record).endswith("PackedParams")
            written = ("dtype",) if is_packed else ("scale", "zero_point")
            self.own |= {name: fields[name] for name in written if name in fields}
            if self.own.keys() >= {"weight", "scale"}:  # a convolution has an entry even for a bias that is None
                self.own.setdefault("bias", None)
        self.others = {name: item for name, item in fields.items() if name not in self.own and name not in self.modules}
