"""S-CCCapsule, its three ablations, and the deeper ISCC. See `Stem` for the notation."""

from capslib.capsules.squashing import Tensor
from capslib.models.parts import Parts


def s_cccapsule(image: Tensor, parts: Parts) -> Tensor:
    capsules = parts.stem("C96 C64+ C32+ C32+", parts.primary(16, "primary_1"))(image)
    return parts.classes()(parts.primary(16, "primary_2")(capsules))


def capsnet_maxpool(image: Tensor, parts: Parts) -> Tensor:
    features = parts.stem("C96 P C64 P")(image)
    return parts.classes()(parts.primary(16)(features))


def bscapsnet(image: Tensor, parts: Parts) -> Tensor:
    capsules = parts.stem("C96 C64", parts.primary(16, "primary_1"), norm_first=True)(image)
    return parts.classes()(parts.primary(16, "primary_2")(capsules))


def lscapsnet(image: Tensor, parts: Parts) -> Tensor:
    return parts.classes()(parts.stem("C96 C64+", parts.primary(32))(image))


def iscc(image: Tensor, parts: Parts) -> Tensor:
    features = parts.stem("C32 C64+ C64+ P C128+ C256+ C512+ P")(image)
    return parts.classes()(parts.primary(16)(parts.head(3)(features)))
