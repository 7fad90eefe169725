"""Reads the model out of what load_state_dict says."""

import re

from ...core.complaints import Complaint, Misfit
from ...core.rules import Symptom, error_reader

_KEYS = r"{} key\(s\) in state_dict: ((?:\"[^\"]*\"(?:, ?)?)*)(\.(?!\.))?"
_SHAPE = r"(?:torch\.Size\(\[|\()([\d, ]*)\]?\)"
_SIZE_MISMATCH = re.compile(
    rf"size mismatch for (\S+): copying a param (?:with shape|of) {_SHAPE} from checkpoint, (?:where )?the shape "
    rf"(?:in current model )?is {_SHAPE}"
)


def _shape(sizes: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d{1,18}", sizes)))


@error_reader(
    Symptom(
        r"(?:Missing|Unexpected) key\(s\) in state_dict|size mismatch for \S+: copying a param",
        'Error(s) in loading state_dict for Net: Missing key(s) in state_dict: "fc.weight".',
    )
)
def load_state_dict(error: str) -> Complaint:
    lists = [re.findall(_KEYS.format(kind), error) for kind in ("Missing", "Unexpected")]
    missing, unexpected = (
        tuple(dict.fromkeys(key for keys, _ in found for key in re.findall(r'"([^"]*)"', keys))) for found in lists
    )
    misfits = (Misfit(key, _shape(wanted), _shape(stored)) for key, stored, wanted in _SIZE_MISMATCH.findall(error))
    is_whole = all(full_stop for found in lists for _, full_stop in found)
    return Complaint(missing, unexpected, tuple(dict.fromkeys(misfits)), is_whole, "torch")


READERS = (load_state_dict,)
