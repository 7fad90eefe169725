"""Respells a graph for another release of MXNet, without changing what it computes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ...core.target import Version
from . import legacy, releases
from .ndarray import DTYPES
from .releases import Gap
from .settings import as_int
from .symbol import Symbol, SymbolNode
from .twins import Call, twins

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
            call = Call(node.op, node.settings, tuple(dtypes[source] for source in sources), after_relu)
            dtypes.append(self._declared_dtype(node) if node.is_variable else _result_dtype(call))
            if not node.is_variable:
                ported = self._ported(self._with_same_anchors(call, node.name), node.name)
                if ported is not call or node.subgraphs:
                    subgraphs = tuple(map(self.port, node.subgraphs))
                    node = replace(node, op=ported.op, settings=ported.settings, subgraphs=subgraphs)
            nodes.append(node)
        if self.leaves_np_shape:
            self._refuse_stacked_scalars(nodes)
        return replace(symbol, nodes=tuple(nodes))

    def _with_same_anchors(self, call: Call, name: str) -> Call:
        if not legacy.anchors_change(call.op, call.settings, self.written, self.version):
            return call
        if self.version < self.written:
            self.obstacles.setdefault(f"{call.op} with a first ratio other than 1", []).append(name)
            return call
        self.changes[f"Set the first ratio of {call.op} to the 1 that it was taken as"] += 1
        return replace(call, settings={**call.settings, "ratios": legacy.with_first_ratio_one(call.text("ratios"))})

    def _ported(self, call: Call, name: str) -> Call:
        # NumPy operators can make scalars, which the old shape semantics take for unknown shapes.
        prefers_classic = self.leaves_np_shape and call.op.startswith("_np")
        if not prefers_classic and not self._gaps(call):
            return call
        spellings = [self._tidied(spelling) for spelling in (call, *twins(call))]
        if prefers_classic:
            spellings.sort(key=lambda spelling: spelling.op.startswith("_np"))
        chosen = next((spelling for spelling in spellings if not self._gaps(spelling)), None)
        if chosen is None:
            chosen = self._tidied(call)
            for gap in self._gaps(chosen):
                if gap.certain:
                    self.obstacles.setdefault(str(gap), []).append(name)
        if chosen.op != call.op:
            self.changes[f"Replaced {call.op} with {chosen.op}"] += 1
        else:
            self.changes.update(f"Dropped {key} from {call.op}" for key in call.settings if key not in chosen.settings)
            self.changes.update(f"Added {key} to {call.op}" for key in chosen.settings if key not in call.settings)
        return chosen

    def _gaps(self, call: Call) -> list[Gap]:
        gaps = releases.gaps(call.op, call.settings, self.version)
        # Before 1.7 scalar operators let any setting through, and ignore this one.
        if "is_int" in call.settings and self.version < (1, 7) and releases.history(call.op, "is_int"):
            gaps.append(Gap("setting", call.op, "is_int", call.text("is_int")))
        return gaps

    def _tidied(self, call: Call) -> Call:
        """Without the refused settings that mean nothing, and with required ones that had a default."""
        settings = dict(call.settings)
        for gap in self._gaps(call):
            if gap.kind == "required":
                defaults = (setting.default for setting in releases.history(call.op, gap.setting).values())
                if default := next(filter(None, defaults), None):
                    settings[gap.setting] = default
            elif gap.certain and (other := _RESPELT.get((call.op, gap.setting))):
                settings[other] = settings.pop(gap.setting, gap.value)
            elif gap.kind != "operator" and self._is_idle(call, gap):
                settings.pop(gap.setting, None)
        return replace(call, settings=settings)

    def _is_idle(self, call: Call, gap: Gap) -> bool:
        """Whether the target computes the same without this setting."""
        key, value = gap.setting, gap.value.strip()
        history = releases.history(call.op, key)
        if not history:
            return False
        if key in _TUNING or (key == "layout" and value in _CHANNELS_FIRST):
            return True
        if key == "is_int":
            return call.on_floats or call.flag(key)
        if gap.kind == "value":
            is_unset_shape = all(s.kind == "shape" and s.default in ("[]", "None") for s in history.values())
            return value == "None" and (is_unset_shape or (key == "dtype" and call.op in _FLOAT32_UNLESS_TOLD))
        if (call.op, key) == ("Pooling", "output_size") and call.flag("global_pool"):
            return True
        # A new setting's first default keeps the old behaviour. Nothing follows from that of a removed one.
        first = min(history)
        return first > self.version[:2] and history[first].is_default(value)

    def _declared_dtype(self, node: SymbolNode) -> str:
        """Like MXNet, take float32 where nothing says otherwise."""
        return self.stored_dtypes.get(node.name) or declared_dtype(node) or "float32"

    def _refuse_stacked_scalars(self, nodes: list[SymbolNode]) -> None:
        """A scalar becomes shape (1,), which gives one axis too many where an axis is added to it."""
        scalars: set[int] = set()
        for position, node in enumerate(nodes):
            call = Call(node.op, node.settings)
            of_scalars = bool(node.inputs) and all(entry[0] in scalars for entry in node.inputs)
            reduces_all = node.op in _REDUCTIONS and not call.numbers("axis") and not call.flag("keepdims")
            if of_scalars and node.op in _ADDS_AN_AXIS:
                self.obstacles.setdefault(f"{node.op} of a scalar without NumPy shape semantics", []).append(node.name)
            elif reduces_all or (of_scalars and node.op != "Reshape"):
                scalars.add(position)


def declared_dtype(node: SymbolNode) -> str | None:
    code = as_int(node.settings.get("__dtype__"))
    return DTYPES[code] if code is not None and 0 <= code < len(DTYPES) else None


def _is_relu(node: SymbolNode) -> bool:
    return node.op == "relu" or (node.op == "Activation" and node.settings.get("act_type") == "relu")


def _result_dtype(call: Call) -> str:
    """Close enough to tell floats from integers and truth values."""
    if call.text("dtype") in DTYPES:
        return call.text("dtype")
    if call.op.startswith(_GIVES_BOOL):
        return "bool"
    if call.op.startswith(_GIVES_INT64):
        return "int64"
    if call.op in ("Embedding", "where", "_npi_where"):
        return call.dtypes[-1] if call.dtypes else "float32"
    if call.op.startswith("_npi_") and (floats := [dtype for dtype in call.dtypes if dtype.startswith("float")]):
        return max(floats)
    return call.dtypes[0] if call.dtypes else "float32"
