"""Keras feeds arrays to TensorFlow through tf.data, whose autotuner can double an epoch's time.

The tuner sleeps twice as long after each round, and an epoch that has ended often has to wait for
it to wake. Slices of an array leave it nothing to tune.
"""

from contextlib import suppress
from typing import Any

import keras


def switch_off_autotuning() -> None:
    """For every Keras model that is given arrays. A tf.data.Dataset keeps its own options."""
    if keras.backend.backend() != "tensorflow":
        return
    import tensorflow as tf

    options = tf.data.Options()
    options.autotune.enabled = False
    with suppress(ImportError, AttributeError):  # Keras has no public setting for it
        from keras.src.trainers.data_adapters.array_data_adapter import ArrayDataAdapter

        tuned = ArrayDataAdapter.get_tf_dataset

        def untuned(*args: Any, **kwargs: Any) -> Any:
            return tuned(*args, **kwargs).with_options(options)

        ArrayDataAdapter.get_tf_dataset = untuned
