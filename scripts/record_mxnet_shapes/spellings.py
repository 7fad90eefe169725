"""The names to try, taken from the table so that no new operator or alias goes unrecorded."""

from ckpt_inspector.formats.mxnet import releases
from ckpt_inspector.formats.mxnet.operators import all_operators


def sharing_a_rule_with(*ops: str) -> list[str]:
    """Every spelling of every operator with the rule of one of these, unless it was gone by 1.9."""
    rules = {all_operators()[op].rule for op in ops}
    names = (name for name, other in all_operators().items() if other.rule in rules)
    return sorted(name for name in names if max(releases.releases_with(name)) >= (1, 9))


def is_numpy(op: str) -> bool:
    return op.startswith("_np")
