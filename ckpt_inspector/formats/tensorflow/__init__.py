"""TensorFlow and TensorLayer: bundles, V1 files, graphs, SavedModels, npz and HDF5."""

from ...core.format import Format
from . import complaints, members, reader, rules
from .contents import CONVERTER
from .coverage import COVERAGE
from .lowering.exporter import EXPORTER
from .rules.checksums import DAMAGE_SYMPTOMS

FORMAT = Format(
    name="tensorflow",
    title="TensorFlow",
    probe=members.probe,
    files=members.FILES,
    read=reader.read,
    coverage=COVERAGE,
    checks=rules.CHECKS,
    remedies=rules.REMEDIES,
    damage_symptoms=DAMAGE_SYMPTOMS,
    error_readers=complaints.READERS,
    converters=(CONVERTER,),
    exporters=(EXPORTER,),
)
