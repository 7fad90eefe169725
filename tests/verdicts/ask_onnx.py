"""ONNX Runtime makes a session."""

import json

from tests.support import run_in

FRAMEWORKS = {"onnx"}

SCRIPT = """
import json, onnxruntime

def outcome(path):
    try:
        onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        return ""
    except Exception as error:
        return repr(error)

print(json.dumps([outcome(path) for path in PATHS]))
"""


def outcomes(questions, scratch):
    paths = [str(question.checkpoint.files[0]) for question in questions]
    return json.loads(run_in("modern", "-c", f"PATHS = {paths!r}\n{SCRIPT}"))
