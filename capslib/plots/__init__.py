"""Figures from arrays and tables. Each draws on `ax`, or on a new figure without it."""

from capslib.plots.routing import (
    coupling_bars,
    coupling_map,
    parts_and_whole,
    routing_loop,
    vote_plane,
)
from capslib.plots.squashing import capsule_field, capsule_idea, capsule_plane, curves
from capslib.plots.theme import CLASS_COLOURS, COUPLING_COLOURS, use_theme

__all__ = [
    "CLASS_COLOURS",
    "COUPLING_COLOURS",
    "capsule_field",
    "capsule_idea",
    "capsule_plane",
    "coupling_bars",
    "coupling_map",
    "curves",
    "parts_and_whole",
    "routing_loop",
    "use_theme",
    "vote_plane",
]
