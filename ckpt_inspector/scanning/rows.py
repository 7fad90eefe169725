"""What a scan says about each checkpoint."""

from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from ..core.errors import DamagedError, LimitError, UnsupportedError
from ..core.text import natural
from ..diagnosis.verdicts import Word
from ..storage.place import Place

Status = Literal["mended", "converted", "copied", "skipped", "failed"]


@dataclass(frozen=True)
class Facts:
    """The source as it is. What could not be found out is None.

    The verdicts are those of the result, if one was written. `verdict` is for the scan's target, and else for any.
    """

    path: str
    format: str | None = None
    tensors: int | None = None
    parameters: int | None = None
    bytes: int | None = None
    files: tuple[str, ...] = ()
    target: str | None = None
    verdict: Word | None = None
    reason: str | None = None
    loads: tuple[str, ...] = ()
    fails: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    errors: int = 0
    warnings: int = 0
    codes: tuple[str, ...] = ()
    message: str | None = None
    error: str | None = None


@dataclass(frozen=True)
class Row(Facts):
    """With what mending made of it."""

    status: Status = "failed"
    output: str | None = None
    fixes: tuple[str, ...] = ()
    errors_left: int | None = None
    codes_left: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    resumed: bool = False
    numeric_error: float | None = None
    unverified: bool = False

    @classmethod
    def unopened(cls, place: Place, error: Exception, path: str = "", format: str | None = None) -> "Row":
        """Only damage says that it fails. Anything else has kept us from looking."""
        path, message = path or str(place), place.describe(error)
        row = cls(path, format, verdict="unchecked", reason=message, errors=1, codes=("unreadable",), error=message)
        if isinstance(error, LimitError):  # an error, as the finding is, so that a hostile file passes no gate
            return replace(row, codes=("unread-file",))
        if isinstance(error, UnsupportedError):
            return replace(row, errors=0, warnings=1, codes=("unread-file",), status="skipped")
        return replace(row, verdict="fails") if isinstance(error, DamagedError) else row

    @classmethod
    def crashed(cls, path: str, format: str | None = None) -> "Row":
        cause = "the process that worked on it died, also when it was tried alone. It may have run out of memory."
        message = f"{path}: {cause} Try `ckpt-inspector check` on it."
        return cls(path, format, verdict="unchecked", reason=message, errors=1, codes=("crashed",), error=message)

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Row":
        lists: dict[str, Any] = {name: tuple(value) for name, value in values.items() if isinstance(value, list)}
        return cls(**values | lists)

    @property
    def has_errors(self) -> bool:
        """After mending, if there was any."""
        has_failed = self.error and self.status == "failed"
        return bool(has_failed or (self.errors if self.errors_left is None else self.errors_left))

    @property
    def order(self) -> tuple[str, str]:
        """By path, with step 80 before step 100."""
        return natural(self.path), self.path


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    is_mending: bool
    is_converting: bool = False  # or verifying

    @property
    def columns(self) -> list[str]:
        names = [field.name for field in fields(Row if self.is_mending else Facts)]
        return [name for name in names if self.is_converting or name not in ("numeric_error", "unverified")]

    def records(self) -> list[dict[str, Any]]:
        columns = self.columns
        return [{column: getattr(row, column) for column in columns} for row in self.rows]
