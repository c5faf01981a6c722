"""Adam through TensorFlow's single-pass kernel: most of a paper model's weights are its decoder's,
and Keras's update passes over them a dozen times."""

import keras
from keras import ops

from capslib.capsules.layers import register
from capslib.capsules.squashing import Tensor


@register
class FusedAdam(keras.optimizers.Adam):
    def update_step(self, gradient: Tensor, variable: Tensor, learning_rate: Tensor) -> None:
        if keras.backend.backend() != "tensorflow" or self.amsgrad:
            return super().update_step(gradient, variable, learning_rate)
        import tensorflow as tf

        index = self._get_variable_index(variable)
        step = ops.cast(self.iterations + 1, variable.dtype)
        beta1, beta2 = (tf.constant(beta, variable.dtype) for beta in (self.beta_1, self.beta_2))
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].value.handle,
            v=self._velocities[index].value.handle,
            beta1_power=beta1**step,
            beta2_power=beta2**step,
            lr=ops.cast(learning_rate, variable.dtype),
            beta1=beta1,
            beta2=beta2,
            epsilon=self.epsilon,
            grad=tf.convert_to_tensor(gradient),
        )
