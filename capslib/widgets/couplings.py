"""The widget that shows a trained model's couplings over the image."""

from typing import Any

import numpy as np
from ipywidgets import Dropdown, IntSlider
from matplotlib.figure import Figure

from capslib.data.dataset import CLASSES, Split
from capslib.errors import InputError
from capslib.plots.couplings import coupling_overlay, coupling_scale
from capslib.plots.steps import steps_of
from capslib.plots.xrays import draw_xray
from capslib.widgets.explorer import Explorer

ALL_TYPES = -1
SMALLEST_SPREAD = 1e-4  # with one iteration, or uniform couplings, there is none


def coupling_explorer(model: Any, examples: Split, *, title: str) -> Explorer:
    """Step through a capsule network's routing of a few images. `title` names their data set."""
    if not hasattr(model, "trace"):
        raise InputError(f"{model.name} has no capsules, and so no couplings to show")
    (classes,) = (step for step in steps_of(model) if step.kind == "classes")
    rows, columns, types, _ = classes.sources[0].shape
    trace = model.trace(examples.images)  # once, so that a control only picks from arrays
    iterations = len(trace.couplings)
    couplings = np.reshape(trace.couplings, (iterations, len(examples), rows, columns, types, 2))
    presence = np.linalg.norm(trace.outputs, axis=-1) / model.encoder.get_layer("classes").k
    # One scale for every image, iteration and type. A few extremes must not wash out the rest.
    spread = max(float(np.percentile(np.abs(couplings[-1] - 0.5), 99)), SMALLEST_SPREAD)

    figure = Figure(figsize=(9.4, 3.4), layout="constrained")
    figure.suptitle(f"{model.name} on {title}")
    plain, *panels = figure.subplots(1, 3)
    bar = figure.add_axes((0.9, 0.1, 0.015, 0.68))
    figure.get_layout_engine().set(rect=(0, 0, 0.89, 1))  # type: ignore[union-attr, call-arg]
    scale = figure.colorbar(coupling_scale(spread), cax=bar, label="coupling", extend="both")
    scale.formatter.set_useOffset(False)  # type: ignore[attr-defined]

    def draw(image: int, iteration: int, capsule_type: int) -> None:
        pixels, grids = examples.images[image], couplings[iteration - 1, image]
        grid = grids.mean(axis=2) if capsule_type == ALL_TYPES else grids[:, :, capsule_type]
        draw_xray(plain, pixels, extent=(0, 1, 1, 0))
        plain.set_title(f"label: {CLASSES[examples.labels[image]]}")
        for j, ax in enumerate(panels):
            heading = f"to {CLASSES[j]} (presence {presence[iteration - 1, image, j]:.2f})"
            coupling_overlay(pixels, grid[..., j], spread=spread, title=heading, ax=ax)

    names = [(f"{n}: {CLASSES[label]}", n) for n, label in enumerate(examples.labels)]
    kinds = [("mean of all", ALL_TYPES), *((str(n), n) for n in range(types))]
    controls = {
        "image": Dropdown(options=names, value=int(np.argmax(examples.labels))),
        "capsule_type": Dropdown(options=kinds, description="capsule type"),
        "iteration": IntSlider(iterations, min=1, max=iterations),
    }
    alt = (
        "A chest image, then the same image twice with a coloured grid over it: each place's"
        " coupling to the normal capsule and to the pneumonia capsule."
    )
    return Explorer(figure, draw, controls, alt=alt, play="iteration")
