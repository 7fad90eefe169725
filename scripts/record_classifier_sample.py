"""Run by real PyTorch: writes notebooks/samples/classifier, whose trained weights do not load into its new model.

The weights are seeded, and not trained.
"""

from pathlib import Path

import torch
from torch import nn

FOLDER = Path(__file__).parents[1] / "notebooks" / "samples" / "classifier"
WIDTH = 8


class Old(nn.Module):  # type: ignore[misc]
    """Separate projections, a convolution that is called `conv1`, and ten classes."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, WIDTH, 3)
        self.attn = nn.ModuleDict(
            {name: nn.Linear(WIDTH, WIDTH) for name in ("q_proj", "k_proj", "v_proj", "out_proj")}
        )
        self.norm = nn.LayerNorm(WIDTH)
        self.head = nn.Linear(WIDTH, 10)


class Classifier(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, WIDTH, 3)
        self.attn = nn.MultiheadAttention(WIDTH, 2)
        self.norm = nn.LayerNorm(WIDTH)
        self.head = nn.Linear(WIDTH, 3)


def main() -> None:
    torch.manual_seed(0)
    FOLDER.mkdir(exist_ok=True)
    trained, model = Old().state_dict(), Classifier()
    torch.save(trained, FOLDER / "trained.pt")
    torch.save(model.state_dict(), FOLDER / "new.pt")
    try:
        model.load_state_dict(trained)
    except RuntimeError as error:
        (FOLDER / "error.txt").write_text(f"RuntimeError: {error}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
