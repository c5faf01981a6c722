"""The k widget."""

from collections.abc import Callable

import numpy as np
from ipywidgets import FloatSlider
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from capslib.plots.squashing import draw_arrows
from capslib.plots.theme import BLUE, GREY, INK, PALETTE
from capslib.widgets.explorer import Explorer

LONGEST = 4.0


def k_slider(k: float) -> FloatSlider:
    return FloatSlider(k, min=min(k, 0.05), max=1, step=0.05, description="k")


def squash_explorer(
    vsquash: Callable[[np.ndarray, float], np.ndarray], capsules: np.ndarray, k: float = 0.5
) -> Explorer:
    """What `vsquash(s, k)` does to lengths, to slopes and to some 2-D `capsules` (N, 2)."""
    figure = Figure(figsize=(9.4, 3.3), layout="constrained")
    length_ax, slope_ax, plane_ax = figure.subplots(1, 3)
    length_ax.set(xlim=(0, LONGEST), ylim=(0, 1.05), xlabel="input length", ylabel="output length")
    slope_ax.set(xlim=(0, LONGEST), ylim=(0, 0.7), xlabel="input length", ylabel="slope")
    plane_ax.set(xlim=(-1.1, 1.1), ylim=(-1.1, 1.1), aspect="equal")
    plane_ax.set(xlabel="first component", ylabel="second component")
    plane_ax.add_patch(Circle((0, 0), 1, fill=False, color=GREY, linestyle="--"))
    inputs = np.linspace(0.001, LONGEST, 300)

    def lengths_and_slopes(k: float) -> tuple[np.ndarray, np.ndarray]:
        lengths = np.asarray(vsquash(inputs[:, None], k))[:, 0]
        return lengths, np.gradient(lengths, inputs)

    for ax, reference in zip((length_ax, slope_ax), lengths_and_slopes(1.0), strict=True):
        ax.plot(inputs, reference, "--", color=GREY, linewidth=1.5, label="squash (k = 1)")
    slope_ax.plot([], [], color=BLUE, label="VSquash")
    slope_ax.legend(loc="upper right")

    def draw(k: float, length: float) -> None:
        curves = lengths_and_slopes(k)
        output, slope = (np.interp(length, inputs, curve) for curve in curves)
        for ax, curve, marked in zip((length_ax, slope_ax), curves, (output, slope), strict=True):
            ax.plot(inputs, curve, color=BLUE)
            ax.plot(length, marked, "o", color=INK)
        length_ax.plot([0, LONGEST], [k, k], ":", color=INK, linewidth=1)
        length_ax.set_title(f"Length {output:.2f}: {output / k:.0%} of k")
        slope_ax.set_title(f"Slope {slope:.3f}")
        plane_ax.add_patch(Circle((0, 0), k, fill=False, color=INK, linestyle=":"))
        draw_arrows(plane_ax, vsquash(capsules, k), PALETTE, widths=0.035)
        plane_ax.set_title(f"Capsules at k = {k:.2f}")

    controls = {
        "k": k_slider(k),
        "length": FloatSlider(1, min=0.05, max=LONGEST, step=0.05, description="input length"),
    }
    alt = "VSquash beside squash: output length, slope, and capsules inside a circle of radius k."
    return Explorer(figure, draw, controls, alt=alt)
