"""Phantoms: synthetic chest X-rays, drawn from a seed.

    phantoms.dataset(size=48, rotation=(-30, 30))
    phantoms.draw(size=224, seed=3, opacity="lobar", opacity_place="right upper").image

`Controls` lists what can be set. Changing one control leaves the rest of a seed's image alone.
Phantoms are teaching aids: a score on them says nothing about real patients.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from capslib.data import phantom_anatomy as anatomy
from capslib.data.dataset import SPLITS, Dataset, Split
from capslib.data.phantom_anatomy import LEFT, RIGHT, Build, Grid, Offset
from capslib.data.phantom_controls import OPACITIES, PARTS, PLACES, Controls
from capslib.errors import InputError, check_count

__all__ = ["OPACITIES", "PARTS", "PLACES", "Controls", "Phantom", "dataset", "draw"]

PNEUMONIA_SHARE = 0.7  # the majority, as in GWCMC
SMALLEST_SIZE = 8
LEVELS = {"upper": -0.38, "middle": -0.05, "lower": 0.26}  # y of a lobar opacity


@dataclass(frozen=True, eq=False)
class Phantom:
    image: np.ndarray  # uint8 (size, size, 1)
    label: int  # 0 normal, 1 pneumonia
    lung_mask: np.ndarray  # (size, size) in [0, 1]: lung that the heart doesn't hide
    opacity_mask: np.ndarray  # (size, size) in [0, 1]: the opacity at full strength
    meta: dict[str, Any]  # the pose, opacity and mark that were drawn


def draw(
    size: int = 48, seed: int = 0, *, pneumonia: bool | None = None, **controls: Any
) -> Phantom:
    """One phantom. Unless `pneumonia` says, it is ill if any opacity control is given."""
    check_count("size", size, SMALLEST_SIZE)
    check_count("seed", seed, 0)
    if pneumonia is None:
        pneumonia = any(name.startswith("opacity") for name in controls)
    if pneumonia not in (True, False):
        raise InputError(f"pneumonia must be True, False or None. Received: {pneumonia!r}")
    return _draw(int(size), int(seed), bool(pneumonia), Controls.from_keywords(controls))


def dataset(
    size: int = 48,
    seed: int = 0,
    *,
    train: int = 1200,
    val: int = 300,
    test: int = 300,
    **controls: Any,
) -> Dataset:
    """Three splits of phantoms. A larger split begins with the images of a smaller one.

    To get the masks of row i, call `draw` with the same size and controls, and with
    `seed=split.meta.seed[i], pneumonia=split.labels[i]`.
    """
    check_count("size", size, SMALLEST_SIZE)
    check_count("seed", seed, 0)
    counts = dict(zip(SPLITS, (train, val, test), strict=True))
    for name, count in counts.items():
        check_count(name, count, 2)
    checked = Controls.from_keywords(controls)
    splits = [_split(name, count, int(size), int(seed), checked) for name, count in counts.items()]
    return Dataset("phantoms", "synthetic phantoms", splits[0], splits[1], splits[2])


def _split(name: str, count: int, size: int, seed: int, controls: Controls) -> Split:
    seeds = np.random.default_rng([seed, SPLITS.index(name)]).integers(2**48, size=count)
    # Evenly spaced labels give even a tiny split both classes, in the right proportion.
    labels = np.diff(np.floor(np.arange(count + 1) * PNEUMONIA_SHARE + 1e-6)).astype(np.int64)
    images = np.empty((count, size, size, 1), np.uint8)
    rows = []
    for row in range(count):
        phantom = _draw(size, int(seeds[row]), bool(labels[row]), controls)
        images[row] = phantom.image
        rows.append(phantom.meta)
    names = np.array([f"phantom-{name}-{row:04d}.png" for row in range(count)])
    return Split(images, labels, names, pd.DataFrame(rows))


def _draw(size: int, seed: int, pneumonia: bool, controls: Controls) -> Phantom:
    # Every random number is drawn whether it is needed or not, so that controls stay independent.
    rng = np.random.default_rng(seed)
    build = Build.random(rng)
    picked = controls.pick(rng)
    offsets = _part_offsets(controls, picked["scramble"], rng)
    extent, pattern, mark_chance = rng.random(3).tolist()

    film = _film_grid(size)
    body = _posed(film, picked)
    heart = anatomy.heart(body.moved(offsets["heart"]), build)
    lungs, opacity, air = np.zeros((3, size, size), np.float32)
    for side, part in ((RIGHT, "right_lung"), (LEFT, "left_lung")):
        grid = body.moved(offsets[part])  # a lung takes its vessels and its opacity along
        lung = anatomy.lung(grid, build, side, offsets["diaphragm"])
        fluid = lung * _opacity(grid, side, picked, extent, pattern) if pneumonia else 0 * lung
        clear = (lung - picked["opacity_strength"] * fluid) * (
            1 - anatomy.lung_markings(grid, build)
        )
        lungs, opacity = np.maximum(lungs, lung), np.maximum(opacity, fluid)
        air = np.maximum(air, clear - 0.3 * picked["opacity_strength"] * fluid + 0.3 * lung)

    tissue = anatomy.soft_tissue(body, build, offsets["diaphragm"])
    density = tissue * (1 - 0.88 * (air - 0.3 * lungs) * (1 - 0.8 * heart)) + 0.17 * heart
    brightness = _expose(density + anatomy.bones(body, build), rng)

    tie = picked["mark_tie"] if pneumonia else -picked["mark_tie"]
    marked = picked["mark_strength"] > 0 and mark_chance < (1 + tie) / 2
    if marked:
        brightness += picked["mark_strength"] * anatomy.scanner_mark(film) * (1 - brightness)

    image = np.rint(255 * brightness).astype(np.uint8)[..., None]
    meta = {"patient": f"phantom-{seed:012x}", "seed": seed, **_describe(picked, pneumonia, marked)}
    return Phantom(image, int(pneumonia), lungs * (1 - heart), opacity * (1 - heart), meta)


def _film_grid(size: int) -> Grid:
    centres = (2 * np.arange(size, dtype=np.float32) + 1) / size - 1
    return Grid(centres[None, :], centres[:, None], 2 / size)


def _posed(film: Grid, picked: dict[str, Any]) -> Grid:
    """Posing the grid, not the finished picture, costs no sharpness and leaves no empty corner."""
    angle, zoom = math.radians(picked["rotation"]), picked["zoom"]
    cos, sin = math.cos(angle) / zoom, math.sin(angle) / zoom
    grid = film.moved((2 * picked["shift_x"], 2 * picked["shift_y"]))
    return Grid(cos * grid.x - sin * grid.y, sin * grid.x + cos * grid.y, film.pixel / zoom)


def _part_offsets(
    controls: Controls, scramble: float, rng: np.random.Generator
) -> dict[str, Offset]:
    offsets = {}
    for part in PARTS:
        x, y = getattr(controls, part)
        angle, reach = 2 * math.pi * rng.random(), scramble * (0.3 + 0.3 * rng.random())
        # The image is two grid units wide.
        offsets[part] = (
            2 * float(x) + reach * math.cos(angle),
            2 * float(y) + reach * math.sin(angle),
        )
    return offsets


def _opacity(
    grid: Grid, side: int, picked: dict[str, Any], extent: float, pattern: float
) -> np.ndarray | float:
    if picked["opacity"] == "diffuse":
        return anatomy.diffuse_opacity(grid, extent, pattern)
    ill_side, level = picked["opacity_place"].split()
    if side != {"right": RIGHT, "left": LEFT}[ill_side]:
        return 0.0
    return anatomy.lobar_opacity(grid, side, LEVELS[level], extent, pattern)


def _expose(density: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Brightness in [0, 1]. Exposure varies enough that the mean is a poor guide to the label."""
    gain, gamma, fog = rng.uniform((1.15, 0.95, 0.01), (1.6, 1.3, 0.07)).tolist()
    brightness = fog + (1 - fog) * np.tanh(gain * np.maximum(density, 1e-4) ** gamma)
    grain = rng.standard_normal(density.shape, dtype=np.float32)
    return np.clip(brightness + grain * (0.004 + 0.01 * brightness), 0, 1)


def _describe(picked: dict[str, Any], pneumonia: bool, marked: bool) -> dict[str, Any]:
    place = picked["opacity_place"] if picked["opacity"] == "lobar" else "both lungs"
    return {
        "opacity": picked["opacity"] if pneumonia else "none",
        "opacity_place": place if pneumonia else "none",
        "opacity_strength": picked["opacity_strength"] if pneumonia else 0.0,
        **{name: picked[name] for name in ("rotation", "shift_x", "shift_y", "zoom", "scramble")},
        "marked": marked,
    }
