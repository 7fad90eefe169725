"""The names to try, taken from the table so that no new operator or alias goes unrecorded."""

from ckpt_inspector.formats.mxnet import releases
from ckpt_inspector.formats.mxnet.operators import OPERATORS


def sharing_a_rule_with(op: str) -> list[str]:
    """Every spelling of every operator with this one's rule, unless it was gone by 1.9."""
    names = (name for name, other in OPERATORS.items() if other.rule is OPERATORS[op].rule)
    return sorted(name for name in names if max(releases.releases_with(name)) >= (1, 9))


def is_numpy(op: str) -> bool:
    return op.startswith("_np")
