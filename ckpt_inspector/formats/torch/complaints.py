"""Reads the model out of what load_state_dict says."""

import re

from ...core.complaints import Complaint, Misfit, shape_in
from ...core.rules import Symptom, error_reader

_KEYS = r"{} key\(s\) in state_dict: ((?:\"[^\"]*\"(?:, ?)?)*)(\"|\.\.\.|\u2026)?"
_RUNNING_STATS = re.compile(r'Unexpected running stats buffer\(s\) "([^"]*)"(?: and "([^"]*)")?')
_SHAPE = r"(?:torch\.Size\(\[|\()([\d, ]*)\]?\)"
_SIZE_MISMATCH = re.compile(
    rf"size mismatch for (\S+): copying a param (?:with shape|of) {_SHAPE} from checkpoint, (?:where )?the shape "
    rf"(?:in current model )?is {_SHAPE}"
)


@error_reader(
    Symptom(
        r"(?:Missing|Unexpected) key\(s\) in state_dict|size mismatch for \S+: copying a param",
        'Error(s) in loading state_dict for Net: Missing key(s) in state_dict: "fc.weight".',
    ),
    Symptom(
        r"Unexpected running stats buffer\(s\)",
        'Unexpected running stats buffer(s) "norm.running_mean" and "norm.running_var" for InstanceNorm2d',
    ),
)
def load_state_dict(error: str) -> Complaint:
    lists = [re.findall(_KEYS.format(kind), error) for kind in ("Missing", "Unexpected")]
    missing, unexpected = (
        tuple(dict.fromkeys(key for keys, _ in found for key in re.findall(r'"([^"]*)"', keys))) for found in lists
    )
    misfits = (Misfit(key, shape_in(wanted), shape_in(stored)) for key, stored, wanted in _SIZE_MISMATCH.findall(error))
    unexpected += tuple(filter(None, (key for keys in _RUNNING_STATS.findall(error) for key in keys)))
    is_whole = all(keys.endswith('"') and not cut for found in lists for keys, cut in found)
    return Complaint(missing, unexpected, tuple(dict.fromkeys(misfits)), is_whole, "torch")


READERS = (load_state_dict,)
