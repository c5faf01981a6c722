"""Sizes that are refused before any memory is spent on them."""

from capslib.errors import InputError, check_count

MAX_SIZE = 4096  # the side of a prepared image
MAX_PIXELS = 80_000_000
MAX_FILE_BYTES = 256 * 2**20  # holds the largest allowed image at 16 bits, uncompressed
MAX_SET_BYTES = 7 * 2**30  # holds all of RSNA at 512 px
MAX_ARRAYS_BYTES = 8 * 2**30  # a prepared file: the same, with names and labels
TOO_MANY_PIXELS = f"over the limit of {MAX_PIXELS // 10**6} megapixels"


def check_size(size: int) -> None:
    check_count("size", size)
    if size > MAX_SIZE:
        raise InputError(f"size must be at most {MAX_SIZE} pixels. Received: {size}")


def check_pixels(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{width} × {height} pixels is {TOO_MANY_PIXELS}")


def check_bytes(count: int) -> None:
    if count > MAX_FILE_BYTES:
        raise InputError(
            f"{count >> 20} MiB is over the limit of {MAX_FILE_BYTES >> 20} MiB a file"
        )


def check_set(count: int, size: int) -> None:
    needed = count * int(size) ** 2
    if needed > MAX_SET_BYTES:
        raise InputError(
            f"{count:,} images at {size} px need {needed / 2**30:.1f} GiB of memory, and the limit "
            f"is {MAX_SET_BYTES >> 30} GiB. Choose a smaller size"
        )
