"""How large an input may be."""

from ppmars.errors import Failure

MAX_JSON = 2048 << 20
MAX_OTHER = 256 << 20


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise Failure(f"it is larger than the limit of {limit >> 20} MiB. Export a shorter period.")
