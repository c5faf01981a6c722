"""ESCC and EnSCC: parallel stems whose maps are joined before the capsules. Nothing votes."""

from keras import layers

from capslib.capsules.squashing import Tensor
from capslib.models.parts import Parts


def escc(image: Tensor, parts: Parts) -> Tensor:
    features = branches(image, parts, ["C32 P C64+ P C128+", "C96 P D C64+ P D C128+"])
    return parts.classes()(parts.primary(16)(parts.head(3)(features)))


def enscc(image: Tensor, parts: Parts, n: int) -> Tensor:
    rest = "P C64+ P C128+ C128+"
    features = branches(image, parts, [f"C32 {rest}"] + [f"C64 {rest}"] * (n - 1))
    return parts.classes()(parts.primary(16 if n == 3 else 8)(parts.head(1)(features)))


def branches(image: Tensor, parts: Parts, stems: list[str]) -> Tensor:
    maps = [parts.stem(steps, name=f"branch_{n}")(image) for n, steps in enumerate(stems, 1)]
    return layers.Concatenate(name="joined")(maps)
