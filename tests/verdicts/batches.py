"""Hands jobs to a script that calls `forking.serve`, once for each environment."""

import json

from tests.support import run_in


def in_batches(script, environments, jobs, scratch):
    """The outcome of each job, or None where its environment is None."""
    said = {}
    for environment in sorted(set(filter(None, environments))):
        numbers = [number for number, own in enumerate(environments) if own == environment]
        file = scratch / f"{environment}.json"
        file.write_text(json.dumps([jobs[number] for number in numbers]))
        run_in(environment, script, file)
        said.update(zip(numbers, json.loads(file.read_text()), strict=True))
    return [said.get(number) for number in range(len(jobs))]
