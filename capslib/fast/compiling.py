"""XLA for small functions.

On a CPU, XLA is good at fusing arithmetic and look-ups, and poor at convolutions and pooling.
Compiling a whole model therefore loses; compiling these pieces wins, and equal shapes share one
compilation.
"""

from collections.abc import Callable

import keras


def compiled(function: Callable) -> Callable:
    if keras.backend.backend() != "tensorflow":
        return function  # JAX compiles the whole step
    import tensorflow as tf

    return tf.function(function, jit_compile=True, autograph=False)
