"""Loss heads. Several take labels in more than one shape, and then the usual one is assumed only as a last resort."""

from .shapes import fitted, passed_through, shape_of, with_rank
from .sizes import at_least, replaced, volume
from .table import ShapeCall, ShapeError, operator, pairs


@operator(
    "SoftmaxOutput|Softmax",
    defaults=pairs(
        "grad_scale=1 ignore_label=-1 multi_output=False use_ignore=False preserve_shape=False normalization=null "
        "out_grad=False smooth_alpha=0"
    ),
)
def _softmax_output(call: ShapeCall) -> None:
    shape, label = passed_through(call), shape_of(call, 1)
    if not shape or None in shape:
        return
    if call.settings.flag("multi_output"):
        at_least(shape, 2)
        choices = [(shape[0], volume(shape[2:])), (shape[0], *shape[2:]), replaced(shape, 1, 1), shape]
    else:
        choices = [shape[:-1] or (1,), shape]
    if label is None or (None not in label and label not in choices):
        call.need(1, choices[0])


@operator(
    "LinearRegressionOutput|_sparse_LinearRegressionOutput",
    "LogisticRegressionOutput|_sparse_LogisticRegressionOutput",
    "MAERegressionOutput|_sparse_MAERegressionOutput",
    defaults=pairs("grad_scale=1"),
)
def _regression_output(call: ShapeCall) -> None:
    shape, label = passed_through(call), shape_of(call, 1)
    if not shape or None in shape:
        return
    if label is None:
        call.need(1, shape[:1] if shape[1:] == (1,) else shape)
    elif None not in label and (label[:1] != shape[:1] or volume(label) != volume(shape)):
        raise ShapeError("it needs a label for each value")


@operator("SVMOutput", defaults=pairs("margin=1 regularization_coefficient=1 use_linear=False"))
def _svm_output(call: ShapeCall) -> None:
    if shape := passed_through(call):
        call.need(1, shape[:-1] or None)


@operator("MakeLoss", defaults=pairs("grad_scale=1 valid_thresh=0 normalization=null"))
@operator("make_loss|_sparse_make_loss", outputs=lambda settings: ("loss",))
def _make_loss(call: ShapeCall) -> None:
    passed_through(call)


@operator("IdentityAttachKLSparseReg", defaults=pairs("sparseness_target=0.1 penalty=0.001 momentum=0.9"))
def _sparseness_penalty(call: ShapeCall) -> None:
    if shape := passed_through(call):
        at_least(shape, 2)
        call.need(1, (shape[1],))


@operator("softmax_cross_entropy")
def _cross_entropy(call: ShapeCall) -> None:
    call.need(1, with_rank(call, 0, 2)[:1])
    call.give((1,))


@operator(
    "CTCLoss|ctc_loss|_contrib_CTCLoss|_contrib_ctc_loss|_npx_ctc_loss",
    defaults=pairs("use_data_lengths=False use_label_lengths=False blank_label=first"),
    outputs=lambda settings: ("output0",),
)
def _ctc_loss(call: ShapeCall) -> None:
    steps, batch, _ = with_rank(call, 0, 3)
    batch, longest = fitted(call, 1, batch, None)
    if steps is not None and longest is not None and steps < longest:
        raise ShapeError(f"{steps} steps are too few for labels of {longest}")
    for lengths in (2, 3):
        call.need(lengths, (batch,))
    call.give((batch,))
