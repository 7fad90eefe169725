"""Error texts that have several causes, so that several checks look for them.

No name has a `%`: a traceback also shows the line of source that holds the template of the text.
"""

from ....core.rules import Symptom

MISSING_IN_GLUON = Symptom(
    r"Parameter u?'(?P<subject>[^'%]*)' is missing in",
    "Parameter 'net_conv0_weight' is missing in file: model-0000.params",
    ("mxnet-1.9+gluon",),
)
# The look-behind starts a match only where a word does, which keeps the search linear.
MISSING_IN_MODULE = Symptom(
    r"(?<![^\s'\"])(?P<subject>[^\s'\"%]+) is not presented",
    "RuntimeError: conv1_weight is not presented",
    ("mxnet-1.9+module",),
)
MISSING = (MISSING_IN_GLUON, MISSING_IN_MODULE)
UNUSED = Symptom(
    r"Parameter u?'(?P<subject>[^'%]*)' loaded from .{0,1000}? is not present in",
    "Parameter 'fc2_weight' loaded from file: model-0000.params is not present in ParameterDict",
    ("mxnet-1.9+gluon",),
)
NOT_A_PAIR = Symptom(
    r"not enough values to unpack \(expected 2, got 1\)|need more than 1 value to unpack",
    "ValueError: not enough values to unpack (expected 2, got 1)",
    ("mxnet-1.9+module",),
)
NOT_AN_ARGUMENT = Symptom(
    r'Find name "?(?P<subject>[^" %]+)"? that is not in the (?:arguments|auxiliary states)',
    'ValueError: Find name "fc2_weight" that is not in the arguments',
)
