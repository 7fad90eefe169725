"""Writes tests/fixtures/torch/samples with the real PyTorch: `python make_samples.py FOLDER`.

The other files there were written by torch.jit.save, torch.export.save and older ways of torch.save.
"""

import collections
import dataclasses
import json
import os
import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn


@dataclasses.dataclass
class State:
    step: int
    weights: dict


class Noted(nn.Linear):
    def get_extra_state(self):
        return {"calls": 17}

    def set_extra_state(self, state):
        assert state == {"calls": 17}


Pair = collections.namedtuple("Pair", "mean deviation")


def layers(*widths):
    return nn.Sequential(*(x for width in widths for x in (nn.Linear(2, width), nn.LayerNorm(width))))


def trained(model, groups):
    optimizer = torch.optim.AdamW(groups, lr=0.5)
    sum(p.sum() for p in model.parameters()).backward()
    optimizer.step()
    return {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "epoch": 3}


def quantised():
    layers = torch.ao.quantization.QuantStub(), nn.Conv2d(1, 2, 1), nn.Flatten(), nn.Linear(2, 2)
    model = nn.Sequential(*layers, torch.ao.quantization.DeQuantStub()).eval()
    model.qconfig = torch.ao.quantization.get_default_qconfig()
    model = torch.ao.quantization.prepare(model)
    model(torch.linspace(-3, 3, 8).reshape(8, 1, 1, 1))
    return torch.ao.quantization.convert(model)


def samples():
    model = layers(2, 2, 3)
    matrices, vectors = ([p for p in model.parameters() if (p.dim() > 1) == decays] for decays in (True, False))
    yield (
        "decay",
        trained(model, [{"params": matrices}, {"params": vectors, "weight_decay": 0}])
        | {"rng": torch.zeros(16, dtype=torch.uint8)},
    )
    model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
    yield "equal_groups", trained(model, [{"params": model[1].parameters()}, {"params": model[0].parameters()}])
    yield "named", trained(model, list(model.named_parameters())[::-1])
    yield "wrapped", nn.DataParallel(nn.Sequential(Noted(2, 2), nn.BatchNorm1d(2))).state_dict()

    ramp = torch.arange(6.0).reshape(2, 3)
    scales, zeros = torch.tensor([0.5, 0.25, 1.0]), torch.tensor([1, 2, 3])
    yield (
        "values",
        {
            "per_tensor": torch.quantize_per_tensor(ramp, 0.5, 3, torch.quint8),
            "per_channel": torch.quantize_per_channel(ramp, scales, zeros, 1, torch.qint8),
            "conjugated": torch.tensor([1 + 2j]).conj(),
            "bits": torch.arange(4, dtype=torch.uint8).view(torch.bits16),
            "float4": torch.arange(4, dtype=torch.uint8).view(torch.float4_e2m1fn_x2),
        },
    )
    yield (
        "layouts",
        {
            "coo": ramp.to_sparse(),
            "rows": ramp.to_sparse(1),
            "csr": ramp.to_sparse_csr(),
            "embed": (table := nn.Parameter(ramp.clone())),
            "head": table.detach(),
            "turned": table.detach().t(),
            "epoch": 3,
        },
    )
    yield (
        "objects",
        {
            "state": State(40, {"w": torch.ones(2)}),
            "pair": Pair(torch.zeros(1), torch.ones(1)),
            "by_label": collections.defaultdict(list, {np.int64(3): torch.ones(3)}),
            "array": np.arange(3, dtype="f4"),
            "best": np.float64(0.25),
            "blank": b"",
        },
    )
    noted = torch.ones(2)
    noted.scale = torch.ones(1)
    yield "attributes", {"w": noted}
    recurrent = nn.ModuleDict({"rnn": nn.RNN(1, 1), "out": nn.utils.weight_norm(nn.Linear(1, 1))})
    recurrent.out.weight = recurrent.out.weight.detach()
    yield "recurrent", {"model": recurrent, "optimizer": torch.optim.SGD(recurrent.parameters())}
    yield "quantised", quantised()


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    torch.manual_seed(0)
    for name, value in samples():
        torch.save(value, f"{name}.pt")
    torch.save({"w": torch.ones(2), "tags": {"a"}, "id": b"\xff"}, "protocol_4.pt", pickle_protocol=4)
    torch.save({"w": torch.ones(2).to(torch.float8_e4m3fn)}, "legacy_float8.pt", _use_new_zipfile_serialization=False)
    Path("shards").mkdir()
    homes = {
        name: f"pytorch_model-0000{number}-of-00002.bin" for number, name in enumerate(("module.a", "module.b"), 1)
    }
    for name, shard in homes.items():
        torch.save({name: torch.ones(2)}, f"shards/{shard}")
    index = json.dumps({"metadata": {"total_size": 16}, "weight_map": homes})
    Path("shards/pytorch_model.bin.index.json").write_text(index, encoding="utf-8")
