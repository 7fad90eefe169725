"""The text file `checkpoint`, which names the prefixes of a training run."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from ....core.contents import Output
from ....core.source import Source
from ....wire.documents import decode, read_whole
from ....wire.protobuf import Message, copied, first_text_field, to_text
from ..schema import PROTO

STATE_NAME = "checkpoint"
STEP = re.compile(r"-(\d{1,18})$")

_FIELDS = (
    *("model_checkpoint_path", "all_model_checkpoint_paths"),
    *("all_model_checkpoint_timestamps", "last_preserved_timestamp"),
)


@dataclass(frozen=True, eq=False)
class StateFile:
    """`present` are the prefixes in its folder. `leads_there` is whether its current path reaches one of them."""

    name: str
    message: Message
    is_valid: bool = True  # TensorFlow ignores one with a field that it does not know
    present: tuple[str, ...] = ()
    leads_there: bool = False

    @property
    def current(self) -> str:
        return str(self.message.model_checkpoint_path)

    @property
    def paths(self) -> list[str]:
        """Oldest first, and the current one last."""
        return [*(str(path) for path in self.message.all_model_checkpoint_paths if path != self.current), self.current]

    @cached_property
    def positions(self) -> dict[str, int]:
        """Where in `paths` each prefix is first listed."""
        return {base_name(path): position for position, path in reversed(list(enumerate(self.paths)))}

    @cached_property
    def runs(self) -> set[str]:
        return set(map(series, self.positions))

    def naming_only(self, prefix: str) -> "StateFile":
        old, message = self.message, copied(self.message)
        times = zip(old.all_model_checkpoint_paths, old.all_model_checkpoint_timestamps, strict=False)
        message.model_checkpoint_path = prefix
        message.all_model_checkpoint_paths[:] = [prefix]
        message.all_model_checkpoint_timestamps[:] = [t for path, t in times if base_name(str(path)) == prefix][-1:]
        return replace(self, message=message, is_valid=True, present=(prefix,), leads_there=True)

    def output(self) -> Output:
        return Output.of_bytes(self.name, to_text(self.message).encode())


def series(prefix: str) -> str:
    return STEP.sub("", prefix)


def base_name(path: str) -> str:
    """Only this much of a stored path is ever used, so none leads outside the folder."""
    return re.split(r"[/\\]", without_shards(path))[-1]


def without_shards(path: str) -> str:
    """A sharded V1 checkpoint is listed by a pattern."""
    return re.sub(r"-\?{5}-of-\d{5}$", "", path)


def is_state_file(head: bytes) -> bool:
    return first_text_field(decode(head)) in _FIELDS


def read_state(name: str, source: Source) -> StateFile:
    return _parsed(name, decode(read_whole(source)), source.name)


@lru_cache(maxsize=4)
def _parsed(name: str, text: str, file: str) -> StateFile:
    """Kept, since each of a run's checkpoints reads the same list of them all."""
    return StateFile(name, *PROTO.parse_text("CheckpointState", text, file))
