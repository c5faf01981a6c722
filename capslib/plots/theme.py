"""One look for every figure. The colours are Okabe and Ito's, safe for colour-blind readers."""

import matplotlib.pyplot as plt
import seaborn as sns
from matplotlib.axes import Axes

BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, SKY, GREY, INK = "#E69F00", "#56B4E9", "#808080", "#222222"

PALETTE = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, GREY)
CLASS_COLOURS = {"normal": BLUE, "pneumonia": VERMILION}
COUPLING_COLOURS = {"softmax": GREEN, "sigmoid": PURPLE, "uniform": GREY}


def use_theme() -> None:
    sns.set_theme(
        style="whitegrid",
        palette=list(PALETTE),
        font="DejaVu Sans",  # ships with Matplotlib, so figures match on every computer
        font_scale=0.85,
        rc={
            "figure.figsize": (6.4, 3.6),
            "figure.dpi": 100,
            "figure.constrained_layout.use": True,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": 11,
            "grid.color": "#E8E8E8",
            "image.cmap": "gray",
            "lines.linewidth": 2,
        },
    )


def axes_or_new(ax: Axes | None, figsize: tuple[float, float] | None = None) -> Axes:
    """The axes that the caller gave, or those of a new figure."""
    return plt.subplots(figsize=figsize)[1] if ax is None else ax
