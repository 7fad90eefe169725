"""How DeepSpeed names the folder of a step, and the files in it."""

import re
from contextlib import suppress
from dataclasses import dataclass

from ....core.errors import UnreadableError
from ....core.files import FolderFiles
from ....core.folder import Folder, is_clutter, stays_inside
from ....core.text import natural

LATEST = "latest"
ONLY_MODEL = "mp_rank_00_model_states.pt"  # of stages 0 to 2; in stage 3 each rank has one

MODEL = re.compile(r"(?:zero_pp_rank_(?P<rank>\d{1,7})_)?mp_rank_(?P<part>\d{2,7})_model_states\.pt")
OPTIMIZER = re.compile(r"(?P<kind>bf16_)?zero_pp_rank_(?P<rank>\d{1,7})_mp_rank_(?P<part>\d{2,7})_optim_states\.pt")
EXPERT = re.compile(r"(?:(?:layer_\d+_)?expert|expp_rank)_\d+_mp_rank_\d+_(?:model|optim)_states\.pt")
LAYER = re.compile(r"layer_\d+(?:-model_\d+)?-model_states\.pt")

_CONVERTERS = ("zero_to_fp32.py", "zero_to_torch.py")
_TRAINER_STATE = "trainer_state.json"
_STEP = re.compile(r"global_step\d+")


def model_file(rank: int) -> str:
    return f"zero_pp_rank_{rank}_{ONLY_MODEL}"


def optimizer_file(rank: int, kind: str) -> str:
    return f"{kind}zero_pp_rank_{rank}_mp_rank_00_optim_states.pt"


def latest_in(run: Folder) -> str:
    """The name of the step's folder that the file `latest` gives, or nothing."""
    run.look_for([LATEST])
    with suppress(UnreadableError, UnicodeDecodeError):
        if run.has(LATEST):
            return run.open(LATEST).head(256).decode().strip()
    return ""


def beside_step(run: Folder) -> list[str]:
    """The files of the run's folder that go with its latest step. A Trainer's folder is all one checkpoint."""
    is_trainers = run.has(_TRAINER_STATE)
    return [n for n in run.names() if n in (LATEST, *_CONVERTERS) or (is_trainers and not is_clutter(n))]


@dataclass(frozen=True, kw_only=True)
class ZeroFiles(FolderFiles):
    def current_step(self, run: Folder, name: str = "") -> str | None:
        """The one that `latest` names, or else the last."""
        if name not in ("", LATEST, *_CONVERTERS, _TRAINER_STATE, "config.json") or self.in_folder(run):
            return None
        tag = latest_in(run)
        tags = [tag] if stays_inside(tag) and "/" not in tag else []
        for tag in (*tags, *sorted(filter(_STEP.fullmatch, run.subfolders()), key=natural, reverse=True)):
            step = run.enter(tag)
            step.look_for(self.usual_names)
            if self.in_folder(step):
                return tag
        return None

    def root(self, folder: Folder, entry: str) -> tuple[Folder, str]:
        """With the `latest` that names it, so that DeepSpeed can be given the folder of an export."""
        outer = None if "/" in entry else folder.outer()
        return (outer[0], f"{outer[1]}/{entry}") if outer and latest_in(outer[0]) == outer[1] else (folder, entry)


FILES = ZeroFiles(
    own_names=tuple(each.pattern for each in (MODEL, OPTIMIZER, EXPERT, LAYER)),
    usual_names=(ONLY_MODEL, model_file(0)),
    run_list=LATEST,
)
