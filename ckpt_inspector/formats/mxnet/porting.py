"""Respells a graph for another release of MXNet, without changing what it computes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ...core.target import Version
from . import legacy, releases
from .ndarray import DTYPES
from .releases import Gap
from .settings import Settings, is_default
from .symbol import Symbol, SymbolNode
from .twins import Spelling, twins
from .variables import declared_dtype

_TUNING = frozenset({"cudnn_off", "cudnn_tune", "workspace"})
_CHANNELS_FIRST = frozenset({"NCW", "NCHW", "NCDHW"})
_FLOAT32_UNLESS_TOLD = frozenset({"_zeros", "_ones", "_full", "_eye", "_arange", "_linspace"}) | {
    f"_npi_{name}" for name in ("zeros", "ones", "eye", "identity", "arange", "normal", "uniform")
}
_RESPELT = {("_npi_pad", "constant_value"): "constant_values", ("_npi_pad", "constant_values"): "constant_value"}

_GIVES_BOOL = ("_npi_equal", "_npi_not_equal", "_npi_greater", "_npi_less", "_npi_logical", "_npi_is")
_GIVES_INT64 = ("_npi_argm", "_npi_argsort", "shape_array", "size_array")
_REDUCTIONS = frozenset({"sum", "prod", "max", "min", "mean"})
_ADDS_AN_AXIS = frozenset({"stack", "expand_dims"})


@dataclass
class Porter:
    """`port` a graph, then read what was done to how many nodes, and what could not be."""

    version: Version
    written: Version
    leaves_np_shape: bool
    stored_dtypes: Mapping[str, str | None]
    changes: Counter[str] = field(default_factory=Counter)
    obstacles: dict[str, list[str]] = field(default_factory=dict)  # to the names of the nodes

    def port(self, symbol: Symbol) -> Symbol:
        nodes: list[SymbolNode] = []
        dtypes: list[str] = []
        for node in symbol.nodes:
            sources = [entry[0] for entry in node.inputs]
            after_relu = bool(sources) and _is_relu(nodes[sources[0]])
            spelling = Spelling(node, tuple(dtypes[source] for source in sources), after_relu)
            dtypes.append(self._declared_dtype(node) if node.is_variable else _result_dtype(spelling))
            if not node.is_variable:
                ported = self._ported(self._with_same_anchors(spelling, node.name), node.name)
                if ported is not spelling or node.subgraphs:
                    subgraphs = tuple(map(self.port, node.subgraphs))
                    node = replace(ported.node, subgraphs=subgraphs)
            nodes.append(node)
        if self.leaves_np_shape:
            self._refuse_stacked_scalars(nodes)
        return replace(symbol, nodes=tuple(nodes))

    def _with_same_anchors(self, spelling: Spelling, name: str) -> Spelling:
        if not legacy.anchors_change(spelling.op, spelling.node.settings, self.written, self.version):
            return spelling
        if self.version < self.written:
            self.obstacles.setdefault(f"{spelling.op} with a first ratio other than 1", []).append(name)
            return spelling
        self.changes[f"Set the first ratio of {spelling.op} to the 1 that it was taken as"] += 1
        ratios = legacy.with_first_ratio_one(spelling.settings.text("ratios", "None"))
        return spelling.with_settings({**spelling.node.settings, "ratios": ratios})

    def _ported(self, spelling: Spelling, name: str) -> Spelling:
        # NumPy operators can make scalars, which the old shape semantics take for unknown shapes.
        prefers_classic = self.leaves_np_shape and spelling.op.startswith("_np")
        if not prefers_classic and not self._gaps(spelling):
            return spelling
        spellings = [self._tidied(other) for other in (spelling, *twins(spelling))]
        if prefers_classic:
            spellings.sort(key=lambda other: other.op.startswith("_np"))
        chosen = next((other for other in spellings if not self._gaps(other)), None)
        if chosen is None:
            chosen = self._tidied(spelling)
            for gap in self._gaps(chosen):
                if gap.certain:
                    self.obstacles.setdefault(str(gap), []).append(name)
        if chosen.op != spelling.op:
            self.changes[f"Replaced {spelling.op} with {chosen.op}"] += 1
        else:
            self.changes.update(
                f"Dropped {key} from {spelling.op}" for key in spelling.node.settings if key not in chosen.node.settings
            )
            self.changes.update(
                f"Added {key} to {spelling.op}" for key in chosen.node.settings if key not in spelling.node.settings
            )
        return chosen

    def _gaps(self, spelling: Spelling) -> list[Gap]:
        gaps = releases.gaps(spelling.op, spelling.node.settings, self.version)
        # Before 1.7 scalar operators let any setting through, and ignore this one.
        if "is_int" in spelling.node.settings and self.version < (1, 7) and releases.history(spelling.op, "is_int"):
            gaps.append(Gap("setting", spelling.op, "is_int", spelling.settings.text("is_int", "None")))
        return gaps

    def _tidied(self, spelling: Spelling) -> Spelling:
        """Without the refused settings that mean nothing, and with required ones that had a default."""
        settings = dict(spelling.node.settings)
        for gap in self._gaps(spelling):
            if gap.kind == "required":
                defaults = (setting.default for setting in releases.history(spelling.op, gap.setting).values())
                if default := next(filter(None, defaults), None):
                    settings[gap.setting] = default
            elif gap.certain and (other := _RESPELT.get((spelling.op, gap.setting))):
                settings[other] = settings.pop(gap.setting, gap.value)
            elif gap.kind != "operator" and self._is_idle(spelling, gap):
                settings.pop(gap.setting, None)
        return spelling.with_settings(settings)

    def _is_idle(self, spelling: Spelling, gap: Gap) -> bool:
        """Whether the target computes the same without this setting."""
        key, value = gap.setting, gap.value.strip()
        history = releases.history(spelling.op, key)
        if not history:
            return False
        if key in _TUNING or (key == "layout" and value in _CHANNELS_FIRST):
            return True
        if key == "is_int":
            return spelling.on_floats or spelling.settings.flag(key)
        if gap.kind == "value":
            is_unset_shape = all(s.kind == "shape" and s.default in ("[]", "None") for s in history.values())
            return value == "None" and (is_unset_shape or (key == "dtype" and spelling.op in _FLOAT32_UNLESS_TOLD))
        if (spelling.op, key) == ("Pooling", "output_size") and spelling.settings.flag("global_pool"):
            return True
        # A new setting's first default keeps the old behaviour. Nothing follows from that of a removed one.
        first = min(history)
        return first > self.version[:2] and is_default(value, history[first].default)

    def _declared_dtype(self, node: SymbolNode) -> str:
        """Like MXNet, take float32 where nothing says otherwise."""
        return self.stored_dtypes.get(node.name) or declared_dtype(node) or "float32"

    def _refuse_stacked_scalars(self, nodes: list[SymbolNode]) -> None:
        """A scalar becomes shape (1,), which gives one axis too many where an axis is added to it."""
        scalars: set[int] = set()
        for position, node in enumerate(nodes):
            settings = Settings(node)
            of_scalars = bool(node.inputs) and all(entry[0] in scalars for entry in node.inputs)
            reduces_all = (
                node.op in _REDUCTIONS and not settings.integers("axis", lenient=True) and not settings.flag("keepdims")
            )
            if of_scalars and node.op in _ADDS_AN_AXIS:
                self.obstacles.setdefault(f"{node.op} of a scalar without NumPy shape semantics", []).append(node.name)
            elif reduces_all or (of_scalars and node.op != "Reshape"):
                scalars.add(position)


def _is_relu(node: SymbolNode) -> bool:
    return node.op == "relu" or (node.op == "Activation" and node.settings.get("act_type") == "relu")


def _result_dtype(spelling: Spelling) -> str:
    """Close enough to tell floats from integers and truth values."""
    if (stated := spelling.settings.text("dtype", "None")) in DTYPES:
        return stated
    if spelling.op.startswith(_GIVES_BOOL):
        return "bool"
    if spelling.op.startswith(_GIVES_INT64):
        return "int64"
    if spelling.op in ("Embedding", "where", "_npi_where"):
        return spelling.dtypes[-1] if spelling.dtypes else "float32"
    if spelling.op.startswith("_npi_") and (
        floats := [dtype for dtype in spelling.dtypes if dtype.startswith("float")]
    ):
        return max(floats)
    return spelling.dtypes[0] if spelling.dtypes else "float32"
