"""Sizes that are refused before any memory is spent on them."""

from capslib.errors import InputError

MAX_PIXELS = 80_000_000
MAX_FILE_BYTES = 256 * 2**20  # holds the largest allowed image at 16 bits, uncompressed
TOO_MANY_PIXELS = f"over the limit of {MAX_PIXELS // 10**6} megapixels"


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{width} × {height} pixels is {TOO_MANY_PIXELS}")


def check_bytes(count: int) -> None:
    if count > MAX_FILE_BYTES:
        raise InputError(
            f"{count >> 20} MiB is over the limit of {MAX_FILE_BYTES >> 20} MiB a file"
        )
