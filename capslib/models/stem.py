"""The layers between the image and the capsules."""

import re
from typing import Any

import keras
from keras import ops

from capslib.capsules.layers import register
from capslib.capsules.squashing import Tensor
from capslib.errors import InputError
from capslib.fast.stem import fast_stem


@register
class Scale(keras.Layer):
    """Grey levels to [0, 1], repeated as the three channels that the paper's counts imply."""

    def call(self, images: Tensor) -> Tensor:
        return ops.repeat(images / 255, 3, axis=-1)


@register
class Block(keras.Layer):
    """1×1 convolution, ReLU and batch normalisation. A skip appends the image as channels."""

    def __init__(self, filters: int, skip: bool, norm_first: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.skip, self.norm_first = skip, norm_first
        self.conv = keras.layers.Conv2D(filters, 1)
        self.norm = batch_norm()

    def build(self, features_shape: tuple) -> None:
        self.conv.build(features_shape)
        self.norm.build(self.conv.compute_output_shape(features_shape))

    def call(self, features: Tensor, image: Tensor, training: bool = False) -> Tensor:
        features = self.conv(features)
        if self.norm_first:
            features = ops.relu(self.norm(features, training=training))
        else:
            features = self.norm(ops.relu(features), training=training)
        return ops.concatenate([features, image], axis=-1) if self.skip else features

    def compute_output_shape(self, features_shape: tuple) -> tuple:
        return (*features_shape[:3], self.conv.filters + 3 * self.skip)


@register
class Stem(keras.Layer):
    """A chain of steps such as "C96 C64+ P", applied to an image (B, H, W, 3) in [0, 1].

    Cf is a `Block` of f filters, and + gives it a skip. P is 2×2 max pooling and D is dropout.
    """

    def __init__(self, layers: list[keras.Layer], fast: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.layers, self.fast = layers, fast

    def build(self, shape: tuple) -> None:
        for layer in self.layers:
            layer.build(shape)
            shape = layer.compute_output_shape(shape)

    def call(self, image: Tensor, training: bool = False) -> Tensor:
        if self.fast:
            return fast_stem(self.layers, image, training)
        features = image
        for layer in self.layers:
            if isinstance(layer, Block):
                # After pooling, a skip needs the image at the features' size.
                factor = image.shape[1] // features.shape[1]
                shrunk = ops.average_pool(image, factor, factor) if factor > 1 else image
                features = layer(features, shrunk, training=training)
            else:
                features = layer(features, training=training)
        return features

    def get_config(self) -> dict:
        layers = keras.saving.serialize_keras_object(list(self.layers))
        return {"name": self.name, "layers": layers, "fast": self.fast}

    @classmethod
    def from_config(cls, config: dict) -> "Stem":
        return cls(**keras.saving.deserialize_keras_object(config))

    def compute_output_shape(self, shape: tuple) -> tuple:
        for layer in self.layers:
            shape = layer.compute_output_shape(shape)
        return shape


def make_step(step: str, norm_first: bool, number: int) -> keras.Layer:
    if step == "P":
        return keras.layers.MaxPooling2D(2, name=f"{number}_pool")
    if step == "D":
        return keras.layers.Dropout(0.5, name=f"{number}_dropout")
    if block := re.fullmatch(r"C(\d+)(\+?)", step):
        name = f"{number}_conv_skip" if block[2] else f"{number}_conv"
        return Block(int(block[1]), bool(block[2]), norm_first, name=name)
    raise InputError(f"A stem step must be like C64, C64+, P or D. Received: {step!r}")


def batch_norm() -> keras.Layer:
    # Keras's momentum of 0.99 needs some 500 steps to settle, and a lesson may train for 100.
    return keras.layers.BatchNormalization(momentum=0.9)
