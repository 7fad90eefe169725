"""TVM: .params blobs, graph-executor JSON, tensors inside IR JSON, and tensor caches."""

from ...core.format import Format
from . import members, params, reader, rules
from .coverage import COVERAGE
from .rules.integrity import DAMAGE_SYMPTOMS

FORMAT = Format(
    name="tvm",
    title="TVM",
    probe=members.probe,
    files=members.FILES,
    read=reader.read,
    coverage=(COVERAGE,),
    checks=rules.CHECKS,
    remedies=rules.REMEDIES,
    damage_symptoms=DAMAGE_SYMPTOMS,
    damage_remark="TVM says the same of another framework's .params file.",
    options=(reader.TYPE_CODES,),
    converters=(params.CONVERTER,),
)
