"""Has the real framework load a checkpoint's own files, with no export in between."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ..core.contents import Contents, Output
from ..core.errors import OptionError
from ..core.findings import Finding
from ..core.folder import LocalFolder
from ..core.text import counted
from ..loading.origin import Origin
from .trial_process import Refused, Unable, run_trial
from .verifying import Verification, Verifier
from .writing import write_outputs

REFUSED, NOT_FINITE = "framework-refuses", "non-finite-output"


def try_as_it_stands(origin: Origin, contents: Contents, verifier: Verifier) -> tuple[Verification, list[Finding]]:
    name = contents.name
    if (trial := verifier.trial_of(contents)) is None:
        return Verification([f"Not verified: no framework can be asked to check {name}."], is_complete=False), []
    try:
        with _on_a_disk(origin, contents) as folder:
            sentence, outputs = run_trial(verifier.python, folder, trial, f"Verifying: loading {name}")
    except Unable as error:
        raise OptionError(f"{name}: {verifier.cannot_verify(error)}") from None
    except Refused as refusal:
        return Verification([]), [Finding(REFUSED, "error", f"{verifier.python} refused {name}: {refusal}", (name,))]
    sentences = [sentence]
    if contents.wrapped or origin.archive:
        sentences.append("The framework was given the unpacked files.")
    if outputs is None:
        if verifier.data is not None:
            return Verification([*sentences, "Not verified: it was not run on the data."], is_complete=False), []
        return Verification([*sentences, "Only loading was verified: it was not run."]), []
    if count := sum(array.dtype.kind in "fc" and not np.isfinite(array).all() for array in outputs):
        message = f"On {verifier.fed}, {name} gives NaN or infinity in {counted(count, 'output')}."
        # Seeded inputs may lie outside what the model was made for, and a mask may rightly be infinite.
        is_wrong = verifier.data is not None and any(a.dtype.kind in "fc" and np.isnan(a).any() for a in outputs)
        advice = " `ckpt-inspector activations` shows where that begins."
        return Verification(sentences), [Finding(NOT_FINITE, "error" if is_wrong else "warning", message + advice)]
    return Verification([*sentences, f"On {verifier.fed}, its outputs are finite. They were compared with none."]), []


@contextmanager
def _on_a_disk(origin: Origin, contents: Contents) -> Iterator[Path]:
    """Files of an archive or a store are copied byte for byte."""
    if isinstance(folder := origin.folder, LocalFolder):
        yield folder.root
        return
    with TemporaryDirectory(prefix="ckpt-verify-") as scratch:
        names = filter(folder.has, contents.members)
        write_outputs(Path(scratch), [Output.copied(name, folder.open(name)) for name in names])
        yield Path(scratch)
