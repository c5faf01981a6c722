"""The paper's baseline: the network of Sabour, Frosst and Hinton (2017)."""

from keras import layers

from capslib.capsules.squashing import Tensor
from capslib.models.parts import Parts


def capsnet(image: Tensor, parts: Parts) -> Tensor:
    features = layers.Conv2D(parts.narrow(256), 9, activation="relu", name="conv")(image)
    return parts.classes()(parts.primary(32, kernel_size=9)(features))
