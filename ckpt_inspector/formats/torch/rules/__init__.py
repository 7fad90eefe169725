"""PyTorch's own checks and fixes."""

from ....core.discovery import rules_in
from ....wire import shard_index

_OWN_CHECKS, REMEDIES = rules_in(__name__)
CHECKS = (*_OWN_CHECKS, *shard_index.CHECKS)
