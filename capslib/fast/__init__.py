"""Faster forms of the same functions. `models.build(name, fast=False)` goes without them."""
