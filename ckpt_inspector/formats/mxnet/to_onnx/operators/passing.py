"""Operators that hand their input on at inference."""

from .....translation.builder import Value
from ..translation import Refusal, Translation, translates


@translates("_copy", "BlockGrad")
def _identity(t: Translation) -> Value:
    return t.inputs[0]


@translates("Dropout", ignores=("p", "axes"), limits="`mode=always` is random at inference too.")
def _dropout(t: Translation) -> Value:
    if t.settings.text("mode") == "always" and t.settings.number("p") > 0:
        raise Refusal("with mode=always is random at inference too")
    return t.inputs[0]
