"""Reading on past a member that cannot be read."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from .errors import UnreadableError

Member = TypeVar("Member")
Result = TypeVar("Result")


class Attempts:
    """Calls readers, and keeps their errors for `Contents.damage`."""

    def __init__(self) -> None:
        self.damage: list[UnreadableError] = []

    def __call__(self, read: Callable[[Member], Result], member: Member | None) -> Result | None:
        """None if the member is absent or unreadable."""
        try:
            return None if member is None else read(member)
        except UnreadableError as error:
            self.damage.append(error)
            return None

    def each(self, read: Callable[[Member], Result], members: Iterable[Member]) -> list[Result]:
        """The results of those that can be read."""
        return [result for member in members if (result := self(read, member)) is not None]

    def require(self, anything: object) -> None:
        """With nothing to show, the first error is the answer."""
        if not anything:
            raise self.damage[0]
