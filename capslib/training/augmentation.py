"""Random changes of framing, exposure and film, which say nothing about the lungs."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from PIL import Image

CHUNK = 64  # images at a time, so that the work stays in the processor's cache


@dataclass(frozen=True)
class Augmentation:
    """How far each change may go."""

    zoom: tuple[float, float] = (0.9, 1.4)  # above 1 crops
    stretch: float = 1.25  # width against height, either way
    rotation: float = 12.0  # degrees
    shift: float = 0.08  # share of the side
    gamma: float = 1.5  # either way
    sharpness: float = 0.8  # share of the fine detail that is added or taken away
    shading: float = 0.2  # change of brightness from the centre to an edge
    noise: float = 4.0  # standard deviation, in grey levels
    erase: float = 0.4  # share of the side, for a grey patch on half of the images

    def __call__(self, images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """uint8 (N, size, size, 1) -> the same."""

        def change(chunk: np.ndarray, rng: np.random.Generator) -> np.ndarray:
            return self.cover(self.expose(self.reframe(chunk, rng), rng), rng)

        chunks = np.split(images[..., 0], range(CHUNK, len(images), CHUNK))
        with ThreadPoolExecutor(2) as threads:  # a generator each, so that timing changes nothing
            changed = list(threads.map(change, chunks, rng.spawn(len(chunks))))
        return np.concatenate(changed)[..., None]

    def reframe(self, images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        count, size = images.shape[:2]
        zoom = log_uniform(*self.zoom, count, rng)
        stretch = np.sqrt(log_uniform(1 / self.stretch, self.stretch, count, rng))
        angle = np.radians(rng.uniform(-self.rotation, self.rotation, count))
        shift = size * rng.uniform(-self.shift, self.shift, (count, 2, 1))

        # Where each new pixel comes from, in an image whose edges have been drawn outwards.
        margin = size // 3
        padded = np.pad(images, ((0, 0), (margin, margin), (margin, margin)), mode="edge")
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        linear = (turn / np.array([zoom * stretch, zoom / stretch])).transpose(2, 0, 1)
        offset = margin + size / 2 + shift - linear.sum(axis=2, keepdims=True) * size / 2
        sources = np.concatenate([linear, offset], axis=2).reshape(count, 6).tolist()
        affine, bicubic = Image.Transform.AFFINE, Image.Resampling.BICUBIC
        moved = [
            Image.fromarray(image).transform((size, size), affine, source, bicubic).tobytes()
            for image, source in zip(padded, sources, strict=True)
        ]
        return np.frombuffer(b"".join(moved), "uint8").reshape(images.shape)

    def expose(self, images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        count, size = images.shape[:2]

        def amount(low: float, high: float) -> np.ndarray:
            return rng.uniform(low, high, (count, 1, 1)).astype("float32")

        gamma = log_uniform(1 / self.gamma, self.gamma, count, rng)
        curves = (255 * (np.arange(256) / 255) ** gamma[:, None]).astype("float32")
        greys = np.stack([curve.take(image) for curve, image in zip(curves, images, strict=True)])

        ramp = np.linspace(-1, 1, size, dtype="float32")
        blur = np.exp(-0.5 * np.subtract.outer(range(size), range(size)) ** 2).astype("float32")
        blur[blur < 1e-4] = 0
        blur /= blur.sum(axis=1, keepdims=True)
        greys += amount(-self.sharpness, self.sharpness) * (greys - blur @ greys @ blur.T)
        across, down = (amount(-self.shading, self.shading) for _ in range(2))
        greys *= 1 + across * ramp + down * ramp[:, None]
        # The images of a chunk share one pattern of noise, each at its own strength.
        greys += amount(-self.noise, self.noise) * rng.standard_normal((size, size), "float32")
        return greys.clip(0, 255).round().astype("uint8")

    def cover(self, images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        count, size = images.shape[:2]
        corners = rng.uniform(0, 0.8, (count, 2))
        sides = rng.uniform(0.3, 1, (count, 2)) * self.erase * rng.integers(2, size=(count, 1))
        boxes = (size * np.hstack([corners, corners + sides])).astype(int).tolist()
        greys = images.mean(axis=(1, 2))
        for image, (top, left, bottom, right), grey in zip(images, boxes, greys, strict=True):
            image[top:bottom, left:right] = grey
        return images


def log_uniform(low: float, high: float, count: int, rng: np.random.Generator) -> np.ndarray:
    """Halving is as likely as doubling."""
    return np.exp(rng.uniform(np.log(low), np.log(high), count))
