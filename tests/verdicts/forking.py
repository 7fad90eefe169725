"""For a real framework's Python (3.6 or later): tries each job in a child process, since some refusals abort."""

import json
import os
import sys
from pathlib import Path


def serve(attempt):
    """Reads the jobs from the file that the command line names, and writes there what became of each."""
    file = Path(sys.argv[1])
    file.write_text(json.dumps([_outcome(attempt, job) for job in json.loads(file.read_text())]))


def _outcome(attempt, job):
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        try:
            attempt(job)
        except BaseException as error:
            os.write(writer, ascii(error)[:2000].encode())
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        error = pipe.read()
    status = os.waitpid(child, 0)[1]
    return error or (f"it ended with the status {status}" if status else "")
