"""Run by real PyTorch: writes notebooks/samples/diverged, a run whose learning rate rises until it diverges.

Given a checkpoint, it instead resumes from it at that checkpoint's learning rate, and prints the losses.
"""

import json
import sys
from pathlib import Path

import torch
from torch import nn

FOLDER = Path(__file__).parents[1] / "notebooks" / "samples" / "diverged"
STEPS, SAVE_EVERY = 112, 16


class Training:
    """A small regression on one seeded batch."""

    def __init__(self) -> None:
        torch.manual_seed(0)
        self.inputs = torch.randn(64, 4)
        self.targets = self.inputs[:, :1] * self.inputs[:, 1:2] + self.inputs[:, 2:3]
        self.model = nn.Sequential(nn.Linear(4, 16), nn.GELU(), nn.Linear(16, 1))
        self.optimizer = torch.optim.SGD(self.model.named_parameters(), lr=0.01, momentum=0.9)

    def step(self) -> float:
        self.optimizer.zero_grad()
        loss = nn.functional.mse_loss(self.model(self.inputs), self.targets)
        loss.backward()
        self.optimizer.step()
        return float(loss.item())


def record() -> None:
    FOLDER.mkdir(exist_ok=True)
    training = Training()
    for step in range(1, STEPS + 1):
        training.optimizer.param_groups[0]["lr"] = round(0.01 * 1.05**step, 4)  # a warm-up that never ends
        loss = training.step()
        if step % SAVE_EVERY == 0:
            state = {"model": training.model.state_dict(), "optimizer": training.optimizer.state_dict()}
            torch.save(state | {"step": step, "loss": loss}, FOLDER / f"step_{step}.pt")


def resume(path: str) -> None:
    training, saved = Training(), torch.load(path)
    training.model.load_state_dict(saved["model"])
    training.optimizer.load_state_dict(saved["optimizer"])
    losses = [training.step() for _ in range(saved["step"], STEPS)]
    print(json.dumps({"step": saved["step"], "lr": training.optimizer.param_groups[0]["lr"], "losses": losses}))


if __name__ == "__main__":
    resume(sys.argv[1]) if sys.argv[1:] else record()
