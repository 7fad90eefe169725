"""Writes tests/torch/training/ with real PyTorch and Lightning: checkpoints, the true owners, and errors.

Run it with the Python of the judges' environment `hf`.
"""

import argparse
import copy
import dataclasses
import enum
import json
import pathlib
import traceback

import lightning as L
import numpy as np
import torch
from lightning.pytorch.callbacks import WeightAveraging
from torch import nn, optim
from transformers.optimization import Adafactor

HERE = pathlib.Path(__file__).with_name("training")
OWNERS, ERRORS = {}, {}


class Mode(enum.Enum):
    FAST = "fast"


@dataclasses.dataclass
class Data:
    root: pathlib.Path
    size: int = 8


class Net(nn.Module):
    def __init__(self, tokens=5, tied=False, buffer=False):
        super().__init__()
        self.embed = nn.Embedding(tokens, 3)
        self.a, self.b = nn.Linear(3, 3), nn.Linear(3, 3)
        self.norm, self.head = nn.BatchNorm1d(3), nn.Linear(3, tokens, bias=False)
        if tied:
            self.head.weight = self.embed.weight
        if buffer:
            self.a.register_buffer("mask", torch.ones(3, 3))


class Lit(L.LightningModule):
    def __init__(self, args=None, mode=None, data=None, lr=0.1, scale=None, tokens=5):
        super().__init__()
        self.save_hyperparameters()
        self.model = Net(tokens)

    def training_step(self, batch, index):
        return sum(p.square().sum() for p in self.parameters())

    def configure_optimizers(self):
        adam = optim.Adam(self.parameters(), self.hparams.lr)
        return [adam], [optim.lr_scheduler.LambdaLR(adam, lambda epoch: 0.5**epoch)]


def fit(model, epochs, path=None, callbacks=()):
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = L.Trainer(max_epochs=epochs, callbacks=list(callbacks), enable_model_summary=False, **quiet)
    trainer.fit(model, torch.utils.data.DataLoader([0.0]), ckpt_path=path, weights_only=False)
    return trainer


def note_owners(name, models, optimizers):
    names = {id(p): home + key for home, model in models.items() for key, p in model.named_parameters()}
    OWNERS[name] = {
        f"{home}.state.{number}": names[id(p)]
        for home, each in optimizers.items()
        for number, p in enumerate(p for group in each.param_groups for p in group["params"])
    }


def save(name, models, optimizers, **more):
    for each in optimizers.values():
        for p in (p for group in each.param_groups for p in group["params"] if p.requires_grad):
            p.grad = torch.rand_like(p)
        each.step()
    held = {key: each.state_dict() for key, each in (more | models | optimizers).items()}
    torch.save(held | {"epoch": 3}, HERE / f"{name}.pt")
    note_owners(f"{name}.pt", {f"{key}.": model for key, model in models.items()}, optimizers)


def single(name, make, net=None, **more):
    net = net or Net()
    save(name, {"model": net}, {"optimizer": make(net)}, **more)


def sgd(parameters):
    return optim.SGD(parameters, 0.1, momentum=0.9)


def main():
    torch.manual_seed(0)
    single("tied", lambda net: sgd(net.parameters()), Net(tied=True))
    single("buffer", lambda net: sgd(net.parameters()), Net(buffer=True))
    frozen = Net()
    frozen.a.requires_grad_(False)
    single("frozen_listed", lambda net: sgd(net.parameters()), frozen)
    single("frozen_left_out", lambda net: sgd(p for p in net.parameters() if p.requires_grad), frozen)
    by_rank = lambda net: [{"params": [p for p in net.parameters() if p.ndim == rank]} for rank in (2, 1)]  # noqa: E731
    single("groups", lambda net: sgd(by_rank(net)))
    single("factored", lambda net: optim.Adafactor(net.parameters()))
    single("factored_hf", lambda net: Adafactor(net.parameters()))
    single("stateless", lambda net: optim.SGD(net.parameters(), 0.1))
    single("named_inside", lambda net: sgd(reversed(list(net.module.named_parameters()))), nn.DataParallel(Net()))
    single("averaged", lambda net: sgd(net.parameters()), swa=optim.swa_utils.AveragedModel(Net()))
    both = nn.ModuleDict({"ema": Net().requires_grad_(False), "net": Net()})
    single("ema_inside", lambda both: sgd(both.net.parameters()), both)
    actor, critic = nn.Linear(2, 2), nn.Linear(2, 2)
    actor.register_buffer("scale", torch.ones(4))
    save("twins", {"actor": actor, "critic": critic}, {"a": sgd(actor.parameters()), "c": sgd(critic.parameters())})
    g, d = nn.Linear(2, 3), nn.Linear(3, 1)
    optimizers = {"opt_g": sgd(g.parameters()), "opt_d": sgd(d.parameters())}
    schedulers = {f"sched_{key[-1]}": optim.lr_scheduler.StepLR(each, 5) for key, each in optimizers.items()}
    save("gan", {"g": g, "d": d}, optimizers, g_ema=copy.deepcopy(g), **schedulers)

    args = argparse.Namespace(depth=2, out=pathlib.Path("runs/a"))
    lit = Lit(args, Mode.FAST, Data(pathlib.Path("/data")), scale=np.float32(0.5))
    trainer = fit(lit, 2, callbacks=[WeightAveraging()])
    trainer.save_checkpoint(HERE / "lightning.ckpt")
    trainer.save_checkpoint(HERE / "weights_only.ckpt", weights_only=True)
    note_owners("lightning.ckpt", {"current_model_state.": lit}, {"optimizer_states.0": trainer.optimizers[0]})

    def other_shapes():
        net = Net(7)
        adam = optim.Adam(net.parameters())
        adam.load_state_dict(trainer.optimizers[0].state_dict())
        net.embed.weight.grad = torch.ones(7, 3)
        adam.step()

    for name, call in {
        "finished": lambda: fit(Lit(), 1, HERE / "lightning.ckpt"),
        "weights_only": lambda: fit(Lit(), 3, HERE / "weights_only.ckpt"),
        "other_shapes": other_shapes,
    }.items():
        try:
            call()
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f'File "{frame.filename.rpartition("site-packages/")[2]}", line {frame.lineno}, in {frame.name}'
            ERRORS[name] = f"Traceback (most recent call last):\n  {place}\n{traceback.format_exception_only(error)[0]}"
    (HERE / "expected.json").write_text(json.dumps({"owners": OWNERS, "errors": ERRORS}, indent=1) + "\n")


if __name__ == "__main__":
    main()
