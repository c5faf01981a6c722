"""Random changes of framing and exposure, which say nothing about the lungs."""

from dataclasses import dataclass

import numpy as np
from PIL import Image


@dataclass(frozen=True)
class Augmentation:
    """How far each change may go."""

    zoom: tuple[float, float] = (0.9, 1.4)  # above 1 crops
    stretch: float = 1.25  # width against height, either way
    rotation: float = 12.0  # degrees
    shift: float = 0.08  # share of the side
    gamma: float = 1.5  # either way

    def __call__(self, images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """uint8 (N, size, size, 1) -> the same."""
        count, size = images.shape[:2]

        def between(low: float, high: float) -> np.ndarray:
            return np.exp(rng.uniform(np.log(low), np.log(high), count))

        zoom, stretch = between(*self.zoom), np.sqrt(between(1 / self.stretch, self.stretch))
        angle = np.radians(rng.uniform(-self.rotation, self.rotation, count))
        shift = size * rng.uniform(-self.shift, self.shift, (count, 2, 1))
        gamma = between(1 / self.gamma, self.gamma)

        # Where each new pixel comes from, in an image whose edges have been drawn outwards.
        margin = size // 3
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        linear = (turn / np.array([zoom * stretch, zoom / stretch])).transpose(2, 0, 1)
        offset = margin + size / 2 + shift - linear.sum(axis=2, keepdims=True) * size / 2
        sources = np.concatenate([linear, offset], axis=2).reshape(count, 6).tolist()
        curves = np.round(255 * (np.arange(256) / 255) ** gamma[:, None]).astype("uint8")
        edges = np.clip(np.arange(-margin, size + margin), 0, size - 1)

        changed = np.empty_like(images)
        for row, image in enumerate(images[..., 0]):
            moved = Image.fromarray(
                curves[row].take(image).take(edges, 0).take(edges, 1)
            ).transform(
                (size, size), Image.Transform.AFFINE, sources[row], Image.Resampling.BICUBIC
            )
            changed[row, ..., 0] = moved
        return changed
