"""TVM: .params blobs, graph-executor JSON, tensors inside IR JSON, and tensor caches."""

from ...core.format import Format
from . import members, params, reader, rules
from .coverage import COVERAGE
from .targets import TVM

FORMAT = Format(
    name="tvm",
    title="TVM",
    probe=members.probe,
    find=members.find,
    read=reader.read,
    look_around=members.look_around,
    frameworks=(TVM,),
    coverage=(COVERAGE,),
    checks=rules.CHECKS,
    remedies=rules.REMEDIES,
    options=(reader.TYPE_CODES,),
    converters=(params.CONVERTER,),
)
