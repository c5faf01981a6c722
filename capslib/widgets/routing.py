"""The routing widget."""

from collections.abc import Callable, Mapping

import numpy as np
from ipywidgets import FloatSlider, IntSlider
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from capslib.errors import InputError
from capslib.plots.routing import coupling_bars, vote_plane
from capslib.plots.theme import COUPLING_COLOURS, SKY
from capslib.widgets.explorer import Explorer
from capslib.widgets.squashing import k_slider

PARENTS = "AB"
LONGEST_VOTE = 2.0


def routing_explorer(
    router: Callable[..., tuple[np.ndarray, np.ndarray]],
    votes: np.ndarray,
    rules: Mapping[str, Callable],
    *,
    iterations: int = 3,
    k: float = 0.5,
) -> Explorer:
    """Route `votes` (I, 2, 2) with each coupling rule, side by side.

    `router(votes, iterations, rule, k)` returns outputs (iterations, J, D) and couplings
    (iterations, I, J). The last child is the outlier: sliders move its vote for parent A.
    """
    votes = np.array(votes, float)
    if votes.shape[1:] != (2, 2):
        raise InputError(f"votes must have shape (I, 2, 2). Received: {votes.shape}")
    outlier = len(votes) - 1
    figure, panels = _empty_panels(list(rules), len(votes))

    def draw(iterations: int, k: float, angle: int, length: float) -> None:
        turn = np.radians(angle)
        votes[outlier, 0] = length * np.cos(turn), length * np.sin(turn)
        for name, rule in rules.items():
            outputs, couplings = router(votes, iterations, rule, k)
            colour = COUPLING_COLOURS.get(name, SKY)
            for j, (plane, bars) in enumerate(panels[name]):
                presence, weights = outputs[-1, j] / k, couplings[-1, :, j]
                marked = outlier if j == 0 else None
                vote_plane(
                    votes[:, j],
                    weights,
                    presence,
                    title=f"{PARENTS[j]}: {np.linalg.norm(presence):.2f} at {_degrees(presence)}°",
                    colour=colour,
                    outlier=marked,
                    reach=LONGEST_VOTE,
                    ax=plane,
                )
                coupling_bars(weights, colour=colour, outlier=marked, ax=bars)

    vote = votes[outlier, 0]
    size = float(np.linalg.norm(vote))
    controls = {
        "iterations": IntSlider(iterations, min=1, max=max(8, iterations)),
        "k": k_slider(k),
        "angle": IntSlider(_degrees(vote), min=0, max=360, step=5, description="outlier angle"),
        "length": FloatSlider(size, min=0, max=LONGEST_VOTE, description="outlier length"),
    }
    alt = (
        f"Routing with {' and '.join(rules)} side by side: votes as arrows as thick as their"
        " couplings, each parent's output in black, and the couplings as bars."
    )
    return Explorer(figure, draw, controls, alt=alt, play="iterations")


def _empty_panels(
    names: list[str], children: int
) -> tuple[Figure, dict[str, list[tuple[Axes, Axes]]]]:
    """For each rule, a plane and a bar chart for each parent."""
    figure = Figure(figsize=(5 * len(names), 4.3), layout="constrained")
    halves = figure.add_gridspec(1, len(names), wspace=0.03)
    panels = {}
    for n, name in enumerate(names):
        half = figure.add_subfigure(halves[n])
        half.suptitle(name, weight="bold", color=COUPLING_COLOURS.get(name, SKY))
        planes, bars = half.subplots(2, 2, height_ratios=(2.4, 1), sharey="row")
        for ax in planes:
            ax.set(xticks=[0], yticks=[0], xticklabels=[], yticklabels=[])
            ax.spines[:].set_visible(False)
        for ax in bars:
            ax.set(xticks=range(children), yticks=[0, 0.5, 1])
            ax.grid(False)
        bars[0].set_ylabel("coupling")
        panels[name] = list(zip(planes, bars, strict=True))
    return figure, panels


def _degrees(vector: np.ndarray) -> int:
    return round(float(np.degrees(np.arctan2(vector[1], vector[0])))) % 360
