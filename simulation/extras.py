"""The optional libraries. A command asks for its extra before it starts any work."""

from importlib.util import find_spec

from ppmars.errors import Failure

MODULES = {
    "research": ("scipy", "matplotlib"),
    "baselines": ("sklearn", "implicit", "threadpoolctl"),
    "dask": ("distributed",),
}


def require(extra: str, what: str) -> None:
    """Fail unless the extra is installed. `what` is the command or flag that needs it."""
    if not all(map(find_spec, MODULES[extra])):
        raise Failure(
            f"{what} needs the {extra} extra. In a clone of ppmars, run "
            f'`pip install ".[{extra}]"`, or put `./run` before this command.'
        )
