"""PyTorch. The one release at hand stands for 2.6 with weights_only=True, and for 2.5 with weights_only=False."""

import json

from tests.support import run_in

FRAMEWORKS = ("torch",)

_ASK = """
import json, os, sys, torch

def load(path, weights_only):
    if not path.endswith(".json"):
        return torch.load(path, weights_only=weights_only)
    with open(path) as index:
        homes = json.load(index)["weight_map"]
    shards = {name: load(os.path.join(os.path.dirname(path), name), weights_only) for name in set(homes.values())}
    return [shards[home][name] for name, home in homes.items()]

def outcome(path, weights_only):
    try:
        load(path, weights_only)
    except Exception as error:
        return repr(error)
    return ""

with open(sys.argv[1]) as jobs:
    print(json.dumps([job and outcome(*job) for job in json.load(jobs)]))
"""
_WEIGHTS_ONLY = {"torch-2.5": False, "torch-2.6": True}


def outcomes(questions, scratch):
    jobs = [
        (str(q.checkpoint.files[0]), _WEIGHTS_ONLY[q.target])
        if q.checkpoint.format == "torch" and q.target in _WEIGHTS_ONLY
        else None
        for q in questions
    ]
    (scratch / "jobs.json").write_text(json.dumps(jobs), encoding="utf-8")
    return json.loads(run_in("modern", "-W", "ignore", "-c", _ASK, scratch / "jobs.json").splitlines()[-1])
