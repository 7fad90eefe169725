"""Activations, dropout and the softmax family."""

from .layers import known, pairs, passed_through, size_at
from .table import Call, axis_of, operator


@operator("Activation|_npx_activation")
@operator("Dropout|_npx_dropout", defaults=pairs("p=0.5 mode=training axes=() cudnn_off=False"))
@operator("SoftmaxActivation", defaults=pairs("mode=instance"))
def _keeps_shape(call: Call) -> None:
    passed_through(call)


@operator("LeakyReLU|_npx_leaky_relu", defaults=pairs("act_type=leaky slope=0.25 lower_bound=0.125 upper_bound=0.334"))
def _leaky_relu(call: Call) -> None:
    shape = passed_through(call)
    if call.settings.text("act_type") != "prelu" or shape is None or len(shape) < 2 or shape[1] is None:
        return
    # The slopes are broadcast, so only a vector of several has to match several channels.
    slopes = known(call, 1)
    if slopes in (None, (None,)) or (shape[1] > 1 and size_at(slopes, 1, 0) not in (None, 1)):
        call.need(1, (shape[1],))


@operator(
    "softmax|_npx_softmax",
    "log_softmax|_npx_log_softmax",
    "softmin",
    defaults=pairs("axis=-1 temperature=None dtype=None use_length=False"),
)
@operator(
    "masked_softmax|_npx_masked_softmax",
    "masked_log_softmax|_npx_masked_log_softmax",
    defaults=pairs("axis=-1 temperature=None normalize=True"),
)
def _softmax(call: Call) -> None:
    if shape := passed_through(call):
        axis = axis_of(call.settings.integer("axis"), len(shape))
        if call.settings.is_set("use_length") and call.settings.flag("use_length"):
            call.need(1, (*shape[:axis], *shape[axis + 1 :]) or (1,))
