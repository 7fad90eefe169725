"""What a scan says about each checkpoint."""

from dataclasses import dataclass, fields
from typing import Any, Literal

Status = Literal["mended", "copied", "skipped", "failed"]


@dataclass(frozen=True)
class Facts:
    """The source as it is. What could not be found out is None."""

    path: str
    format: str | None = None
    tensors: int | None = None
    parameters: int | None = None
    bytes: int | None = None
    files: tuple[str, ...] = ()
    target: str | None = None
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

    @classmethod
    def unreadable(cls, path: str, error: str, format: str | None = None, code: str = "unreadable") -> "Row":
        return cls(path, format, errors=1, codes=(code,), error=error)

    @classmethod
    def crashed(cls, path: str, format: str | None = None) -> "Row":
        cause = "the process that worked on it died, also when it was tried alone. It may have run out of memory."
        return cls.unreadable(path, f"{path}: {cause} Try `ckpt-inspector check` on it.", format, "crashed")

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Row":
        lists: dict[str, Any] = {name: tuple(value) for name, value in values.items() if isinstance(value, list)}
        return cls(**values | lists)

    @property
    def has_errors(self) -> bool:
        """After mending, if there was any."""
        return bool(self.error or (self.errors if self.errors_left is None else self.errors_left))


@dataclass(frozen=True)
class Table:
    rows: list[Row]
    is_mending: bool

    @property
    def columns(self) -> list[str]:
        return [field.name for field in fields(Row if self.is_mending else Facts)]

    def records(self) -> list[dict[str, Any]]:
        columns = self.columns
        return [{column: getattr(row, column) for column in columns} for row in self.rows]
