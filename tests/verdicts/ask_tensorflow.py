"""Asks TensorFlow 1.15 and 2, TensorLayer 1.11 and NumPy. No environment has the other TensorLayer releases."""

import json
from pathlib import Path

import numpy as np

from tests.support import run_in

FRAMEWORKS = ("tensorflow", "tensorlayer", "numpy")
ENVIRONMENTS = {"tensorflow-1": "tf1", "tensorlayer-1.11": "tf1", "tensorflow-2": "tf2", "tensorflow-2.15": "keras2"}
LOADER = Path(__file__).with_name("load_in_tensorflow.py")


def outcomes(questions, scratch):
    said = {n: numpy_says(q.checkpoint.files[0]) for n, q in enumerate(questions) if q.target == "numpy"}
    for env in set(ENVIRONMENTS.values()):
        jobs = {n: job(q) for n, q in enumerate(questions) if ENVIRONMENTS.get(q.target) == env}
        if jobs:
            file = scratch / f"{env}.json"
            file.write_text(json.dumps(list(jobs.values())))
            run_in(env, LOADER, file)
            said |= dict(zip(jobs, json.loads(file.read_text()), strict=True))
    return [said.get(n) for n in range(len(questions))]


def job(question):
    files = [str(file) for file in question.checkpoint.files]
    return {"framework": question.framework, "files": files, "reference": str(question.case / "reference.json")}


def numpy_says(file):
    try:
        loaded = np.load(file)
        if not isinstance(loaded, np.ndarray):
            with loaded:
                dict(loaded)
    except Exception as error:
        return repr(error)
    return ""
