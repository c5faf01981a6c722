"""Our own pair: one small convolutional stem, under capsules or under an ordinary head."""

import keras
from keras import layers, ops

from capslib.capsules.layers import register
from capslib.capsules.squashing import Tensor
from capslib.models.parts import Parts
from capslib.models.stem import batch_norm


@register
class Standardise(keras.Layer):
    """One channel with mean 0 and variance 1 in every image, so that exposure is no clue."""

    def call(self, image: Tensor) -> Tensor:
        grey = image[..., :1]
        centred = grey - ops.mean(grey, axis=(1, 2), keepdims=True)
        return centred * ops.rsqrt(ops.mean(ops.square(centred), (1, 2), keepdims=True) + 1e-4)


def compact_caps(image: Tensor, parts: Parts) -> Tensor:
    return parts.classes()(parts.primary(8)(stem(image, parts)))


def cnn(image: Tensor, parts: Parts) -> Tensor:
    # The same convolution as the primary capsules, so that only the capsules differ.
    head = layers.Conv2D(8 * parts.narrow(8), 3, strides=2, activation="relu", name="head")
    features = layers.Flatten(name="flatten")(head(stem(image, parts)))
    features = layers.Dense(32, activation="relu", name="hidden")(features)
    return layers.Dense(2, activation="softmax", name="classes")(features)


def stem(image: Tensor, parts: Parts) -> Tensor:
    features = Standardise(name="standardise")(image)
    for filters, strides in [(24, 2), (32, 1), (64, 2), (64, 1), (96, 2), (96, 1)]:
        conv = layers.Conv2D(parts.narrow(filters), 3, strides, padding="same", use_bias=False)
        features = layers.ReLU()(batch_norm()(conv(features)))
    return features
