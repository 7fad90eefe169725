"""What MXNet says of a damaged file."""

from dataclasses import replace

from ....core.rules import Symptom
from ....rules.damage import DAMAGED_FILE

CHECKS = (
    replace(
        DAMAGED_FILE,
        symptoms=(
            Symptom(r"Invalid NDArray file format", "Check failed: fi->Read(data): Invalid NDArray file format"),
            Symptom(
                r"Failed to open archive", "Failed to open archive model-0000.params: failed finding central directory"
            ),
            Symptom(r"json\.h.{0,200}?Error at Line \d+", "json.h:708: Error at Line 12, around ^``, Expect '\"'"),
        ),
    ),
)
REMEDIES = ()
