"""Takes tensors out of a file, with their optimizer state, or all that is no tensor or plain data."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from ...core.errors import FixRefusedError
from ...core.text import listed
from ...wire.pickle.records import Call, Global
from ...wire.pickle.walking import globals_in
from .file import TorchFile
from .filling import Filling
from .globals import is_allowed
from .optimizers import Optimizer
from .owners import misfits
from .plain import DROPPED, Plainer
from .records import ORDERED_DICT, core_of, function_of, is_parameter
from .regrouping import renumbered, shortened, with_records
from .storage import WRITABLE
from .tensors import Rows
from .tree import Node


def without(file: TorchFile, gone: Collection[Node]) -> TorchFile:
    """An object that loses a tensor would be broken, so it gives way to its fields, and a module to its state dict."""
    plainer = Plainer(lambda leaf: DROPPED if leaf in gone else leaf.value)

    def pruned(node: Node) -> object:
        if node in gone:
            return DROPPED
        if not any(inner in gone for inner in node.walk()):
            return node.value
        if node.kind in ("module", "object"):
            return plainer.node(node)
        pairs = ((child.key, pruned(child)) for child in node.children)
        return node.with_entries([pair for pair in pairs if pair[1] is not DROPPED])

    root = pruned(file.tree)
    return file.as_saved(None if root is DROPPED else root)


def without_parameters(rows: Rows, gone: Collection[Node]) -> TorchFile:
    """An optimizer loses the state and the place of a parameter that is gone under all its names."""
    values = rows.file.values
    nodes, leaving = set(gone), dict[Optimizer, set[str]]()
    leaves = [leaf for model in rows.models.values() for leaf in model]
    kept = {values[leaf].identity for leaf in values if leaf not in gone}
    for optimizer, owners in rows.owners.items():
        keys = {key for key, owner in owners.items() if values[owner.leaf].identity not in kept}
        stated = {key for key, state in optimizer.states.items() if not nodes.issuperset(state.leaves())}
        staying = replace(optimizer, states={key: optimizer.states[key] for key in stated - keys})
        orphans = set(misfits(staying, [x for x in leaves if values[x].identity in kept]))
        if unsure := orphans - set(misfits(optimizer, leaves)) - owners.keys():
            shapes = optimizer.shapes
            confused = {shapes.get(key) for key in unsure}
            names = listed(sorted(optimizer.states[key].name for key in stated if shapes.get(key) in confused))
            raise FixRefusedError(
                f"the file does not tell which of {names} is the optimizer state of these tensors, and the optimizer "
                f"would not load with it left in. Drop all of {optimizer.parts[0].name} first, or apply "
                "strip-optimizer."
            )
        leaving[optimizer] = keys
    return without_keys(rows.file, leaving, nodes)


def without_keys(
    file: TorchFile, leaving: Mapping[Optimizer, Collection[str]], gone: Collection[Node] = ()
) -> TorchFile:
    """Without these parameters of each optimizer, and without the nodes `gone`."""
    nodes, lists = set(gone), dict[int, object]()
    for optimizer, keys in leaving.items():
        nodes.update(optimizer.states[key] for key in keys if key in optimizer.states)
        lists |= shortened(optimizer, keys)
    homes = {optimizer.home for optimizer, keys in leaving.items() if keys and optimizer.is_numbered}
    return renumbered(with_records(without(file, nodes), lists), homes)


def only_plain(rows: Rows, gone: Collection[Node] = ()) -> TorchFile:
    """What torch.load accepts under weights_only=True. A tensor is kept unless it is neither accepted nor readable."""
    file, filling = rows.file, Filling(rows.file)
    tensors, made = {tensor.leaf: tensor for tensor in rows.tensors}, dict[int, object]()

    def plain_record(leaf: Node) -> object:
        assert isinstance(leaf.value, Call)
        if all(map(is_allowed, globals_in(leaf.value))):
            return leaf.value
        record = core_of(leaf.value)
        if function_of(record) == "_rebuild_tensor_v2":
            record = replace(record, args=(*record.args[:5], Call(ORDERED_DICT, ()), *record.args[6:]))  # no hooks
        if not all(map(is_allowed, globals_in(record))):
            if not tensors[leaf].stored or tensors[leaf].dtype not in WRITABLE:
                return DROPPED
            record = filling.record(tensors[leaf], keep_sparse=True)
        if not is_parameter(leaf.value):
            return record
        return Call(
            Global("torch._utils", "_rebuild_parameter"), (record, True in leaf.value.args[1:2], Call(ORDERED_DICT, ()))
        )

    def once(leaf: Node) -> object:
        if id(leaf.value) not in made:
            made[id(leaf.value)] = plain_record(leaf)
        return DROPPED if leaf in gone else made[id(leaf.value)]

    root = Plainer(once).node(file.tree)
    return file.as_saved(None if root is DROPPED else root, storages=filling.storages, protocol=2)
