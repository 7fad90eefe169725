"""An exception as the text that a user would paste."""

from types import WrapperDescriptorType

from ..core.peeking import is_a, stored
from ..storage.credentials import without_credentials

_LONGEST_CHAIN = 20
_PLAIN = (str, bytes, int, float, type(None))


def chain(error: BaseException) -> list[BaseException]:
    """The exception, and then those that led to it or that it groups."""
    found = [error]
    for each in found:
        cause, context = (BaseException.__dict__[link].__get__(each) for link in ("__cause__", "__context__"))
        members = each.exceptions if is_a(each, BaseExceptionGroup) else ()
        for earlier in (context if cause is None else cause, *members):
            if earlier is not None and len(found) < _LONGEST_CHAIN and not any(earlier is seen for seen in found):
                found.append(earlier)
    return found


def error_text(error: str | BaseException) -> str:
    """With its chain, the first cause first. Credentials in URLs are left out."""
    if isinstance(error, str):
        return without_credentials(error)
    return without_credentials("\n".join(f"{type(each).__name__}: {_message(each)}" for each in reversed(chain(error))))


def _message(error: BaseException) -> str:
    """`str` is left to the built-in classes, since another's `__str__`, or an argument's `__repr__`, is user code."""
    arguments = BaseException.__dict__["args"].__get__(error)
    if type(stored(error, "__str__")) is WrapperDescriptorType and all(type(each) in _PLAIN for each in arguments):
        return str(error)
    parts = (*arguments, *(stored(error, name) for name in ("message", "_message", "msg")))
    return " ".join(dict.fromkeys(part for part in parts if type(part) is str))
