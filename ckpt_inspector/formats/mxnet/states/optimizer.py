"""A pickled optimizer: its class and attributes, as inert records."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from ....core.errors import UnreadableError
from ....core.losses import Part
from ....core.target import Version
from ....wire.npy import Npy
from ....wire.pickle.arrays import read_array
from ....wire.pickle.records import Call, Dict, Global, text_of

_MARKS = {"use_fused_step": (2, 0), "allow_np_array": (1, 6), "_all_index_update_counts": (1, 5)}
_BOOKKEEPING = ("num_update", "begin_num_update", "allow_np_array", "aggregate_num", "use_fused_step")


def class_of(value: object) -> Global | None:
    match value:
        case Call(target=Global("copy_reg" | "copyreg", "_reconstructor"), args=(Global() as made, *_)):
            return made
        case Call(target=Global() as made):
            return made
    return None


def attributes_of(value: object) -> dict[str, object]:
    return value.state.by_text() if isinstance(value, Call) and isinstance(value.state, Dict) else {}


def key_of(value: object) -> int | str | None:
    return value if type(value) is int and value.bit_length() < 64 else text_of(value)


@dataclass(frozen=True, eq=False)
class Optimizer:
    record: Call
    kind: Global

    @cached_property
    def attributes(self) -> Mapping[str, object]:
        return attributes_of(self.record)

    @property
    def name(self) -> str:
        """As `mx.optimizer.create` takes it."""
        return self.kind.name.lower()

    @property
    def version(self) -> Version:
        """The earliest release that could have written it, of those that differ in their states."""
        return next((release for mark, release in _MARKS.items() if mark in self.attributes), (1, 0))

    @property
    def steps(self) -> int | None:
        return steps if isinstance(steps := _scalar(self.attributes.get("num_update")), int) else None

    @property
    def is_modules(self) -> bool:
        """Whether a Module made it. A Trainer tells its optimizer no names."""
        return bool(self._entries("idx2name"))

    @cached_property
    def names(self) -> dict[int, str]:
        """Each index's parameter: Module notes them in `idx2name`, and an early Trainer pickled its parameters."""
        named = [(key, attributes_of(value).get("name")) for key, value in self._entries("param_dict")]
        pairs = [*named, *self._entries("idx2name")]
        return {index: text for key, name in pairs if isinstance(index := key_of(key), int) and (text := text_of(name))}

    @property
    def learning_rate(self) -> object:
        """The one in force. MXNet's own schedules keep it in `base_lr` once warm; of any other it is not known."""
        if not (schedule := class_of(scheduler := self.attributes.get("lr_scheduler"))):
            return _scalars(self.record).get("lr")
        settings = _scalars(scheduler)
        warmup = settings.get("warmup_steps", 0)
        is_warm = isinstance(warmup, int) and (self.steps or 0) >= warmup
        return settings.get("base_lr") if is_warm and schedule.module == "mxnet.lr_scheduler" else None

    def facts(self) -> dict[str, str]:
        facts = {"Optimizer": self.kind.name, "Optimizer settings": _settings(self.record)}
        if schedule := class_of(scheduler := self.attributes.get("lr_scheduler")):
            facts["Schedule"] = f"{schedule.name}({_settings(scheduler)})"
        return facts

    def parts(self) -> Iterator[Part]:
        """The optimizer and its schedule, each with its plain settings."""
        for name, record in ("optimizer", self.record), ("lr_scheduler", self.attributes.get("lr_scheduler")):
            if kind := class_of(record):
                yield Part("object", name, kind.name)
                settings = _scalars(record) | _tables(record)
                yield from (Part("metadata", f"{name}.{key}", value) for key, value in settings.items())
        if self.steps is not None:
            yield Part("metadata", "optimizer.num_update", self.steps)

    def with_attributes(self, changes: Mapping[str, object], without: tuple[str, ...] = ()) -> "Optimizer":
        if not isinstance(self.record.state, Dict):
            return self
        left = dict(changes)
        kept = [(key, left.pop(text_of(key) or "", value)) for key, value in self.record.state.entries]
        entries = [(key, value) for key, value in [*kept, *left.items()] if text_of(key) not in without]
        return replace(self, record=replace(self.record, state=Dict(entries)))

    def without_parameters(self) -> "Optimizer":
        """With names in place of an early Trainer's pickled parameters, which are a second copy of the weights."""
        if not self._entries("param_dict"):
            return self
        return self.with_attributes({"param_dict": Dict(), "idx2name": Dict([*self.names.items()])})

    def rekeyed(self, move: Callable[[int | str], int | str | None]) -> "Optimizer":
        """With every index and parameter name as `move` says; None removes one."""
        plain = self.without_parameters()
        done: dict[int, Dict] = {}  # the current update counts are also those of one device, and must stay so

        def moved(value: object) -> object:
            key = key_of(value)
            return value if key is None or (new := move(key)) == key else new

        def table(old: object, value: Callable[[object], object] = lambda value: value) -> object:
            if isinstance(old, Dict) and id(old) not in done:
                done[id(old)] = Dict([(new, value(v)) for k, v in old.entries if (new := moved(k)) is not None])
            return done.get(id(old), old)

        changes: dict[str, object] = {}
        for name, value in plain.attributes.items():
            match name, value:
                case "lr_mult" | "wd_mult" | "_index_update_count", _:
                    changes[name] = table(value)
                case "idx2name", _:
                    changes[name] = table(value, moved)
                case "_all_index_update_counts", Dict(by_device):
                    changes[name] = Dict([(device, table(counts)) for device, counts in by_device])
                case "sym_info", (settings, list(arguments)):
                    changes[name] = (table(settings), [new for new in map(moved, arguments) if new is not None])
        return plain.with_attributes(changes)

    def _entries(self, attribute: str) -> list[tuple[object, object]]:
        value = self.attributes.get(attribute)
        return value.entries if isinstance(value, Dict) else []


def _settings(value: object) -> str:
    return ", ".join(f"{name}={item}" for name, item in _scalars(value).items())


def _scalars(value: object) -> dict[str, object]:
    scalars = {name: _scalar(item) for name, item in attributes_of(value).items() if name not in _BOOKKEEPING}
    return {name: item for name, item in scalars.items() if item is not None}


def _tables(value: object) -> dict[str, object]:
    """The lists and dictionaries of plain values, such as a schedule's steps and each parameter's lr_mult."""
    tables: dict[str, object] = {}
    for name, item in attributes_of(value).items():
        if isinstance(item, list | tuple) and None not in (items := list(map(_scalar, item))):
            tables[name] = items
        elif (
            isinstance(item, Dict) and None not in (table := {key_of(k): _scalar(v) for k, v in item.entries}).values()
        ):
            tables[name] = table
    return tables


def _scalar(value: object) -> object:
    if isinstance(value, bool | float):
        return value
    try:
        array = read_array(value, "")
    except UnreadableError:
        return None
    if isinstance(array, Npy) and array.shape == () and array.dtype.kind in "biuf":
        return array.body.elements(array.dtype).item()
    return key_of(value)
