"""What DeepSpeed's engine and its zero_to_fp32.py demand of a folder, besides whole files."""

import re
from collections.abc import Iterator

from ....core.findings import Finding
from ....core.rules import Question, Symptom, check
from ....core.text import counted, listed
from . import names
from .contents import ZeroContents

_RANK_COUNT = Symptom(
    r"Expected \d+ of '\*_optim_states\.pt' under",
    "ValueError: Expected 4 of '*_optim_states.pt' under 'run/global_step3' but found 3 files. Possibly due to an "
    "overwrite of an old checkpoint, or a checkpoint didn't get saved by one or more processes.",
)
_NO_FILES = Symptom(
    r"can't find \*_(?:optim|model)_states\.pt files in directory",
    "FileNotFoundError: can't find *_optim_states.pt files in directory 'run/global_step3'",
)
_NO_FILE = Symptom(
    r"No such file or directory: '[^']*_(?:optim|model)_states\.pt'|can't find model states file at",
    "FileNotFoundError: can't find model states file at 'run/global_step3/mp_rank_00_model_states.pt'",
)
DAMAGE_SYMPTOMS = (_RANK_COUNT, _NO_FILES, _NO_FILE)

_CONVERT = "export('model.safetensors') gives the weights without it."


@check("stray-ranks", "A step's folder has the files of its own ranks, and none that an earlier run left.", _RANK_COUNT)
def _detect_strays(contents: ZeroContents, question: Question) -> Iterator[Finding]:
    if contents.strays:
        message = (
            f"The run had {counted(contents.world_size or 0, 'rank')}, and {listed(contents.strays)} belong to none "
            "of them: an earlier run has probably left them. They are not read here, but zero_to_fp32.py counts them, "
            "and fails. Move them out of the folder."
        )
        yield Finding("stray-ranks", "warning", message, tuple(contents.strays))


@check("no-partitions", "The float32 weights of a ZeRO run are in the files of its optimizer.", _NO_FILES, _NO_FILE)
def _detect_no_partitions(contents: ZeroContents, question: Question) -> Iterator[Finding]:
    if contents.kind == "rounded" and not contents.damage:
        message = (
            f"No zero_pp_rank_*_optim_states.pt is beside {contents.name}, so the table has that file's copy of the "
            "weights, in the type that the model ran in. That serves for inference. The float32 weights, and resuming "
            "with the optimizer's state, need the files of all ranks."
        )
        yield Finding("no-partitions", "error" if question.target else "warning", message, (contents.name,))
    elif contents.kind == "stage 0" and question.reported:
        message = (
            f"This run did not use ZeRO, so {contents.name} has the whole weights, and zero_to_fp32.py has nothing "
            f"to do. {_CONVERT}"
        )
        yield Finding("no-partitions", "info", message, (contents.name,))


@check("unsaved-parameters", "Early releases saved nothing of the frozen and shared parameters of stage 3.")
def _detect_unsaved(contents: ZeroContents, question: Question) -> Iterator[Finding]:
    if not contents.damage and (absent := [row.name for row in contents.missing]):
        message = (
            f"The files name {listed(absent, 12)}, but have no values for them that can be assembled. Frozen and "
            "shared parameters are left out so by early releases. Take them from the model that the run began with."
        )
        yield Finding("unsaved-parameters", "warning", message, tuple(absent))


@check(
    "other-world-size",
    "ZeRO resumes only on as many ranks as saved the checkpoint.",
    Symptom(
        r"The checkpoint being loaded used a DP world size of \d+",
        "ZeRORuntimeException: The checkpoint being loaded used a DP world size of 8 but the current world size is 4. "
        "Automatic adjustment of ZeRO's optimizer state partitioning with a new world size is not currently supported.",
    ),
)
def _detect_world_size(contents: ZeroContents, question: Question) -> Iterator[Finding]:
    told = re.search(r"DP world size of (\d{1,9}) but the current world size is (\d{1,9})", question.error)
    if question.reported and told and int(told[1]) == contents.world_size:
        message = (
            f"The state is split over {counted(int(told[1]), 'rank')}, and the job has {told[2]}. The files are not at "
            "fault. Resume on as many ranks, or convert the folder with DeepSpeed's ds_to_universal.py. To go on "
            "with a fresh optimizer, export('model.safetensors') and start from those weights."
        )
        yield Finding("other-world-size", "error", message, (contents.name,))


@check(
    "no-latest",
    "DeepSpeed is given the run's folder, in which the file `latest` names the folder of a step.",
    Symptom(
        r"Unable to find '?latest'? file at",
        "ValueError: Unable to find 'latest' file at run/global_step3/latest",
    ),
)
def _detect_no_latest(contents: ZeroContents, question: Question) -> Iterator[Finding]:
    outer = question.folder.outer() if question.folder and names.LATEST not in contents.members else None
    tag = names.latest_in(outer[0]) if outer else ""
    if outer and tag and outer[0].is_listed and tag not in outer[0].subfolders():
        message = (
            f"The file latest names {tag}, which is not there, so DeepSpeed needs tag={outer[1]!r} to load this step."
        )
        yield Finding("no-latest", "warning", message, (names.LATEST,))
    elif question.reported:
        message = (
            "DeepSpeed takes the folder above the step's, and reads the step's name from the file latest there. Give "
            f"it that folder and, if latest is absent or names another step, the step's name as the tag. {_CONVERT}"
        )
        yield Finding("no-latest", "error", message, (names.LATEST,))


@check(
    "empty-placeholders",
    "The model's files of stage 3 have an empty tensor for each parameter.",
    Symptom(
        r"copying a param with shape torch\.Size\(\[0\]\) from checkpoint",
        "size mismatch for head.weight: copying a param with shape torch.Size([0]) from checkpoint, the shape in "
        "current model is torch.Size([7, 5]).",
        is_decisive=True,
    ),
)
def _detect_placeholders(contents: ZeroContents, question: Question) -> Iterator[Finding]:
    if question.reported and contents.kind == "stage 3":
        message = (
            "In stage 3 the state dict in *_model_states.pt has only empty placeholders, and the weights are split "
            "over the optimizer's files. Join them with export('model.safetensors'), and load that."
        )
        yield Finding("empty-placeholders", "error", message, (contents.name,))
