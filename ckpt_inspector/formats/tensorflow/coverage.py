"""What a verdict means for TensorFlow, TensorLayer and NumPy, and what it leaves open."""

from collections.abc import Iterator

from ...core.coverage import Coverage
from ...core.target import Target
from ...core.text import listed
from ...wire.documents import decode
from .arrays.hdf5 import Hdf5Store
from .arrays.npz_store import NpzStore
from .bundles.bundle_store import BundleStore, shard_name
from .contents import TFContents
from .graphs.graph_file import GraphFile
from .graphs.releases import Release, release_for, releases
from .rules.clear_devices import rare_devices
from .schema import dtype_code
from .targets import NUMPY, TENSORFLOW, TENSORLAYER


def _is_tensorflows(contents: TFContents) -> bool:
    return contents.store is None or contents.store.is_saver_format


def _is_tensorlayers(contents: TFContents) -> bool:
    """An npz that nothing marks as TensorLayer's is NumPy's alone."""
    store = contents.store
    if not isinstance(store, NpzStore):
        return isinstance(store, Hdf5Store)
    has_its_names = all(tensor.name.endswith(":0") for tensor in contents.tensors)
    return not store.is_bare and (store.layout != "named" or has_its_names or contents.graph_file is not None)


def _usual_tensorflow(contents: TFContents) -> list[str]:
    return ["tensorflow-1", "tensorflow-2"] if _is_tensorflows(contents) else []


def _usual_tensorlayer(contents: TFContents) -> list[str]:
    store = contents.store
    if not _is_tensorlayers(contents):
        return []
    if not isinstance(store, NpzStore):
        return ["tensorlayer-2"]
    oldest = {"numbered": ["tensorlayer-1.6.1"], "named": ["tensorlayer-1.6.2"]}.get(
        store.layout_for(contents.tensors), []
    )
    return [*oldest, "tensorlayer-1.11", *([] if contents.graph_file else ["tensorlayer-2"])]


def _usual_numpy(contents: TFContents) -> list[str]:
    store = contents.store
    return ["numpy"] if isinstance(store, NpzStore) and not contents.graph_file and store.layout != "empty" else []


def _tensorflow_gaps(contents: TFContents, target: Target) -> Iterator[str]:
    graph, store, (release, is_exact) = contents.graph_file, contents.store, release_for(target)
    if not _is_tensorflows(contents):
        yield f"TensorFlow has no loader for {contents.name}, so it depends on the code that assigns its arrays."
    if not is_exact:
        yield f"What {target} has was not checked: only {listed(each.name for each in releases())} are known."
    if isinstance(store, BundleStore):
        dtypes = {tensor.dtype or "" for tensor in contents.tensors}
        if newer := sorted(dtype for dtype in dtypes if (dtype_code(dtype) or 1 << 30) > release.last_type):
            yield f"TensorFlow {release.name} lacks the type {listed(newer)}, so it reads only the other tensors."
        names = (shard_name(store.path, shard, len(store.shards)) for shard in range(len(store.shards)))
        if renamed := [name for name, found in zip(names, store.shards, strict=True) if name != found]:
            yield f"TensorFlow looks for {listed(renamed)}, and the file here has a slightly different name."
    if graph:
        yield from _graph_gaps(contents, graph, release)


def _graph_gaps(contents: TFContents, graph: GraphFile, release: Release) -> Iterator[str]:
    meta, is_old = graph.meta, release.name.startswith("1.")
    if len(graph.metas) > 1:
        yield f"Only the first of the {len(graph.metas)} graphs in {graph.name} was checked."
    if contents.store is None and contents.variables:
        yield f"The variables of {graph.name} have no values here, so no restore was checked."
    devices = rare_devices(contents)
    # TensorFlow 2 moves a node to another device, but not to another job.
    if needed := sorted(device for device in devices if is_old or "/job:" in device):
        yield f"It loads only where there is {listed(needed)}, or with soft placement; clear-devices ends that."
    if not is_old and (classes := {n.registered_saver for n in meta.object_graph_def.nodes if n.registered_saver}):
        yield f"It is restored by {listed(sorted(map(str, classes)))}, which the loading program has to register."
    if graph.is_text and not graph.is_complete:
        yield f"The text of {graph.name} has fields that ckpt_inspector does not know, and TensorFlow may not either."
    elif graph.is_text and is_old and meta.graph_def.versions.producer > release.graph_version:
        yield f"A newer release wrote the text of {graph.name}, and {release.name} may not know all its fields."
    head = graph.unedited.head(64) if graph.is_text and graph.unedited else b""
    if head != decode(head).encode(errors="surrogateescape"):
        yield f"The text of {graph.name} is not plain UTF-8, as TensorFlow expects. An export is."


def _tensorlayer_gaps(contents: TFContents, target: Target) -> Iterator[str]:
    store, names = contents.store, [tensor.name for tensor in contents.tensors]
    if not _is_tensorlayers(contents) or (isinstance(store, Hdf5Store) and target.version < (2,)):
        yield f"{contents.name} is not a file that {target} writes, and loading it there was not checked."
    elif isinstance(store, Hdf5Store) and not store.has_fixed_width_names:
        yield "Its layers' names have no fixed width, on which TensorLayer fails under h5py 3. An export mends that."
    elif isinstance(store, NpzStore):
        is_in_order = names == list(map(str, range(len(names))))
        if target.version < (1, 6, 2) and not is_in_order:
            yield f"{target} assigns arrays by position, and those of {contents.name} are not numbered from 0."
        if contents.is_nameless and contents.variables:
            yield "The order of the arrays was not compared with that of the graph's variables; name-arrays does so."
        if target.version >= (2,) and contents.graph_file:
            yield "TensorLayer 2 builds its model in code, with other names than a graph of TensorLayer 1."


def _numpy_gaps(contents: TFContents, target: Target) -> list[str]:
    return [] if isinstance(contents.store, NpzStore) else [f"{contents.name} is no file of NumPy's."]


COVERAGE = (
    Coverage(
        TENSORFLOW,
        "A graph is imported and its own Saver restores it, or the SavedModel is loaded: the release has its "
        "operators, attributes and types, its nodes fit together, and every key that is read is stored with the right "
        "type and shape. Without a graph, `tf.train.load_checkpoint` reads it. Shapes are not inferred, and the model "
        "is not run.",
        _usual_tensorflow,
        _tensorflow_gaps,
    ),
    Coverage(
        TENSORLAYER,
        "`load_npz`, `load_and_assign_npz_dict` or `load_hdf5_to_weights` reads the file and assigns every array. "
        "Whether they suit a model that is built in code takes `like=`, or a `.meta` beside the file.",
        _usual_tensorlayer,
        _tensorlayer_gaps,
    ),
    Coverage(NUMPY, "`np.load` reads every array, without `allow_pickle`.", _usual_numpy, _numpy_gaps),
)
