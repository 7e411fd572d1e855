"""Independent pieces of array arithmetic on all the cores. NumPy lets other threads run."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

#: Beyond this many, threads mostly wait for the interpreter.
_MOST_THREADS = 4
_BLOCK_BYTES = 24_000_000
#: Held while the cores are shared out. Other work meanwhile stays in its own thread.
_cores = threading.Lock()
_thread_pools = cache(ThreadpoolController)


def for_each[T](work: Callable[[T], None], pieces: Sequence[T]) -> None:
    """Each piece must write to a place of its own, so that no result depends on the cores."""
    # Once glibc has freed a block this large, it keeps smaller ones for the next piece. Otherwise
    # it hands their pages back each time, which costs more than the arithmetic (see mallopt(3)).
    np.empty(_BLOCK_BYTES, np.uint8)
    threads = min(os.cpu_count() or 1, _MOST_THREADS, len(pieces) // 4)
    if threads < 2 or not _cores.acquire(blocking=False):
        _in_turn(work, pieces)
        return
    try:
        # BLAS's own threads would compete with these.
        with _thread_pools().limit(limits=1, user_api="blas"), ThreadPoolExecutor(threads) as pool:
            # The first piece goes alone, since it may load a lazy module, which two threads cannot
            # do at once. ArviZ makes JAX one, and several of SciPy's functions look into it.
            work(pieces[0])
            shares = [pieces[1 + first :: threads] for first in range(threads)]
            # The context holds the caller's np.errstate.
            for done in [pool.submit(copy_context().run, _in_turn, work, x) for x in shares]:
                done.result()
    finally:
        _cores.release()


def _in_turn[T](work: Callable[[T], None], pieces: Sequence[T]) -> None:
    for piece in pieces:
        work(piece)
