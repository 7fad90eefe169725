"""Every error that a file or an option can cause."""


class CheckpointError(Exception):
    """Base of all our errors. The message names the file, the cause and the next step."""


class UnreadableError(CheckpointError):
    """A file is missing or cannot be read. Where its bytes are the cause, it is one of the two kinds below."""

    def __init__(self, file: str, cause: str) -> None:
        super().__init__(file, cause)
        self.file = file
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.file}: {self.cause}"


class DamagedError(UnreadableError):
    """The bytes contradict the format, so no reader takes them."""


class UnsupportedError(UnreadableError):
    """The file may well be sound: the shortcoming is ours."""

    @classmethod
    def variant(cls, file: str, what: str) -> "UnsupportedError":
        """`what` names it, as in "GGUF version 4"."""
        return cls(
            file,
            f"ckpt_inspector does not read {what}. That is no sign of damage: keep the file, and open it with the "
            "program that wrote it.",
        )


class TruncatedError(DamagedError):
    """A file ends before data that it declares."""

    @classmethod
    def at(cls, file: str, size: int, needed: int) -> "TruncatedError":
        return cls(
            file,
            f"the file is cut short: it ends at byte {size:,}, and at least {needed - size:,} more are missing. "
            "Copy or download it again.",
        )


class LimitError(UnsupportedError):
    """A file asks for more than a limit allows."""


class SourceChangedError(CheckpointError):
    """A file was changed or removed after it was opened."""


class TransferError(CheckpointError):
    """A request to a server failed, also when it was repeated."""


class SeveralCheckpointsError(CheckpointError):
    """A folder holds more than one checkpoint; `choices` are paths that open one each."""

    def __init__(self, message: str, choices: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.choices = choices


class OptionError(CheckpointError):
    """A fix, option, target or tensor name is unknown or has a wrong value."""


class FixRefusedError(CheckpointError):
    """A fix cannot do on this checkpoint what it promises."""


class ExportError(CheckpointError):
    """An export could not be written. Nothing was left behind."""


class DisagreementError(ExportError):
    """An export gave other outputs than the original, by `numeric_error` of their largest value."""

    numeric_error = float("inf")


class CheckpointWarning(UserWarning):
    """Something to know that stops nothing, such as an error that `repair` left, or a file downloaded whole."""
