"""The work on one checkpoint, as a value that can be put aside and taken up again."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..checkpoint import Checkpoint, state_of
from ..core.shapes import InputShapes
from ..core.target import Target
from ..core.text import counted
from ..views.titles import title_of
from .selection import Pick


@dataclass(frozen=True, eq=False)
class Session:
    """`entered` includes the inputs that a fix has removed, since undo brings them back.

    `given` is the object that was opened, where no path opens it again.
    """

    checkpoint: Checkpoint | None = None
    past: tuple[Checkpoint, ...] = ()
    future: tuple[Checkpoint, ...] = ()
    target: Target | None = None
    error: str = ""
    entered: InputShapes = field(default_factory=dict)
    pick: Pick = ()
    given: object = None
    like: Checkpoint | None = None

    @property
    def inputs(self) -> InputShapes:
        graph = self.checkpoint.graph if self.entered and self.checkpoint else None
        return {name: self.entered[name] for name in (graph.inputs if graph else ()) if name in self.entered}

    @property
    def has_edits(self) -> bool:
        return bool(self.past or self.future or (self.checkpoint and self.checkpoint.history))

    @property
    def label(self) -> str:
        """Such as "model-symbol.json, 2 fixes"."""
        assert self.checkpoint, "a session with nothing open is never put aside"
        title, fixes = title_of(state_of(self.checkpoint)), len(self.checkpoint.history)
        return f"{title}, {counted(fixes, 'fix', 'fixes')}" if fixes else title

    def edited(self, checkpoint: Checkpoint) -> "Session":
        return replace(self, checkpoint=checkpoint, past=(*self.past, *self._now), future=())

    def undone(self) -> "Session":
        return replace(self, checkpoint=self.past[-1], past=self.past[:-1], future=(*self.future, *self._now))

    def redone(self) -> "Session":
        return replace(self, checkpoint=self.future[-1], past=(*self.past, *self._now), future=self.future[:-1])

    def followed_by(self, checkpoint: Checkpoint) -> "Session":
        """A new session. It keeps a target that reads the checkpoint, and a pasted error only for the same files."""
        frameworks = [framework.name for framework in state_of(checkpoint).frameworks]
        target = self.target if self.target and self.target.framework in frameworks else None
        is_same = self.checkpoint is not None and self.checkpoint.path == checkpoint.path
        return Session(checkpoint, target=target, error=self.error if is_same else "")

    def has_more_than(self, other: "Session") -> bool:
        """Whether anything that the user did here is not to be found in `other`."""
        settings = self.target not in (None, other.target) or self.error not in ("", other.error)
        return self.has_edits or bool(self.entered) or settings

    @property
    def _now(self) -> tuple[Checkpoint, ...]:
        return (self.checkpoint,) if self.checkpoint else ()


def put_aside(left: Session, earlier: Sequence[Session]) -> tuple[Session, ...]:
    """The latest first. An older one is kept only for the work in it, since it may hold an unpacked archive."""
    if left.checkpoint is None:
        return tuple(earlier)
    return (left, *(session for session in earlier if session.has_more_than(left)))


def most_missed(earlier: Sequence[Session], now: Session) -> Session | None:
    """The one to offer a way back to: fixes count most, and with nothing open any will do."""
    with_edits = (session for session in earlier if session.has_edits)
    others = (session for session in earlier if session.has_more_than(now) or now.checkpoint is None)
    return next(with_edits, None) or next(others, None)
