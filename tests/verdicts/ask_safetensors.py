"""The safetensors library opens every shard, and they hold all that the index lists."""

import json

from tests.support import run_in

FRAMEWORKS = {"safetensors"}

SCRIPT = """
import json, os, safetensors

def outcome(path):
    try:
        homes = json.load(open(path))["weight_map"] if path.endswith(".json") else {}
        for file in {os.path.join(os.path.dirname(path), shard) for shard in homes.values()} or [path]:
            for name in safetensors.safe_open(file, "np").keys():
                homes.pop(name, None)
        return "absent: %s" % homes if homes else ""
    except Exception as error:
        return repr(error)

print(json.dumps([outcome(path) for path in PATHS]))
"""


def outcomes(questions, scratch):
    paths = [str(question.checkpoint.files[0]) for question in questions]
    return json.loads(run_in("modern", "-c", f"PATHS = {paths!r}\n{SCRIPT}"))
