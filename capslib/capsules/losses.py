"""Losses on class lengths. labels: (B,) class numbers; lengths: (B, J) in [0, 1]; result: (B,)."""

from keras import ops

from capslib.capsules.layers import register
from capslib.capsules.squashing import Tensor, as_floats
from capslib.errors import InputError


@register
def margin_loss(labels: Tensor, lengths: Tensor) -> Tensor:
    """The true class should be longer than 0.9, and every other shorter than 0.1."""
    lengths = as_floats(lengths)
    present = true_class(labels, lengths)
    too_short = ops.square(ops.relu(0.9 - lengths))
    too_long = ops.square(ops.relu(lengths - 0.1))
    return ops.sum(present * too_short + 0.5 * (1 - present) * too_long, axis=-1)


@register
def crossentropy_loss(labels: Tensor, lengths: Tensor) -> Tensor:
    """The paper's equation 1, with a class's share of the total length as its probability."""
    lengths = as_floats(lengths) + 1e-12  # the logarithm of zero is infinite
    shares = lengths / ops.sum(lengths, axis=-1, keepdims=True)
    return -ops.sum(true_class(labels, lengths) * ops.log(shares), axis=-1)


LOSSES = {"margin": margin_loss, "crossentropy": crossentropy_loss}


def true_class(labels: Tensor, lengths: Tensor) -> Tensor:
    """(B, J): 1 for each image's class, else 0."""
    labels = ops.cast(ops.convert_to_tensor(labels), "int32")
    if tuple(labels.shape[1:]) not in ((), (1,)):
        raise InputError(
            f"labels must be class numbers of shape (B,), not one-hot. Received: {labels.shape}"
        )
    return ops.one_hot(ops.reshape(labels, (-1,)), lengths.shape[-1], dtype=ops.dtype(lengths))
