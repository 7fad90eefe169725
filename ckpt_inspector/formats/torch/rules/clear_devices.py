"""Storages that are tagged with a GPU, and `clear-devices`."""

from collections.abc import Iterator
from dataclasses import replace

from ....core.findings import Finding
from ....core.rules import Check, Edit, Question, Remedy, Symptom
from ....core.text import listed
from ..contents import TorchContents


def _elsewhere(contents: TorchContents) -> list[str]:
    return [device for device in contents.devices if device not in ("cpu", "meta")]


def _clear_devices(contents: TorchContents) -> Edit[TorchContents]:
    if not (devices := _elsewhere(contents)):
        return Edit(contents)
    tensors = tuple(replace(t, storage=t.storage and t.storage._replace(device="cpu")) for t in contents.tensors)
    return Edit(
        replace(contents, tensors=tensors, devices=("cpu",)), [f"Tagged the storages as cpu, not {listed(devices)}."]
    )


def _detect(contents: TorchContents, question: Question) -> Iterator[Finding]:
    if devices := _elsewhere(contents):
        message = (
            f"The storages of {contents.name} are tagged {listed(devices)}. On a machine without that device, "
            "torch.load fails unless it is given map_location."
        )
        yield Finding("pinned-devices", "warning", message, (contents.name,), (CLEAR_DEVICES.propose(),))


CLEAR_DEVICES = Remedy(
    "clear-devices", "Clear the devices", "Tags every storage as being on the CPU.", "safe", _clear_devices
)
CHECKS = (
    Check(
        "pinned-devices",
        "torch.load puts each storage back on the device that it was saved from.",
        _detect,
        (
            Symptom(
                r"Attempting to deserialize object on (a )?\w+ device",
                "RuntimeError: Attempting to deserialize object on a CUDA device but torch.cuda.is_available() is "
                "False.",
            ),
        ),
    ),
)
REMEDIES = (CLEAR_DEVICES,)
