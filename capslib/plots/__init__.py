"""Figures from arrays and tables. Each draws on `ax`, or on a new figure without it."""

from capslib.plots.theme import CLASS_COLOURS, COUPLING_COLOURS, use_theme

__all__ = ["CLASS_COLOURS", "COUPLING_COLOURS", "use_theme"]
