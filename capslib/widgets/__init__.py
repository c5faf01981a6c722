"""Controls around the course's figures. Each function returns an `Explorer`."""

from capslib.widgets.explorer import Explorer

__all__ = ["Explorer"]
