"""S-CCCapsule, its three ablations, and the deeper ISCC. See `Stem` for the notation."""

from capslib.capsules.squashing import Tensor
from capslib.models.parts import Parts


def s_cccapsule(image: Tensor, parts: Parts) -> Tensor:
    features = parts.stem("C96 C64+ C32+ C32+")(image)
    return parts.classes()(two_primary_layers(features, parts))


def capsnet_maxpool(image: Tensor, parts: Parts) -> Tensor:
    features = parts.stem("C96 P C64 P")(image)
    return parts.classes()(parts.primary(16)(features))


def bscapsnet(image: Tensor, parts: Parts) -> Tensor:
    features = parts.stem("C96 C64", norm_first=True)(image)
    return parts.classes()(two_primary_layers(features, parts))


def lscapsnet(image: Tensor, parts: Parts) -> Tensor:
    features = parts.stem("C96 C64+")(image)
    return parts.classes()(parts.primary(32)(features))


def iscc(image: Tensor, parts: Parts) -> Tensor:
    features = parts.stem("C32 C64+ C64+ P C128+ C256+ C512+ P")(image)
    return parts.classes()(parts.primary(16)(parts.head(3)(features)))


def two_primary_layers(features: Tensor, parts: Parts) -> Tensor:
    return parts.primary(16, "primary_2")(parts.primary(16, "primary_1")(features))
