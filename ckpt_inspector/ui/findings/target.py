"""The target chooser, built from the frameworks that read the open checkpoint."""

from dataclasses import replace
from typing import Any

import ipywidgets as w

from ...core.target import Framework, Target, parse_version
from ...views.verdicts.chips import target_name
from ...workspace import Workspace
from ..controls import checkbox, prose, row, set_children, set_visible, styled
from ..pane import Pane


class TargetPane(Pane):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "target")
        self._release = styled(self.on_change(w.Dropdown(tooltip="Release"), self._choose), "release")
        self._loader = styled(self.on_change(w.Dropdown(tooltip="How it will be loaded"), self._choose), "loader")
        self._switches: dict[str, Any] = {}
        self._switch_row = row()
        self._framework: Framework | None = None
        self.children = (row(prose("Target"), self._release, self._loader, self._switch_row), self.status.widget)
        self.follow(self._show, "findings")

    def focus(self) -> None:
        self._release.focus()

    def _frameworks(self) -> dict[str, Framework]:
        frameworks = self.workspace.state.frameworks if self.workspace.checkpoint else ()
        return {framework.name: framework for framework in frameworks}

    def _show(self) -> None:
        frameworks, target = self._frameworks(), self.workspace.target
        set_visible(self, frameworks or target)
        releases: dict[Target | None, str] = {None: "None chosen"}
        for known in frameworks.values():
            for version in known.versions or ("",):
                releases[Target(known.name, parse_version(version) if version else ())] = f"{known.title} {version}"
        release = replace(target, flags=()) if target else None
        releases.setdefault(
            release, target_name(release) if release else ""
        )  # one given in code need not be in the list
        self._release.options = [(label.strip(), value) for value, label in releases.items()]
        self._release.index = list(releases).index(release)  # a value of None would select nothing
        self._show_flags(frameworks.get(target.framework) if target else None, target.flags if target else ())

    def _show_flags(self, framework: Framework | None, flags: tuple[str, ...]) -> None:
        loaders, switches = (framework.loaders, framework.switches) if framework else ({}, {})
        if framework != self._framework or not self._loader.options:
            self._framework = framework
            self._loader.options = [*((label, flag) for flag, label in loaders.items()), ("Only reading the files", "")]
            self._switches = {flag: self.on_change(checkbox(label), self._choose) for flag, label in switches.items()}
            set_children(self._switch_row, self._switches.values())
        set_visible(self._loader, loaders)
        self._loader.value = next((flag for flag in flags if flag in loaders), "")
        for flag, box in self._switches.items():
            box.value = flag in flags

    def _choose(self) -> None:
        target = self._release.value
        if target and (framework := self._frameworks().get(target.framework)):
            if framework == self._framework:
                flags = [self._loader.value, *(flag for flag, box in self._switches.items() if box.value)]
            else:  # start with a loader: merely reading the files would pass too much
                flags = list(framework.loaders)[:1]
            target = replace(target, flags=tuple(filter(None, flags)))
        try:
            self.workspace.set_target(target)
        finally:
            self.refresh(self._show)
