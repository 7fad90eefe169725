"""Reads the files of one step, and makes sure that they are all there and belong together."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from ....core.contents import unique_names
from ....core.damage import Attempts
from ....core.errors import DamagedError, UnreadableError, UnsupportedError
from ....core.folder import Folder, is_clutter
from ....core.text import counted, listed, natural
from ....wire.impostors import genuine
from ..contents import TorchContents
from ..reader import read as read_torch
from . import names, rows
from .contents import Kind, ZeroContents
from .layout import places_of
from .ranks import ModelFile, OptimizerFile, RankFile, count_of, items

R = TypeVar("R", bound=RankFile)

_MOST_ABSENT_RANKS = 1 << 14
_ALL_RANKS = "Each rank saves on its own machine: copy the files of all into one folder."
_ONE_STEP = "Copy the files of one step into an empty folder, or open an earlier step."


def read(folder: Folder, entry: str) -> ZeroContents:
    return _Step(folder, entry).contents()


class _Step:
    def __init__(self, folder: Folder, entry: str) -> None:
        self._folder, self._attempt = folder, Attempts()
        self._tag = entry.rpartition("/")[0]
        self._home = f"{self._tag}/" if self._tag else ""
        self._read: dict[str, RankFile | None] = {}
        self._look_for([*names.FILES.usual_names, *(names.optimizer_file(0, kind) for kind in ("", "bf16_"))])

    def contents(self) -> ZeroContents:
        if variant := self._variant_by_names():
            return self._unassembled(variant)
        optimizer = self._first(OptimizerFile, names.OPTIMIZER)
        model = self._first(
            ModelFile,
            names.MODEL,
            is_unlikely=lambda name: optimizer is not None and (name == names.ONLY_MODEL) == optimizer.is_stage_3,
        )
        self._attempt.require(model or optimizer)
        if variant := _variant_by_content(model, optimizer):
            return self._unassembled(variant)
        if model and not optimizer and model.file.name == self._home + names.ONLY_MODEL:
            kind: Kind = "rounded" if model.groups else "stage 0"
            return self._made(kind, [*rows.module_alone(model), *rows.extras(model)], models=[model])
        return self._partitioned(model, optimizer)

    def _partitioned(self, model: ModelFile | None, optimizer: OptimizerFile | None) -> ZeroContents:
        is_stage_3 = optimizer.is_stage_3 if optimizer else True
        world = max(optimizer.partition_counts) if optimizer else (model and model.world_size) or 1
        first = optimizer or model
        assert first
        if world > len(self._names()) + _MOST_ABSENT_RANKS:
            raise DamagedError(
                first.path, f"it is one of {world:,} ranks, nearly all of which are missing. {_ONE_STEP}"
            )
        is_bf16 = "/bf16_" in f"/{optimizer.file.name}" if optimizer else first.setting("bf16", "enabled") is True
        wanted = [names.optimizer_file(rank, "bf16_" if is_bf16 else "") for rank in range(world)]
        wanted_models = [names.model_file(rank) for rank in range(world)] if is_stage_3 else [names.ONLY_MODEL]
        optimizers, models = self._all(OptimizerFile, wanted), self._all(ModelFile, wanted_models)
        optimizers = self._agreeing(
            optimizers, lambda rank: f"of a run with {counted(max(rank.partition_counts, default=0), 'rank')}"
        )
        optimizers = self._agreeing(optimizers, lambda rank: f"from the optimizer's step {rank.step}")
        models = self._agreeing(models, lambda rank: f"from step {count_of(rank.top.get('global_steps'))}")

        model = next(filter(None, models), None)
        groups = (model.groups if model else []) or (optimizer.groups if optimizer else [])
        weights = [
            rows.ZeroTensor(name=name, shape=shape, dtype="float32")
            for group in groups
            for name, shape in group.items()
        ]
        moments: list[rows.ZeroTensor] = []
        if model and not groups and optimizer:
            return self._unassembled("partitions without param_shapes, which names the parameters in them")
        if groups and any(optimizers) and (places := self._attempt(lambda ranks: places_of(groups, ranks), optimizers)):
            weights, moments = rows.trained(places, optimizers, self._folder.path(self._tag))
        tensors = [*rows.state_dict(weights, models, is_stage_3), *moments, *rows.extras(model)] if model else weights
        used = {*wanted, *wanted_models}
        return self._made(
            "stage 3" if is_stage_3 else "stage 1 or 2",
            tensors,
            models=list(filter(None, models)),
            optimizers=list(filter(None, optimizers)),
            world_size=world,
            strays=[name for name in self._names() if names.FILES.claims(name) and name not in used],
        )

    def _variant_by_names(self) -> str:
        present = self._names()
        parts = {
            int(m["part"]) for name in present if (m := names.MODEL.fullmatch(name) or names.OPTIMIZER.fullmatch(name))
        }
        if "zero" in self._folder.subfolders(self._tag):
            return "DeepSpeed's universal checkpoints"
        if any(map(names.EXPERT.fullmatch, present)):
            return "a mixture of experts that is split over ranks"
        if any(map(names.LAYER.fullmatch, present)):
            return "a model that is split by pipeline parallelism"
        return "a model that is split by tensor or pipeline parallelism" if parts - {0} else ""

    def _unassembled(self, variant: str) -> ZeroContents:
        """Only the files of the model are opened, since flat partitions tell nothing by themselves."""
        own = [name for name in self._names() if names.FILES.claims(name)]
        shown = [name for name in own if name.endswith("model_states.pt")]
        kind: type[RankFile] = ModelFile if shown else OptimizerFile
        files = [file for name in shown or own if (file := self._open(kind, name))]
        cause = (
            f"ckpt_inspector does not assemble {variant}, so the table has the tensors of each file as they are. That "
            "is no sign of damage: keep the files, and use DeepSpeed's own tools."
        )
        self._attempt.damage.append(UnsupportedError(self._folder.path(self._home + own[0]), cause))
        tensors = [row for file in files for row in rows.unassembled(file)]
        return self._made("unassembled", tensors, models=[file for file in files if isinstance(file, ModelFile)])

    def _made(
        self,
        kind: Kind,
        tensors: Sequence[rows.ZeroTensor],
        *,
        models: Sequence[ModelFile],
        optimizers: Sequence[OptimizerFile] = (),
        world_size: int | None = None,
        strays: Sequence[str] = (),
    ) -> ZeroContents:
        folder, home = self._folder, self._home
        own = sorted(filter(names.FILES.claims, self._names()), key=lambda name: not names.MODEL.fullmatch(name))
        # With no `latest` to mark a step's folder, the files may lie among anything else.
        others = [name for name in folder.walk(self._tag) if not is_clutter(name.rpartition("/")[2])] if home else []
        members = list(
            dict.fromkeys([*(home + name for name in own), *others, *(names.beside_step(folder) if home else ())])
        )
        sources = {name: source for name in members if (source := Attempts()(folder.open, name))}
        distinct = unique_names(row.name for row in tensors)
        table = [
            row if row.name == name else replace(row, name=name) for row, name in zip(tensors, distinct, strict=True)
        ]
        return ZeroContents(
            name=members[0],
            members=tuple(members),
            tensors=table,
            damage=tuple(self._attempt.damage),
            kind=kind,
            as_read=table,
            sources=sources,
            models=models,
            optimizers=optimizers,
            world_size=world_size,
            strays=strays,
        )

    def _names(self) -> list[str]:
        return sorted(self._folder.names(self._tag), key=natural)

    def _look_for(self, wanted: Sequence[str]) -> None:
        self._folder.look_for([self._home + name for name in wanted])

    def _open(self, kind: type[R], name: str) -> R | None:
        if name not in self._read:
            member = self._home + name
            found = self._attempt(self._read_genuine, member)
            self._attempt.damage += found.damage if found else ()
            is_read = found and found.files and (found.files[0].root is not None or not found.damage)
            self._read[name] = (
                kind(replace(found.files[0], name=member), self._folder.path(member)) if found and is_read else None
            )
        return file if isinstance(file := self._read[name], kind) else None

    def _read_genuine(self, member: str) -> TorchContents:
        genuine(self._folder.open(member))
        return read_torch(self._folder, member, alone=True)

    def _first(
        self, kind: type[R], pattern: re.Pattern[str], is_unlikely: Callable[[str], bool] = lambda name: False
    ) -> R | None:
        """The lowest rank that can be read."""
        present = sorted(filter(pattern.fullmatch, self._names()), key=is_unlikely)
        return next((file for name in present if (file := self._open(kind, name))), None)

    def _all(self, kind: type[R], wanted: Sequence[str]) -> list[R | None]:
        self._look_for(wanted)
        present = set(self._names())
        if absent := [name for name in wanted if name not in present]:
            more = f" So {'is' if len(absent) == 2 else 'are'} {listed(absent[1:], 16)}." if absent[1:] else ""
            cause = f"this file is missing.{more} {_ALL_RANKS}"
            self._attempt.damage.append(UnreadableError(self._folder.path(self._home + absent[0]), cause))
        self._folder.expect(self._home + name for name in wanted if name in present)
        return [self._open(kind, name) if name in present else None for name in wanted]

    def _agreeing(self, ranks: Sequence[R | None], described: Callable[[R], str]) -> list[R | None]:
        """Without the ranks that differ from most. One that is damaged may not tell, and has its error already."""
        damaged = {error.file for error in self._attempt.damage}
        told = {rank: described(rank) for rank in ranks if rank and rank.path not in damaged}
        usual = next((text for text, _ in Counter(told.values()).most_common(1)), "")
        other = next((rank.file.name.removeprefix(self._home) for rank, text in told.items() if text == usual), "")
        for rank, text in told.items():
            if text != usual:
                self._attempt.damage.append(
                    DamagedError(rank.path, f"it is {text}, but {other} is {usual}. {_ONE_STEP}")
                )
        return [rank if rank and told.get(rank, usual) == usual else None for rank in ranks]


def _variant_by_content(model: ModelFile | None, optimizer: OptimizerFile | None) -> str:
    if model and (count_of(model.top.get("mp_world_size")) or 1) > 1:
        return "a model that is split by tensor or pipeline parallelism"
    if model and (
        model.top.get("ds_autoep_layers") or model.top.get("autoep_layers") or items(model.top.get("num_experts"))
    ):
        return "a mixture of experts that is split over ranks"
    if model and not model.module:
        return "a model's file with no state dict under the key module"
    if optimizer and len(optimizer.partition_counts) > 1:
        return "groups that are split over different numbers of ranks, as those of experts are"
    return (
        ""
        if not optimizer or (optimizer.weights and optimizer.partition_counts)
        else "this layout of ZeRO's partitions"
    )
