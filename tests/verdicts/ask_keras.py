"""Keras 2.15 and 3 load a whole model. tests/keras/test_retargeting.py also compares the numbers."""

import json

from tests.support import run_in

FRAMEWORKS = {"keras"}
ENVIRONMENTS = {"keras-2": "keras2", "keras-3": "tf2"}

SCRIPT = """
import json, keras

def outcome(path):
    try:
        keras.models.load_model(path)
        return ""
    except Exception as error:
        return repr(error)

print(json.dumps([outcome(path) for path in PATHS]))
"""


def outcomes(questions, scratch):
    said = {}
    for target, env in ENVIRONMENTS.items():
        own = {n: q.checkpoint for n, q in enumerate(questions) if q.target == target and q.checkpoint.graph}
        paths = [str(checkpoint.files[0]) for checkpoint in own.values()]
        printed = run_in(env, "-c", f"PATHS = {paths!r}\n{SCRIPT}")
        said |= dict(zip(own, json.loads(printed.splitlines()[-1]), strict=True))
    return [said.get(n) for n in range(len(questions))]
