"""Settings of a whole program, which a library must not make for its user."""

import atexit
import gc
import os

_POOLS = ('OMP_NUM_THREADS', 'OPENBLAS_NUM_THREADS', 'NUMBA_NUM_THREADS', 'OPENCV_FOR_THREADS_NUM')


def calm_memory() -> None:
    # By default the collector goes through the libraries' objects again and again, and at the exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    # Once it has freed a block this large, glibc keeps freed memory. Otherwise it would hand every
    # picture back to the kernel, and fault the next one in again. No page of the block is touched.
    bytes(30 << 20)


def forgo_thread_pools() -> None:
    """Where stages run side by side, a pool in each library would only spin and fight.

    Call it before the libraries are imported.
    """
    for pool in _POOLS:
        os.environ.setdefault(pool, '1')
