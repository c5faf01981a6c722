"""Titles that say when a public set is only a part, or a reduced copy, of the published one."""

import re

from capslib.data.dataset import Split


def qualified(title: str, pool: Split, published_count: int) -> str:
    if len(pool) < published_count:
        title += f" ({len(pool):,}-image subset)"
    # No original is a square under 1,024 px, so these were resized by someone else.
    width, height = pool.meta["width"], pool.meta["height"]
    if (width == height).all() and width.max() < 1024:
        title = from_copy(title, width.max())
    return title


def from_copy(title: str, pixels: int) -> str:
    """Names the smallest copy that the pixels have been through."""
    if earlier := re.fullmatch(r"(.*) from an? (\d+) px copy", title):
        title, pixels = earlier[1], min(pixels, int(earlier[2]))
    article = "an" if str(pixels).startswith("8") or pixels in (11, 18) else "a"
    return f"{title} from {article} {pixels} px copy"
