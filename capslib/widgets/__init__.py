"""Controls around the course's figures. Each function returns an `Explorer`."""

from capslib.widgets.couplings import coupling_explorer
from capslib.widgets.explorer import Explorer
from capslib.widgets.routing import routing_explorer
from capslib.widgets.squashing import squash_explorer

__all__ = ["Explorer", "coupling_explorer", "routing_explorer", "squash_explorer"]
