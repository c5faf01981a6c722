"""The decoder's last layer, whose gradient TensorFlow computes with a slow transposed read."""

from typing import Any

import keras
from keras import ops

from capslib.capsules.layers import register
from capslib.capsules.squashing import Tensor


@register
class WideDense(keras.layers.Dense):
    def call(self, inputs: Tensor, training: bool = False) -> Tensor:
        kernel = ops.reshape(self.kernel, self.kernel.shape)  # a tensor, not a variable; no copy
        return self.activation(product(inputs, kernel) + self.bias)


@ops.custom_gradient
def product(inputs: Tensor, kernel: Tensor) -> Any:
    def gradients(upstream: Tensor) -> tuple[Tensor, Tensor]:
        # Transposing the small factor twice is quicker than reading the large one transposed.
        to_inputs = ops.transpose(ops.matmul(kernel, ops.transpose(upstream)))
        return to_inputs, ops.matmul(ops.transpose(inputs), upstream)

    return ops.matmul(inputs, kernel), gradients
