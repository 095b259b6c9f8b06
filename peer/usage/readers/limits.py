"""How large an input may be."""

from ppmars.errors import Failure

MAX_JSON = 2048 << 20
MAX_OTHER = 64 << 20
MAX_UNPACKED = 256 << 20
MAX_CELLS = 20_000_000  # in one sheet of a workbook


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise Failure(f"it is larger than the limit of {limit >> 20} MiB. Export a shorter period.")
