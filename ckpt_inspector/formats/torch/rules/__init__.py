"""PyTorch's own checks and fixes."""

from ....core.discovery import rules_in
from ....wire import shard_rules

_OWN_CHECKS, _OWN_REMEDIES = rules_in(__name__)
CHECKS = (*_OWN_CHECKS, *shard_rules.CHECKS)
REMEDIES = (*_OWN_REMEDIES, shard_rules.rebuild_index_fix)
