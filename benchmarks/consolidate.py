"""Consolidating 2 GiB from two ranks to safetensors: DCP beside dcp_to_torch_save, and ZeRO-3 for memory."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .harness import Row, Side, faster, figures, framework, measure, smaller
from .large_files import emptying

LAYERS = 128  # each of 2,048 by 2,048 float32, which is 16 MiB
_ROUNDS = 3
_MOST_MIB = 300

_TORCH = """\
import os, torch, torch.distributed as dist, torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.format_utils import dcp_to_torch_save
from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh
torch.set_num_threads(1)"""
# As under tensor parallelism, every other layer is cut into columns, which is the costlier kind to assemble.
_MAKE_DCP = """\
def save(rank):
    dist.init_process_group("gloo", init_method="file://" + {folder!r} + ".store", rank=rank, world_size=2)
    mesh = init_device_mesh("cpu", (2,))
    torch.manual_seed(0)
    noise = torch.rand(2048, 2048)
    cut = lambda n: distribute_tensor(noise + n, mesh, [Shard(n % 2)], src_data_rank=None)
    dcp.save({{f"layers.{{n}}.weight": cut(n) for n in range({layers})}}, checkpoint_id={folder!r})
    dist.destroy_process_group()
torch.multiprocessing.start_processes(save, nprocs=2, start_method="fork")"""
# DeepSpeed's layout, with an optimizer that keeps no state. A rank has all its slices in one flat tensor.
_MAKE_ZERO = """\
os.makedirs(step := {folder!r} + "/global_step1")
shapes = {{f"layers.{{n}}.weight": torch.Size([2048, 2048]) for n in range({layers})}}
for rank in range(2):
    flat = torch.rand(2048 * 1024).repeat({layers})
    inner = {{"state": {{}}, "param_groups": [{{"lr": 0.1, "params": [0]}}]}}
    zero = dict(zero_stage=3, partition_count=2, fp32_flat_groups=[flat], optimizer_state_dict=inner)
    torch.save({{"optimizer_state_dict": zero}}, f"{{step}}/zero_pp_rank_{{rank}}_mp_rank_00_optim_states.pt")
    model = dict(module={{name: torch.empty(0) for name in shapes}}, param_shapes=[shapes], dp_world_size=2)
    torch.save(model, f"{{step}}/zero_pp_rank_{{rank}}_mp_rank_00_model_states.pt")"""
# The number of tensors, and checksums of one of each kind of cut.
_ANSWER = "[len(held := {held}), [zlib.crc32({array}) for name in ('layers.0.weight', 'layers.1.weight')]]"


def run(scratch: Path, layers: int = LAYERS) -> Iterator[Row]:
    folder, out = str(scratch / "checkpoint"), str(scratch / "out")
    python, setup = framework("modern"), f"import zlib; {emptying(out)}; os.mkdir({out!r})"
    ours = Side(
        f"import ckpt_inspector as ci; {setup}",
        f"ci.load({folder!r}).export(path := {out!r} + '/model.safetensors')",
        _ANSWER.format(held="ci.load(path).tensors", array="held[name].dense().read()"),
    )
    peer = Side(
        f"{_TORCH}\n{setup}",
        f"dcp_to_torch_save({folder!r}, path := {out!r} + '/model.pt')",
        _ANSWER.format(held="torch.load(path, mmap=True)", array="held[name].numpy()"),
        python,
    )

    measure(Side(_TORCH, _MAKE_DCP.format(folder=folder, layers=layers), "None", python), rounds=1)
    sides = (replace(side, clock=clock) for clock in ("perf_counter", "process_time") for side in (ours, peer))
    our_time, peer_time, our_work, peer_work = measure(*sides, rounds=_ROUNDS)
    yield faster("DCP to one file", our_time, peer_time, times=1)
    yield faster("its processor time", our_work, peer_work, times=1)
    yield smaller("its peak memory", our_time, peer_time, mib=_MOST_MIB)

    shutil.rmtree(folder)
    measure(Side("import os, torch", _MAKE_ZERO.format(folder=folder, layers=layers), "None", python), rounds=1)
    (zero,) = measure(replace(ours, clock="process_time"), rounds=1)
    yield Row("ZeRO-3, processor time", figures(zero), "", f"under {_MOST_MIB} MiB", zero.peak_mib < _MOST_MIB)
