"""python run_operator_cases.py JOBS RESULTS: run each pickled (source, state, inputs) in real PyTorch."""

import pickle
import sys
from pathlib import Path

import torch


def run(source, state, inputs):
    namespace = {}
    exec(source, namespace)
    model = namespace["Model"]().eval()
    model.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
    result = model(*(torch.tensor(array, requires_grad=array.dtype.kind == "f") for array in inputs))
    outputs = result if isinstance(result, tuple) else (result,)
    if live := [output.sum() for output in outputs if output.requires_grad]:
        sum(live).backward()
    return [output.detach().numpy() for output in outputs]


def outcome(job):
    try:
        return run(*job)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


if __name__ == "__main__":
    jobs, results = map(Path, sys.argv[1:])
    torch.manual_seed(0)
    torch.set_num_threads(1)
    results.write_bytes(pickle.dumps([outcome(job) for job in pickle.loads(jobs.read_bytes())]))
