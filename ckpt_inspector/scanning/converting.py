"""What a scan makes of each result besides mending it: another format, and a verification."""

import hashlib
from dataclasses import dataclass, replace

from ..core.conversion import Request
from ..core.errors import OptionError
from ..core.text import listed
from ..editing.state import State
from ..exporting.converting import TRANSLATIONS, suffixes_of
from ..exporting.planning import Plan, plan_export
from ..exporting.requests import checked_request
from ..exporting.translating import exporter_named
from ..exporting.verifying import Verifier


@dataclass(frozen=True)
class Converting:
    """A tree holds many models, so each takes those shapes and arrays of `request` that are for an input of its own."""

    format: str | None
    request: Request
    python: str | None

    @property
    def settings(self) -> list[object]:
        """What decides a result, as JSON."""
        data = {
            name: [array.dtype.str, array.shape, hashlib.sha256(array.tobytes()).hexdigest()]
            for name, array in (self.request.data or {}).items()
        }
        return [self.format, self.request.inputs, self.python, data]

    def converts(self, state: State) -> bool:
        return self.format not in (None, state.format.name)

    def obstacle(self, state: State) -> str | None:
        if not self.converts(state) or self.format not in TRANSLATIONS:
            return None
        if exporter_named(state.format, self.format) is None:
            return f"{state.format.title} models are not translated to {self.format}."
        return "It has no graph to translate." if state.contents.graph is None else None

    def plan(self, state: State, entry: str) -> tuple[Plan, Verifier | None, list[str]]:
        """With notes on what was chosen for it. The file keeps the whole name of `entry`, so no two results meet."""
        request, notes = self._request(state)
        format, name = None, ""
        if self.format and self.converts(state):
            format, name = self.format, entry + next(iter(suffixes_of(self.format)), "")
        plan = plan_export(state.origin, state.contents, state.history, format, name, request)
        is_safe = all(applied.safety == "safe" for applied in state.history)
        return plan, Verifier(self.python, request.shapes, is_safe, request.data) if self.python else None, notes

    def _request(self, state: State) -> tuple[Request, list[str]]:
        graph, notes = state.contents.graph, []
        exporter = exporter_named(state.format, self.format) if self.converts(state) else None
        own = exporter.propose(state.contents, Request()).inputs if exporter else graph.inputs if graph else ()
        data = {name: array for name, array in (self.request.data or {}).items() if name in own} or None
        if self.request.data and own and not data:
            notes.append(f"The data has none of its inputs, {listed(own)}, so they were seeded.")
        request = Request({name: shape for name, shape in self.request.inputs.items() if name in own}, data=data)
        if exporter is None:
            return request, notes
        proposal = exporter.propose(state.contents, request)
        if proposal.unvalued:
            raise OptionError(f"{state.contents.name}: {listed(proposal.unvalued)} needs a value. Convert it alone.")
        if proposal.constants:
            notes.append(f"For inference, {listed(f'{n} is {v}' for n, v in proposal.constants.items())}.")
        return replace(request, constants=checked_request("", constants=proposal.constants).constants), notes
