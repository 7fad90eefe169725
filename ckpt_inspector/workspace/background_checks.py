"""What is worked out about a checkpoint: at once for a small one, and step by step in the background otherwise."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

from ..analysis.stats import Stats, all_stats, has_stats, stats_in_task
from ..analysis.values import Values
from ..checkpoint import Checkpoint, state_of
from ..core import progress
from ..core.errors import UnreadableError
from ..core.findings import Finding
from ..core.shapes import Inference, InputShapes
from ..core.target import Target
from ..diagnosis.causes import Cause, causes_of
from ..diagnosis.checking import usual_targets
from ..diagnosis.explaining import explain
from ..diagnosis.verdicts import Verdict
from ..editing.repairing import usual_findings, usual_verdicts
from ..storage.url import is_url
from ..views import markup
from .worker import Job, Worker

# "findings" also stands for the target and the pasted error, from which they follow; "shapes" for the inputs;
# "values" for the statistics and the progress of reading them. "checkpoint" follows every fix and undo, and "opened"
# only a change to another checkpoint. "script" is an export or a comparison that was recorded.
Topic = Literal["opened", "checkpoint", "findings", "shapes", "selection", "subset", "values", "script", "tints"]
# "structure" is the headers and the graph. "stopped" is cancelled, or failed.
Stage = Literal["structure", "values", "stopped", "done"]

QUICK_BYTES = 16 << 20
QUICK_TENSORS = 2000
QUICK_NODES = 2000


def is_large(checkpoint: Checkpoint) -> bool:
    tensors, graph = checkpoint.tensors, checkpoint.graph
    if len(tensors) > QUICK_TENSORS or (graph is not None and len(graph.nodes) > QUICK_NODES):
        return True
    return sum(tensor.nbytes or 0 for tensor in tensors.values()) > QUICK_BYTES


@dataclass(frozen=True)
class CheckRequest:
    """All that the findings and the shapes depend on."""

    checkpoint: Checkpoint | None
    target: Target | None
    error: str
    inputs: InputShapes
    like: Checkpoint | None = None

    def findings(self, values: bool) -> list[Finding]:
        if self.checkpoint is None:
            return explain(self.error) if self.error.strip() else []
        return self.checkpoint.diagnose(self.target, self.error, self.like, values=values, inputs=self.inputs)

    def inference(self) -> Inference | None:
        return self.checkpoint.infer(self.inputs) if self.checkpoint else None


class Seen(NamedTuple):
    """How far a request had been answered when the next one came."""

    request: CheckRequest
    findings: Sequence[Finding]
    verdicts: Sequence[Verdict]


class BackgroundChecks:
    """The answers to one request so far. Those from `before` that still hold are kept."""

    def __init__(
        self,
        request: CheckRequest,
        worker: Worker,
        notify: Callable[..., None],
        before: "BackgroundChecks | None" = None,
    ) -> None:
        self.request = request
        self.stage: Stage = "structure"
        self.has_findings = False
        self.findings: list[Finding] = []
        self.inference: Inference | None = None
        self.has_verdicts = False  # the checkpoint remembers them, so asking for them then costs nothing
        self.stats: dict[str, Stats] = {}  # the worker adds to it: look names up, or copy it, but do not iterate
        self.progress: progress.Task | None = None
        self.failure: Exception | None = None
        self._worker, self._notify = worker, notify
        self._job: Job | None = None
        self._reads_values = True
        checkpoint = request.checkpoint
        self._is_large = checkpoint is not None and is_large(checkpoint)
        # Of the checkpoints that the fixes made this one from, by their number of steps.
        self.earlier: dict[int, Seen] = before._seen_before(checkpoint) if before and checkpoint else {}
        if not self._is_large:
            self.findings, self.inference = request.findings(values=True), request.inference()
            self.stats = all_stats(checkpoint.tensors.values(), {}) if checkpoint else {}
            self.stage, self.has_findings, self.has_verdicts = "done", True, True
        elif before and before.request.checkpoint is checkpoint:
            self.stats, self.has_verdicts = before.stats, before.has_verdicts
            # A shape that was just typed is answered at once.
            self.inference = before.inference if before.request.inputs == request.inputs else request.inference()

    def start(self, reads_values: bool = True) -> None:
        """Do what is left in the background."""
        if self.stage == "done":
            return
        self.abandon()
        self._reads_values, self.failure = reads_values, None
        if not self.has_findings:
            self.stage = "structure"
            self._job = self._worker.submit(self._check_structure, self._structure_checked, self._fail)
        elif not self.has_verdicts:
            self.stage = "values" if reads_values else "stopped"
            assert self.request.checkpoint is not None
            self._job = self._worker.submit(
                partial(usual_verdicts, state_of(self.request.checkpoint)), self._judged, self._fail
            )
        elif reads_values:
            self.stage = "values"
            self._job = self._worker.submit(self._check_values, self._values_checked, self._fail, self._advance)
        else:
            self.stage = "stopped"

    @property
    def verdicts(self) -> Sequence[Verdict]:
        """Empty until they are known."""
        checkpoint = self.request.checkpoint
        return usual_verdicts(state_of(checkpoint), self.findings) if checkpoint and self.has_verdicts else ()

    @property
    def is_slow(self) -> bool:
        """Whether reading the checkpoint may take more than a moment."""
        checkpoint = self.request.checkpoint
        return self._is_large or (checkpoint is not None and is_url(checkpoint.path))

    @property
    def usual_targets(self) -> Sequence[str]:
        """Known before their verdicts are."""
        state = state_of(self.request.checkpoint) if self.request.checkpoint else None
        return usual_targets(state.format, state.contents) if state else ()

    @property
    def causes(self) -> list[Cause]:
        """The findings by cause. With no target, also why the usual ones fail."""
        return causes_of(self.findings, None if self.request.target else self._usual_findings)

    def badge(self) -> str:
        """For a checkpoint in which no error has been found: it is clean only once every check has been made."""
        if self.stage == "stopped":
            return markup.badge("values not checked" if self.has_findings else "not checked", "warning")
        if self.stage != "done":
            return markup.badge("checking", "info")
        if any(finding.unchecked for finding in self.findings):
            return markup.badge("not fully checked", "warning")
        return markup.badge("no errors", "safe") if self.request.target else ""

    def abandon(self) -> None:
        if self._job:
            self._job.cancel()
        self._job = self.progress = None

    @property
    def _usual_findings(self) -> Mapping[str, Sequence[Finding]]:
        checkpoint = self.request.checkpoint
        return usual_findings(state_of(checkpoint)) if checkpoint and self.has_verdicts else {}

    def _seen_before(self, checkpoint: Checkpoint) -> dict[int, Seen]:
        own = self.request.checkpoint
        if own is None or state_of(own).origin is not state_of(checkpoint).origin:
            return {}
        seen = self.earlier | {len(own.history): Seen(self.request, self.findings, self.verdicts)}
        return {steps: each for steps, each in seen.items() if steps < len(checkpoint.history)}

    def _check_structure(self) -> tuple[Inference | None, list[Finding]]:
        return self.inference or self.request.inference(), self.request.findings(values=False)

    def _structure_checked(self, result: tuple[Inference | None, list[Finding]]) -> None:
        shapes = ["shapes"] if result[0] is not self.inference else []
        (self.inference, self.findings), self.has_findings = result, True
        self.stage = "values" if self._reads_values else "stopped"
        self._notify("findings", "values", *shapes)
        self.start(self._reads_values)

    def _judged(self, verdicts: object) -> None:
        self.has_verdicts = True
        self._notify("findings")
        self.start(self._reads_values)

    def _check_values(self) -> list[Finding]:
        assert self.request.checkpoint is not None
        tensors = [tensor for tensor in self.request.checkpoint.tensors.values() if has_stats(tensor)]
        with progress.task("Reading the values", sum(Values.of(tensor).source.size for tensor in tensors)):
            for tensor in tensors:
                with suppress(UnreadableError):  # which the diagnosis reports
                    self.stats[tensor.name] = stats_in_task(tensor)
        return self.request.findings(values=True)

    def _advance(self, task: progress.Task) -> None:
        self.progress = task
        self._notify("values")

    def _values_checked(self, findings: list[Finding]) -> None:
        self.findings, self.stage, self.progress = findings, "done", None
        self._notify("findings", "values")

    def _fail(self, error: Exception) -> None:
        self.failure, self.stage, self.progress = error, "stopped", None
        self._notify("findings", "values")
