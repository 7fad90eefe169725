"""Storages that are tagged with a GPU, and `clear-devices`."""

from collections.abc import Iterator
from functools import partial

from ....core.errors import FixRefusedError
from ....core.findings import Finding
from ....core.rules import Edit, Question, Symptom, check
from ....core.text import listed
from ....rules import by_format
from ....wire.pickle.walking import substituted
from ..contents import TorchContents
from ..file import TorchFile
from ..storage import amended


@by_format.clear_devices_fix.with_edit(explanation="Tags every storage as being on the CPU.", after=("drop-objects",))
def clear_devices_fix(contents: TorchContents) -> Edit[TorchContents]:
    if not (devices := contents.accelerators):
        return Edit(contents)
    if any(_is_built_in(file) for file in contents.files):
        raise FixRefusedError("these devices are built into the model's program. Load it with map_location.")
    on_cpu = partial(amended, device="cpu")
    edited = contents.with_files(lambda rows: rows.file.edited(substituted(rows.file.root, on_cpu)))
    return Edit(edited, [f"Tagged the storages as cpu, not {listed(devices)}."])


def _is_built_in(file: TorchFile) -> bool:
    return file.packing == "export" or any(
        r.device != "cpu" and r.key.startswith("constants/") for r in file.references
    )


@check(
    "pinned-devices",
    "torch.load puts each storage back on the device that it was saved from.",
    Symptom(
        r"Attempting to deserialize object on (a )?\w+ device",
        "RuntimeError: Attempting to deserialize object on a CUDA device but torch.cuda.is_available() is False.",
    ),
    after=("python2-text",),
)
def _detect(contents: TorchContents, question: Question) -> Iterator[Finding]:
    if devices := contents.accelerators:
        message = (
            f"The storages of {contents.name} are tagged {listed(devices)}. On a machine without that device, "
            "torch.load fails unless it is given map_location."
        )
        fixes = () if any(map(_is_built_in, contents.files)) else (clear_devices_fix.propose(),)
        yield Finding("pinned-devices", "warning", message, (contents.name,), fixes)
