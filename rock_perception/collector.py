"""Python's garbage collector, for programs whose objects are nearly all their libraries'."""

import atexit
import gc


def calm_collector() -> None:
    """By default it goes through those many times while they load, and again at the exit."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
