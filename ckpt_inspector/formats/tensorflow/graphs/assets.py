"""The files, such as vocabularies, that a SavedModel's graph is given when it is loaded."""

from ....core.folder import stays_inside
from ..schema import PROTO
from .graph_file import GraphFile

_COLLECTION = "saved_model_assets"  # where TensorFlow 1 lists them


def asset_names(graph: GraphFile) -> list[str]:
    """As members. A name that would lead out of the folder `assets` is left out."""
    if graph.kind != "SavedModel":
        return []
    assets = [asset for meta in graph.metas for asset in meta.asset_file_def]
    for meta in graph.metas:
        if _COLLECTION in meta.collection_def:
            entries = meta.collection_def[_COLLECTION].any_list.value
            assets += [PROTO.parse("AssetFileDef", entry.value, graph.name) for entry in entries]
    home = graph.name[: graph.name.rfind("/") + 1]
    names = dict.fromkeys(asset.filename for asset in assets)
    return [f"{home}assets/{name}" for name in names if stays_inside(name)]
